"""Finding a design in a reply. Text is chosen and cut, and never changed or completed."""

import re
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Answer
from pytest_rtlbench.replies.code_items import STATEMENT, CodeItem, find_items
from pytest_rtlbench.replies.markers import ReplyText, final_text
from pytest_rtlbench.replies.outlines import is_filled_in_by, is_outline_of
from pytest_rtlbench.replies.prose import corrects, offers_a_variant
from pytest_rtlbench.replies.reasoning import STRIPPED_WITH_NO_END
from pytest_rtlbench.verilog.files import defined_names
from pytest_rtlbench.verilog.names import undefined_names
from pytest_rtlbench.verilog.parser import MOST_CHARACTERS

# Only the end of a longer reply is read.
MOST_REPLY_CHARACTERS = 2 << 20
NEXT_QUESTION = re.compile(r"^Question:", re.MULTILINE)
# Each is held against each other one, and a model that is caught in a loop writes hundreds.
_MOST_VERSIONS = 16
# Icarus needs these before their first use.
_DECLARED_FIRST = ("directive", "package", "import", "class", "typedef", "localparam", "parameter")


class Design(NamedTuple):
    """The answer that was found in a reply, and how complete it is."""

    answer: Answer
    # Whether the top module has logic, and it and its helpers have their `endmodule`.
    closed: bool = False
    # Whether the reply starts with this code, as a base model's does.
    opens_reply: bool = False


def design_for(problem: DesignProblem, reply: str, shown: str = "") -> Design:
    given = {name for file in problem.given for name in defined_names(file.text)}
    return find_design(reply, problem.module, problem.header, given, problem.names_to_write, shown)


def find_design(
    reply: str,
    module: str,
    header: str,
    given: Collection[str] = (),
    also: Collection[str] = (),
    shown: str = "",
) -> Design:
    """`header` is the start of `module` that the prompt gave, if it gave one.

    `given` names the modules and packages that the problem supplies, and a reply may repeat.
    `also` names those that it asks for, whether or not the top module uses them.
    A module that is only quoted from the text `shown` gives way to any other version of it.
    """
    text = final_text(reply[-MOST_REPLY_CHARACTERS:], wants_module=True)
    items = [item for item in find_items(text) if not (item.names and item.names[0] in given)]
    items = _without_outlines(items, text, module if header else "")
    if shown:
        items = _without_quotes(items, shown)
    versions = [item for item in items if item.kind in ("module", "body")]
    if not versions:
        return Design(Answer.of(""))

    has_a_module = any(item.kind == "module" and item.closed for item in versions)

    def is_whole(item: CodeItem) -> bool:
        is_answer = item.names == (module,) or (item.kind == "body" and bool(header))
        return is_answer and item.has_logic and item.closed

    def goes_on(item: CodeItem) -> bool:
        """A base model goes straight on from the header, and may then invent a next problem."""
        return is_whole(item) and not item.start and bool(STATEMENT.search(item.masked))

    def rank(item: CodeItem) -> tuple[bool, ...]:
        named, is_body = item.names == (module,), item.kind == "body" and bool(header)
        # Prose can look like loose statements, and must not win over a module with another name.
        is_code = not is_body or not has_a_module or (item.closed and item.has_logic)
        set_apart = item.block.marked, item.block.fenced
        return is_whole(item), goes_on(item), named, is_code, is_body, *set_apart

    if reply.startswith(STRIPPED_WITH_NO_END):
        # The answer comes after the sketches, so it is the last of equals.
        versions = sorted(versions, key=rank)[-1:]
    # The first of equals, as upstream takes, unless the reply goes on to correct it.
    top = _corrected(max(versions, key=rank), list(filter(is_whole, versions)), text, items)
    kept = _all_that_it_needs(top, module, header, text, items, set(also))
    closed = is_whole(top) and all(item.closed for item in kept)
    starts_as_code = re.match(r"\s*(?:\[BEGIN\]\s*)?(?:module\b|`\w)", text.masked)
    opens_reply = goes_on(top) or (top.kind == "module" and bool(starts_as_code))
    return Design(_assembled(top, kept, header), closed, opens_reply)


def _without_quotes(items: list[CodeItem], shown: str) -> list[CodeItem]:
    quoted = {"".join(item.masked.split()) for item in find_items(ReplyText.of(shown))}
    modules = (item for item in items if item.kind == "module")
    return _giving_way(items, [m for m in modules if "".join(m.masked.split()) in quoted])


