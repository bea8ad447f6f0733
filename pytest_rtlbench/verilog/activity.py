"""What stimulus could do to a reference: what it can move, and the values that are tested for."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from pytest_rtlbench.verilog.dataflow import Dataflow, tested_by
from pytest_rtlbench.verilog.isolation import ParserError, elaborates
from pytest_rtlbench.verilog.parser import elaborate

_COMPARISONS = ("Equality", "Inequality", "GreaterThan", "LessThan")
_MOST_FIELDS = 1024


class Field(Struct, frozen=True, order=True, array_like=True):
    """A constant with which the reference compares a signal, or some bits of one."""

    signal_width: int
    offset: int
    width: int
    value: int


class Activity(Struct, frozen=True):
    """What the parser can tell of a reference before it is run."""

    # For each signal, by `plain_path`, the bits that can change and matter to an output.
    movable: dict[str, str] = {}
    fields: tuple[Field, ...] = ()
    # False if its outputs are only constants and copies of inputs.
    has_logic: bool = True


def plain_path(path: str) -> str:
    """A hierarchical name without the top module, and without the names that tools make up."""
    return re.sub(r"\.(?:genblk|\$[a-z_]+)\d+", "", f".{path.partition('.')[2]}").lstrip(".")


def activity_of(source: str, top: str, parameters: Mapping[str, str]) -> Activity:
    """`source` must be free of macros. Where slang cannot tell, any signal may move."""
    try:
        return _activity(source, top, parameters)
    except ParserError:
        return Activity()


@elaborates
def _activity(source: str, top: str, parameters: Mapping[str, str]) -> Activity:
    overrides = [f"{name}={value}" for name, value in parameters.items()]
    compilation = elaborate(source, overrides, top, lenient=True)
    flow = Dataflow(compilation.getRoot().topInstances[0])
    if not flow.is_whole:
        return Activity()
    movable = {plain_path(path): "0" for path in flow.observable}
    for path in sorted(flow.values, key=flow.observable.__contains__):
        bits = flow.values[path]
        matters = path in flow.observable and path not in flow.loop_counters
        movable[plain_path(path)] = "".join("1" if matters and b == "x" else "0" for b in bits)
    writes = [write for write in flow.writes if write.targets & flow.observable]
    controls = {id(each): each for write in writes for each in write.controls}.values()
    sources = [each for write in writes for each in write.sources]
    sources += [each for control in controls for each in tested_by(control)]
    parts = [part for each in sources for part in flow.live_parts(each)]
    fields = {field for node in (*controls, *parts) for field in _fields(flow, node)}
    has_logic = bool(controls) or any(_is_logic(flow, part) for part in parts)
    return Activity(movable, tuple(sorted(fields)[:_MOST_FIELDS]), has_logic)


def _is_logic(flow: Dataflow, part: Any) -> bool:
    if part.kind.name in ("ElementSelect", "RangeSelect"):
        return not flow.is_constant(getattr(part, "selector", None) or part.left)
    operations = ("BinaryOp", "UnaryOp", "ConditionalOp", "Call")
    return part.kind.name in operations and not flow.is_constant(part)


def _fields(flow: Dataflow, node: Any) -> Iterator[Field]:
    pairs = []
    if node.kind.name == "Case":
        pairs = [(node.expr, label) for item in node.items for label in item.expressions]
    elif node.kind.name == "BinaryOp" and any(name in node.op.name for name in _COMPARISONS):
        pairs = [(node.left, node.right), (node.right, node.left)]
    for signal, constant in pairs:
        bits = flow.value(constant)
        while signal.kind.name == "Conversion":
            signal = signal.operand
        # An x in a case label is a wildcard, but a value of nothing else tells nothing.
        if (
            not bits
            or not bits.strip("x")
            or flow.is_constant(signal)
            or not signal.type.isIntegral
        ):
            continue
        width = whole = signal.type.bitWidth
        offset = 0
        if signal.kind.name == "RangeSelect" and signal.selectionKind.name == "Simple":
            whole = signal.value.type.bitWidth
            offset = int((flow.value(signal.right) or "0").replace("x", "0"), 2)
        if 1 < whole <= 64 and offset + width <= whole:
            yield Field(whole, offset, width, int(bits.replace("x", "0"), 2) % 2**width)
