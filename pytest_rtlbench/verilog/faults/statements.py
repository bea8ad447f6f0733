"""Faults of whole statements: a swapped priority, and a missing reset, case item or assignment."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pytest_rtlbench.verilog.dataflow import Write
from pytest_rtlbench.verilog.faults.live_code import Fault, LiveCode, unconverted
from pytest_rtlbench.verilog.parser import assignments_in, span_of

# More than this could not be written again from the code around it.
_MOST_MISSING_ASSIGNMENTS = 2
_BRANCHES = ("ConditionalStatement", "ElseClause", "StandardCaseItem")


def in_statements(live: LiveCode) -> Iterator[Fault]:
    """Yield the faults of all live statements."""
    ifs = {
        span_of(control.syntax): (control, writes)
        for control, writes in live.controls
        if control.kind.name == "Conditional" and not live.tests_a_reset(control)
    }
    for control, _ in ifs.values():
        if control.ifFalse and control.ifFalse.syntax and span_of(control.ifFalse.syntax) in ifs:
            yield from _swapped_branches(live, control, control.ifFalse)
    by_block: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for span, (control, _) in sorted(ifs.items()):
        if control.syntax.parent.kind.name == "SequentialBlockStatement":
            by_block.setdefault(span_of(control.syntax.parent), []).append(span)
    for spans in by_block.values():
        for (one, first), (other, second) in pairwise(ifs[span] for span in spans):
            if _targets(first) & _targets(second):
                yield from _swapped_statements(live, one.syntax, other.syntax)
    for control, _ in live.controls:
        if control.kind.name == "Case":
            yield from _missing_items(live, control.syntax)
    for write in live.writes:
        yield from _missing_assignment(live, write)


def _targets(writes: list[Write]) -> set[str]:
    return set().union(*(write.targets for write in writes))


def _swapped_branches(live: LiveCode, first: Any, second: Any) -> Iterator[Fault]:
    """`if (a) x; else if (b) y;` becomes `if (b) y; else if (a) x;`."""
    if _exclude_each_other(live, first, second):
        return
    spans = []
    for syntax in (first.syntax, second.syntax):
        opening, body = live.span(syntax.openParen), live.span(syntax.statement)
        # An inner `if` would take the `else` for its own.
        if not opening or not body or syntax.statement.kind.name == "ConditionalStatement":
            return
        spans.append((opening[0], body[1]))
    one, other = (live.code[start:end] for start, end in spans)
    between = live.code[spans[0][1] : spans[1][0]]
    is_alike = first.syntax.statement.kind == second.syntax.statement.kind
    if is_alike and between.split() == ["else", "if"] and ("\n" in one) == ("\n" in other):
        yield Fault(spans[0][0], spans[1][1], other + between + one, "swapped priority")


def _exclude_each_other(live: LiveCode, *branches: Any) -> bool:
    """Whether they compare one signal with constants, so that their order does not matter."""
    tests = [unconverted(branch.conditions[0].expr) for branch in branches]
    if not all(each.kind.name == "BinaryOp" and each.op.name == "Equality" for each in tests):
        return False
    return len({live.text(each.left) for each in tests}) == 1


def _swapped_statements(live: LiveCode, first: Any, second: Any) -> Iterator[Fault]:
    """Of two `if`s that set one signal the last wins. Each moves with its comments."""
    one, other = _lines(live, first), _lines(live, second)
    if one and other and not live.bare[one[1] : other[0]].strip():
        text = live.code[slice(*other)] + live.code[one[1] : other[0]] + live.code[slice(*one)]
        yield Fault(one[0], other[1], text, "swapped priority")


def _lines(live: LiveCode, syntax: Any) -> tuple[int, int] | None:
    """The whole lines of a statement and of the comments above it. None if it shares a line."""
    if not (span := live.span(syntax)):
        return None
    code, bare = live.code, live.bare
    start, end = code.rfind("\n", 0, span[0]) + 1, code.find("\n", span[1]) + 1
    if not end or (bare[start : span[0]] + bare[span[1] : end]).strip():
        return None
    while code[(above := code.rfind("\n", 0, start - 1) + 1) : start].lstrip().startswith("//"):
        start = above
    is_whole = code.count("/*", start, end) == code.count("*/", start, end)
    return (start, end) if is_whole else None


def _removed(live: LiveCode, syntax: Any, kind: str) -> Iterator[Fault]:
    if not (span := _lines(live, syntax)):
        return
    code, (start, end) = live.code, span
    above = code[code.rfind("\n", 0, start - 1) + 1 : start]
    below = code[end : code.find("\n", end) + 1]
    indent = len(code[start:end]) - len(code[start:end].lstrip())
    if code[start:end].lstrip().startswith("//") and _is_sibling(below, indent):
        # The comment may be about the lines below as well.
        return
    if not below.strip() and not _is_sibling(above, indent):
        end += len(below)
    elif not above.strip() and not _is_sibling(below, indent):
        start -= len(above)
    yield Fault(start, end, "", kind)


def _is_sibling(line: str, indent: int) -> bool:
    return bool(line.strip()) and len(line) - len(line.lstrip()) >= indent


def _missing_items(live: LiveCode, case: Any) -> Iterator[Fault]:
    items = [item for item in case.items if item.kind.name == "StandardCaseItem"]
    for item in items:
        labels = [live.span(each) for each in item.expressions if hasattr(each, "sourceRange")]
        for one, other in pairwise(labels):
            if one and other:
                yield Fault(one[1], other[1], "", "missing case")
        if len(items) > 2 and 0 < len(assignments_in(item)) <= _MOST_MISSING_ASSIGNMENTS:
            yield from _removed(live, item, "missing case")


def _missing_assignment(live: LiveCode, write: Write) -> Iterator[Fault]:
    node = write.node
    if not write.left or not node or not node.syntax or live.flow.never_changes(write):
        return
    statement = node.syntax.parent
    block = statement.parent
    if block.kind.name != "SequentialBlockStatement":
        return
    # What is left of the block must still do something.
    if len(assignments_in(block)) < 2:
        return
    value = unconverted(node.right)
    is_a_flag = value.type.bitWidth == 1 and live.flow.is_constant(value)
    if live.is_a_reset(write):
        # Zero is anyone's guess. Any other value must have a name, or be the signal's first too.
        is_known = live.flow.truth(value) is False or value.kind.name == "NamedValue"
        if is_known or any(name.symbol.initializer for name in live.names([write.left])):
            yield from _removed(live, statement, "missing reset")
    elif block.parent.kind.name in _BRANCHES and is_a_flag:
        yield from _removed(live, statement, "forgotten term")
