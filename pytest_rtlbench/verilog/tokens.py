"""Verilog's tokens, from slang's lexer. It takes any text, prose included."""

from itertools import pairwise
from typing import NamedTuple


class Token(NamedTuple):
    """One token, and where it starts in the text."""

    # slang's name for the kind, such as Identifier, ModuleKeyword or Directive.
    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokens(source: str, *, verilog: bool = False) -> list[Token]:
    """Return the text's tokens, without comments and white space. Macros are not expanded.

    With `verilog`, only the keywords of Verilog-2005 are keywords.
    """
    import pyslang
    from pyslang.parsing import Lexer, LexerOptions, TokenKind

    # The lexer points into these, so they must stay alive while it runs.
    sources, memory, errors = (
        pyslang.SourceManager(),
        pyslang.BumpAllocator(),
        pyslang.Diagnostics(),
    )
    options = LexerOptions()
    options.maxErrors = 2**31
    if verilog:
        options.languageVersion = pyslang.LanguageVersion.v1364_2005
    lexer = Lexer(sources.assignText(one_byte_each(source)), memory, errors, sources, options)
    found = []
    while (token := lexer.lex()).kind != TokenKind.EndOfFile:
        start = token.location.offset
        found.append(Token(token.kind.name, source[start : start + len(token.rawText)], start))
    return found


def one_byte_each(source: str) -> str:
    """Return the text with ? for NUL and all but ASCII, so that slang's offsets are its own.

    slang counts bytes, and stops at a NUL.
    """
    return source.replace("\0", "?").encode("ascii", "replace").decode()


def declares_module(source: str, name: str) -> bool:
    """Return whether the text declares this module, even if it has syntax errors."""
    words = [token.text for token in tokens(source)] if name in source else []
    return ("module", name) in pairwise(words)
