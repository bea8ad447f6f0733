"""Designs that are known to be wrong, with which a user's test is tried."""

from typing import NamedTuple

from pytest_rtlbench.judging.builder import Builder
from pytest_rtlbench.judging.icarus.image import Image
from pytest_rtlbench.judging.icarus.simulator import Simulator
from pytest_rtlbench.judging.templates import render
from pytest_rtlbench.records import DESIGN, Answer, File, Testbench, Verdict
from pytest_rtlbench.support.text import some
from pytest_rtlbench.verilog.modules import find_module
from pytest_rtlbench.verilog.tokens import tokens

FAULT_FILE = "rtlbench-fault"
# A wrong design's run is stopped after this many times the reference's simulated time.
PATIENCE = 4
# In the order of templates/fault.sv.
INVERTED, STUCK, _UNKNOWN, _TOP_BIT = "inverted", ("stuck at 0", "stuck at 1"), "at x", "top bit"
_KINDS = (INVERTED, *STUCK, _UNKNOWN, _TOP_BIT)
_MOST_OUTPUTS_STUCK_ALONE = 16
_TWIN = "rtlbench_twin_module"


class Fault(NamedTuple):
    """What is done to one output of the reference or, with no name, to all of them."""

    kind: str
    output: str = ""
    number: int = 0

    @property
    def order(self) -> bytes:
        """What FAULT_FILE must hold to bring it about."""
        return f"{_KINDS.index(self.kind)} {self.number}\n".encode()


def faulty_reference(
    simulator: Simulator, builder: Builder, testbench: Testbench, reference: Image
) -> tuple[Image, list[Fault]]:
    """One image that can show any of these faults. There are none if it could not be made."""
    assert testbench.reference
    source, top = simulator.preprocessed(testbench.reference), testbench.design_top
    module = find_module(source, top)
    scope = next((scope for scope in reference.scopes if scope.module == top), None)
    if not module or not scope:
        return reference, []
    ports, signals = reference.ports(scope), reference.signals(scope)
    # An unpacked array is no signal, and cannot be forced as one.
    outputs = [name for name, port in ports.items() if port[0] == "output" and name in signals]
    added = render(
        "fault.sv",
        inputs=[name for name, port in ports.items() if port[0] != "output"],
        outputs=outputs,
        parameters=reference.parameters(scope),
        twin=_TWIN,
        file=FAULT_FILE,
    )
    body, twin = _body_and_twin(source[module.start : module.end], top)
    faulty = f"{source[: module.start]}{body}\n{added}\nendmodule\n{twin}{source[module.end :]}"
    # It holds the given packages too, whose names the testbench needs as they are.
    compiled = builder.compile(simulator, Answer((), given=(File(DESIGN, faulty),)))
    if isinstance(compiled, Verdict):
        return reference, []
    faults = [Fault(kind) for kind in (INVERTED, *STUCK, _UNKNOWN)]
    for number, output in enumerate(outputs, 1):
        kinds = [INVERTED] if len(outputs) > 1 else []
        if len(outputs) <= _MOST_OUTPUTS_STUCK_ALONE:
            kinds += [*STUCK, _UNKNOWN] if len(outputs) > 1 else []
            kinds += [_TOP_BIT] if ports[output][1] > 1 else []
        faults += [Fault(kind, output, number) for kind in kinds]
    return compiled[0], faults


def wrapped_reference(simulator: Simulator, testbench: Testbench, reference: Image) -> Answer:
    """A right design in whose top module none of the reference's inner names can be found."""
    assert testbench.reference
    source, top = simulator.preprocessed(testbench.reference), testbench.design_top
    module = find_module(source, top)
    scope = next((scope for scope in reference.scopes if scope.module == top), None)
    if not module or not scope:
        return testbench.reference
    values = ", ".join(f".{name}({name})" for name in reference.parameters(scope))
    instance = f"{_TWIN} {f'#({values})' if values else ''} rtlbench_twin (.*);"
    _, twin = _body_and_twin(source[module.start : module.end], top)
    wrapper = f"{module.interface}\n{instance}\nendmodule"
    return Answer.of(f"{source[: module.start]}{wrapper}\n{twin}{source[module.end :]}")


def _body_and_twin(module: str, name: str) -> tuple[str, str]:
    """A module's text without its `endmodule`, and a whole copy under another name."""
    words = tokens(module)
    named = next(word for word in words if word.text == name)
    end = max(word.start for word in words if word.text == "endmodule")
    return module[:end], f"{module[: named.start]}{_TWIN}{module[named.end : end]}endmodule"


def weakness(passed: dict[Fault, bool]) -> str:
    """Why a test is weak, given whether each faulty design passed it. Empty if it is not.

    One stuck output proves nothing, since the reference's own may be constant.
    """
    if not passed:
        return "no wrong design could be made from the reference, so its test was not tried"
    missed = [fault for fault, has_passed in passed.items() if has_passed]
    if whole := [fault.kind for fault in missed if not fault.output]:
        advice = "compare with !==" if whole == [_UNKNOWN] else "make the test check them"
        return f"a design with all outputs {whole[0]} passes: {advice}"
    if unchecked := [fault.output for fault in missed if fault.kind == INVERTED]:
        return f"a design with {some(unchecked)} inverted passes: make the test check that"
    if unchecked := [fault.output for fault in missed if fault.kind == _TOP_BIT]:
        return (
            f"a design with the top bit of {some(unchecked)} wrong passes: make the test check it"
        )
    return ""
