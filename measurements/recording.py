"""What one sample costs in the generated comparison against release 0ecf237, and a recording.

usage: python measurements/recording.py SHARED

Each module of verilog-axis is checked as its own answer, with 4,000 steps in both releases. The
earlier release is taken from git, and the two take turns on each module.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

from real_rtl import axis_modules, write_config, write_problem

from pytest_rtlbench import RtlbenchError, load_suite

EARLIER = "0ecf237"
ROOT = Path(__file__).parent.parent
# A comment makes each reply another text than the reference, and than the reply before it.
TIMING = """
import json, sys, time
from msgspec.structs import replace
from pytest_rtlbench import load_suite
suite = load_suite("real", config=sys.argv[1])
for task_id in map(str.strip, sys.stdin):
    problem = suite._problem(task_id)
    if hasattr(problem.testbench.stimulus, "searches"):
        # The search would add steps.
        stimulus = replace(problem.testbench.stimulus, searches=False)
        testbench = replace(problem.testbench, stimulus=stimulus)
        suite._suite.problems[task_id] = replace(problem, testbench=testbench)
    seconds = []
    for number in range(6):
        start = time.perf_counter()
        result = suite.check(task_id, f"{suite.reference(task_id)}// {number}", extract=False)
        seconds.append(time.perf_counter() - start)
        assert result.passed, result.message
    print(json.dumps(seconds), flush=True)
"""


def timer(package, config):
    return subprocess.Popen(
        [sys.executable, "-P", "-c", TIMING, config],
        env=os.environ | {"PYTHONPATH": str(package)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def seconds(process, task_id):
    """The first check, which also runs the reference, and the median of the others."""
    print(task_id, file=process.stdin, flush=True)
    first, *others = json.loads(process.stdout.readline())
    return first, median(others)


def rows(shared, folder):
    """VerilogEval-Human's references stand in for small rows of training data."""
    problems = map(
        json.loads, (shared / "data/verilog-eval-v1/data/VerilogEval_Human.jsonl").open()
    )
    made = ({"description": "x", "code": p["prompt"] + p["canonical_solution"]} for p in problems)
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in made))
    (folder / "rows.yaml").write_text("suites: {rows: {kind: folders, path: rows.jsonl}}")
    return load_suite("rows", config=folder / "rows.yaml")


def time_until_ready(suite, task_id):
    """With the search. One process works at a time, so this is CPU time on an idle machine."""
    start = time.perf_counter()
    with suppress(RtlbenchError):
        suite.check(task_id, "")
    return time.perf_counter() - start


def main(shared, folder):
    archive = subprocess.run(["git", "archive", EARLIER], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    found = axis_modules(shared)
    for module, file in found.items():
        write_problem(shared, folder / "real/problems" / module, module, file)
    config, ratios = write_config(folder / "real"), []
    print(f"{'':32}{'then, s':>9}{'now, s':>9}{'ratio':>7}{'first check, s':>16}")
    with timer(folder, config) as earlier, timer(ROOT, config) as current:
        for module in found:
            (_, then), (first, now) = seconds(earlier, module), seconds(current, module)
            ratios.append(now / then)
            print(f"{module:32}{then:9.3f}{now:9.3f}{now / then:7.2f}{first:16.2f}", flush=True)
    print(f"A sample costs a median of {median(ratios):.2f} of what it did.")
    for name, suite in (
        ("verilog-axis", load_suite("real", config=config)),
        ("rows", rows(shared, folder)),
    ):
        times = sorted(time_until_ready(suite, task_id) for task_id in suite.task_ids)
        print(f"{name}: ready in a median of {median(times):.2f} s, and at most {times[-1]:.1f} s")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]).resolve(), Path(name))
