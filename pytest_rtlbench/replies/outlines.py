"""Telling an outline of a module from a design. Only the text is read, and nothing is run."""

import re
from itertools import pairwise

from pytest_rtlbench.replies.markers import ReplyText
from pytest_rtlbench.verilog.effects import Effects, effects_of
from pytest_rtlbench.verilog.parser import MOST_CHARACTERS
from pytest_rtlbench.verilog.tokens import tokens

ELLIPSIS = re.compile(r"\.{3,}|\u2026")
# Also a diff's marks, and a value that is left out, as in `q <= ;`, `q <= ???` or `q <= <sum>`.
_ABRIDGED = re.compile(rf"{ELLIPSIS.pattern}|^-.*\n\+|^@@ |=\s*+(?:[;?]|<\w)", re.MULTILINE)
_STARTS_WITH_ELLIPSIS = re.compile(rf"/[/*]\s*(?:{ELLIPSIS.pattern})")
_MARKS_WORK_TO_DO = re.compile(r"\b(?:todo|fixme|placeholder|go(?:es)? here)\b", re.IGNORECASE)
_OPENERS, _CLOSERS = ("begin", "else", ")", ":"), ("end", "endcase", "endmodule", "else", ";")


def is_abridged(masked: str) -> bool:
    """Return whether code has marks that no design has, and so only illustrates something."""
    return bool(_ABRIDGED.search(masked))


def does_nothing(code: str) -> bool:
    """Return whether a module has only ports, declarations and empty processes."""
    if len(code) > MOST_CHARACTERS:
        return False
    effects = effects_of(code)
    # A macro may stand for any logic.
    has_macros = any(token.kind == "Directive" for token in tokens(code))
    return effects is not None and not effects.actions and not has_macros


def is_outline_of(module: ReplyText, other: ReplyText) -> bool:
    """Return whether one version of a module only outlines another."""
    if is_abridged(other.masked) or does_nothing(other.raw):
        return False
    if is_abridged(module.masked) or does_nothing(module.raw):
        return True
    # A design may have an empty branch too, so the other version must fill it and change nothing.
    both = _effects_if_less_finished(module, other)
    return both is not None and both[0].actions < both[1].actions


def is_filled_in_by(module: ReplyText, later: ReplyText) -> bool:
    """Return whether a module has placeholders, and ignores ports that a later version uses."""
    both = _effects_if_less_finished(module, later)
    if both is None or is_abridged(later.masked):
        return False
    own, others = both
    # A body has no header, so its ports are the names that it does not declare.
    ports = _in_header(later) or others.used - others.declared
    return own.used & ports < others.used & ports


def has_placeholders(code: str) -> bool:
    """Return whether a comment stands in place of some code."""
    return _placeholders(code) > 0


def _effects_if_less_finished(
    module: ReplyText, other: ReplyText
) -> tuple[Effects, Effects] | None:
    """Return the effects of both, if the first has more placeholders and all the other's ports."""
    if max(len(module.raw), len(other.raw)) > MOST_CHARACTERS:
        return None
    if _placeholders(module.raw) <= _placeholders(other.raw):
        return None
    own, others = effects_of(module.raw), effects_of(other.raw)
    if own is None or others is None or _in_header(other) - _in_header(module):
        return None
    return own, others


def _placeholders(code: str) -> int:
    """Count the comments that stand in place of code."""
    count = 0
    for before, after in pairwise(tokens(code)):
        between = code[before.end : after.start]
        if not between.strip():
            continue
        has_own_line = bool(between.partition("\n")[2].strip())
        has_no_code_below = after.text in _CLOSERS and (has_own_line or before.text in _OPENERS)
        says_so = _STARTS_WITH_ELLIPSIS.search(between) or _MARKS_WORK_TO_DO.search(between)
        count += has_no_code_below or bool(says_so)
    return count


def _in_header(module: ReplyText) -> set[str]:
    header = tokens(module.masked.partition(";")[0].partition("(")[2])
    return {token.text for token in header if token.kind == "Identifier"}
