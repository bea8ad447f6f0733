"""Running a caller's own testbench on its own design, with nothing of the problem's test."""

import re

from msgspec.structs import replace

from pytest_rtlbench.errors import RejectedError
from pytest_rtlbench.judging.harnesses.generated import GeneratedComparison
from pytest_rtlbench.judging.icarus.guard import unknown_call
from pytest_rtlbench.judging.icarus.simulator import Simulator
from pytest_rtlbench.judging.workbench import Workbench
from pytest_rtlbench.records import Answer, File, Testbench, Verdict
from pytest_rtlbench.verilog.modules import module_names, top_module

_MOST_CHARACTERS = 20_000
# Most testbenches ask for waves, which no one could fetch from the sandbox.
_DUMP = re.compile(r"\$dump\w+\s*(?:\([^;]*\))?\s*;")
# What Icarus prints for $fatal and $error, which may follow a $write on its line.
_COMPLAINT = re.compile(r"(?:FATAL|ERROR): \S+:\d+: ")
_FILE = "own_testbench.sv"


def run_own_testbench(
    workbench: Workbench, answer: Answer, testbench: str, simulator: Simulator
) -> Verdict:
    """A pass only says that it ran to its end with no $error or $fatal."""
    if not module_names(testbench):
        return Verdict("no_code", "the testbench has no module")
    compiler, method = workbench.compiler, GeneratedComparison(Testbench("generated", "", "", None))
    # The folder may still hold a reference, or its outputs.
    simulator.clear()
    both = replace(answer, written=(*answer.written, File(_FILE, _DUMP.sub(";", testbench))))
    try:
        source, said = compiler.design_text(simulator, both)
        top, timescale = top_module(testbench), method.timescale
        compiled = compiler.compile(
            simulator, source, top, plain=False, timescale=timescale, parameters={}
        )
        image = workbench.image(method, compiled, said)
        if isinstance(image, Verdict):
            return image
        if unknown := unknown_call(image, files_are_open=False):
            return Verdict("compile_error", unknown.replace("design.sv:", "line "))
        ran = workbench.simulate(simulator, image.text, {"watch": "end", "until": 0})
        printed = _shortened(ran.stdout)
        if breakdown := workbench.breakdown(method, ran):
            return replace(breakdown, message=printed + breakdown.message)
    except RejectedError as reason:
        return Verdict("rejected", str(reason))
    return Verdict("mismatch" if _COMPLAINT.search(ran.stdout) else "pass", printed)


def _shortened(printed: str) -> str:
    """A testbench's first failure is near the start, and its result at the end."""
    half = _MOST_CHARACTERS // 2
    if len(printed) <= _MOST_CHARACTERS:
        return printed
    return f"{printed[:half]}\n[{len(printed) - 2 * half:,} characters left out]\n{printed[-half:]}"
