"""Faults within one expression: an off-by-one, a wrong operator or a forgotten term."""

import re
from collections.abc import Iterator
from typing import Any

from pytest_rtlbench.verilog.constants import RADIX
from pytest_rtlbench.verilog.faults.live_code import Fault, LiveCode, Site, unbracketed, unconverted
from pytest_rtlbench.verilog.faults.signals import minus_one
from pytest_rtlbench.verilog.values import is_signal, path_of, symbol_of

_LOGIC = {"&&": "||", "||": "&&", "&": "|", "|": "&", "^": "|"}
_OPPOSITES = {"==": "!=", "!=": "==", "+": "-", "-": "+", "<<": ">>", ">>": "<<"}
_BOUNDS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_NUMBER = re.compile(r"((?:\d*'s?([bodh]))?)([\da-f]+)", re.IGNORECASE)


def in_expressions(live: LiveCode) -> Iterator[Fault]:
    """Yield the faults of all live expressions."""
    for site in live.sites:
        yield from _inverted(live, unconverted(site.expression))
        for part in site.parts:
            kind = part.kind.name
            if live.flow.is_constant(part):
                yield from _flipped(live, part)
            elif kind in ("ElementSelect", "RangeSelect"):
                yield from _of_select(live, part)
            elif not (syntax := unbracketed(part.syntax)):
                continue
            elif kind == "BinaryOp" and hasattr(syntax, "left"):
                yield from _of_operator(live, part, syntax)
                yield from _of_count(live, site, part, syntax)
            elif kind == "UnaryOp" and _operator(syntax) in ("!", "~"):
                yield from _without_inversion(live, site, part, syntax)
            elif kind == "ConditionalOp" and syntax.kind.name == "ConditionalExpression":
                yield from _swapped_arms(live, syntax)


def _operator(syntax: Any) -> str:
    return str(syntax.operatorToken.rawText) if hasattr(syntax, "operatorToken") else ""


def _inverted(live: LiveCode, value: Any) -> Iterator[Fault]:
    """A module that is only wires has room for little else than a wrong polarity."""
    is_plain = is_signal(value) or value.kind.name in ("ElementSelect", "MemberAccess")
    is_a_bit = value.type.bitWidth == 1 and not value.type.isEnum
    if is_plain and is_a_bit and not live.flow.is_constant(value) and (span := live.span(value)):
        sign = "~" if live.bare.count("~") > live.bare.count("!") else "!"
        yield Fault(*span, sign + live.code[slice(*span)], "wrong level", stands_out=True)


def _flipped(live: LiveCode, part: Any) -> Iterator[Fault]:
    """A flag of the other level is often the only one among its neighbours."""
    if other := {"1'b0": "1'b1", "1'b1": "1'b0"}.get(live.text(part)):
        parent = getattr(unconverted(part).syntax, "parent", None)
        # Beside an operator it would give `+ 0`, and in a replication it is a fill.
        if (
            parent
            and not hasattr(parent.parent, "concatenation")
            and _operator(parent) in ("", "=", "<=")
        ):
            yield from live.replaced(part, other, "wrong level", stands_out=True)


def _is_target(site: Site, expression: Any) -> bool:
    """Whether it is the signal that is set, so that alone it would give `x <= x`."""
    inner = unconverted(expression)
    while inner.kind.name in ("ElementSelect", "RangeSelect", "MemberAccess"):
        inner = inner.value
    is_value = len(site.writes) == 1 and site.expression in site.writes[0].sources
    return is_value and is_signal(inner) and path_of(inner) in site.writes[0].targets


def _without_inversion(live: LiveCode, site: Site, part: Any, syntax: Any) -> Iterator[Fault]:
    # Parentheses that are left with no purpose would tell what stood before them.
    if syntax.operand.kind.name != "ParenthesizedExpression" and not _is_target(site, part.operand):
        yield from live.replaced(syntax.operatorToken, "", "wrong operator")


def _swapped_arms(live: LiveCode, syntax: Any) -> Iterator[Fault]:
    one, other = live.span(syntax.left), live.span(syntax.right)
    if one and other and syntax.right.kind.name != "ConditionalExpression":
        left, right = live.code[slice(*one)], live.code[slice(*other)]
        text = right + live.code[one[1] : other[0]] + left
        if "\n" not in text and syntax.left.kind.name != "ConditionalExpression":
            yield Fault(one[0], other[1], text, "wrong operator")


def _of_operator(live: LiveCode, part: Any, syntax: Any) -> Iterator[Fault]:
    operator, flow = _operator(syntax), live.flow
    if operator in ("+", "-", "<<", ">>") and not _is_in_an_index(syntax):
        yield from live.replaced(syntax.operatorToken, _OPPOSITES[operator], "wrong operator")
    if operator in ("==", "!="):
        yield from live.replaced(syntax.operatorToken, _OPPOSITES[operator], "wrong operator")
    if operator not in _LOGIC or flow.is_constant(part.left) or flow.is_constant(part.right):
        return
    # In a chain, one other operator would be a mixture without parentheses.
    is_chain = any(_operator(e) in _LOGIC for e in (syntax.left, syntax.right, syntax.parent))
    if not is_chain:
        yield from live.replaced(syntax.operatorToken, _LOGIC[operator], "wrong operator")
    for kept, lost in ((syntax.left, syntax.right), (syntax.right, syntax.left)):
        if _operator(lost) not in _LOGIC or not hasattr(lost, "left"):
            yield from _reduced(live, syntax, kept, "forgotten term")


