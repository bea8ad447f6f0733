"""The edits that make mutants of a reference, only in code that can reach an output."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.dataflow import Dataflow, Write, tested_by
from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.parser import nodes_of, span_of
from pytest_rtlbench.verilog.wrapper import elaborate_standalone

_SWAPS = {"&": "|", "|": "&", "^": "|", "+": "-", "-": "+", "*": "+", "&&": "||", "||": "&&"}
_SWAPS |= {"==": "!=", "!=": "==", "<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_SWAPS |= {"<<": ">>", ">>": "<<", ">>>": ">>"}
_GATES = {"and": "or", "or": "and", "nand": "nor", "nor": "nand", "xor": "or", "xnor": "xor"}
_GATES |= {"not": "buf", "buf": "not"}
_NUMBER = re.compile(r"(?P<base>\d*\s*'s?(?P<letter>[bodh])\s*|')?(?P<digits>[\da-f_]+)", re.I)
_RADIX = {"b": 2, "o": 8, "d": 10, "h": 16}


class Edit(NamedTuple):
    """One mutation: the text that takes the place of a span of the source."""

    start: int
    end: int
    text: str
    kind: str


@elaborates
def possible_edits(source: str, top: str, parameters: Mapping[str, str]) -> set[Edit]:
    """Return the edits that each make one mutant of the design.

    `source` must be free of macros. Code that these parameters switch off is left alone.
    """
    compilation = elaborate_standalone(source, top, parameters)
    flow = Dataflow(compilation.getRoot().topInstances[0])
    writes = [w for w in flow.writes if w.targets & flow.observable - flow.loop_counters]
    controls = {id(each): each for write in writes for each in write.controls}.values()
    edits = {edit for write in writes for edit in _of_write(flow, write, source)}
    edits.update(edit for each in controls for edit in _of_control(flow, each, source))
    (tree,) = compilation.getSyntaxTrees()
    for name in (gate.type for gate in nodes_of(tree.root, "PrimitiveInstantiation")):
        if name.rawText in _GATES:
            edits.add(Edit(*span_of(name), _GATES[name.rawText], "gate"))
    # The rest are in a wrapper.
    return {edit for edit in edits if edit.end <= len(source)}


def _of_write(flow: Dataflow, write: Write, source: str) -> Iterator[Edit]:
    node = write.node
    is_assignment = node is not None and node.kind.name == "Assignment"
    # A constant that a declaration gives is a first value, which reset usually hides.
    if node is None or (not is_assignment and flow.is_constant(write.sources[0])):
        return
    if is_assignment and write.controls and node.syntax and not flow.never_changes(write):
        yield Edit(*span_of(node.syntax), "", "dropped assignment")
    value = write.sources[0]
    if is_assignment and not write.controls and node.syntax and not flow.is_constant(value):
        start, end = span_of(node.syntax.right)
        yield Edit(start, end, f"~({source[start:end]})", "inverted value")
    yield from _of_expression(flow, value, source)


def _of_control(flow: Dataflow, control: Any, source: str) -> Iterator[Edit]:
    kind = control.kind.name
    if kind == "Conditional":
        span = span_of(control.syntax.predicate)
        yield from (Edit(*span, level, "fixed condition") for level in ("1'b0", "1'b1"))
        yield from _of_expression(flow, control.conditions[0].expr, source)
    elif kind in ("SignalEvent", "EventList"):
        for event in control.events if kind == "EventList" else [control]:
            start, end = span_of(event.syntax) if tested_by(event) and event.syntax else (0, 0)
            if edge := re.search("(pos|neg)edge", source[start:end]):
                other = "negedge" if edge[1] == "pos" else "posedge"
                yield Edit(start + edge.start(), start + edge.end(), other, "edge")


def _of_expression(flow: Dataflow, expression: Any, source: str) -> Iterator[Edit]:
    parts = flow.live_parts(expression)
    # Changing these would change a width, which no one does by mistake and still compiles.
    bounds = [part.count for part in parts if part.kind.name == "Replication"]
    bounds += [each for p in parts if p.kind.name == "RangeSelect" for each in (p.left, p.right)]
    fixed = list(map(span_of, bounds))
    for part in parts:
        while part.kind.name == "Conversion" and flow.is_constant(part):
            part = part.operand
        start, end = span_of(part)
        if any(first <= start and end <= last for first, last in fixed):
            continue
        syntax = part.syntax
        while syntax and syntax.kind.name == "ParenthesizedExpression":
            syntax = syntax.expression
        operator = getattr(syntax, "operatorToken", None)
        text, at = (operator.rawText, operator.location.offset) if operator else ("", 0)
        if part.kind.name == "BinaryOp" and text in _SWAPS and not _is_switch(flow, part):
            yield Edit(at, at + len(text), _SWAPS[text], "operator")
        elif part.kind.name == "UnaryOp" and text in ("!", "~") and not flow.is_constant(part):
            yield Edit(at, at + 1, "", "operator")
        elif "Literal" in part.kind.name and (flipped := _flipped(source[start:end])):
            yield Edit(start, end, flipped, "constant")


def _is_switch(flow: Dataflow, operation: Any) -> bool:
    """Whether it is logic that the parameters alone decide."""
    return operation.op.name.startswith("Logical") and flow.is_constant(operation)


def _flipped(number: str) -> str:
    """The same literal with its lowest bit flipped. Empty if it has an x or z, or is no number."""
    if not (found := _NUMBER.fullmatch(number)):
        return ""
    radix, digits = _RADIX[(found["letter"] or "d").lower()], found["digits"].rstrip("_")
    return f"{found['base'] or ''}{digits[:-1]}{int(digits[-1], radix) ^ 1:x}"
