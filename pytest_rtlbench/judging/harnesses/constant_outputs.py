"""The lazy designs whose outputs are all tied to one value."""

from collections.abc import Iterator

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.harnesses.base import LazyDesign, Testbench
from pytest_rtlbench.records import Answer
from pytest_rtlbench.verilog.activity import activity_of
from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.modules import emptied
from pytest_rtlbench.verilog.ports import ports_of
from pytest_rtlbench.verilog.preprocessor import expanded

_CONSTANT_PASSES = "a module whose outputs are constant passes"
_UNKNOWN_PASSES = "a module whose outputs are all x passes, as when a test drives only x"


def constant_designs(testbench: Testbench, bits: str) -> Iterator[LazyDesign]:
    """Give a design for each of these bits, unless the reference's own outputs are constant."""
    if not testbench.reference:
        return
    try:
        source, top = expanded(testbench.reference).text, testbench.design_top
    except ParserError:
        return
    movable = activity_of(source, top, {}).movable
    if movable and not any("1" in each for each in movable.values()):
        return
    for bit in bits:
        if code := with_constant_outputs(source, top, bit):
            reason = _UNKNOWN_PASSES if bit == "x" else _CONSTANT_PASSES
            yield LazyDesign(testbench, Answer.of(code), reason)


def with_constant_outputs(source: str, top: str, bit: str) -> str:
    """Give the text with every output bit of `top` at `bit`. Empty if its ports cannot be read."""
    empty = emptied(source, top)
    try:
        ports = ports_of(empty, top, {})
    except FatalError:
        raise
    except RtlbenchError:
        return ""
    ties = "".join(f"assign {port.name} = '{bit};\n" for port in ports if not port.is_input)
    return emptied(source, top, ties)
