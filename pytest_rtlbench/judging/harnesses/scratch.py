"""A caller's own testbench on its own design, as an agent tries its work. It decides no score."""

import re

from msgspec.structs import replace

from pytest_rtlbench.judging.harnesses.base import Harness, VerilogTestbench
from pytest_rtlbench.judging.tools import Tools
from pytest_rtlbench.records import Answer, File, Verdict

_MOST_CHARACTERS = 20_000
# Most testbenches ask for waves, which no one could fetch from the sandbox.
_DUMP = re.compile(r"\$dump\w+\s*(?:\([^;]*\))?\s*;")
# What Icarus prints for $fatal and $error, which may follow a $write on its line.
_COMPLAINT = re.compile(r"(?:FATAL|ERROR): \S+:\d+: ")


class ScratchTestbench(VerilogTestbench, frozen=True, kw_only=True):
    """A testbench that is trusted no more than the design."""

    def harness(self, tools: Tools) -> Harness:
        return ScratchHarness(self, tools)


class ScratchHarness(Harness):
    """A pass only says that it ran to its end with no $error or $fatal."""

    def __init__(self, testbench: ScratchTestbench, tools: Tools) -> None:
        self._testbench, self._simulator = testbench, tools.simulator

    def verdict(self, design: Answer) -> Verdict:
        testbench, simulator = self._testbench, self._simulator
        own = File("own_testbench.sv", _DUMP.sub(";", testbench.source))
        source = simulator.preprocess(replace(design, written=(*design.written, own)))
        given = testbench.design_files or None
        program = simulator.compile(source, [testbench.top], testbench.rules, given_files=given)
        run = simulator.run(program)
        printed = _shortened(run.stdout)
        if run.failure:
            return replace(run.failure, message=printed + run.failure.message)
        return Verdict("mismatch" if _COMPLAINT.search(run.stdout) else "pass", printed)


def _shortened(printed: str) -> str:
    """A testbench's first failure is near the start, and its result at the end."""
    half = _MOST_CHARACTERS // 2
    if len(printed) <= _MOST_CHARACTERS:
        return printed
    return f"{printed[:half]}\n[{len(printed) - 2 * half:,} characters left out]\n{printed[-half:]}"
