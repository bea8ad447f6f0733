"""A test item's whole work: scoring its lines, or judging its designs, reference and test.

This is all that an xdist worker does.
"""

from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct
from msgspec.structs import replace

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.checks import CHECKS
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.problems import LineProblem, Problem
from pytest_rtlbench.records import (
    SIMULATOR_LIMIT,
    Answer,
    Assessment,
    Finding,
    ReferenceCheck,
    Verdict,
)
from pytest_rtlbench.simulators.base import Installation


class Task(Struct, frozen=True):
    """One problem with the answers of all its samples."""

    problem: Problem
    answers: list[Answer]
    # The names of the further checks that the passing answers go through.
    checks: tuple[str, ...] = ()
    reference: ReferenceCheck = "trust"
    simulator: Installation | None = None
    # Whether to try the test itself too, on designs that it should fail.
    assesses: bool = False
    # By sample, the first answer of each one that took several turns.
    first_turns: dict[int, Answer] = {}


class TaskResult(Struct, frozen=True):
    """A verdict for each answer of a task."""

    verdicts: list[Verdict]
    # The reference's own verdict, where it was in doubt.
    reference: Verdict | None = None
    assessment: Assessment = Assessment()
    first_turns: dict[int, Verdict] = {}
    # The simulator's version, if the problem needs another than its suite's.
    other_simulator: str = ""


def judge_line(prediction: str, target: str) -> Verdict:
    """RTL-Repo's exact match and edit similarity."""
    from rapidfuzz.fuzz import ratio

    es = round(ratio(prediction, target))
    if prediction.split() == target.split():
        return Verdict("pass", es=es)
    return Verdict("mismatch" if prediction.strip() else "no_code", es=es)


def judge_task(judge: Judge, task: Task) -> TaskResult:
    problem = task.problem
    if isinstance(problem, LineProblem):
        return TaskResult([judge_line(answer.code, problem.target) for answer in task.answers])
    judge.start(problem.testbench.simulators[0], task.simulator)
    testbench = judge.pinned(problem.testbench)
    if testbench.reference or not task.assesses:
        (version,) = testbench.simulators
        other = version if version != problem.testbench.simulators[0] else ""
        return replace(_judge_designs(judge, task, testbench), other_simulator=other)
    # With no reference to wait for, a long test is tried on an empty module meanwhile.
    with ThreadPoolExecutor(1) as meanwhile:
        assessing = meanwhile.submit(judge.assessment, testbench)
        result = _judge_designs(judge, replace(task, assesses=False), testbench)
    assessment, pairs = assessing.result(), zip(task.answers, result.verdicts, strict=True)
    passing = next((answer for answer, verdict in pairs if verdict.passed), None)
    if passing and not assessment.weak:
        assessment = judge.assessment(testbench, passing)
    return replace(result, assessment=assessment)


def _judge_designs(judge: Judge, task: Task, testbench: Testbench) -> TaskResult:
    reference = None
    if task.reference != "trust" and testbench.reference:
        (reference,) = judge.verdicts(testbench, [testbench.reference])
        if task.reference == "must pass" and reference.cause == SIMULATOR_LIMIT:
            raise RtlbenchError(f"this problem cannot be run here: {reference.message}")
        if task.reference == "must pass" and not reference.passed:
            raise RtlbenchError(
                "this problem's own reference fails, so the problem is broken. Repair it, or "
                "list it under the suite's `unwinnable`.\n"
                f"{reference.verdict}: {reference.message}"
            )
    pairs = list(zip(task.answers, judge.verdicts(testbench, task.answers), strict=True))
    findings: dict[Answer, dict[str, Finding]] = {a: {} for a, verdict in pairs if verdict.passed}
    for name in task.checks if findings else ():
        found = CHECKS[name].run(judge, testbench, list(findings))
        for answer, finding in zip(findings, found, strict=True):
            findings[answer][name] = finding
    assesses = task.assesses and (reference is None or reference.passed)
    first_turns = judge.verdicts(testbench, list(task.first_turns.values()))
    return TaskResult(
        [replace(verdict, findings=findings.get(answer, {})) for answer, verdict in pairs],
        reference,
        judge.assessment(testbench) if assesses else Assessment(),
        dict(zip(task.first_turns, first_turns, strict=True)),
    )
