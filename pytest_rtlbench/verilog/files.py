"""Several Verilog files as one design: their order, and the names that they define and use."""

import re
from functools import lru_cache

from pytest_rtlbench.records import File
from pytest_rtlbench.verilog.definitions import top_level
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.modules import module_names
from pytest_rtlbench.verilog.tokens import tokens

_DEFINE = re.compile(r"`define\s+(\w+)((?:\\\r?\n|.)*)")


def defined_names(source: str) -> frozenset[str]:
    """Return the modules, packages, types, functions and constants at the text's top level."""
    return top_level(source).defined_names


def in_compile_order(files: list[File]) -> list[File]:
    """Return the files in order, but each after those whose packages, types or macros it uses."""
    if len(files) < 2:
        return files
    words = {file: words_of(file.text) for file in files}
    offers = {file: _declared_before_use(file.text) for file in files}
    ordered: list[File] = []

    def add(file: File, waiting: tuple[File, ...]) -> None:
        if file not in ordered and file not in waiting:
            for other in files:
                if (offers[other] - offers[file]) & words[file]:
                    add(other, (*waiting, file))
            ordered.append(file)

    for file in files:
        add(file, ())
    return ordered


def defined_macros(source: str) -> set[str]:
    """Return the names of the macros that the text defines, each with its backtick."""
    return {f"`{name}" for name in re.findall(r"`define\s+(\w+)", blanked(source))}


def used_words(texts: list[str]) -> set[str]:
    """Return the words of these texts. Those in a macro's body count only if the macro is used."""
    bodies: dict[str, set[str]] = {}
    words: set[str] = set()
    for text in texts:
        own, macros = _words_and_macros(text)
        words |= own
        for name, body in macros:
            bodies.setdefault(name, set()).update(body)
    while used := words & bodies.keys():
        words.update(*map(bodies.pop, used))
    return words


@lru_cache(maxsize=512)
def _words_and_macros(text: str) -> tuple[frozenset[str], list[tuple[str, frozenset[str]]]]:
    code = blanked(text)
    macros = [(f"`{found[1]}", words_of(found[2])) for found in _DEFINE.finditer(code)]
    return words_of(_DEFINE.sub("", code)), macros


@lru_cache(maxsize=512)
def words_of(text: str) -> frozenset[str]:
    """Return the distinct tokens of a text, as they are spelt."""
    return frozenset(token.text for token in tokens(text))


def _declared_before_use(source: str) -> set[str]:
    return defined_macros(source) | (defined_names(source) - set(module_names(source)))
