"""Mutants of a reference, with outputs inverted, stuck or late, to try a user's test with."""

from typing import NamedTuple

from pytest_rtlbench.judging.frontend.builder import Builder
from pytest_rtlbench.judging.templates import render
from pytest_rtlbench.records import DESIGN, Answer, File
from pytest_rtlbench.simulators.base import DesignError, Instance, Program
from pytest_rtlbench.support.text import some
from pytest_rtlbench.verilog.modules import Module, find_module
from pytest_rtlbench.verilog.tokens import tokens

# A mutant's run is stopped after this many times the reference's simulated time.
PATIENCE = 4
# In the order of templates/mutant.sv.
INVERTED, STUCK, _UNKNOWN, _TOP_BIT = "inverted", ("stuck at 0", "stuck at 1"), "at x", "top bit"
_LATE = ("a cycle late", "two cycles late")
_KINDS = (INVERTED, *STUCK, _UNKNOWN, _TOP_BIT, *_LATE)
_MOST_OUTPUTS_STUCK_ALONE = 16
_FILE, TWIN = "rtlbench-mutant", "rtlbench_twin_module"


class OutputMutant(NamedTuple):
    """What is done to one output of the reference or, with no name, to all of them."""

    kind: str
    output: str = ""
    number: int = 0

    @property
    def files(self) -> dict[str, bytes]:
        """What a simulation must find in its folder to become this mutant."""
        return {_FILE: f"{_KINDS.index(self.kind)} {self.number}\n".encode()}


# The same program can be these. They need not be wrong, since a test may allow other timing.
LATE = tuple(map(OutputMutant, _LATE))


def compiled(builder: Builder) -> tuple[Program, list[OutputMutant]]:
    """Give one program that can be any of these mutants. There are none if it cannot be made."""
    source, module, instance = _reference(builder)
    if not module or not instance:
        return builder.reference(), []
    ports, signals = instance.ports, instance.signals
    # An unpacked array is no signal, and cannot be forced as one.
    outputs = [name for name, port in ports.items() if port[0] == "output" and name in signals]
    inputs = [name for name, port in ports.items() if port[0] != "output"]
    values = {"inputs": inputs, "outputs": outputs, "parameters": instance.parameters}
    bits = [name for name in inputs if ports[name] == ("input", 1) and name in signals]
    added = render("mutant.sv", twin=TWIN, file=_FILE, bits=bits, **values)
    body, twin = _body_and_twin(source[module.start : module.end], module.name)
    text = f"{source[: module.start]}{body}\n{added}\nendmodule\n{twin}{source[module.end :]}"
    try:
        # It holds the given packages too, whose names the testbench needs as they are.
        program = builder.build_trusted(Answer((), given=(File(DESIGN, text),)))
    except DesignError:
        return builder.reference(), []
    mutants = [OutputMutant(kind) for kind in (INVERTED, *STUCK, _UNKNOWN)]
    for number, output in enumerate(outputs, 1):
        kinds = [INVERTED] if len(outputs) > 1 else []
        if len(outputs) <= _MOST_OUTPUTS_STUCK_ALONE:
            kinds += [*STUCK, _UNKNOWN] if len(outputs) > 1 else []
            kinds += [_TOP_BIT] if ports[output][1] > 1 else []
        mutants += [OutputMutant(kind, output, number) for kind in kinds]
    return program, mutants


def wrapped_reference(builder: Builder) -> Answer:
    """Give a right design in whose top module none of the reference's inner names can be found."""
    source, module, instance = _reference(builder)
    if not module or not instance:
        return Answer.of(source)
    values = ", ".join(f".{name}({name})" for name in instance.parameters)
    inside = f"{TWIN} {f'#({values})' if values else ''} rtlbench_twin (.*);"
    return wrapped(source, module, inside)


def wrapped(source: str, module: Module, logic: str) -> Answer:
    """Give a text in which a module has only this logic, beside a copy of it with the name TWIN."""
    _, twin = _body_and_twin(source[module.start : module.end], module.name)
    wrapper = f"{module.interface}\n{logic}\nendmodule"
    return Answer.of(f"{source[: module.start]}{wrapper}\n{twin}{source[module.end :]}")


def _reference(builder: Builder) -> tuple[str, Module | None, Instance | None]:
    """The reference's text, and its top module there and in its program."""
    assert builder.testbench.reference
    source, top = (
        builder.simulator.expand(builder.testbench.reference),
        builder.testbench.design_top,
    )
    return source, find_module(source, top), builder.reference().instance_of(top)


def _body_and_twin(module: str, name: str) -> tuple[str, str]:
    """A module's text without its `endmodule`, and a whole copy under another name."""
    words = tokens(module)
    named = next(word for word in words if word.text == name)
    end = max(word.start for word in words if word.text == "endmodule")
    return module[:end], f"{module[: named.start]}{TWIN}{module[named.end : end]}endmodule"


def weakness(passed: dict[OutputMutant, bool]) -> str:
    """Why a test is weak, given whether each mutant passed it. Empty if it is not.

    One stuck output proves nothing, since the reference's own may be constant.
    """
    if not passed:
        return "no wrong design could be made from the reference, so its test was not tried"
    missed = [mutant for mutant, has_passed in passed.items() if has_passed]
    if whole := [mutant.kind for mutant in missed if not mutant.output]:
        advice = "compare with !==" if whole == [_UNKNOWN] else "make the test check them"
        return f"a design with all outputs {whole[0]} passes: {advice}"
    if unchecked := [mutant.output for mutant in missed if mutant.kind == INVERTED]:
        return f"a design with {some(unchecked)} inverted passes: make the test check that"
    if unchecked := [mutant.output for mutant in missed if mutant.kind == _TOP_BIT]:
        return (
            f"a design with the top bit of {some(unchecked)} wrong passes: make the test check it"
        )
    return ""
