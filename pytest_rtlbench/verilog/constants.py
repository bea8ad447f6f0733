"""Whether a part of a module has a constant that could not be known without that part."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.comments import comments_in, paragraphs_of
from pytest_rtlbench.verilog.isolation import parses
from pytest_rtlbench.verilog.parser import nodes_of, parse, span_of

RADIX = {"b": 2, "o": 8, "d": 10, "h": 16}
# A smaller number may well stand elsewhere by chance.
_SMALL = 16
_FEWEST_IN_A_TABLE = 5
_BYTE = 8
_POSITIONS = ("ElementSelect", "ForLoopStatement", "LoopGenerate")
_ARITHMETIC = ("Add", "Subtract", "Multiply", "Divide", "Mod", "Power", "Shift")
_LISTS = ("ConcatenationExpression", "SimpleAssignmentPattern")
_ASSIGNMENTS = ("AssignmentExpression", "NonblockingAssignmentExpression")


class _Number(NamedTuple):
    """One literal."""

    start: int
    text: str
    value: int
    # Its bits, or 0 if it does not state them.
    size: int
    # "value", "label" in a case, "bound" in a declaration, or "position" for an index or a count.
    role: str
    # The entries of one list, the labels of one case and the values of one signal share this.
    group: str


def unshown_constants(code: str, start: int, end: int, given: Sequence[str] = ()) -> list[str]:
    """Return the literals in this span that neither the rest of the code nor `given` shows."""
    own = _numbers(code)
    inside = [each for each in own if start <= each.start < end]
    if not any(map(_says_something, inside)):
        return []
    rest = [[each for each in own if each not in inside], *map(_numbers, given)]
    shown = [each for numbers in rest for each in numbers]
    written = set().union(*map(_written_numbers, [code[:start] + code[end:], *given]))
    tables = [values for numbers in rest for values in _groups(numbers).values()]
    groups, found = _groups(own), []
    for number in filter(_says_something, inside):
        values = groups.get(number.group, [])
        is_long = len(set(values)) >= _FEWEST_IN_A_TABLE and number.role == "value"
        if _doubles(values) or (is_long and _counts(values)):
            continue
        if is_long:
            # Its entries may all stand elsewhere, and still nothing tells their order.
            is_shown = values in tables
        else:
            is_shown = number.value in written or _is_among(number, shown)
        if not is_shown:
            found.append(number.text)
    return found


def _says_something(number: _Number) -> bool:
    return number.value > 1 and number.value != 2**number.size - 1


def _is_among(number: _Number, shown: list[_Number]) -> bool:
    value = number.value
    sizes = {each.value + 1 for each in shown if each.role == "bound"}
    if number.role in ("position", "bound"):
        # It is next to a known place, or at the edge of a byte.
        is_near = value == 2 or any(abs(each.value - value) <= 1 for each in shown)
        return is_near or value % _BYTE in (0, _BYTE - 1)
    if value + 1 in {2**size for size in sizes if size <= value.bit_length()}:
        return True
    if number.role == "value" and sizes & {value, value + 1} and _is_decimal(number):
        return True
    alike = [each for each in shown if each.value == value and each.role in ("value", "label")]
    return any(value >= _SMALL or each.size == number.size for each in alike)


def _is_decimal(number: _Number) -> bool:
    return number.text.isdigit() or "'d" in number.text.lower()


def _groups(numbers: list[_Number]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for number in numbers:
        if number.group:
            groups.setdefault(number.group, []).append(number.value)
    return groups


def _counts(values: list[int]) -> bool:
    """Whether they go up or down in equal steps, but for the zero of a default."""
    return len({b - a for a, b in pairwise(filter(None, values))}) == 1


def _doubles(values: list[int]) -> bool:
    """Whether one bit walks through them, as in a decoder."""
    ratios = [b / a for a, b in pairwise(filter(None, values)) if max(a, b) < 2**512]
    return len(ratios) > 2 and set(ratios) in ({2}, {0.5})


@lru_cache(maxsize=64)
def _written_numbers(text: str) -> frozenset[int]:
    """The numbers in comments and macros, which the parser does not read."""
    macros = re.findall(r"`define\b(?:\\\r?\n|.)*", text)
    words = "\n".join([*map("\n".join, map(paragraphs_of, comments_in(text))), *macros]).lower()
    found = set()
    for base, digits in re.findall(
        r"(?:'s?([bodh]) *|\b0x|\b(?=\d))([\da-f][\da-f_]{0,255})\b", words
    ):
        # Prose seldom says which base it means.
        for radix in [RADIX[base]] if base else (2, 10, 16):
            if all(int(digit, 16) < radix for digit in digits.replace("_", "")):
                found.add(int(digits.replace("_", ""), radix))
    return frozenset(found)


@lru_cache(maxsize=64)
@parses
def _numbers(source: str) -> list[_Number]:
    tree, found = parse(source), []
    kinds = ("IntegerLiteralExpression", "IntegerVectorExpression", "StringLiteralExpression")
    for node in nodes_of(tree.root, *kinds):
        start, end = span_of(node)
        # How often something is repeated follows from the widths.
        if not _is_for_people(node) and node.parent.kind.name != "MultipleConcatenationExpression":
            text = source[start:end]
            found.append(_Number(start, text, *_value_and_size(node, text), *_role_and_group(node)))
    return found


def _is_for_people(node: Any) -> bool:
    """Whether it is in a message or an attribute, on which no output depends."""
    is_text = node.kind.name == "StringLiteralExpression"
    while node := node.parent:
        kind = node.kind.name
        if is_text and kind == "ArgumentList":
            return True
        if kind == "ExpressionStatement" and node.expr.getFirstToken().rawText.startswith("$"):
            return True
        if kind in ("AttributeInstance", "ElabSystemTask") or "Assert" in kind:
            return True
    return False


def _value_and_size(node: Any, text: str) -> tuple[int, int]:
    if node.kind.name == "StringLiteralExpression":
        return int.from_bytes(text[1:-1].encode()), 0
    size, base, digits = "", "d", text
    if node.kind.name == "IntegerVectorExpression":
        size, base = node.size.rawText, node.base.rawText[-1].lower()
        digits = text.lower().partition(base)[2].strip()
    try:
        return int(re.sub("[xz?]", "0", digits.replace("_", "")), RADIX[base]), int(size or 0)
    except (KeyError, ValueError):
        # A macro stands for a part of it.
        return 0, 0


def _role_and_group(node: Any) -> tuple[str, str]:
    parent = node.parent
    kind = parent.kind.name
    if kind == "StandardCaseItem":
        return "label", f"case {span_of(parent.parent)}"
    if kind in _ASSIGNMENTS and parent.parent.kind.name != "ForLoopStatement":
        return "value", parent.left.getFirstToken().rawText
    if kind in _LISTS:
        return "value", f"list {span_of(parent)}"
    is_count = node.kind.name == "IntegerLiteralExpression" and any(k in kind for k in _ARITHMETIC)
    while parent.kind.name.endswith(("Expression", "Select", "Specifier")):
        is_count |= parent.kind.name in _POSITIONS
        parent = parent.parent
    if parent.kind.name == "VariableDimension":
        return "bound", ""
    return "position" if is_count or parent.kind.name in _POSITIONS else "value", ""
