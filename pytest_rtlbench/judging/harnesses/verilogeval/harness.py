"""Reading a VerilogEval testbench's counters. Its two versions fail a design on other messages."""

from collections.abc import Iterator
from typing import ClassVar

from msgspec.structs import replace

from pytest_rtlbench.judging.frontend.builder import Builder
from pytest_rtlbench.judging.harnesses.base import Harness, LazyDesign, Testbench, VerilogTestbench
from pytest_rtlbench.judging.harnesses.monitored import MonitoredHarness
from pytest_rtlbench.judging.harnesses.verilogeval.history import (
    WATCHED,
    read_waveform,
    with_history,
)
from pytest_rtlbench.judging.harnesses.verilogeval.stimulus import deepened, length
from pytest_rtlbench.judging.harnesses.verilogeval.whole_run import CauseFinder
from pytest_rtlbench.judging.tools import Tools
from pytest_rtlbench.judging.waveform import describe
from pytest_rtlbench.records import Answer, Verdict
from pytest_rtlbench.simulators.base import Program, Run, Watch
from pytest_rtlbench.simulators.messages import DECISIVE, Rules
from pytest_rtlbench.support.text import clip

_LONG_STIMULUS = 4000
# 100 clock edges.
_COARSE_TICKS = 500


class _V1Rules(Rules, frozen=True):
    """Any text on standard error fails a design."""

    def fails_on(self, said: str) -> bool:
        return bool(said)

    def verdict(self, said: str, *, broke: bool) -> Verdict:
        verdict = super().verdict(said, broke=broke)
        return (
            replace(verdict, verdict="syntax_error", kind=None)
            if "syntax error" in said
            else verdict
        )


class _V2Rules(Rules, frozen=True):
    """Certain words fail a design, in any tool's output."""

    def fails_on(self, said: str) -> bool:
        return "error" in said or bool(DECISIVE.search(said))


class VerilogEvalTestbench(VerilogTestbench, frozen=True, kw_only=True):
    """A testbench of VerilogEval's, which holds the reference module too."""

    version: int
    # Whether it is one of VerilogEval's own, and not merely in its layout.
    is_official: bool = False
    compares_outputs: ClassVar[bool] = True

    @property
    def rules(self) -> Rules:
        return _V1Rules() if self.version == 1 else _V2Rules()

    def harness(self, tools: Tools) -> Harness:
        return VerilogEvalHarness(self, tools)

    def harder(self) -> list[Testbench]:
        source = deepened(self.source, self.reference.source if self.reference else "")
        return [replace(self, source=source)] if source else []

    def lazy_designs(self, passing: Answer | None) -> Iterator[LazyDesign]:
        """Any value matches an x, so a reference that soon turns x lets a constant pass."""
        # Most runs try no problem, and should not pay for this import.
        from pytest_rtlbench.judging.harnesses.constant_outputs import constant_designs

        yield from super().lazy_designs(passing)
        yield from constant_designs(self, "01")

    def is_long(self) -> bool:
        return length(self.source) > _LONG_STIMULUS


class VerilogEvalHarness(MonitoredHarness):
    """A design passes if the testbench counts no mismatch in all its samples."""

    can_wait_for_ever = False
    own_verdict_lines = 1

    def __init__(self, testbench: VerilogEvalTestbench, tools: Tools) -> None:
        self._rules, self._is_v1 = testbench.rules, testbench.version == 1
        source, self._signals = with_history(testbench.source)
        super().__init__(
            Builder(testbench, tools.simulator, source, [testbench.top], comes_first=self._is_v1),
            Watch("counters", testbench.top, WATCHED, self._signals, coarse_ticks=_COARSE_TICKS),
        )
        self._causes = CauseFinder(testbench, tools, self._watch, is_official=testbench.is_official)

    def read(self, run: Run, program: Program) -> Verdict:
        report, output = run.report, run.stdout + run.stderr
        if self._is_v1 and run.stderr:
            return self._rules.verdict(run.stderr, broke=False)
        counts = (report["errors"], report["clocks"]) if report["to_the_end"] else None
        if report["errors"]:
            waveform = read_waveform(report, self._signals)
            message = describe(waveform) if waveform else f"first mismatch at time {report['time']}"
            cause = self._causes.cause(program, waveform) if waveform else None
            return Verdict("mismatch", message, cause=cause, waveform=waveform, counts=counts)
        if not self._is_v1 and "TIMEOUT" in output:
            return Verdict("timeout", "TIMEOUT was printed before the stimulus ended")
        if not self._is_v1 and self._rules.fails_on(output):
            line = next(filter(self._rules.fails_on, output.split("\n")))
            message = f"VerilogEval v2 fails a design that prints this line: {clip(line, 200)}"
            return replace(self._rules.verdict(output, broke=False), message=message)
        # Only a system task can end the simulation early, and the reference's run takes time.
        if program.design_has_calls:
            self.require_all("clocks", "samples", run, program)
        return Verdict("pass", counts=counts)
