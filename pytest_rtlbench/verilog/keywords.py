"""Giving other names to what old Verilog has named with a keyword of SystemVerilog."""

from collections.abc import Iterable, Mapping, Set

from pytest_rtlbench.verilog.tokens import tokens

_BEFORE_A_MACRO = ("`define", "`undef", "`ifdef", "`ifndef", "`elsif")


def keywords_among(words: Iterable[str]) -> frozenset[str]:
    """Return the words that SystemVerilog reserves."""
    return frozenset(each.text for each in tokens(" ".join(words)) if each.kind.endswith("Keyword"))


def free_name(keyword: str, taken: Set[str]) -> str:
    """Return the keyword with as many underscores after it as make it a new name."""
    name = f"{keyword}_"
    while name in taken:
        name += "_"
    return name


def renamed(source: str, new_names: Mapping[str, str]) -> str:
    """Return the text with these tokens replaced. Macros keep their names, and no line moves."""
    if not any(name in source for name in new_names):
        return source
    pieces, position, previous = [], 0, ""
    for token in tokens(source):
        if token.text in new_names and previous not in _BEFORE_A_MACRO:
            pieces += [source[position : token.start], new_names[token.text]]
            position = token.end
        previous = token.text
    return "".join(pieces) + source[position:]
