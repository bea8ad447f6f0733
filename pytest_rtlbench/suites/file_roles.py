"""Sorting a problem's Verilog files: those to write, those that are given, and the testbench's."""

import posixpath
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from pytest_rtlbench.config.catalog import ProblemSettings
from pytest_rtlbench.records import File, Origin
from pytest_rtlbench.verilog.files import defined_names, in_compile_order, used_words
from pytest_rtlbench.verilog.includes import Finder, includes_in, meant_file, written_out

SOURCES, HEADERS = (".v", ".sv"), (".vh", ".svh")
_TESTBENCHES = ("tb", "testbench", "*_tb", "tb_*")
# It gives the words that some texts use.
Words = Callable[[list[str]], set[str]]


class Roles(NamedTuple):
    """The files in the order in which they compile, with their includes written out."""

    written: list[File]
    given: list[File]
    testbench: list[File]
    # The modules of cocotb tests.
    tests: list[str]


def with_only_verilog_given(
    settings: ProblemSettings, verilog: dict[str, str], data: dict[str, bytes]
) -> ProblemSettings:
    """Give the settings without the data files that `given` may name too."""
    given = tuple(name for name in settings.given if name in verilog or name not in data)
    return replace(settings, given=given)


def roles_of(
    verilog: dict[str, str],
    data: dict[str, bytes],
    settings: ProblemSettings,
    words: Words = used_words,
) -> Roles:
    names = [name for name in verilog if name.endswith(SOURCES) or name in settings.given]
    expanded, included = _expanded(names, verilog, settings)
    sources = {f.name: f for f in expanded if f.name not in included or f.name in settings.given}
    tests = [name[:-3] for name in data if fnmatch(name, "test*.py") and "/" not in name]
    benches = _testbenches(list(sources), settings, has_tests=bool(tests))
    testbench = in_compile_order([sources.pop(name) for name in benches if name in sources])
    return Roles(*_written_and_given(sources, settings, joined(testbench), words), testbench, tests)


def testbench_text(
    roles: Roles, verilog: dict[str, str], settings: ProblemSettings
) -> tuple[str, tuple[Origin, ...]]:
    """Give the testbench's files as one text, and where its lines come from."""
    saved = [File(file.name, verilog[file.name]) for file in roles.testbench]
    return written_out(saved, _finder(verilog, settings, {}))


def shown_files(
    roles: Roles, verilog: dict[str, str], settings: ProblemSettings
) -> tuple[dict[str, str], dict[str, str]]:
    """Give the files that the model sees, and those of them that the design includes."""
    _, included = _expanded(
        [each.name for each in (*roles.written, *roles.given)], verilog, settings
    )
    return {each.name: verilog[each.name] for each in roles.given} | included, included


def unincluded_headers(verilog: dict[str, str]) -> set[str]:
    """Give the headers that no file includes. They may be data, for which .vh is a usual ending."""
    spelt = {posixpath.basename(each[1]) for text in verilog.values() for each in includes_in(text)}
    headers = (name for name in verilog if name.endswith(HEADERS))
    return {name for name in headers if posixpath.basename(name) not in spelt}


def joined(files: list[File]) -> str:
    return "\n".join(file.text for file in files)


def _expanded(
    names: list[str], verilog: dict[str, str], settings: ProblemSettings
) -> tuple[list[File], dict[str, str]]:
    """The files with their includes written out, and the files that they included."""
    included: dict[str, str] = {}
    find = _finder(verilog, settings, included)
    files = [File(name, written_out([File(name, verilog[name])], find)[0]) for name in names]
    return files, included


def _finder(verilog: dict[str, str], settings: ProblemSettings, found: dict[str, str]) -> Finder:
    def find(includer: str, spelt: str) -> File | None:
        places = (path for path in include_places(includer, spelt, settings) if path in verilog)
        # A header that was copied here may still be included by its old path.
        headers = [name for name in verilog if name.endswith(HEADERS)]
        if not (path := next(places, None) or meant_file(includer, spelt, headers)):
            return None
        found[path] = verilog[path]
        return File(path, verilog[path])

    return find


def include_places(includer: str, spelt: str, settings: ProblemSettings) -> list[str]:
    """Where an included file is looked for, in order."""
    folders = (PurePosixPath(includer).parent, ".", *settings.include)
    return [posixpath.normpath(f"{folder}/{spelt}") for folder in folders]


def _testbenches(names: list[str], settings: ProblemSettings, *, has_tests: bool) -> list[str]:
    if settings.testbenches:
        return list(settings.testbenches)
    if has_tests:
        return []
    named = (*settings.answer, *settings.given)
    return [
        name
        for name in names
        if name not in named
        and not name.startswith("../")
        and any(fnmatch(PurePosixPath(name).stem, pattern) for pattern in _TESTBENCHES)
    ]


def _written_and_given(
    sources: dict[str, File], settings: ProblemSettings, bench: str, words: Words
) -> tuple[list[File], list[File]]:
    """A file in a subfolder counts only if it is named or used, since it may be a leftover."""
    named = [*settings.answer, *settings.given]
    own = [name for name in sources if not name.startswith("../")]
    used = [name for name in own if "/" not in name and name not in named]
    if not settings.answer and not used:
        used = [name for name in own if name not in named]
    used += named
    while spare := [name for name in sources if name not in used]:
        texts = [bench, *(sources[name].text for name in used)]
        lacking = words(texts).difference(*map(defined_names, texts))
        if not (needed := [name for name in spare if defined_names(sources[name].text) & lacking]):
            break
        used.append(needed[0])
    ordered = in_compile_order([sources[name] for name in sorted(set(used))])

    def is_written(name: str) -> bool:
        if settings.answer:
            return name in settings.answer
        return name not in settings.given and name in own

    written = [file for file in ordered if is_written(file.name)]
    return written, [file for file in ordered if file not in written]
