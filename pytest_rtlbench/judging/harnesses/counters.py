"""VerilogEval's testbenches, which compare a design with the reference and count mismatches."""

from typing import TYPE_CHECKING, Any

from pytest_rtlbench.errors import RejectedError
from pytest_rtlbench.judging import messages
from pytest_rtlbench.judging.harnesses.base import Harness, Outcome
from pytest_rtlbench.judging.harnesses.probe import WATCHED, with_probe
from pytest_rtlbench.judging.harnesses.stimulus import deepened, length
from pytest_rtlbench.judging.waveform import describe, read_waveform
from pytest_rtlbench.records import Testbench, Verdict
from pytest_rtlbench.support.text import clip

if TYPE_CHECKING:
    from pytest_rtlbench.judging.icarus.simulator import Simulator

_LONG_STIMULUS = 4000


class Counters(Harness):
    """The base of VerilogEval's two harnesses, which differ in the messages that fail a design."""

    has_regular_steps = True
    extent = ("clocks", "samples")

    def __init__(self, testbench: Testbench) -> None:
        self.testbench = testbench
        # The signals of the waveform, which are known once the source has been made.
        self._signals: list[str] = []

    def source(self) -> str:
        source, self._signals = with_probe(self.testbench.source)
        return source

    def job(self, simulator: "Simulator") -> dict[str, Any]:
        return {"watch": "counters", "names": WATCHED, "signals": self._signals}

    def verdict(self, outcome: Outcome) -> Verdict:
        ran, report = outcome.ran, outcome.ran.report
        # The testbench prints the line once itself.
        if outcome.design_can_print and len(messages.VERDICT_LINE.findall(ran.stdout)) > 1:
            raise RejectedError("it prints the testbench's verdict line")
        if failed := self._failed_by_errors(ran.stderr):
            return failed
        counts = (report["errors"], report["clocks"]) if report["to_the_end"] else None
        if report["errors"]:
            waveform = read_waveform(report, self._signals)
            message = describe(waveform) if waveform else f"first mismatch at time {report['time']}"
            return Verdict("mismatch", message, waveform=waveform, counts=counts)
        return self._failed_by_output(ran.stdout + ran.stderr) or Verdict("pass", counts=counts)

    def _failed_by_errors(self, stderr: str) -> Verdict | None:
        return None

    def _failed_by_output(self, output: str) -> Verdict | None:
        return None

    def harder_testbenches(self) -> list[Testbench]:
        return deepened(self.testbench)

    def is_long(self) -> bool:
        return length(self.testbench.source) > _LONG_STIMULUS


class VerilogEvalV1(Counters):
    """VerilogEval v1's harness. It fails a design on any text on standard error."""

    comes_first = True

    def fails_on(self, said: str) -> bool:
        return bool(said)

    def failure(self, said: str, *, broke: bool) -> Verdict:
        if "syntax error" in said:
            return Verdict("syntax_error", messages.most_telling(said))
        return super().failure(said, broke=broke)

    def _failed_by_errors(self, stderr: str) -> Verdict | None:
        return self.failure(stderr, broke=False) if stderr else None


class VerilogEvalV2(Counters):
    """VerilogEval v2's harness. It fails a design on certain words, in any tool's output."""

    def fails_on(self, said: str) -> bool:
        return "error" in said or bool(messages.DECISIVE.search(said))

    def _failed_by_output(self, output: str) -> Verdict | None:
        if "TIMEOUT" in output:
            return Verdict("timeout", "TIMEOUT was printed before the stimulus ended")
        if not self.fails_on(output):
            return None
        failed = self.failure(output, broke=False)
        line = next(filter(self.fails_on, output.split("\n")))
        message = f"VerilogEval v2 fails a design that prints this line: {clip(line, 200)}"
        return Verdict(failed.verdict, message, kind=failed.kind)
