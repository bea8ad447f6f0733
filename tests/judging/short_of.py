"""Judges a right and a wrong design while the machine is short of something, at several levels.

usage: python short_of.py disk|handles|processes SUITE TASK_ID LEVEL... < [RIGHT, WRONG]

It prints a line of JSON for each level: the two verdicts or the error, and then the verdicts from
the same cache once nothing is short. Run it where TMPDIR may be filled and limits apply.
"""

import json
import os
import resource
import shutil
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
from msgspec.structs import replace

from pytest_rtlbench import RtlbenchError, load_suite
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.records import Reply


@contextmanager
def disk(free_kib):
    folder = Path(tempfile.gettempdir())
    (folder / "filler").write_bytes(bytes(shutil.disk_usage(folder).free - free_kib * 1024))
    try:
        yield
    finally:
        (folder / "filler").unlink()


@contextmanager
def limited(limit, value):
    before = resource.getrlimit(limit)
    resource.setrlimit(limit, (value, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(limit, before)


def handles(spare):
    return limited(resource.RLIMIT_NOFILE, psutil.Process().num_fds() + spare)


def processes(spare):
    running = psutil.process_iter(["uids", "num_threads"])
    own = sum(each.info["num_threads"] for each in running if each.info["uids"].real == os.getuid())
    return limited(resource.RLIMIT_NPROC, own + spare)


def outcome(testbench, answers):
    try:
        with closing(Judge(JudgeSettings(threads=1))) as judge:
            return [verdict.verdict for verdict in judge.verdicts(testbench, answers)]
    except RtlbenchError as error:
        return str(error)


if __name__ == "__main__":
    what, name, task_id, *levels = sys.argv[1:]
    shortage = {"disk": disk, "handles": handles, "processes": processes}[what]
    suite = load_suite(name)._suite
    problem, codes = suite.prepared(task_id), json.load(sys.stdin)
    answers = [suite.answer(problem, Reply(code, raw=False)) for code in codes]
    for level in map(int, levels):
        # With another seed, nothing is known of it yet.
        testbench = replace(problem.testbench, seed=level + 1)
        with shortage(level):
            found = outcome(testbench, answers)
        print(json.dumps([found, outcome(testbench, answers)]))
