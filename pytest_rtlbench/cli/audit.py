"""rtlbench audit: how many mutants of each reference its problem's test kills."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace
from tqdm import tqdm

from pytest_rtlbench.audit.measure import Audit, audit
from pytest_rtlbench.audit.strengthen import more_stimulus
from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.config.settings import parse_settings
from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.checks import CHECKS
from pytest_rtlbench.judging.harnesses.recorded.harness import GeneratedTestbench
from pytest_rtlbench.judging.judge import Judge, judge_settings
from pytest_rtlbench.records import Key
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.support.files import Row, writing
from pytest_rtlbench.support.machine import cores
from pytest_rtlbench.support.text import plural, visible

_SURVIVORS = {"differs": "it really differs", "unknown": "it may be equivalent"}


def run(arguments: Namespace) -> int:
    settings = parse_settings(vars(arguments) | {"suite": arguments.suites}, "--")
    config = load_config(settings.config, Path.cwd())
    suites = {
        name: open_suite(name, config, settings.data, errata=settings.errata)
        for name in settings.suite
    }
    if lines := [name for name, suite in suites.items() if not suite.has_designs]:
        raise RtlbenchError(f"{lines[0]} has next lines, and only designs have a test to audit")
    if withheld := [name for name, suite in suites.items() if not suite.has_references]:
        raise RtlbenchError(
            f"{withheld[0]} has no references to make mutants of. Any run names its weak problems."
        )
    CHECKS["formal"].prepare()
    keys = [(name, task_id) for name, suite in suites.items() for task_id in suite.problems]
    rows: dict[Key, Row] = {}
    threads = ThreadPoolExecutor(cores())
    with closing(Judge(judge_settings(settings))) as judge:
        futures = {
            threads.submit(_audited, judge, suites[name], task_id, arguments.strengthen): (
                name,
                task_id,
            )
            for name, task_id in keys
        }
        try:
            # A log in CI gets a line now and then, and a terminal a moving bar.
            pace = 0.1 if sys.stderr.isatty() else 30
            for future in tqdm(
                as_completed(futures), "audit", len(keys), unit="problem", mininterval=pace
            ):
                rows[futures[future]] = future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
    ordered = [rows[key] for key in keys]
    if arguments.json:
        print(json.dumps(ordered, indent=2))
    else:
        for name in suites:
            print("\n".join(map(visible, _lines(name, [r for r in ordered if r["suite"] == name]))))
    return int(any(row["weak"] for row in ordered))


def _audited(judge: Judge, suite: Suite, task_id: str, strengthens: bool) -> Row:
    note = ""
    try:
        found = audit(judge, suite.prepared_design(task_id))
        if strengthens and found.survivors:
            found, note = _strengthened(judge, suite, task_id, found)
    except FatalError:
        raise
    except RtlbenchError as error:
        found = Audit(reason=f"it cannot be audited: {error}")
    return {
        "suite": suite.name,
        "task_id": task_id,
        "mutants": len(found.outcomes),
        "killed": found.count("killed"),
        "equivalent": found.count("equivalent"),
        "weak": bool(found.reason),
        "reason": found.reason,
        "survivors": [
            {"diff": mutant.diff, "proof": outcome} for mutant, outcome in found.survivors
        ],
        "note": note,
    }


def _strengthened(judge: Judge, suite: Suite, task_id: str, found: Audit) -> tuple[Audit, str]:
    """The audit with the new stimulus, and what was done."""
    problem, path = suite.prepared_design(task_id), suite.stimulus_file(task_id)
    testbench = problem.testbench
    if not path or not isinstance(testbench, GeneratedTestbench):
        return found, "no stimulus can be added to a problem that has a testbench"
    if not (more := more_stimulus(judge, testbench, found)):
        return found, "no more stimulus was found"
    stored = f"{testbench.stimulus.stored.rstrip()}\n\n{more}".strip() + "\n"
    stronger = replace(testbench, stimulus=replace(testbench.stimulus, stored=stored))
    again = audit(judge, replace(problem, testbench=stronger))
    gained = again.count("killed") - found.count("killed")
    if gained <= 0:
        return found, "no more stimulus was found"
    try:
        with writing(path) as stream:
            stream.write(stored)
    except RtlbenchError as error:
        return found, f"more stimulus was found, and is lost: {error}"
    return again, f"{path} now kills {plural(gained, 'more mutant')}: commit it"


def _lines(name: str, rows: list[Row]) -> Iterator[str]:
    for row in rows:
        yield f"{name}/{row['task_id']}: {_counts([row])}"
        yield from (
            f"  {said}"
            for said in (row["reason"] and f"WEAK: {row['reason']}", row["note"])
            if said
        )
        for survivor in row["survivors"]:
            place, *changes = survivor["diff"].split("\n")
            yield f"  survives at {place.strip('@ ')} ({_SURVIVORS[survivor['proof']]}):"
            yield from (f"    {change}" for change in changes)
    weak = sum(row["weak"] for row in rows)
    yield f"{name}: {_counts(rows)}; {weak:,} of {plural(len(rows), 'problem')} weak"


def _counts(rows: list[Row]) -> str:
    mutants, killed, equivalent = (
        sum(row[key] for row in rows) for key in ("mutants", "killed", "equivalent")
    )
    share = (
        f" ({killed / (mutants - equivalent):.1%} of the others)" if mutants > equivalent else ""
    )
    return (
        f"{plural(mutants, 'mutant')}, {equivalent:,} proven equivalent, {killed:,} killed{share}"
    )
