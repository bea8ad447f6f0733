"""Keeping x out of two-state values in a netlist, where every bit has four states.

Where an x would come about, as in a read past the end of an array of `bit`, the standard gives 0.
"""

from collections.abc import Mapping
from typing import Any

from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.parser import elaborate, span_of
from pytest_rtlbench.verilog.uses import uses_of

_PACKAGE = "rtlbench_two_state"
_FUNCTION = (
    "function automatic bit [{top}:0] of{width}(logic [{top}:0] v); "
    "for (int i = 0; i <= {top}; i++) of{width}[i] = v[i] === 1'b1; endfunction "
)
_SELECTS = ("ElementSelect", "RangeSelect", "MemberAccess")
_WIDEST = 256

Span = tuple[int, int]


@elaborates
def with_two_states_kept(source: str, top: str, parameters: Mapping[str, str]) -> str:
    """Return the text with a function around each such value, which turns x into 0.

    Every line stays where it was.
    """
    compilation = elaborate(source, parameters, top, lenient=True)
    reads, values = _places(compilation.getRoot())
    # A read keeps its own type, so a function for the widest of its instances serves them all.
    calls = [
        (span, max(widths), f"type({source[slice(*span)]})'") for span, widths in reads.items()
    ]
    calls += [(span, max(widths), "") for span, widths in values.items() if len(widths) == 1]
    if not calls:
        return source
    insertions = []
    for (start, end), width, cast in calls:
        opening = f"{' '.join(cast.split())}({_PACKAGE}::of{width}("
        insertions += [(start, -end, bool(cast), opening), (end, -len(source) - 1, False, "))")]
    for place, *_, text in sorted(insertions, reverse=True):
        source = source[:place] + text + source[place:]
    functions = (_FUNCTION.format(width=w, top=w - 1) for w in sorted({w for _, w, _ in calls}))
    return f"package {_PACKAGE}; {''.join(functions)}endpackage {source}"


def _places(root: Any) -> tuple[dict[Span, set[int]], dict[Span, set[int]]]:
    """The reads at a varying index, and the assigned values that may be x, with their widths."""
    from pyslang.ast import ExpressionKind, StatementKind, VisitAction

    reads: dict[Span, set[int]] = {}
    values: dict[Span, set[int]] = {}

    def select(node: Any) -> Any:
        if not _is_two_state(node.type) or not _may_be_out_of_range(node):
            return VisitAction.Advance
        reads.setdefault(span_of(node), set()).add(node.type.bitWidth)
        return VisitAction.Skip

    def note(value: Any) -> None:
        if value and value.kind.name != "EmptyArgument" and _may_bring_an_x(value):
            values.setdefault(span_of(value), set()).add(value.type.bitWidth)

    def assignment(node: Any) -> Any:
        # The others stand for the connection of an output, or read their own left side.
        if node.syntax and not node.isCompound and not node.isLValueArg:
            note(node.right)
        node.right.visit(lookup_table=table)
        return VisitAction.Skip

    def unary(node: Any) -> Any:
        return VisitAction.Skip if node.op.name.endswith("crement") else VisitAction.Advance

    table: dict[Any, Any] = {ExpressionKind[kind]: select for kind in _SELECTS}
    table |= {ExpressionKind.Assignment: assignment, ExpressionKind.UnaryOp: unary}
    table[StatementKind.Return] = lambda statement: note(statement.expr)
    root.visit(lookup_table=table)
    return reads, values


def _is_two_state(kind: Any) -> bool:
    return bool(kind.isIntegral and not kind.isFourState and kind.bitWidth <= _WIDEST)


def _may_be_out_of_range(node: Any) -> bool:
    while node.kind.name in _SELECTS:
        if node.kind.name == "ElementSelect" and uses_of(node.selector).reads:
            return True
        node = node.value
    return False


def _may_bring_an_x(value: Any) -> bool:
    """Whether a two-state value is made of four-state signals, or by a division."""
    from pyslang.ast import ExpressionKind

    if not _is_two_state(value.type) or value.type.isEnum:
        return False
    operations: list[Any] = []
    value.visit(lookup_table={ExpressionKind.BinaryOp: operations.append})
    divisors = [each.right for each in operations if each.op.name in ("Divide", "Mod")]
    is_pattern = "AssignmentPattern" in value.kind.name
    return not is_pattern and (
        any(signal.type.isFourState for signal in uses_of(value).reads)
        or any(uses_of(each).reads for each in divisors)
    )