def _is_in_an_index(syntax: Any) -> bool:
    while syntax.kind.name.endswith("Expression"):
        syntax = syntax.parent
    return bool(syntax.kind.name.endswith("Select"))


def _reduced(live: LiveCode, whole: Any, kept: Any, kind: str) -> Iterator[Fault]:
    """Only one operand is left, and no parentheses that it does not need."""
    if whole.parent.kind.name == "ParenthesizedExpression" and not hasattr(kept, "left"):
        whole = whole.parent
    is_operand = hasattr(whole.parent, "operatorToken") or hasattr(whole.parent, "question")
    is_operand &= "Assignment" not in whole.parent.kind.name
    # The condition of `a ? b : c` has two nodes of its own around it.
    is_operand |= whole.parent.kind.name == "ConditionalPattern" and hasattr(
        whole.parent.parent.parent, "question"
    )
    if span := live.span(kept if is_operand else unbracketed(kept)):
        text = live.code[slice(*span)]
        target = getattr(whole.parent, "left", None) if not is_operand else None
        if "\n" not in text and not (target and live.text(target) == text):
            yield from live.replaced(whole, text, kind)


def _of_count(live: LiveCode, site: Site, part: Any, syntax: Any) -> Iterator[Fault]:
    operator, limit = _operator(syntax), _value(live, part.right)
    subject = unconverted(part.left)
    if operator in ("+", "-") and limit == 1 and _NUMBER.fullmatch(live.text(syntax.right)):
        if not _is_target(site, subject):
            yield from _reduced(live, syntax, syntax.left, "off by one")
    elif operator in ("+", "-", "<<", ">>") and limit is not None and limit > 1:
        yield from _nudged(live, part.right, range(1, limit + 2))
    elif operator in (*_BOUNDS, "==", "!=") and subject.type.bitWidth > 1:
        is_loop = syntax.parent.kind.name == "ForLoopStatement"
        # A loop that runs too far is out of range, and nothing unsigned is below zero.
        if operator in _BOUNDS and limit != 0 and not (is_loop and operator in ("<", ">")):
            yield from live.replaced(syntax.operatorToken, _BOUNDS[operator], "off by one")
        if limit is not None and not subject.type.isEnum:
            lowest = 1 if operator in ("<", ">=") else 0
            highest = limit if is_loop else 2**subject.type.bitWidth
            yield from _nudged(live, part.right, range(lowest, highest))


def _of_select(live: LiveCode, part: Any) -> Iterator[Fault]:
    if not part.value.type.hasFixedRange:
        return
    bounds = part.value.type.fixedRange
    allowed = range(bounds.lower, bounds.upper + 1)
    if part.kind.name == "ElementSelect":
        yield from _nudged(live, part.selector, allowed)
    elif part.selectionKind.name == "Simple":
        # Both bounds move, so that the width stays. One bit off the edge of a byte would show.
        width = part.type.bitWidth
        for step in (-1, 1) if width % 4 else (-width, width):
            sides = [list(_moved(live, each, step, allowed)) for each in (part.left, part.right)]
            if all(sides):
                (one,), (other,) = sides
                text = one.text + live.code[one.end : other.start] + other.text
                yield Fault(one.start, other.end, text, "off by one", one.stands_out)


def _value(live: LiveCode, expression: Any) -> int | None:
    bits = live.flow.value(expression) or "x"
    return None if "x" in bits else int(bits, 2)


def _nudged(live: LiveCode, expression: Any, allowed: range) -> Iterator[Fault]:
    for step in (-1, 1):
        yield from _moved(live, expression, step, allowed)


def _moved(live: LiveCode, expression: Any, step: int, allowed: range) -> Iterator[Fault]:
    """The constant with `step` added, as a person would have written that."""
    value, inner = _value(live, expression), unconverted(expression)
    syntax = unbracketed(inner.syntax)
    if value is None or value + step not in allowed or not syntax:
        return
    operator, text = _operator(syntax), live.text(syntax)
    if inner.kind.name == "IntegerLiteral" and (number := _NUMBER.fullmatch(text)):
        if value + step < 2**inner.type.bitWidth:
            yield from live.replaced(syntax, _written_like(number, value + step), "off by one")
    elif operator in ("+", "-") and hasattr(syntax, "left"):
        if live.text(syntax.right) == "1" and step == (1 if operator == "-" else -1):
            yield from _reduced(live, syntax, syntax.left, "off by one")
        elif live.text(syntax.right) == "1" and abs(step) == 1:
            yield from live.replaced(syntax.right, "2", "off by one", stands_out=True)
    # In a sum, the new minus would be mistaken for a part of that.
    elif step == -1 and _is_a_size(inner) and _operator(syntax.parent) not in ("+", "-"):
        yield from live.replaced(syntax, text + minus_one(live), "off by one")


def _is_a_size(expression: Any) -> bool:
    """Whether it is a parameter that is a plain number. A state or an opcode states its bits."""
    symbol = symbol_of(expression)
    return bool(symbol and symbol.kind.name == "Parameter" and symbol.type.bitWidth == 32)


def _written_like(number: re.Match[str], value: int) -> str:
    prefix, base, digits = number[1], (number[2] or "d").lower(), number[3]
    text = format(value, {2: "b", 8: "o", 10: "d", 16: "x"}[RADIX[base]])
    if base != "d" or digits.startswith("0"):
        text = text.zfill(len(digits))
    return prefix + (text.upper() if digits.isupper() else text)
