"""Reading the folders of a user's own problems from the disk."""

import os
import re
from pathlib import Path

from pytest_rtlbench.config.catalog import ProblemSettings
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.records import STORED_STIMULUS
from pytest_rtlbench.suites.file_roles import HEADERS, SOURCES, include_places, unincluded_headers
from pytest_rtlbench.support.files import read_text, reading
from pytest_rtlbench.verilog.includes import includes_in

_DESCRIPTIONS = ("description.md", "description.txt")
_SHARED_NAMES = ("shared", "common", "lib", "include", "helpers")
_MOST_BYTES = 32 << 20
# Each simulation gets its own copy of the files, and one that nothing mentions may be a leftover.
_MOST_UNMENTIONED_BYTES, _LEAST_BYTES_OF_A_FILE = 1 << 20, 4 << 10


def problem_folders(root: Path) -> tuple[list[Path], list[Path]]:
    """The folders that are problems, and the files beside them that all problems share."""
    problems, shared = [], sorted(root.glob("[!.]*.py"))
    for folder in sorted(path for path in root.glob("[!.]*") if path.is_dir()):
        described = any((folder / name).exists() for name in _DESCRIPTIONS)
        has_parts = any(path.suffix in SOURCES or path.match("test*.py") for path in _files(folder))
        is_shared = not described and (folder.name in _SHARED_NAMES or not has_parts)
        if is_shared or (folder.name.startswith("_") and not described):
            shared += _files(folder)
        elif not folder.name.startswith("_"):
            problems.append(folder)
    return problems, shared


def read_folder(
    folder: Path, shared: list[Path], settings: ProblemSettings
) -> tuple[str, dict[str, str], dict[str, bytes], dict[str, bytes]]:
    """A problem's description, its Verilog files, and its other files in two parts.

    The first part is in the suite's digest, so the rule for it never changes.
    """
    described = [folder / name for name in _DESCRIPTIONS if (folder / name).exists()]
    if not described:
        raise RtlbenchError("it has no description.md or description.txt")
    own = [path for path in _files(folder) if path not in [*described, folder / STORED_STIMULUS]]
    outside = [path for name in settings.include for path in _files(folder / name)]
    named = [folder / name for name in (*settings.answer, *settings.given, *settings.testbenches)]
    outside += [path for path in named if path.is_file()]
    verilog = {
        os.path.relpath(path, folder): read_text(path)
        for path in (*own, *outside, *(path for path in shared if path.suffix in HEADERS))
        if path.suffix in SOURCES + HEADERS
    }
    _add_what_is_included(verilog, folder, settings)
    data = {
        path.name: _content(path)
        for path in own
        if path.parent == folder and path.suffix not in SOURCES
    }
    spare = {path: path.relative_to(folder) for path in own if path.parent != folder}
    spare |= {path: path.relative_to(folder.parent) for path in shared}
    unincluded = unincluded_headers(verilog)
    headers = {p: name for p, name in spare.items() if os.path.relpath(p, folder) in unincluded}
    spare = {path: name for path, name in spare.items() if path.suffix not in SOURCES + HEADERS}
    _add_what_is_used(data, spare, "\n".join(verilog.values()))
    description = read_text(described[0])
    code = [content.decode() for name, content in data.items() if name.endswith(".py")]
    text = "\n".join([description, repr(settings), *verilog.values(), *code])
    hidden = set(_files(folder, text)).difference(_files(folder))
    spare |= headers | {path: path.relative_to(folder) for path in hidden}
    further = _further_files(folder, spare, text)
    return description, verilog, data, {n: each for n, each in further.items() if n not in data}


def _add_what_is_included(verilog: dict[str, str], folder: Path, settings: ProblemSettings) -> None:
    """An included file may have any ending, and stand beside a file in another folder."""
    pending = list(verilog)
    while pending:
        name = pending.pop()
        for found in includes_in(verilog[name]):
            places = include_places(name, found[1], settings)
            path = next((each for each in places if (folder / each).is_file()), None)
            if path and path not in verilog:
                verilog[path] = read_text(folder / path)
                pending.append(path)


def _add_what_is_used(data: dict[str, bytes], spare: dict[Path, Path], verilog: str) -> None:
    """Move from `spare` to `data` the files whose stem is a word in the tests."""
    while spare:
        tests = b"\n".join(content for name, content in data.items() if name.endswith(".py"))
        words = set(re.findall(r"\w+", tests.decode() + " ".join(re.findall(r'".*"', verilog))))
        folders = {path.parent for path in spare if path.stem in words}
        used = [
            path
            for path in spare
            if path.stem in words
            or (path.stem == "__init__" and (path.parent in folders or path.parent.name in words))
        ]
        if not used:
            return
        for path in used:
            data[spare.pop(path).as_posix()] = _content(path)
            if path.suffix == ".py" and path.stem != "__init__" and not path.match("test*.py"):
                # A test may import it by its bare name, after adding its folder to sys.path.
                data.setdefault(path.name, _content(path))


def _further_files(folder: Path, spare: dict[Path, Path], text: str) -> dict[str, bytes]:
    """Give the other files that may be read, since code can put a path together in any way.

    They are those whose name or folder the text mentions, and the smallest of the rest in the
    problem's own folder.
    """
    found, room = {}, _MOST_UNMENTIONED_BYTES
    for size, path in sorted((path.stat().st_size, path) for path in spare):
        name = spare[path]
        is_in_a_named_folder = size <= _MOST_BYTES and any(
            re.search(rf"""["'/]{re.escape(part)}["'/]""", text) for part in name.parent.parts
        )
        if name.name not in text and not is_in_a_named_folder:
            if size > room or not path.is_relative_to(folder):
                continue
            room -= max(size, _LEAST_BYTES_OF_A_FILE)
        with reading(path):
            found[name.as_posix()] = _content(path) if size > _MOST_BYTES else path.read_bytes()
    return dict(sorted(found.items()))


def _files(folder: Path, text: str = "") -> list[Path]:
    """Hidden files and build folders are left out, unless a path in `text` leads to them."""

    def is_kept(name: str, ending: str) -> bool:
        if name[0] != "." and name not in ("__pycache__", "sim_build"):
            return True
        return bool(re.search(rf"""["'/]{re.escape(name)}{ending}""", text))

    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if is_kept(name, "/")]
        found += [Path(parent, name) for name in names if is_kept(name, "[\"']")]
    return sorted(path for path in found if path.is_file())


def _content(path: Path) -> bytes:
    with reading(path):
        if path.stat().st_size > _MOST_BYTES:
            raise RtlbenchError(f"{path} is larger than the limit of {_MOST_BYTES >> 20} MiB")
        return read_text(path).encode() if path.suffix == ".py" else path.read_bytes()
