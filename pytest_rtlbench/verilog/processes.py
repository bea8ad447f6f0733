"""A module's processes and groups of assignments, as places in its own text."""

import re
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.isolation import parses
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.parser import assignments_in, nodes_of, parse, span_of

_KINDS = ("AlwaysBlock", "AlwaysCombBlock", "AlwaysFFBlock", "AlwaysLatchBlock", "ContinuousAssign")


class Assignment(NamedTuple):
    """The signal that is set, and the place of the value that it is given."""

    target: str
    start: int
    end: int


class Piece(NamedTuple):
    """Whole lines that hold one process, or continuous assignments with nothing between them."""

    start: int
    end: int
    is_process: bool
    assignments: tuple[Assignment, ...]


@parses
def pieces_of(source: str) -> list[Piece]:
    """Return the processes and runs of assignments whose lines can be cut out of the text."""
    tree, code = parse(source), blanked(source)
    pieces: list[Piece] = []
    for node in nodes_of(tree.root, *_KINDS):
        first, last = span_of(node)
        start, end = source.rfind("\n", 0, first) + 1, source.find("\n", last) + 1
        # Without it, the `if` or `for` of a generate block would take the next item for its own.
        is_alone = node.parent.kind.name in ("IfGenerate", "LoopGenerate", "ElseClause")
        is_alone |= node.parent.kind.name.endswith("CaseItem")
        if is_alone or not end or (code[start:first] + code[last:end]).strip():
            continue
        piece = Piece(start, end, node.kind.name != "ContinuousAssign", _assignments(node))
        if (
            pieces
            and pieces[-1].end == start
            and not piece.is_process
            and not pieces[-1].is_process
        ):
            before = pieces.pop()
            piece = Piece(before.start, end, False, before.assignments + piece.assignments)
        pieces.append(piece)
    return [each for each in pieces if _stands_alone(source[each.start : each.end])]


def _assignments(root: Any) -> tuple[Assignment, ...]:
    return tuple(
        Assignment(node.left.getFirstToken().rawText, *span_of(node.right))
        for node in assignments_in(root)
    )


def _stands_alone(lines: str) -> bool:
    """Whether it has no half of a comment or of an `ifdef."""
    opened, closed = (len(re.findall(each, blanked(lines))) for each in ("`ifn?def", "`endif"))
    return opened == closed and lines.count("/*") == lines.count("*/")
