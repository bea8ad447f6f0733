"""--rtlbench-deep: the passing designs again, on longer and reseeded stimulus."""

from typing import TYPE_CHECKING

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.checks.base import Check
from pytest_rtlbench.records import Answer, Finding, Problem

if TYPE_CHECKING:
    from pytest_rtlbench.judging.simulations import Simulations


class DeepCheck(Check):
    """The deep check. Each harness says what more stimulus means for its kind of testbench."""

    name = "deep"
    title = "the deep check"
    version = 3
    measures = ("deep_pass",)

    def run(
        self, simulations: "Simulations", problem: Problem, answers: list[Answer]
    ) -> list[Finding]:
        from pytest_rtlbench.judging.harnesses import method_for

        assert problem.testbench
        findings = dict.fromkeys(answers, Finding(True))
        for harder in method_for(problem.testbench).harder_testbenches():
            survivors = [answer for answer, finding in findings.items() if finding.passed]
            if not survivors:
                break
            verdicts = simulations.verdicts(harder, survivors)
            if harder.reference and not all(verdict.passed for verdict in verdicts):
                # A catch counts only on stimulus that the reference itself survives.
                (own,) = simulations.verdicts(harder, [harder.reference])
                if not own.passed:
                    raise RtlbenchError(f"the reference fails the deep check: {own.message}")
            for answer, verdict in zip(survivors, verdicts, strict=True):
                message = verdict.message
                if verdict.verdict not in ("pass", "mismatch"):
                    message = f"it could not be run ({verdict.verdict}): {message}"
                findings[answer] = Finding(verdict.passed, message, verdict.waveform)
        return [findings[answer] for answer in answers]
