"""Telling a `/*` that starts a comment from one in a path, in prose or in a block that is cut."""

import re
from bisect import bisect_left

from pytest_rtlbench.verilog.layout import STRING

_COMMENT_OR_STRING = re.compile(rf"//.*|{STRING}?|/\*")
_END = re.compile(r"\*/")
_WILDCARD = re.compile(r"(?<=[\w.*)}])/\*|/\*+[./]")
# What a comment seldom holds: the start of another, the edge of a block, or a module's header.
_SELDOM_INSIDE = (
    re.compile(r"/\*"),
    re.compile(r"^[ \t]*+(?:```|~~~|\[BEGIN\]|\[DONE\])", re.MULTILINE),
    re.compile(r"^[ \t]*+module\s++\w++\s*+(?:[(;#]|import\b)", re.MULTILINE),
)


def stray_openings(text: str) -> list[int]:
    """Return the position of each `/*` that starts no comment.

    One that never ends is stray. So is one with two signs that the next `*/` is not its own. A
    single sign is not enough, since a real comment may hold a fence or an old module.
    """
    if "/*" not in text:
        return []
    ends, *signs = ([x.start() for x in each.finditer(text)] for each in (_END, *_SELDOM_INSIDE))
    strays, position = [], 0
    while found := _COMMENT_OR_STRING.search(text, position):
        position = found.end()
        if found[0] != "/*":
            continue
        end = _next(ends, position, len(text))
        count = sum(_next(places, position, end) < end for places in signs)
        count += bool(_WILDCARD.match(text, found.start()))
        if end == len(text) or count > 1:
            strays.append(found.start())
        else:
            position = end + 2
    return strays


def _next(places: list[int], position: int, otherwise: int) -> int:
    index = bisect_left(places, position)
    return places[index] if index < len(places) else otherwise
