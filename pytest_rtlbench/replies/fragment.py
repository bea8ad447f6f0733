"""Finding in a reply the lines that fill a gap in a module."""

from typing import NamedTuple

from pytest_rtlbench.problems import DesignProblem, Gap
from pytest_rtlbench.replies.abridged import given_statements, lines_in
from pytest_rtlbench.replies.code_items import CodeItem, find_items
from pytest_rtlbench.replies.design import NEXT_QUESTION, design_for
from pytest_rtlbench.replies.gap_choice import GapChoice
from pytest_rtlbench.replies.markers import ReplyText, final_text
from pytest_rtlbench.replies.outlines import does_nothing, is_abridged
from pytest_rtlbench.replies.prose import corrects
from pytest_rtlbench.replies.snippets import Snippet, bare, find_snippets, words_in
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.tokens import declares_module

# A module that keeps less of the lines around the gap is only a sketch of where the code goes.
_LEAST_KEPT = 0.6
# A model that is caught in a loop writes hundreds, and each is parsed with the whole file.
_MOST_VERSIONS = 16


class FilledFile(NamedTuple):
    """The whole file, and whether the reply has ended its code with a fence or a marker."""

    code: str
    closed: bool = False


def completed(problem: DesignProblem, gap: Gap, reply: str) -> FilledFile:
    """A reply may give the missing lines, the whole module, or both."""
    text = final_text(reply)
    if following := NEXT_QUESTION.search(text.masked):
        text = text.cut(0, following.start())
    choice = GapChoice(text, gap, problem.module)
    chosen = choice.chosen(find_snippets(text, gap, problem.module))
    modules = [item for item in find_items(text) if item.kind == "module"]
    versions = [item for item in modules if item.names == (problem.module,)]
    lesser = [item for item in versions if _only_quotes(item, gap)]
    if not choice.is_an_answer(chosen):
        abridged = _last_abridged([item for item in versions if item not in lesser], gap)
        if choice.is_an_answer(inside := choice.chosen(list(abridged.values()))):
            chosen, lesser = inside, [*lesser, *abridged]
    if choice.is_an_answer(chosen):
        lesser += [item for item in versions if _gives_way(item, chosen, choice, text, gap)]
    elif not chosen and len(lesser) == len(versions):
        lesser = []
    if any(item not in lesser for item in versions):
        design = design_for(problem, _without(lesser, text))
        if declares_module(design.answer.code, problem.module):
            return FilledFile(design.answer.code, design.closed)
    if not chosen:
        return FilledFile("")
    lines = "".join(each.code for each in chosen)
    code, used = gap.filled(lines), set(words_in(lines))
    for item in modules:
        name, texts = item.names[0], [code, *(file.text for file in problem.given)]
        if name in used and item.closed and not any(declares_module(x, name) for x in texts):
            code += f"{item.text}\n"
    last = max(each.block for each in chosen)
    has_end = "endmodule" in text.masked[last.start :]
    return FilledFile(code, has_end or bool(following) or last.end < len(text.raw))


def _last_abridged(versions: list[CodeItem], gap: Gap) -> dict[CodeItem, Snippet]:
    """Return the abridged modules with their lines. One before a whole module only outlines it."""
    abridged: dict[CodeItem, Snippet] = {}
    for version in versions[:_MOST_VERSIONS]:
        if lines := lines_in(version, gap):
            abridged[version] = lines
        elif not is_abridged(version.masked):
            abridged.clear()
    return abridged


def _only_quotes(version: CodeItem, gap: Gap) -> bool:
    """Whether it has nothing that the question did not show."""
    return _is_part_of(version.text, gap.filled("\n")) or does_nothing(version.text)


def _gives_way(
    version: CodeItem, chosen: list[Snippet], choice: GapChoice, text: ReplyText, gap: Gap
) -> bool:
    """Whether the missing lines count, where a reply has them beside a version of the module."""
    own, lines = bare(version.text), "".join(each.code for each in chosen)
    if all(each.bare in own for each in chosen) and _is_part_of(version.text, gap.filled(lines)):
        # It only shows where they go.
        return True
    if is_abridged(version.masked):
        return True
    if is_abridged(blanked(lines)) or not any(any(each.plainness) for each in chosen):
        return False
    holds_them = all(bare(line) in own for line in blanked(lines).split("\n"))
    if holds_them and not choice.is_complete(chosen):
        # They are an excerpt from it.
        return False
    if not version.closed or not _keeps_the_rest(version.text, gap):
        return True
    prose = text.masked[version.end : min(each.block for each in chosen).start]
    return not holds_them and corrects(prose) and choice.is_complete(chosen)


def _is_part_of(code: str, whole: str) -> bool:
    """Whether leaving tokens out of `whole` can give the code."""
    rest = iter(words_in(whole))
    return all(word in rest for word in words_in(code))


def _keeps_the_rest(code: str, gap: Gap) -> bool:
    statements, own = given_statements(gap), bare(code)
    return sum(each in own for each in statements) >= _LEAST_KEPT * len(statements)


def _without(items: list[CodeItem], text: ReplyText) -> str:
    raw = text.raw
    for item in sorted(set(items), key=lambda item: item.start, reverse=True):
        raw = raw[: item.start] + raw[item.end :]
    return raw
