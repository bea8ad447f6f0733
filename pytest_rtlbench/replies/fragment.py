"""Finding in a reply the lines that fill a gap in a module."""

import re
from typing import NamedTuple

from pytest_rtlbench.problems import DesignProblem, Gap
from pytest_rtlbench.replies.blocks import Block, blocks
from pytest_rtlbench.replies.code_items import SENTENCE, find_items
from pytest_rtlbench.replies.design import corrects, design_for
from pytest_rtlbench.replies.markers import ReplyText, final_text
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.parser import syntax_errors
from pytest_rtlbench.verilog.tokens import declares_module, tokens

_NEXT_QUESTION = re.compile(r"^Question:", re.MULTILINE)
_STARTS_AS_PROSE = re.compile(r"[A-Z][a-z']+(?: [a-z`]+){2}|[-*] |\d+\. ")
_ASSIGNED = re.compile(r"(\w+)\s*(?:\[[^=;]{0,200}\]\s*)?<?=(?!=)")
# A module that keeps less of the lines around the gap is only a sketch of where the code goes.
_LEAST_KEPT = 0.6
_MOST_REPEATED_LINES = 40


class FilledFile(NamedTuple):
    """The whole file, and whether the reply has ended its code with a fence or a marker."""

    code: str
    closed: bool = False


def completed(problem: DesignProblem, gap: Gap, reply: str) -> FilledFile:
    """A reply may give the missing lines, the whole module, or both."""
    text = final_text(reply)
    if following := _NEXT_QUESTION.search(text.masked):
        text = text.cut(0, following.start())
    chosen = _chosen_blocks(text, gap)
    design = design_for(problem, text.raw)
    if declares_module(design.answer.code, problem.module):
        is_set_apart = any(block.marked or block.fenced for block in chosen)
        if not is_set_apart or _keeps_the_rest(design.answer.code, gap):
            return FilledFile(design.answer.code, design.closed)
    if not chosen:
        return FilledFile("")
    lines = [line for block in chosen for line in _code_lines(text, block)]
    code = gap.filled(_without_repeats(lines, gap))
    used = {token.text for token in tokens("\n".join(lines))}
    for item in find_items(text):
        is_helper = item.kind == "module" and item.names[0] in used and item.closed
        if is_helper and not any(declares_module(f.text, item.names[0]) for f in problem.given):
            code += f"{item.text}\n"
    has_end = "endmodule" in text.masked[chosen[-1].start :]
    return FilledFile(code, has_end or bool(following) or chosen[-1].end < len(text.raw))


def _chosen_blocks(text: ReplyText, gap: Gap) -> list[Block]:
    """Of those that are set apart most plainly, the first, and each that adds to it."""
    around = _bare(f"{gap.before}\n{gap.after}")
    codes = {block: "\n".join(_code_lines(text, block)) for block in blocks(text)}
    found = [block for block, code in codes.items() if _is_code(code, block)]
    if not found:
        return []
    # A quote of the given lines is no answer, unless there is nothing else.
    found = [block for block in found if _bare(codes[block]) not in around] or found
    plainest = max((block.marked, block.fenced) for block in found)
    first, *later = [block for block in found if (block.marked, block.fenced) == plainest]
    chosen = [first]
    for block in later:
        sets = set(_ASSIGNED.findall(blanked(codes[block])))
        alike = [each for each in chosen if sets & set(_ASSIGNED.findall(blanked(codes[each])))]
        if sets and not alike:
            chosen.append(block)
        elif alike and corrects(text.masked[chosen[-1].end : block.start]):
            chosen = [each for each in chosen if each not in alike] + [block]
    return chosen


def _code_lines(text: ReplyText, block: Block) -> list[str]:
    """Up to a module's start or end, and without the prose at either side."""
    own = text.cut(block.start, block.end)
    edges = (t.start for t in tokens(own.masked) if t.text == "endmodule")
    code = re.sub(r"\A\s*Answer:", "", own.raw[: next(edges, None)])
    if any(item.kind == "module" for item in find_items(ReplyText.of(code))):
        return []
    lines: list[str] = []
    for line, bare in zip(code.split("\n"), ReplyText.of(code).masked.split("\n"), strict=True):
        is_prose = SENTENCE.fullmatch(bare) or _STARTS_AS_PROSE.match(bare)
        if is_prose and lines and not lines[-1].strip() and not block.fenced:
            break
        if lines or (line.strip() and not is_prose):
            lines.append(line)
    while lines and (not lines[-1].strip() or SENTENCE.fullmatch(lines[-1])):
        lines.pop()
    return lines


def _is_code(code: str, block: Block) -> bool:
    bare = blanked(code)
    if (block.marked or block.fenced) and "=" in bare:
        return True
    return ";" in bare or bool(re.search(r"`\w+\s*\(", bare))


def _without_repeats(lines: list[str], gap: Gap) -> str:
    """A model often starts a little above the gap, or runs on below it."""
    for count in range(min(len(lines) - 1, _MOST_REPEATED_LINES), 0, -1):
        repeated = _bare("\n".join(lines[:count]))
        if repeated and _bare(gap.before).endswith(repeated) and _parses(lines[count:], gap):
            lines = lines[count:]
            break
    for count in range(min(len(lines) - 1, _MOST_REPEATED_LINES), 0, -1):
        repeated = _bare("\n".join(lines[-count:]))
        if repeated and _bare(gap.after).startswith(repeated) and _parses(lines[:-count], gap):
            lines = lines[:-count]
            break
    return "\n".join(lines) + "\n"


def _parses(lines: list[str], gap: Gap) -> bool:
    """Macros may keep even the reference from parsing, so the errors are only counted."""
    errors = syntax_errors(gap.filled("\n".join(lines) + "\n"))
    return len(errors) <= len(syntax_errors(gap.filled(gap.code)))


def _keeps_the_rest(code: str, gap: Gap) -> bool:
    statements = [each for each in _bare(f"{gap.before}\n{gap.after}").split(";")[1:] if each]
    bare = _bare(code)
    return sum(each in bare for each in statements) >= _LEAST_KEPT * len(statements)


def _bare(code: str) -> str:
    return "".join(blanked(code).split())
