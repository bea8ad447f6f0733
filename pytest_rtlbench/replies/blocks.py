"""Cutting a reply at its fences and its markers of code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pytest_rtlbench.replies.markers import ReplyText

# With its language, unless code follows on the same line.
FENCE = re.compile(
    r"(?:`{3,}+|^[ \t]*+(?:~{3,}+|'{3}(?=\w*[ \t]*$)))"
    r"(?:[ \t]*+(?!endmodule\b)[\w+#.{}-]*+(?:[ \t]++title=\S*+)?[ \t]*+\r?$"
    r"|(?i:(?:system)?verilog)\b)?",
    re.MULTILINE,
)
_EDGE = re.compile(
    rf"(?P<fence>{FENCE.pattern})"
    r"|(?P<opens>(?i:\[BEGIN\]|<(?:code|answer|verilog)>))"
    r"|(?P<closes>(?i:\[(?:DONE|END)\]|</(?:code|answer|verilog)>))"
    # A single backtick around code. Before any other word it starts a directive or a macro.
    r"|(?<!`)`(?=\s*(?:module|assign|always\w*|wire|reg|logic|localparam|package)\b(?!`)|`timescale)"
    r"|(?:(?<=;)|(?<=endmodule))\s*`(?![\w`])",
    re.MULTILINE,
)


class Block(NamedTuple):
    """A stretch of a reply, and how the reply set it apart."""

    start: int
    end: int
    marked: bool
    fenced: bool


def blocks(text: ReplyText) -> Iterator[Block]:
    start, marked, fenced = 0, False, False
    for edge in text.markers(_EDGE):
        yield Block(start, edge.start(), marked, fenced)
        start = edge.end()
        if edge["fence"]:
            fenced = not fenced
        elif edge["opens"] or edge["closes"]:
            marked = bool(edge["opens"])
    yield Block(start, len(text.raw), marked, fenced)
