"""A text's `include directives: which file each one means, and the text with them written out."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import PurePosixPath

from pytest_rtlbench.records import File, Origin
from pytest_rtlbench.verilog.layout import blanked

_INCLUDE = re.compile(r'`include\s*"([^"\n]+)"')

# From the name of a file and a name that it includes, to the file that is meant.
Finder = Callable[[str, str], File | None]


def includes_in(text: str) -> list[re.Match[str]]:
    """Return the includes outside comments. The first group of each is the name as it is spelt."""
    if "`include" not in text:
        return []
    code = blanked(text)
    return [found for found in _INCLUDE.finditer(text) if code[found.start()] == "`"]


def meant_file(includer: str, spelt: str, names: Collection[str]) -> str | None:
    """Return the file beside the includer, or else the first whose path ends most like `spelt`."""
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(includer), spelt))
    if beside in names:
        return beside
    wanted = PurePosixPath(spelt).parts
    for length in range(len(wanted), 0, -1):
        for name in names:
            if PurePosixPath(name).parts[-length:] == wanted[-length:]:
                return name
    return None


def with_new_names(file: File, new_names: dict[str, str]) -> str:
    """Return the text with each of these files included under its new name. No line moves."""
    text = file.text
    for found in reversed(includes_in(text)):
        if name := meant_file(file.name, found[1], new_names):
            text = text[: found.start(1)] + new_names[name] + text[found.end(1) :]
    return text


def written_out(files: list[File], find: Finder) -> tuple[str, tuple[Origin, ...]]:
    """Join the files, with each include that `find` knows in its place, and give the origins."""
    pieces, origins, start = [], [], 1
    for file in files:
        for name, line, text in _pieces(file, find, ()):
            pieces.append(text)
            origins.append(Origin(start, name, line))
            start += text.count("\n") + 1
    return "\n".join(pieces), tuple(origins)


def _pieces(file: File, find: Finder, outer: tuple[str, ...]) -> Iterator[tuple[str, int, str]]:
    position, outer = 0, (*outer, file.name)
    for found in includes_in(file.text):
        if included := find(file.name, found[1]):
            yield file.name, _line(file, position), file.text[position : found.start()]
            position = found.end()
            # Files that include each other have guards, which make the second time empty.
            if included.name not in outer:
                yield from _pieces(included, find, outer)
    yield file.name, _line(file, position), file.text[position:]


def _line(file: File, position: int) -> int:
    return file.text.count("\n", 0, position) + 1
