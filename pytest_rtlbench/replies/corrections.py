"""Putting a reply's correction in place of the part of its answer that it corrects."""

from pytest_rtlbench.problems import Gap
from pytest_rtlbench.replies.snippets import bare, effects_in, words_in
from pytest_rtlbench.verilog.effects import Effects, statements_in


def corrected(code: str, correction: str, gap: Gap, wanted: frozenset[str]) -> str:
    """Return the lines for a gap with a correction in them. `wanted` names the missing signals.

    One line replaces the only line that starts as it does. Anything else replaces the statements
    that set or declare what it does.
    """
    if replaced := with_line_replaced(code, correction):
        return replaced
    new, offset = effects_in(gap, correction), len(gap.before)
    between, position = [], 0
    for first, last in statements_in(gap.filled(code), offset, offset + len(code)):
        start, end = first - offset, last - offset
        if _is_replaced(effects_in(gap, code[start:end]), new, wanted):
            between.append(code[position:start])
            position = end
    # The last of the places is below all that the replaced statements used.
    return "".join([*between, correction, code[position:]]) if between else code + correction


def with_line_replaced(code: str, line: str) -> str | None:
    """Return the code with `line` in place of the only one that starts as it does, if any."""
    lines, start = code.splitlines(keepends=True), _start_of(line)
    alike = [index for index, each in enumerate(lines) if start and _start_of(each) == start]
    if len(alike) != 1:
        return None
    lines[alike[0]] = line
    return "".join(lines)


def _start_of(code: str) -> list[str]:
    """Return the words before the value of one whole assignment, or none for any other code."""
    words, depth = words_in(code), 0
    if words.count(";") != 1 or not bare(code).endswith(";"):
        return []
    for index, word in enumerate(words):
        depth += (word == "(") - (word == ")")
        if word in ("=", "<=") and not depth:
            return words[:index]
    return []


def _is_replaced(old: Effects, new: Effects, wanted: frozenset[str]) -> bool:
    if old.declared & new.declared:
        return True
    if old.assigned:
        # Two processes may share a loop's variable.
        return bool((old.assigned & wanted or old.assigned) & new.assigned)
    # Nothing here tells an instance's outputs from its inputs.
    signals = old.connected & wanted
    return bool(signals) and signals == (new.assigned | new.connected) & wanted
