"""Hashes of every run of tokens in a text, for finding one text inside another."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy

_COMMENT = re.compile(r"//[^\n]*|/\*.{0,20000}?\*/", re.DOTALL)
# slang's lexer is exact, but from Python it is too slow for gigabytes of mostly prose.
_CODE_TOKEN = re.compile(r"[A-Za-z_][\w$]*|[\d'][\w']*|\S")
_WORD = re.compile(r"\w+")
_KEYWORDS = re.compile(
    r"module|endmodule|input|output|inout|wire|reg|logic|integer|int|assign|always(_\w+)?|initial"
    r"|begin|end|if|else|case[zx]?|endcase|default|for|while|repeat|posedge|negedge|or|and|not|xor"
    r"|nand|nor|xnor|parameter|localparam|(end)?(function|task|generate)|genvar|typedef|enum|signed"
)
# These say the same thing in different dialects.
_SYNONYMS = {"reg": "logic", "wire": "logic", "always_ff": "always", "localparam": "parameter"}


def code_tokens(text: str) -> list[str]:
    return _CODE_TOKEN.findall(_COMMENT.sub(" ", text))


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


class View(NamedTuple):
    """A way of reading a text."""

    split: Callable[[str], list[str]]
    # How many tokens make one fingerprint.
    run: int
    ignores_names: bool


CODE, WORDS = View(code_tokens, 16, True), View(words, 6, False)


class _Numbers(dict[str, int]):
    """A number for each token: a negative one for a name whose spelling does not matter."""

    def __init__(self, ignores_names: bool) -> None:
        self._ignores_names = ignores_names

    def __missing__(self, token: str) -> int:
        if not self._ignores_names:
            number = hash(token) % 2**62
        elif (token[0].isalpha() or token[0] == "_") and not _KEYWORDS.fullmatch(token):
            number = -len(self) - 1
        else:
            number = hash(_SYNONYMS.get(token, token.lower())) % 2**62
        self[token] = number
        return number


def fingerprints(texts: Sequence[str], view: View) -> list[Any]:
    """For each text, an array with the hash of each of its runs. They hold only in this process.

    Where names are ignored, a name stands for how far back in the run it last appeared. So renaming
    changes nothing, while `a & a` still differs from `a & b`.
    """
    numbers, ends = _Numbers(view.ignores_names), []
    flat: list[int] = []
    for text in texts:
        flat += map(numbers.__getitem__, view.split(text))
        ends.append(len(flat))
    tokens = numpy.array(flat + [0] * view.run, dtype=numpy.int64)
    distances = _distances_back(tokens) if view.ignores_names else None
    hashes = numpy.zeros(len(flat), dtype=numpy.int64)
    for place in range(view.run):
        values = tokens[place : place + len(flat)]
        if distances is not None:
            back = distances[place : place + len(flat)]
            values = numpy.where(values < 0, numpy.where(back <= place, back, 0), values)
        hashes = hashes * 1_000_003_931 + values
    return [hashes[start : max(start, end - view.run + 1)] for start, end in pairwise([0, *ends])]


def _distances_back(tokens: Any) -> Any:
    order = numpy.argsort(tokens, kind="stable")
    distances = numpy.zeros(len(tokens), dtype=numpy.int64)
    repeats = tokens[order[1:]] == tokens[order[:-1]]
    distances[order[1:][repeats]] = numpy.diff(order)[repeats]
    return distances
