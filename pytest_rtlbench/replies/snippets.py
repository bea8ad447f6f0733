"""The blocks of a reply that may fill a gap, and what each of them would do there."""

import re
from functools import cached_property

from pytest_rtlbench.problems import Gap
from pytest_rtlbench.replies.blocks import Block, blocks
from pytest_rtlbench.replies.code_items import SENTENCE, find_items
from pytest_rtlbench.replies.markers import ReplyText
from pytest_rtlbench.replies.outlines import ELLIPSIS
from pytest_rtlbench.verilog.effects import Effects, effects_of
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.parser import syntax_errors
from pytest_rtlbench.verilog.tokens import tokens

_STARTS_AS_PROSE = re.compile(r"[A-Z][a-z']+(?: [a-z`]+){2}|[-*] |\d+\. ")
_AFTER_INLINE_CODE = re.compile(r"(?<=;`).*")
_MOST_REPEATED_LINES = 40
# A model that is caught in a loop writes hundreds, and each is parsed with the whole file.
_MOST_SNIPPETS = 24


class Snippet:
    """The code of one block."""

    def __init__(self, block: Block, lines: list[str], gap: Gap) -> None:
        self.block, self.lines, self._gap = block, lines, gap

    @cached_property
    def code(self) -> str:
        """Its lines, without those that it repeats from above and below the gap."""
        return _without_repeats(self.lines, self._gap)

    @cached_property
    def bare(self) -> str:
        return bare(self.code)

    @cached_property
    def words(self) -> list[str]:
        return words_in(self.code)

    @cached_property
    def effects(self) -> Effects:
        return effects_in(self._gap, self.code)

    @cached_property
    def fits(self) -> bool:
        """Whether it is free of syntax errors in the gap."""
        return _parses([self.code], self._gap)

    @property
    def plainness(self) -> tuple[bool, bool]:
        """How plainly the reply sets it apart."""
        return self.block.marked, self.block.fenced


def find_snippets(text: ReplyText, gap: Gap, module: str) -> list[Snippet]:
    """Return the blocks that look like code, other than versions of the whole `module`."""
    found = ((block, _code_lines(text, block, module)) for block in blocks(text))
    snippets = [Snippet(block, lines, gap) for block, lines in found if _is_code(lines, block)]
    plainest = sorted(snippets, key=lambda each: each.plainness, reverse=True)[:_MOST_SNIPPETS]
    return sorted(plainest, key=lambda each: each.block.start)


def effects_in(gap: Gap, code: str) -> Effects:
    """Return what code sets and declares where it stands in the gap."""
    start = len(gap.before)
    return effects_of(gap.filled(code), start, start + len(code)) or Effects()


def _without_repeats(lines: list[str], gap: Gap) -> str:
    """Join the lines. A model often starts a little above the gap, or runs on below it."""
    before, after = bare(gap.before), bare(gap.after)
    counts = range(min(len(lines) - 1, _MOST_REPEATED_LINES), 0, -1)
    above = [n for n in counts if (own := bare("\n".join(lines[:n]))) and before.endswith(own)]
    below = [n for n in counts if (own := bare("\n".join(lines[-n:]))) and after.startswith(own)]
    # Inside a process, the lines above and those below may only parse if both are cut.
    for first in [*above, 0]:
        for last in [*below, 0]:
            kept = lines[first : len(lines) - last]
            if kept and (first or last) and _parses(kept, gap):
                return "\n".join(kept) + "\n"
    return "\n".join(lines) + "\n"


def bare(code: str) -> str:
    """Return code without its comments, strings, ellipses and white space."""
    return "".join(ELLIPSIS.sub("", blanked(code)).split())


def words_in(code: str) -> list[str]:
    return [token.text for token in tokens(ELLIPSIS.sub(" ", code))]


def _code_lines(text: ReplyText, block: Block, module: str) -> list[str]:
    """Up to a module's start or end, and without the prose at either side."""
    # What follows code in single backticks is the rest of a sentence.
    sentence = _AFTER_INLINE_CODE.match(text.masked, block.start, block.end)
    own = text.cut(sentence.end() if sentence else block.start, block.end)
    edges = (t.start for t in tokens(own.masked) if t.text == "endmodule")
    code = re.sub(r"\A\s*Answer:", "", own.raw[: next(edges, None)])
    for item in find_items(ReplyText.of(code)):
        if item.kind == "module":
            code = "" if item.names == (module,) else code[: item.start]
            break
    lines: list[str] = []
    for line, masked in zip(code.split("\n"), ReplyText.of(code).masked.split("\n"), strict=True):
        is_prose = SENTENCE.fullmatch(masked) or _STARTS_AS_PROSE.match(masked)
        if is_prose and lines and not lines[-1].strip() and not block.fenced:
            break
        if lines or (line.strip() and not is_prose):
            lines.append(line)
    while lines and (not lines[-1].strip() or SENTENCE.fullmatch(lines[-1])):
        lines.pop()
    return lines


def _is_code(lines: list[str], block: Block) -> bool:
    code = blanked("\n".join(lines))
    if (block.marked or block.fenced) and "=" in code:
        return True
    return ";" in code or bool(re.search(r"`\w+\s*\(", code))


def _parses(lines: list[str], gap: Gap) -> bool:
    """Macros may keep even the reference from parsing, so the errors are only counted."""
    errors = syntax_errors(gap.filled("\n".join(lines) + "\n"))
    return len(errors) <= len(syntax_errors(gap.filled(gap.code)))
