"""From a problem and its answers to verdicts. This is all that an xdist worker does."""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.checks import CHECKS
from pytest_rtlbench.judging.icarus.toolchain import Icarus, find_icarus
from pytest_rtlbench.judging.limits import Limits
from pytest_rtlbench.records import (
    SIMULATOR_LIMIT,
    Answer,
    Assessment,
    Finding,
    Problem,
    ReferenceCheck,
    Testbench,
    Verdict,
)
from pytest_rtlbench.support.machine import cores

if TYPE_CHECKING:
    from pytest_rtlbench.config.settings import Settings
    from pytest_rtlbench.judging.simulations import Simulations

_MOST_THREADS_AT_FIRST = 16


class Task(Struct, frozen=True):
    """One problem with the answers of all its samples."""

    problem: Problem
    answers: list[Answer]
    # The names of the further checks that the passing answers go through.
    checks: tuple[str, ...] = ()
    reference: ReferenceCheck = "trust"
    icarus: Icarus | None = None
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


class JudgeSettings(Struct, frozen=True):
    """The options that a judge needs, in a form that can be sent to a worker."""

    iverilog: str | None = None
    limits: Limits = Limits()
    cold: bool = False
    no_cache: bool = False
    # How many judges share this machine's cores.
    sharing: int = 1
    threads: int | None = None
    # False on another machine, where the controller's Icarus is not there to use.
    local: bool = True


def judge_settings(settings: "Settings") -> JudgeSettings:
    return JudgeSettings(
        settings.iverilog, Limits(settings.timeout), settings.cold, settings.no_cache
    )


def judge_line(prediction: str, target: str) -> Verdict:
    """RTL-Repo's exact match and edit similarity."""
    from rapidfuzz.fuzz import ratio

    es = round(ratio(prediction, target))
    if prediction.split() == target.split():
        return Verdict("pass", es=es)
    return Verdict("mismatch" if prediction.strip() else "no_code", es=es)


class Judge:
    """A judge of answers. It starts simulators at the first design, and threads may share it."""

    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._simulations: Simulations | None = None

    def judge(self, task: Task) -> TaskResult:
        problem, testbench = task.problem, task.problem.testbench
        if testbench is None:
            return TaskResult([judge_line(answer.code, problem.target) for answer in task.answers])
        simulations = self.simulations(task.icarus)
        if testbench.reference or not task.assesses:
            return self._judge_designs(task, testbench, simulations)
        # With no reference to wait for, a long test is tried on an empty module meanwhile.
        with ThreadPoolExecutor(1) as meanwhile:
            assessing = meanwhile.submit(simulations.assessment, testbench)
            result = self._judge_designs(replace(task, assesses=False), testbench, simulations)
        assessment, pairs = assessing.result(), zip(task.answers, result.verdicts, strict=True)
        passing = next((answer for answer, verdict in pairs if verdict.passed), None)
        if passing and not assessment.weak:
            assessment = simulations.assessment(testbench, passing)
        return replace(result, assessment=assessment)

    def _judge_designs(
        self, task: Task, testbench: Testbench, simulations: "Simulations"
    ) -> TaskResult:
        reference = None
        if task.reference != "trust" and testbench.reference:
            (reference,) = simulations.verdicts(testbench, [testbench.reference])
            if task.reference == "must pass" and reference.cause == SIMULATOR_LIMIT:
                raise RtlbenchError(f"this problem cannot be run here: {reference.message}")
            if task.reference == "must pass" and not reference.passed:
                raise RtlbenchError(
                    "this problem's own reference fails, so the problem is broken. Repair it, or "
                    "list it under the suite's `unwinnable`.\n"
                    f"{reference.verdict}: {reference.message}"
                )
        verdicts = simulations.verdicts(testbench, task.answers)
        pairs = list(zip(task.answers, verdicts, strict=True))
        findings: dict[Answer, dict[str, Finding]] = {a: {} for a, v in pairs if v.passed}
        for name in task.checks if findings else ():
            found = CHECKS[name].run(simulations, task.problem, list(findings))
            for answer, finding in zip(findings, found, strict=True):
                findings[answer][name] = finding
        verdicts = [replace(verdict, findings=findings.get(a, {})) for a, verdict in pairs]
        assesses = task.assesses and (reference is None or reference.passed)
        first_turns = simulations.verdicts(testbench, list(task.first_turns.values()))
        return TaskResult(
            verdicts,
            reference,
            simulations.assessment(testbench) if assesses else Assessment(),
            dict(zip(task.first_turns, first_turns, strict=True)),
        )

    def simulations(self, wanted: Icarus | None = None) -> "Simulations":
        from pytest_rtlbench.judging.simulations import Simulations

        with self._lock:
            if self._simulations is None:
                given = self._settings
                icarus = wanted if wanted and given.local else find_icarus(given.iverilog)
                if wanted and icarus.version != wanted.version:
                    raise FatalError(
                        f"this worker has Icarus {icarus.version}, and the run {wanted.version}"
                    )
                share = min(max(1, cores() // given.sharing), _MOST_THREADS_AT_FIRST)
                self._simulations = Simulations(
                    icarus,
                    given.limits,
                    threads=given.threads or share,
                    most_threads=given.threads or cores(),
                    warm=not given.cold,
                    # The cold path is the oracle for the warm one, and must not take its word.
                    save=not given.no_cache and not given.cold,
                )
            return self._simulations

    def close(self) -> None:
        if self._simulations:
            self._simulations.close()
            self._simulations = None
