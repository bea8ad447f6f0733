"""RTLLM's testbenches, which print a line when a design passes."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.frontend.builder import Builder
from pytest_rtlbench.judging.harnesses.base import Harness, LazyDesign, Testbench, VerilogTestbench
from pytest_rtlbench.judging.harnesses.monitored import MonitoredHarness
from pytest_rtlbench.judging.tools import Tools
from pytest_rtlbench.records import Answer, Verdict
from pytest_rtlbench.simulators.base import Program, RejectedError, Run, Watch
from pytest_rtlbench.simulators.messages import Rules
from pytest_rtlbench.verilog.modules import find_module
from pytest_rtlbench.verilog.ports import parameters_given

_PRINTS_PASS = re.compile(r'\$display\s*\(\s*"[^"]*Your Design Passed[^"]*"\s*\)')
_DESIGN_ENDED = re.compile(r"design\.sv:\d+: \$(finish|stop)|FATAL: design")


class RtllmTestbench(VerilogTestbench, frozen=True, kw_only=True):
    """A testbench of RTLLM's."""

    @property
    def rules(self) -> Rules:
        return Rules()

    def harness(self, tools: Tools) -> Harness:
        return RtllmHarness(self, tools)

    def harder(self) -> list[Testbench]:
        # Only the deep check should pay for this import.
        from pytest_rtlbench.judging.harnesses.recorded.harness import comparison_for

        assert self.reference
        both = f"{self.reference.source}\n{self.source}"
        given = parameters_given(both, self.top, {}, self.design_top)
        return [replace(comparison_for(self), parameter_sets=tuple(given) if any(given) else ())]

    def lazy_designs(self, passing: Answer | None) -> Iterator[LazyDesign]:
        # Only a problem that is tried should pay for this import.
        from pytest_rtlbench.judging.harnesses.constant_outputs import constant_designs

        yield from super().lazy_designs(passing)
        yield from constant_designs(self, "01x")


class RtllmHarness(MonitoredHarness):
    """Any design can print the pass line, so the testbench sets a flag in its place."""

    def __init__(self, testbench: RtllmTestbench, tools: Tools) -> None:
        source, count = _PRINTS_PASS.subn("rtlbench_passed = 1", testbench.source)
        top = find_module(source, testbench.top)
        if not count or not top:
            raise RtlbenchError(
                "this testbench never prints RTLLM's `Your Design Passed`. For one with another "
                "pass line, use `kind: folders` and `pass_text`."
            )
        source = f"{source[: top.header_end]} bit rtlbench_passed;{source[top.header_end :]}"
        super().__init__(
            Builder(testbench, tools.simulator, source, [testbench.top]),
            Watch("flag", testbench.top, {"passed": "rtlbench_passed"}),
        )

    def read(self, run: Run, program: Program) -> Verdict:
        if run.report["passed"]:
            return Verdict("pass")
        if program.design_can_end and _DESIGN_ENDED.search(run.stdout):
            raise RejectedError("it ends the simulation before the testbench does")
        last_lines = run.stdout[-1000:].strip().split("\n")[-4:]
        return Verdict("mismatch", "the testbench did not pass it\n" + "\n".join(last_lines))
