"""slang's parser, made safe for text that a model wrote. It never decides a verdict."""

import re
from typing import Any

from pytest_rtlbench.verilog.text import blanked
from pytest_rtlbench.verilog.tokens import one_byte_each

_DIRECTIVE = re.compile(
    r"`(?:define\b(?:\\\r?\n|.)*|(?:ifdef|ifndef|elsif|undef|default_nettype)[ \t]+\w+"
    r"|(?:include|timescale|line|pragma|begin_keywords)\b.*"
    r"|(?:else|endif|resetall|celldefine|endcelldefine|end_keywords)\b)"
)


def parse(source: str) -> Any:
    """A syntax tree whose offsets are positions in `source`.

    Directives are blanked and macros read as names. So no file is included, no macro expands
    without end, and both arms of an `ifdef are seen.
    """
    from pyslang import SourceManager
    from pyslang.syntax import SyntaxTree

    text = one_byte_each(source)
    if "`" in text:
        characters = list(text)
        for found in _DIRECTIVE.finditer(blanked(text)):
            characters[found.start() : found.end()] = " " * len(found[0])
        text = "".join(characters).replace("`", "_")
    return SyntaxTree.fromFileInMemory(text, SourceManager())
