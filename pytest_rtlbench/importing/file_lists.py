"""Reading a `.f` file list, as simulators take it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.importing.decoding import exact_text

VERILOG = (".v", ".sv", ".vh", ".svh")
# A comment, a quoted word or a plain one. A path may have // or # in its middle.
_WORD = re.compile(r'(?P<comment>(?://|#).*|/\*[\s\S]*?\*/)|(?:"[^"\n]*"|[^\s"])+')
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|\((\w+)\)|(\w+))")
_WITH_A_PATH = ("-f", "-F", "-v", "-y", "-I", "-incdir")


@dataclass
class Listing:
    """What the sources name."""

    # The files whose modules become problems, and those that are only there to be used.
    files: list[Path] = field(default_factory=list)
    library: list[Path] = field(default_factory=list)
    # Those of `files` that a manifest has only for tests. Their modules become no problems.
    tests: list[Path] = field(default_factory=list)
    include: list[Path] = field(default_factory=list)
    defines: dict[str, str] = field(default_factory=dict)
    # The defines that come from manifests, which a problem gets only if its files mention them.
    implied: set[str] = field(default_factory=set)
    # The entries of file lists that are neither Verilog nor a known option.
    ignored: list[str] = field(default_factory=list)
    # The dependencies of manifests that were not found.
    lacking: list[str] = field(default_factory=list)
    # That of the files which are not UTF-8.
    encoding: str | None = None
    # The clone that this listing comes from, and must not lead out of.
    within: Path | None = None

    def may_read(self, path: Path) -> bool:
        if not self.within:
            return True
        return Path(os.path.realpath(path)).is_relative_to(self.within.resolve())

    def define(self, text: str, place: str) -> None:
        name, equals, value = text.partition("=")
        if not re.fullmatch(r"[A-Za-z_]\w*", name) or "\n" in value:
            raise RtlbenchError(f"{place}: expected NAME or NAME=VALUE, not {text!r}")
        self.defines[name] = value if equals else "1"


def read_file_list(path: Path, listing: Listing, outer: tuple[Path, ...] = ()) -> None:
    if not listing.may_read(path):
        raise RtlbenchError(f"{path} is outside the repository")
    if path.resolve() in outer:
        raise RtlbenchError(f"{path} includes itself")
    # Tools differ in what a relative path starts from, so each choice is tried in turn.
    starts = [path.parent, *(each.parent for each in reversed(outer)), Path.cwd()]
    words = _words(path, listing.encoding)
    for place, word in words:
        if word in (*_WITH_A_PATH, "-D"):
            option, value = word, next(words, ("", ""))[1]
            if not value:
                raise RtlbenchError(f"{place}: nothing follows {word}")
        elif found := re.fullmatch(r"(\+incdir\+|\+define\+|-I|-D)(.+)", word):
            option, value = found[1], found[2]
        else:
            option, value = "", word
        if option in ("+define+", "-D"):
            for each in filter(None, value.split("+")) if option[0] == "+" else [value]:
                listing.define(each, place)
        elif option in ("+incdir+", "-I", "-incdir"):
            names = filter(None, value.split("+")) if option[0] == "+" else [value]
            for name in names:
                # Simulators pass over a folder that is not there.
                if any(os.path.exists(start / _spelt(name, place)) for start in starts):
                    listing.include.append(_found(name, starts, place))
                else:
                    listing.ignored.append(f"{name} (no such folder)")
        elif option in ("-f", "-F") or value.lower().endswith(".f"):
            read_file_list(_found(value, starts, place), listing, (*outer, path.resolve()))
        elif option == "-y":
            listing.library += verilog_in(_found(value, starts, place))
        elif option == "-v":
            listing.library.append(_found(value, starts, place))
        elif value[0] not in "+-" and value.lower().endswith(VERILOG):
            listing.files += _matches(value, starts, place)
        else:
            listing.ignored.append(word)


def verilog_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in VERILOG)


def _words(path: Path, encoding: str | None) -> Iterator[tuple[str, str]]:
    text, line, position = exact_text(path, encoding), 1, 0
    for found in _WORD.finditer(text):
        line += text.count("\n", position, found.start())
        position = found.start()
        # A lone backslash joins two lines.
        if not found["comment"] and found[0] not in ("\\", '""'):
            word = found[0] if found[0].startswith(("+define", "-D")) else found[0].replace('"', "")
            yield f"{path}:{line}", word


def _spelt(name: str, place: str) -> str:
    def value(found: re.Match[str]) -> str:
        variable = found[1] or found[2] or found[3]
        if variable not in os.environ:
            raise RtlbenchError(f"{place}: the environment variable {variable} is not set")
        return os.environ[variable]

    return os.path.expanduser(_VARIABLE.sub(value, name).replace("\\", "/"))


def _found(name: str, starts: list[Path], place: str) -> Path:
    spelt = _spelt(name, place)
    for start in starts:
        if os.path.exists(start / spelt):
            return Path(os.path.abspath(start / spelt))
    raise RtlbenchError(f"{place}: {spelt} is neither beside the list nor in the current folder")


def _matches(name: str, starts: list[Path], place: str) -> list[Path]:
    folder, pattern = os.path.split(_spelt(name, place))
    if "*" not in pattern:
        return [_found(name, starts, place)]
    return sorted(_found(folder or ".", starts, place).glob(pattern))
