"""The task `write`: a whole module, from its description."""

import re
from collections.abc import Iterator
from random import Random

from pytest_rtlbench.importing.draft import Draft
from pytest_rtlbench.importing.tasks.base import ProblemFolder, fenced
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.suites.own_prompts import SHOWS_HEADER
from pytest_rtlbench.suites.undescribed import as_undescribed
from pytest_rtlbench.verilog.comments import without_licence
from pytest_rtlbench.verilog.constants import unshown_constants
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.modules import Module, find_module
from pytest_rtlbench.verilog.prose import prose, words_in
from pytest_rtlbench.verilog.tokens import tokens

_FEWEST_WORDS, _MOST_TOKENS_FOR_A_WORD = 20, 20
_FEWEST_WORDS_IF_SMALL, _SMALL_IN_TOKENS = 10, 60
# More are a table, which only a description can explain.
_MOST_CONSTANTS = 24


def write_problems(judge: Judge, draft: Draft, chance: Random) -> Iterator[ProblemFolder]:
    code, top = draft.code, draft.settings.top or ""
    module = find_module(code, top)
    assert module
    # Comments further down would give the design away.
    body = blanked(code)[module.header_end :]
    below = prose(code[module.header_end :][: len(body) - len(body.lstrip())].partition("\n")[2])
    about = [prose(code[: module.start]), below if _is_a_description(below) else ""]
    parts = [f"Write the module {top}.", *filter(None, about)]
    header = code[module.start : module.header_end]
    if blanked(header).split() == module.interface.split():
        parts += ["It has this interface:", fenced(header), SHOWS_HEADER]
    elif remarks := prose(_declarations(code, module.start, module.interface)):
        parts += ["These remarks are on its ports and parameters:", remarks]
    if draft.settings.parameters:
        parts.append("It is tested with other values of its parameters too.")
    given = [file.text for file in draft.problem().shown_files]
    constants = _secret_constants(code, module, given)
    if 0 < len(constants) <= _MOST_CONSTANTS:
        parts.append(
            f"Its logic has these numbers, as values or positions: {', '.join(constants)}."
        )
    text = "\n\n".join(parts) + "\n"
    is_thin = len(constants) > _MOST_CONSTANTS or _says_too_little(about, header, body)
    files = draft.files(as_undescribed(text) if is_thin else text)
    yield ProblemFolder(draft.name, files, len(without_licence(code)))


def _is_a_description(text: str) -> bool:
    """A row of short comments is the headings of a template."""
    words = [words_in(paragraph) for paragraph in text.split("\n\n")]
    return sum(words) >= _FEWEST_WORDS and max(words) >= _FEWEST_WORDS_IF_SMALL


def _secret_constants(code: str, module: Module, given: list[str]) -> list[str]:
    """Give those that nothing else shows. A short one is mostly a state, and a text a message."""
    found = unshown_constants(code, module.header_end, module.end, given)
    return [each for each in dict.fromkeys(found) if not re.match(r"[1-4]\s*'|\".* ", each)]


def _says_too_little(about: list[str], header: str, body: str) -> bool:
    """A large module takes more words, to which the remarks on its ports count too."""
    words = words_in("\n".join(about))
    in_all = words + words_in(prose(header))
    size = len(tokens(body))
    fewest = _FEWEST_WORDS_IF_SMALL if size < _SMALL_IN_TOKENS else _FEWEST_WORDS
    return words < fewest or in_all * _MOST_TOKENS_FOR_A_WORD < size


def _declarations(code: str, start: int, interface: str) -> str:
    """The lines of an old-style header, each with its comment after its own code."""
    wanted = {line.strip() for line in interface.split("\n")} - {""}
    pairs = zip(code[start:].split("\n"), blanked(code[start:]).split("\n"), strict=True)
    commented = [line for line, bare in pairs if bare.strip() in wanted and bare != line]
    return "\n".join(f"// {' '.join(line.replace('//', ':').split())}" for line in commented)
