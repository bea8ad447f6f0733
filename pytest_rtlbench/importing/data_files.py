"""Copying the files that a module loads into its memories, so that any design can read them."""

import os
import posixpath
import re
from pathlib import Path

from pytest_rtlbench.importing.decoding import MOST_FILE_BYTES
from pytest_rtlbench.importing.draft import Draft
from pytest_rtlbench.importing.left_out import LeftOutError
from pytest_rtlbench.importing.repository import Repository
from pytest_rtlbench.suites.file_roles import SOURCES, joined, roles_of
from pytest_rtlbench.support.files import reading
from pytest_rtlbench.verilog.keywords import renamed
from pytest_rtlbench.verilog.memory_files import memory_files
from pytest_rtlbench.verilog.tokens import tokens

_NOT_FOUND = "a data file that it reads is not in the sources: add the folder that has it"
_NOT_MOVABLE = "a data file cannot be put into its folder: give it a plain path in the source"
# The start of a path that leads out of the current folder.
_WAY_OUT = re.compile(r"(/|[A-Za-z]:).*/|/|.*\.\./")


def with_data_files(repository: Repository, draft: Draft, paths: list[Path]) -> Draft:
    """`paths` are the files that the draft was made of, with the module's own first."""
    data: dict[str, bytes] = {}
    for spelt, is_needed in _loaded_by(draft).items():
        plain = re.sub(r"\\+", "/", spelt)
        if not (path := _found(repository, plain, paths)):
            if is_needed:
                raise LeftOutError(_NOT_FOUND, spelt)
            continue
        name, content = _name_in_the_problem(plain), content_of(path)
        if name != posixpath.normpath(spelt):
            draft = _with_path_changed(draft, spelt, name)
            if spelt in _loaded_by(draft):
                raise LeftOutError(_NOT_MOVABLE, spelt)
        if data.setdefault(name, content) != content or name in draft.files(""):
            raise LeftOutError(_NOT_MOVABLE, f"another file is named {name}")
    return draft.with_settings(given=(*draft.settings.given, *data))._replace(data=data)


def content_of(path: Path) -> bytes:
    with reading(path):
        if path.stat().st_size > 16 * MOST_FILE_BYTES:
            raise LeftOutError("a data file is too large to be copied: make it smaller", str(path))
        return path.read_bytes()


def _loaded_by(draft: Draft) -> dict[str, bool]:
    if not any("$readmem" in text for text in draft.verilog.values()):
        return {}
    roles, settings = roles_of(draft.verilog, {}, draft.settings), draft.settings
    return memory_files(joined(roles.given + roles.written), settings.top or "", settings.macros)


def _found(repository: Repository, spelt: str, paths: list[Path]) -> Path | None:
    """The path starts wherever the simulator was run, which no file says."""
    roots = [root for root in repository.sources.roots if paths[0].is_relative_to(root)]
    for folder in [*(path.parent for path in paths), *roots]:
        path = Path(os.path.normpath(folder / spelt))
        if os.path.isfile(path) and repository.may_copy(path):
            return path
    parts = [part for part in spelt.split("/") if part not in ("", ".", "..")]
    endings = ("/".join(parts[start:]) for start in range(len(parts)))
    return next(filter(None, (repository.nearest_file(each, paths[0]) for each in endings)), None)


def _name_in_the_problem(spelt: str) -> str:
    """A simulation sees only its own folder, and takes only ASCII for a file's name."""
    way_out = _WAY_OUT.match(spelt)
    name = posixpath.normpath(spelt[way_out.end() :] if way_out else spelt)
    name = re.sub(r"[^ -~]", "_", name)
    return f"{name}.mem" if name.endswith((*SOURCES, ".py")) else name


def _with_path_changed(draft: Draft, old: str, new: str) -> Draft:
    """Code may put the path together, so a string with only its folder is changed too."""
    changes = {}
    for token in (token for text in draft.verilog.values() for token in tokens(text)):
        start = token.text[1:-1].replace("\\\\", "\\")
        if token.kind == "StringLiteral" and start and old.startswith(start):
            rest = old.removeprefix(start)
            if new.endswith(rest) and rest != new:
                changes[token.text] = f'"{new.removesuffix(rest)}"'
            elif rest in (new, f"/{new}"):
                changes[token.text] = '"./"' if rest == new else '"."'
    return draft._replace(verilog={n: renamed(text, changes) for n, text in draft.verilog.items()})
