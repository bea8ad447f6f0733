"""The places where an outside agent could find a test or an answer."""

import os
import re
import shlex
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
from pytest_rtlbench.support.secrets import COMMAND

# A project may be as wide as a home folder, and the nearest folders matter most.
_MOST_FOLDERS, _MOST_FILES_OF_ANY_NAME = 20_000, 100
_OF_TOOLS = (".git", ".cache", "node_modules", "site-packages")


def agents_access(spec: str, settings: Settings, config: Config, suites: Iterable[Suite]) -> Access:
    return Access(_hidden_paths(spec, settings, config, suites), config.folder)


def _hidden_paths(
    spec: str, settings: Settings, config: Config, suites: Iterable[Suite]
) -> set[Path]:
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
            in_use = _in_use(spec, config)
            hidden.update(path for root in roots for path in _sources_of(suite, root, in_use))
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


def _in_use(spec: str, config: Config) -> set[Path]:
    """Give the paths that an agent may need to start, with the folders above them."""
    words = shlex.split(spec.removeprefix(COMMAND))
    paths = [
        str(config.folder),
        str(Path.home()),
        sys.prefix,
        *sys.path,
        *os.get_exec_path(),
        *words,
    ]
    real = {Path(os.path.realpath(path)) for path in paths if os.path.exists(path)}
    return real | {parent for path in real for parent in path.parents}


def _sources_of(suite: Suite, root: Path, in_use: set[Path]) -> Iterator[Path]:
    """Give the project's files that define or test one of the suite's modules, or their folders.

    What stands beside such a file gives as much away: golden models, vectors, waves and builds.
    """
    modules = {problem.module for problem in suite.designs()} - {""}
    copied = {name for _, names in _folders(suite.path) for name in names}
    tests = {name.removesuffix(".py") for name in copied if name.endswith(".py")}

    def has_the_design(path: Path) -> bool:
        with suppress(OSError):
            if path.is_file() and (is_verilog(path.name) or path.suffix == ".vvp"):
                words = re.findall(r"\w+", path.read_text(errors="replace"))
                return path.name in copied or not modules.isdisjoint(words)
        return False

    for folder, names in _folders(root):
        designs = [name for name in names if has_the_design(folder / name)]
        python = [name for name in names if name.endswith((".py", ".pyc"))]
        python = [name for name in python if name.partition(".")[0] in tests]
        yield from (folder / name for name in designs + python)
        # Any package has an __init__.py, so that says nothing of its folder.
        is_a_source = designs or any(name.startswith("test") for name in python)
        if is_a_source and Path(os.path.realpath(folder)) not in in_use:
            yield folder
