"""Finding in a reply the lines that fill a gap in a module."""

import re
from typing import NamedTuple

from pytest_rtlbench.replies.blocks import blocks
from pytest_rtlbench.replies.items import SENTENCE
from pytest_rtlbench.replies.text import Text, final_text
from pytest_rtlbench.verilog.tokens import tokens

_NEXT_QUESTION = re.compile(r"^Question:", re.MULTILINE)


class Fragment(NamedTuple):
    """The code, and whether the reply has ended it with a fence or a marker."""

    code: str
    closed: bool = False


def find_fragment(reply: str) -> Fragment:
    """The first block of code, and of those the first that is set apart most plainly."""
    text = final_text(reply)
    if following := _NEXT_QUESTION.search(text.masked):
        text = text.cut(0, following.start())
    found = [block for block in blocks(text) if _is_code(text.cut(block.start, block.end))]
    if not found:
        return Fragment("")
    block = max(found, key=lambda each: (each.marked, each.fenced))
    own = text.cut(block.start, block.end)
    # The module's own end follows the gap in any case.
    end = next((token.start for token in tokens(own.masked) if token.text == "endmodule"), None)
    lines = own.raw[:end].split("\n")
    is_prose = [bool(SENTENCE.fullmatch(line)) or not line.strip() for line in lines]
    first = is_prose.index(False) if False in is_prose else len(lines)
    last = len(lines) - is_prose[::-1].index(False) if False in is_prose else 0
    closed = end is not None or bool(following) or block.end < len(text.raw)
    return Fragment("\n".join(lines[first:last]) + "\n", closed)


def _is_code(text: Text) -> bool:
    return ";" in text.masked or bool(re.search(r"`\w+\s*\(", text.masked))
