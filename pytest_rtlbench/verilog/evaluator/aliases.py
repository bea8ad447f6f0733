"""Giving a local name to each signal that is read from another scope, as in `stage[i-1].carry`.

slang evaluates no expression with such a name in it. The evaluator can copy the signal by itself.
"""

from typing import Any

from pytest_rtlbench.verilog.parser import span_of

_HOLDS_MEMBERS = ("ModuleDeclaration", "GenerateBlock", "GenerateRegion")


def with_aliases(source: str, compilation: Any) -> str:
    """Return the text with a copy of each such signal declared above its use."""
    from pyslang.ast import ExpressionKind

    names: list[Any] = []
    assignments: list[Any] = []
    compilation.getRoot().visit(
        lookup_table={
            ExpressionKind.HierarchicalValue: names.append,
            ExpressionKind.Assignment: assignments.append,
        }
    )
    # One that is set keeps its name, and so makes the evaluator give up.
    written = {place for each in assignments if names for place in range(*span_of(each.left))}
    edits = {}
    for name in names:
        start, end = span_of(name)
        member = _member_around(compilation.getSyntaxTrees()[0].root, start)
        if member and start not in written and name.symbol.kind.name in ("Variable", "Net"):
            alias, text, above = f"rtlbench_alias{start}", source[start:end], span_of(member)[0]
            edits[start, end, start] = alias
            edits[above, above, start] = f"var type({text}) {alias}; assign {alias} = {text}; "
    for (start, end, _), new in sorted(edits.items(), reverse=True):
        source = source[:start] + new + source[end:]
    return source


def _member_around(node: Any, place: int) -> Any:
    """The innermost item of a module or of a generate block that holds this place in the text."""
    member = None
    while node is not None:
        parent = node
        children = (each for each in parent if hasattr(each, "sourceRange"))
        node = next((each for each in children if place in range(*span_of(each))), None)
        if parent.kind.name in _HOLDS_MEMBERS and node is not None and node in parent.members:
            member = node
    return member
