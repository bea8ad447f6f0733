"""What a stretch of code sets and declares. It need not be free of syntax errors."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.isolation import ParserError, parses
from pytest_rtlbench.verilog.parser import assignments_in, nodes_of, parse, span_of
from pytest_rtlbench.verilog.tokens import tokens

_UPDATES = [
    *(f"{each}AssignmentExpression" for each in ("Add", "Subtract", "And", "Or", "Xor")),
    *("PostincrementExpression", "PostdecrementExpression"),
    *("UnaryPreincrementExpression", "UnaryPredecrementExpression"),
]
_CALLS = ("HierarchyInstantiation", "PrimitiveInstantiation", "InvocationExpression")
_BASES = {"b": 2, "o": 8, "d": 10, "h": 16}
_BASED_NUMBER = re.compile(r"\d*'s?([bodh])([\da-f_]{1,64})\b", re.IGNORECASE)


class Effects(NamedTuple):
    """The effects of some code."""

    # The text of each assignment, instance and call of a task, without white space and
    # brackets, and with each number in decimal.
    actions: frozenset[str] = frozenset()
    assigned: frozenset[str] = frozenset()
    # The names that are handed to an instance, a task or a macro, which may set them.
    connected: frozenset[str] = frozenset()
    declared: frozenset[str] = frozenset()
    # The names that are read or set.
    used: frozenset[str] = frozenset()


@lru_cache(maxsize=64)
def effects_of(source: str, start: int = 0, end: int | None = None) -> Effects | None:
    """Return the effects of a part of the text, or None if the parser cannot read the text."""
    try:
        return _effects_of(source, start, len(source) if end is None else end)
    except ParserError:
        return None


@parses
def _effects_of(source: str, start: int, end: int) -> Effects:
    tree = parse(source)

    def inside(nodes: list[Any]) -> list[Any]:
        return [node for node in nodes if start <= span_of(node)[0] < end]

    def words(node: Any) -> list[str]:
        return [token.text for token in tokens(source[slice(*span_of(node))])]

    updates = [x for x in nodes_of(tree.root, *_UPDATES) if _is_a_statement(x)]
    assignments = inside(assignments_in(tree.root) + updates)
    calls = inside([each for each in nodes_of(tree.root, *_CALLS) if _may_set_a_signal(each)])
    declarators = inside(nodes_of(tree.root, "Declarator"))
    nets = [x for x in declarators if x.initializer and x.parent.kind.name == "NetDeclaration"]
    routines = inside(nodes_of(tree.root, "FunctionPrototype"))
    types = inside(nodes_of(tree.root, "TypedefDeclaration"))
    names = inside(nodes_of(tree.root, "IdentifierName", "IdentifierSelectName"))
    targets = (each.left if hasattr(each, "left") else each.operand for each in assignments)
    return Effects(
        frozenset(_plainly(words(each)) for each in assignments + calls + nets),
        frozenset([*(x for each in targets for x in _names_set(each)), *map(_name, nets)]),
        frozenset(word for each in calls for word in words(each)),
        frozenset(map(_name, declarators + routines + types)),
        frozenset(each.identifier.rawText for each in names),
    )


def statements_in(source: str, start: int, end: int) -> list[tuple[int, int]]:
    """Return where each outermost statement or declaration in a part of the text lies."""
    try:
        return _statements_in(source, start, end)
    except ParserError:
        return []


@parses
def _statements_in(source: str, start: int, end: int) -> list[tuple[int, int]]:
    from pyslang.syntax import MemberSyntax, StatementSyntax

    tree, spans = parse(source), list[tuple[int, int]]()

    def visit(node: Any) -> None:
        if isinstance(node, MemberSyntax | StatementSyntax):
            first, last = span_of(node)
            if (spans[-1][1] if spans else start) <= first < last <= end:
                spans.append((first, last))

    tree.root.visit(visit)
    return spans


def _plainly(words: list[str]) -> str:
    def in_decimal(number: re.Match[str]) -> str:
        try:
            return str(int(number[2].replace("_", ""), _BASES[number[1].lower()]))
        except ValueError:
            return number[0]

    text = "".join(word for word in words if word not in ("(", ")"))
    return _BASED_NUMBER.sub(in_decimal, text.replace("'0", "0"))


def _is_a_statement(node: Any) -> bool:
    return bool(node.parent.kind.name == "ExpressionStatement")


def _may_set_a_signal(call: Any) -> bool:
    if call.kind.name == "InvocationExpression":
        return _is_a_statement(call) and call.left.kind.name != "SystemName"
    return True


def _names_set(target: Any) -> list[str]:
    if target.kind.name != "ConcatenationExpression":
        return [target.getFirstToken().rawText]
    parts = (each for each in target.expressions if hasattr(each, "getFirstToken"))
    return [name for part in parts for name in _names_set(part)]


def _name(node: Any) -> str:
    token = node.name.getFirstToken() if hasattr(node.name, "getFirstToken") else node.name
    return str(token.rawText)
