"""Telling whether a test may allow a design other timing than its reference has."""

from functools import partial

from pytest_rtlbench.judging.comparisons import interface_of
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.judging.output_mutants import TWIN, wrapped
from pytest_rtlbench.judging.templates import render
from pytest_rtlbench.verilog.files import words_of
from pytest_rtlbench.verilog.modules import find_module
from pytest_rtlbench.verilog.ports import settable_parameters

# A clock counts as an input, so a clocked design is held to half as many vectors.
_FEW_VALUES = 256
# A testbench with fixed delays often has a cycle or two to spare, but not so many.
_CYCLES_LATE = 12


def may_allow_other_timing(judge: Judge, testbench: Testbench, comparison: Testbench) -> bool:
    """Whether a test waits for a clocked design's outputs, or is long enough to be a scoreboard."""
    interface = interface_of(judge, comparison.variants()[0])
    if not interface or not interface.clocks:
        return False
    passes = partial(_passes_a_wrapper, judge, testbench, interface)
    # The second design goes wrong once it has seen that many values of its inputs.
    return passes(interface.clocks[0], _CYCLES_LATE) or not passes("", _FEW_VALUES)


def _passes_a_wrapper(
    judge: Judge, testbench: Testbench, interface: Interface, clock: str, count: int
) -> bool:
    """Run the test on the reference inside templates/wrapper.sv."""
    assert testbench.reference
    source = judge.front_end(testbench).preprocessed(testbench.reference)
    module = find_module(source, testbench.design_top)
    if not module:
        return False
    settable = settable_parameters(source, module.name, {})
    logic = render(
        "wrapper.sv",
        twin=TWIN,
        inputs=[port.name for port in interface.inputs],
        outputs=[port.name for port in interface.outputs],
        parameters=sorted(settable.keys() & words_of(module.interface)),
        clock=clock,
        count=count,
    )
    return judge.verdicts(testbench, [wrapped(source, module, logic)])[0].passed
