"""RTLLM's testbenches, which print a line when a design passes."""

import re
from typing import TYPE_CHECKING, Any

from pytest_rtlbench.errors import RejectedError, RtlbenchError
from pytest_rtlbench.judging.harnesses.base import Harness, Outcome
from pytest_rtlbench.judging.messages import VERDICT_LINE
from pytest_rtlbench.records import Testbench, Verdict
from pytest_rtlbench.verilog.modules import find_module

if TYPE_CHECKING:
    from pytest_rtlbench.judging.icarus.simulator import Simulator

_PRINTS_PASS = re.compile(r'\$display\s*\(\s*"[^"]*Your Design Passed[^"]*"\s*\)')
_DESIGN_ENDED = re.compile(r"design\.sv:\d+: \$(finish|stop)|FATAL: design")


class PassLine(Harness):
    """RTLLM's harness. Any design can print the pass line, so a flag is set in its place."""

    can_wait_for_ever = True

    def __init__(self, testbench: Testbench) -> None:
        self.testbench = testbench

    def source(self) -> str:
        source, count = _PRINTS_PASS.subn("rtlbench_passed = 1", self.testbench.source)
        top = find_module(source, self.testbench.top)
        if not count or not top:
            raise RtlbenchError(
                "this testbench never prints RTLLM's `Your Design Passed`. For one with another "
                "pass line, use `kind: folders` and `pass_text`."
            )
        return f"{source[: top.header_end]} bit rtlbench_passed;{source[top.header_end :]}"

    def job(self, simulator: "Simulator") -> dict[str, Any]:
        return {"watch": "flag", "names": {"passed": "rtlbench_passed"}}

    def harder_testbenches(self) -> list[Testbench]:
        return [self.testbench.generated()]

    def verdict(self, outcome: Outcome) -> Verdict:
        printed = outcome.ran.stdout
        if outcome.design_can_print and VERDICT_LINE.search(printed):
            raise RejectedError("it prints the testbench's verdict line")
        if outcome.ran.report["passed"]:
            return Verdict("pass")
        if outcome.design_can_end and _DESIGN_ENDED.search(printed):
            raise RejectedError("it ends the simulation before the testbench does")
        last_lines = printed[-1000:].strip().split("\n")[-4:]
        return Verdict("mismatch", "the testbench did not pass it\n" + "\n".join(last_lines))
