"""Telling whether a test may allow a design other timing than its reference has."""

from functools import partial

from pytest_rtlbench.judging.comparisons import interface_of
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.judging.output_mutants import TWIN, wrapped
from pytest_rtlbench.judging.templates import render
from pytest_rtlbench.records import Answer
from pytest_rtlbench.verilog.activity import activity_of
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


def ignores_an_input(judge: Judge, comparison: Testbench, answer: Answer) -> bool:
    """Whether an input reaches the reference's outputs and not the design's.

    Other timing is no excuse for that. Only a design with no clock can do without the resets.
    """
    assert comparison.reference
    first = comparison.variants()[0]
    interface = interface_of(judge, first)
    assert interface

    def used_inputs(design: Answer) -> set[str]:
        source = judge.front_end(first).preprocessed(design)
        movable = activity_of(source, first.design_top, first.parameters).movable
        return {port.name for port in interface.inputs if "1" in movable.get(port.name, "1")}

    used = used_inputs(answer)
    ignored = used_inputs(comparison.reference) - used
    if used.isdisjoint(interface.clocks):
        ignored -= {*interface.clocks, *interface.resets}
    return bool(ignored)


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
