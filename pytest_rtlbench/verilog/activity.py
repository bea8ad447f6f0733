"""What stimulus could do to a reference: the bits that can move, and the values tested for."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from msgspec import Struct

from pytest_rtlbench.verilog.counters import COMPARISONS, Counter, counters_of
from pytest_rtlbench.verilog.dataflow import Dataflow, Write, tested_by
from pytest_rtlbench.verilog.isolation import ParserError, elaborates
from pytest_rtlbench.verilog.values import is_signal, path_of
from pytest_rtlbench.verilog.wrapper import INSTANCE, elaborate_standalone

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
    # For a bus that is put together from single flags, their places, counted from its top bit.
    flags: dict[str, list[int]] = {}
    counters: dict[str, Counter] = {}


def plain_path(path: str) -> str:
    """Return a hierarchical name without the top module and the names that tools make up."""
    made_up = rf"\.(?:(?:genblk|\$[a-z_]+)\d+|{INSTANCE}\b)"
    return re.sub(made_up, "", f".{path.partition('.')[2]}").lstrip(".")


def activity_of(source: str, top: str, parameters: Mapping[str, str]) -> Activity:
    """Return what stimulus could do to the design under these parameters.

    `source` must be free of macros. Where slang cannot tell, any signal may move.
    """
    try:
        return _activity(source, top, tuple(parameters.items()))
    except ParserError:
        return Activity()


@lru_cache(maxsize=32)
@elaborates
def _activity(source: str, top: str, values: tuple[tuple[str, str], ...]) -> Activity:
    compilation = elaborate_standalone(source, top, dict(values))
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
    for path, width in _counter_widths(flow, writes, [*controls, *parts]).items():
        bits = movable[plain_path(path)]
        movable[plain_path(path)] = bits[-width:].zfill(len(bits))
    flags = {plain_path(path): own for w in writes if (own := _flags(w)) for path in w.targets}
    kept = tuple(sorted(fields)[:_MOST_FIELDS])
    found = counters_of(flow, writes)
    counters = {plain_path(path): found[path] for path in sorted(found)}
    return Activity(movable, kept, has_logic, flags, counters)


def _counter_widths(flow: Dataflow, writes: list[Write], nodes: list[Any]) -> dict[str, int]:
    """A counter is taken to stay below the largest constant that it is compared with or given."""
    largest: dict[str, int] = {}
    for node in nodes:
        for signal, bits in _compared(flow, node):
            if is_signal(signal):
                path = path_of(signal)
                largest[path] = max(largest.get(path, 0), int(bits.replace("x", "1"), 2))
    for write in writes:
        for path in write.targets & largest.keys():
            for part in (part for each in write.sources[:1] for part in flow.live_parts(each)):
                if flow.is_constant(part):
                    largest[path] = max(largest[path], int(flow.value(part) or "0", 2))
                elif not _only_counts(part, path):
                    largest[path] = 1 << len(flow.values[path])
    return {
        path: max(value.bit_length(), 1) for path, value in largest.items() if path in flow.values
    }


def _only_counts(part: Any, path: str) -> bool:
    if is_signal(part):
        return bool(path_of(part) == path or part.type.bitWidth == 1)
    adds = part.kind.name == "BinaryOp" and part.op.name == "Add"
    return adds or part.kind.name in ("Conversion", "ConditionalOp") or part.type.bitWidth == 1


def _flags(write: Write) -> list[int]:
    value = write.sources[0] if write.node is not None else None
    while (
        value
        and value.kind.name == "Conversion"
        and value.type.bitWidth == value.operand.type.bitWidth
    ):
        value = value.operand
    if not value or value.kind.name != "Concatenation":
        return []
    widths = [operand.type.bitWidth for operand in value.operands]
    is_flag = [
        each.type.bitWidth == 1 and each.kind.name != "ElementSelect" for each in value.operands
    ]
    return [sum(widths[:place]) for place in range(len(widths)) if is_flag[place]]


def _is_logic(flow: Dataflow, part: Any) -> bool:
    if part.kind.name in ("ElementSelect", "RangeSelect"):
        return not flow.is_constant(getattr(part, "selector", None) or part.left)
    operations = ("BinaryOp", "UnaryOp", "ConditionalOp", "Call")
    return part.kind.name in operations and not flow.is_constant(part)


def _compared(flow: Dataflow, node: Any) -> Iterator[tuple[Any, str]]:
    """What a comparison or a case holds against a constant, with that constant's bits."""
    pairs = []
    if node.kind.name == "Case":
        pairs = [(node.expr, label) for item in node.items for label in item.expressions]
    elif node.kind.name == "BinaryOp" and any(name in node.op.name for name in COMPARISONS):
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
        yield signal, bits


def _fields(flow: Dataflow, node: Any) -> Iterator[Field]:
    for signal, bits in _compared(flow, node):
        width = whole = signal.type.bitWidth
        offset = 0
        if signal.kind.name == "RangeSelect" and signal.selectionKind.name == "Simple":
            whole = signal.value.type.bitWidth
            offset = int((flow.value(signal.right) or "0").replace("x", "0"), 2)
        if 1 < whole <= 64 and offset + width <= whole:
            yield Field(whole, offset, width, int(bits.replace("x", "0"), 2) % 2**width)
