"""Which signals some elaborated code reads and sets, and which subroutines it calls."""

from typing import Any, NamedTuple

from pytest_rtlbench.verilog.values import is_type_query

_SIGNALS = ("Variable", "Net", "FormalArgument")
_INDICES = ("selector", "left", "right")


class Uses(NamedTuple):
    """The signals that some code reads and sets, and the subroutines that it calls."""

    reads: dict[Any, None]
    writes: dict[Any, None]
    calls: dict[Any, None]
    # The signals of which an assignment sets all bits.
    whole_writes: dict[Any, None]


def uses_of(node: Any) -> Uses:
    """Return what the code itself uses, in the order of its text."""
    from pyslang.ast import ExpressionKind, StatementKind, VisitAction

    found = Uses({}, {}, {}, {})

    def read(name: Any) -> None:
        if name.symbol.kind.name in _SIGNALS:
            found.reads[name.symbol] = None

    def write(target: Any) -> None:
        kind = target.kind.name
        if kind == "NamedValue":
            found.writes[target.symbol] = None
        elif kind in ("ElementSelect", "RangeSelect", "MemberAccess"):
            write(target.value)
            for index in filter(None, (getattr(target, n, None) for n in _INDICES)):
                index.visit(lookup_table=table)
        else:
            # In a concatenation or a stream, an index counts as set too, which does no harm.
            inner = uses_of(target)
            found.writes.update(inner.reads | inner.writes)
            for part in getattr(target, "operands", ()):
                write(part)

    def assignment(expression: Any) -> Any:
        write(expression.left)
        if expression.left.kind.name == "NamedValue":
            found.whole_writes[expression.left.symbol] = None
        for part in (expression.right, *([expression.left] if expression.isCompound else [])):
            part.visit(lookup_table=table)
        return VisitAction.Skip

    def unary(expression: Any) -> None:
        # Its operand is visited next, as a read.
        if expression.op.name.endswith("crement"):
            write(expression.operand)

    def call(expression: Any) -> Any:
        if is_type_query(expression):
            return VisitAction.Skip
        if not expression.isSystemCall:
            found.calls[expression.subroutine] = None
        elif expression.subroutineName[0] != "$":
            # A method, such as an array's sort, may change its object.
            found.writes.update(uses_of(expression.arguments[0]).reads)
        return VisitAction.Advance

    def foreach(loop: Any) -> Any:
        # It only takes the array's bounds.
        loop.body.visit(lookup_table=table)
        return VisitAction.Skip

    table = {
        ExpressionKind.NamedValue: read,
        ExpressionKind.HierarchicalValue: read,
        ExpressionKind.Assignment: assignment,
        ExpressionKind.UnaryOp: unary,
        ExpressionKind.Call: call,
        StatementKind.ForeachLoop: foreach,
    }
    node.visit(lookup_table=table)
    return found


def uses_with_calls(node: Any) -> Uses:
    """Return what the code uses, itself or through the subroutines that it calls."""
    found = uses_of(node)
    pending = list(found.calls)
    while pending:
        inner = uses_of(pending.pop().body)
        pending += [each for each in inner.calls if each not in found.calls]
        for mine, theirs in zip(found, inner, strict=True):
            mine.update(theirs)
    return found
