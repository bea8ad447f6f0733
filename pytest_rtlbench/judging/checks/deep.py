"""--rtlbench-deep: the passing designs again, on longer and reseeded stimulus."""

from msgspec.structs import replace

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.checks.base import Check
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.records import Answer, Finding


class DeepCheck(Check):
    """The deep check. Each harness says what more stimulus means for its kind of testbench."""

    name = "deep"
    title = "the deep check"
    version = 4
    measures = ("deep_pass",)

    def run(self, judge: Judge, testbench: Testbench, answers: list[Answer]) -> list[Finding]:
        findings = dict.fromkeys(answers, Finding(True))
        # The test itself comes first, with the second reading that a pass is otherwise spared.
        reread = [replace(testbench, rereads_passes=True)] if testbench.translates else []
        for harder in [*reread, *testbench.harder()]:
            survivors = [answer for answer, finding in findings.items() if finding.passed]
            if not survivors:
                break
            verdicts = judge.verdicts(harder, survivors)
            if harder.reference and not all(verdict.passed for verdict in verdicts):
                # A catch counts only on stimulus that the reference itself survives.
                (own,) = judge.verdicts(harder, [harder.reference])
                if not own.passed:
                    raise RtlbenchError(f"the reference fails the deep check: {own.message}")
            for answer, verdict in zip(survivors, verdicts, strict=True):
                message = verdict.message
                if verdict.verdict not in ("pass", "mismatch"):
                    message = f"it could not be run ({verdict.verdict}): {message}"
                findings[answer] = Finding(verdict.passed, message, verdict.waveform)
        return [findings[answer] for answer in answers]
