"""The places where an outside agent could find a test or an answer."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pytest_rtlbench.agents.access import Access
from pytest_rtlbench.config.catalog import Config
from pytest_rtlbench.config.settings import Settings
from pytest_rtlbench.importing.origins import imported_from
from pytest_rtlbench.storage.format import SUMMARY
from pytest_rtlbench.suites.assignment import is_verilog
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.suites.sources import BUNDLED, find
from pytest_rtlbench.support.cache import cache_dir

# A project may be as wide as a home folder, and the nearest folders matter most.
_MOST_FOLDERS, _MOST_FILES_OF_ANY_NAME = 20_000, 100
_OF_TOOLS = (".git", ".cache", "node_modules", "site-packages")
_BUILT, _OF_VERILATOR = (".vvp", ".vcd", ".fst"), "obj_dir"


def agents_access(settings: Settings, config: Config, suites: Iterable[Suite]) -> Access:
    return Access(_hidden_paths(settings, config, suites), config.folder)


def _hidden_paths(settings: Settings, config: Config, suites: Iterable[Suite]) -> set[Path]:
    from huggingface_hub.constants import HF_HUB_CACHE

    hidden = {cache_dir(), BUNDLED, *filter(None, [settings.out, settings.baseline])}
    for name, source in config.sources.items():
        if source.dataset:
            hidden.add(Path(HF_HUB_CACHE, f"datasets--{source.dataset.replace('/', '--')}"))
        if settings.data:
            hidden.add(settings.data / name)
    needed = (config.folder, Path(sys.prefix))
    if settings.data and not any(path.is_relative_to(settings.data) for path in needed):
        hidden.add(settings.data)
    for entry in config.suites.values():
        if root := find(entry, config, settings.data):
            hidden.add(root / Path(entry.path).expanduser())
    projects = {config.folder, *([settings.out.parent] if settings.out else [])}
    for suite in suites:
        own, imported = [suite.path, *suite.files_outside()], imported_from(suite.path.parent)
        hidden.update(own, _links_in(suite.path))
        repositories = {git for path in (*own, *imported) for git in _repositories_of(path)}
        hidden.update(repositories)
        if suite.is_users_own:
            roots = {config.folder, *(git.parent for git in repositories)}
            roots |= {path if path.is_dir() else path.parent for path in imported}
            sources = {path for root in roots for path in _sources_of(suite, root)}
            folders = {path.parent for path in sources}
            hidden.update(sources, *map(_repositories_of, folders))
    for project in projects:
        hidden.update(_answers_in(project))
    return hidden


def _answers_in(project: Path) -> Iterator[Path]:
    """Give the run folders, finished or not, and the files that `rtlbench export` wrote."""
    for folder, names in _folders(project):
        if SUMMARY in names and _starts_with(folder / SUMMARY, r'{\s*"format":'):
            yield folder
        for name in names:
            may_be_rows = len(names) <= _MOST_FILES_OF_ANY_NAME or ".json" in name
            if may_be_rows and _starts_with(folder / name, r'{"suite": ?"[^"]+", ?"task_id":'):
                yield folder / name


def _starts_with(path: Path, pattern: str) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open(errors="replace") as file:
                return bool(re.match(pattern, file.read(1000)))
    return False


def _folders(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Give each folder with the names of its files, the nearest first. Tools' are left out."""

    def by_depth() -> Iterator[tuple[Path, list[str]]]:
        pending = [root]
        for folder in pending:
            _, inner, names = next(os.walk(folder), ("", [], []))
            yield folder, names
            if "pyvenv.cfg" not in names:
                below = (folder / name for name in inner if name not in _OF_TOOLS)
                pending += [path for path in below if not os.path.islink(path)]

    return islice(by_depth(), _MOST_FOLDERS)


def _links_in(path: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(path):
        entries = (Path(parent, name) for name in (*folders, *names))
        yield from (entry for entry in entries if entry.is_symlink())


def _repositories_of(path: Path) -> Iterator[Path]:
    """Git can show any file that it has ever held."""
    for folder in Path(os.path.realpath(path), "itself").parents:
        if os.path.exists(git := folder / ".git"):
            yield git
            # A worktree's .git is a file that names its folder in the real repository.
            if git.is_file() and "gitdir:" in (text := git.read_text(errors="replace")):
                own = folder / text.partition("gitdir:")[2].strip()
                yield own.parents[1] if own.parent.name == "worktrees" else own


def _sources_of(suite: Suite, root: Path) -> Iterator[Path]:
    """Give the files that a suite was made from, and what was built of them.

    Their folders stay open, since an agent's own files may be there.
    """
    modules = {problem.module for problem in suite.designs()} - {""}
    copied = {name for _, names in _folders(suite.path) for name in names} - {"__init__.py"}

    def names_a_module(path: Path) -> bool:
        with suppress(OSError):
            text = path.read_text(errors="replace") if path.is_file() else ""
            return not modules.isdisjoint(re.findall(r"\w+", text))
        return False

    for folder, names in _folders(root):
        verilog = [folder / name for name in names if is_verilog(name)]
        # A golden model stands beside the testbench, and need not name the module.
        if any(map(names_a_module, verilog)):
            yield from verilog
        for name in names:
            source = f"{name.partition('.')[0]}.py" if name.endswith(".pyc") else name
            if source in copied or name.endswith(_BUILT) or folder.name == _OF_VERILATOR:
                yield folder / name
