"""The missing lines, where a reply gives them inside a module that leaves the given code out."""

from pytest_rtlbench.problems import Gap
from pytest_rtlbench.replies.code_items import CodeItem
from pytest_rtlbench.replies.outlines import ELLIPSIS, has_placeholders, is_abridged
from pytest_rtlbench.replies.snippets import Snippet, bare, effects_in
from pytest_rtlbench.verilog.effects import effects_of


def lines_in(version: CodeItem, gap: Gap) -> Snippet | None:
    """Return the lines that an abridged module has for the gap, or None for any other module."""
    if not is_abridged(version.masked):
        own = bare(version.text)
        has_it_all = all(each in own for each in given_statements(gap))
        if has_it_all or not has_placeholders(version.text):
            return None
    end = version.masked.rfind("endmodule") if version.closed else None
    body = version.text[version.masked.find(";") + 1 : end].strip("\r\n").split("\n")
    lines = _after_quotes(_after_quotes(body, gap.before)[::-1], gap.after)[::-1]
    snippet = Snippet(version.block, lines, gap)
    around = effects_of(gap.filled("\n"))
    if around is None or not snippet.fits:
        return None
    # A module that does the given code's work in its own way is written anew.
    shared = snippet.effects.assigned & (around.assigned - effects_in(gap, gap.code).assigned)
    return None if shared or snippet.effects.declared & around.declared else snippet


def given_statements(gap: Gap) -> list[str]:
    """Return the given statements, other than the module's header."""
    return [each for each in bare(f"{gap.before}\n{gap.after}").split(";")[1:] if each]


def _after_quotes(lines: list[str], given: str) -> list[str]:
    """Return the lines after the last ellipsis that has only given code before it."""
    given, start = bare(given), 0
    for index, line in enumerate(lines):
        if bare(line) not in given:
            break
        if ELLIPSIS.search(line) and not bare(line):
            start = index + 1
    return lines[start:]
