"""Expanding a design's macros with slang, for those that Icarus's preprocessor gets wrong.

That one splits an argument at a comma inside braces, ends a string at a backslash and a line break,
and loses count of lines after a long macro.
"""

from bisect import bisect_right
from functools import lru_cache
from typing import Any, NamedTuple

from pytest_rtlbench.records import Answer, File, Origin
from pytest_rtlbench.verilog.includes import meant_file, written_out
from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.legality import Violation, described_errors, preprocessor_options
from pytest_rtlbench.verilog.tokens import one_byte_each

_KEPT_DIRECTIVES = ("DefaultNetTypeDirective", "TimeScaleDirective", "ResetAllDirective")
_PARTS_OF_NUMBERS = ("IntegerBase", "IntegerLiteral", "Identifier", "RealLiteral", "Question")


class Expansion(NamedTuple):
    """A design with no macro or comment in it, whose lines are marked with their files."""

    text: str
    # With any of these, the text is empty.
    syntax_errors: list[Violation]


@lru_cache(maxsize=64)
def expanded(answer: Answer) -> Expansion:
    """Return the answer's files as one text, with their includes and macros expanded."""
    includes = {file.name: file for file in answer.includes}

    def find(includer: str, spelt: str) -> File | None:
        return includes.get(meant_file(includer, spelt, includes) or "")

    return _expanded(*written_out(list(answer.files), find))


@elaborates
def _expanded(source: str, origins: tuple[Origin, ...]) -> Expansion:
    from pyslang import Bag, SourceManager
    from pyslang.parsing import Token
    from pyslang.syntax import SyntaxTree

    sources, options = SourceManager(), preprocessor_options({})
    options.maxIncludeDepth = 0
    # Every file that may be included is written out already, and so are the marks of lines.
    source = one_byte_each(source).replace("`include", "`no_file").replace("`line ", "//    ")
    tree = SyntaxTree.fromFileInMemory(source, sources, "source", "", Bag([options]))
    starts = [origin.start for origin in origins]

    def placed(error: Violation) -> Violation:
        origin = origins[max(bisect_right(starts, error.line) - 1, 0)]
        return error._replace(file=origin.name, line=origin.line + error.line - origin.start)

    if errors := described_errors(tree.diagnostics, sources, is_syntax=True):
        return Expansion("", list(map(placed, errors)))
    lines = [""] * (source.count("\n") + 2)

    # The line that is being written. A macro's arguments may stand on later ones.
    number = 0

    def add(text: str, location: Any, is_glued: bool) -> None:
        """A token keeps its line and its column, unless a macro has taken the room."""
        nonlocal number
        place = sources.getFullyExpandedLoc(location)
        if not is_glued:
            number = max(number, sources.getLineNumber(place) - 1)
            line, column = lines[number], sources.getColumnNumber(place) - 1
            lines[number] = f"{line} " if line and len(line) >= column else line.ljust(column)
        lines[number] += text

    def visit(node: Any) -> None:
        if type(node) is Token and node.rawText:
            trivia: list[Any] = node.trivia
            for directive in filter(None, (each.syntax() for each in trivia)):
                if directive.kind.name in _KEPT_DIRECTIVES:
                    words = " ".join(token.rawText for token in list[Any](directive))
                    add(words, directive.sourceRange.start, False)
            add(_spelt(node), node.location, _is_glued(node, trivia, sources))

    tree.root.visit(visit)
    pieces = []
    for origin, end in zip(origins, [*starts[1:], len(lines) + 1], strict=True):
        own = "\n".join(lines[origin.start - 1 : end - 1]).rstrip()
        pieces.append(f'`line {origin.line} "{origin.name}" 0\n{own}\n')
    return Expansion("".join(pieces), [])


def _is_glued(token: Any, trivia: list[Any], sources: Any) -> bool:
    """Whether it touches the token before it, as the parts of 8'hff do, even out of a macro."""
    if trivia:
        return False
    return not sources.isMacroLoc(token.location) or token.kind.name in _PARTS_OF_NUMBERS


def _spelt(token: Any) -> str:
    text: str = token.rawText
    if token.kind.name == "StringLiteral":
        return text.replace("\\\n", "").replace("\n", " ")
    # An escaped name ends only at white space.
    return f"{text} " if text[0] == "\\" else text