def _without_outlines(items: list[CodeItem], text: ReplyText, continued: str) -> list[CodeItem]:
    """Without what only outlines another version. A body is a version of the module `continued`."""
    versions: dict[str, list[CodeItem]] = {}
    for item in items:
        if item.kind == "module":
            versions.setdefault(item.names[0], []).append(item)
        elif item.kind == "body":
            versions.setdefault(continued, []).append(item)

    def gives_way(item: CodeItem, other: CodeItem) -> bool:
        if is_outline_of(_as_module(item), _as_module(other)):
            return True
        if other.start < item.start or not is_filled_in_by(_as_module(item), _as_module(other)):
            return False
        prose = _prose_between(item, other, text, items)
        return not offers_a_variant(prose) and not NEXT_QUESTION.search(prose)

    outlines = {
        item
        for alike in versions.values()
        for item in alike[:_MOST_VERSIONS]
        for other in alike[:_MOST_VERSIONS]
        if other is not item and other.closed and gives_way(item, other)
    }
    # An `ifdef needs all its arms, and what follows a base model's body answers a made-up problem.
    needed = {x for x in outlines if x.condition is not None or (x.kind, x.start) == ("body", 0)}
    return [item for item in items if item not in outlines or item in needed]


def _as_module(item: CodeItem) -> ReplyText:
    header = "" if item.kind == "module" else "module body;\n"
    return ReplyText(header + item.text, header + item.masked)


def _giving_way(items: list[CodeItem], lesser: list[CodeItem]) -> list[CodeItem]:
    """Without those of the `lesser` items of which the reply has another whole version."""
    rewritten = {item.names for item in items if item not in lesser and item.closed}
    return [item for item in items if item not in lesser or item.names not in rewritten]


def _corrected(
    first: CodeItem, versions: list[CodeItem], text: ReplyText, items: list[CodeItem]
) -> CodeItem:
    """The last version that the reply puts in place of an earlier one, by its words alone."""
    chosen = previous = first
    for version in (each for each in versions if each.start > first.start):
        prose = _prose_between(previous, version, text, items)
        if NEXT_QUESTION.search(prose):
            break
        if corrects(prose):
            chosen = version
        previous = version
    return chosen


def _prose_between(first: CodeItem, last: CodeItem, text: ReplyText, items: list[CodeItem]) -> str:
    between = [item for item in items if first.end <= item.start < last.start]
    gaps = pairwise([first, *between, last])
    return " ".join(text.masked[before.end : after.start] for before, after in gaps)


def _all_that_it_needs(
    top: CodeItem, module: str, header: str, text: ReplyText, items: list[CodeItem], also: set[str]
) -> list[CodeItem]:
    kept = _with_surroundings([top], items)
    while spare := [item for item in items if item.names and item not in kept]:
        defined = {module, *(name for item in kept for name in item.names)}
        if not (wanted := {name for item in spare for name in item.names} - defined):
            break
        found = []
        for name in sorted(wanted & (also | _used_names(_assembled(top, kept, header).source))):
            versions = [item for item in spare if name in item.names]
            first = max(versions, key=lambda item: (item.closed, item.block == top.block))
            found.append(_corrected(first, [v for v in versions if v.closed], text, items))
        if not found:
            break
        kept = _with_surroundings(kept + found, items)
    return kept


def _with_surroundings(kept: list[CodeItem], items: list[CodeItem]) -> list[CodeItem]:
    """With the declarations above each module in its block, and the other arms of its `ifdef."""
    last_module = {
        item.block: item.start
        for item in sorted(kept, key=lambda item: item.start)
        if item.kind == "module"
    }
    names = {name for item in kept for name in item.names}
    more = [
        item
        for item in items
        if item.kind not in ("module", "body") and item.start < last_module.get(item.block, 0)
    ]
    # A draft's block can define what the chosen version's block defines again.
    more = [item for item in more if item.block == kept[0].block or names.isdisjoint(item.names)]
    conditions = {item.condition for item in kept + more} - {None}
    more += [
        item
        for item in items
        if item.condition in conditions
        and (item.kind == "condition" or not names.isdisjoint(item.names))
    ]
    return list(dict.fromkeys(kept + more))


def _used_names(source: str) -> set[str]:
    words = set(re.findall(r"`?[\w$]+", source))
    if len(source) > MOST_CHARACTERS or "`" in source:
        return words
    undefined = undefined_names(source)
    return undefined.modules | undefined.others


def _assembled(top: CodeItem, kept: list[CodeItem], header: str) -> Answer:
    def order(item: CodeItem) -> tuple[int, int]:
        is_late = item.start > top.start and item.kind in _DECLARED_FIRST and item.condition is None
        if not is_late:
            return item.start, 1
        # Macros and packages go to the very top, and the rest just above the top module.
        return (-1 if item.kind in ("directive", "package") else top.start), 0

    ordered = sorted(sorted(kept, key=lambda item: item.start), key=order)
    if top.kind == "module":
        return Answer.of("".join(f"{item.text}\n" for item in ordered))
    before = [item.text for item in ordered if item.kind in _DECLARED_FIRST]
    after = [item.text for item in ordered if item is not top and item.kind not in _DECLARED_FIRST]
    if before:
        # These must stand above the header, which makes the answer a whole module.
        return Answer.of("\n".join([*before, header, top.text, *after]) + "\n")
    return Answer.of("\n".join([top.text, *after]) + "\n", header)
