"""Choosing the suites to look for in training data, where the user has named none."""

import filecmp
from pathlib import Path
from typing import NamedTuple

from pytest_rtlbench.config.catalog import Config, built_in_suites
from pytest_rtlbench.config.settings import DEFAULT_SUITES
from pytest_rtlbench.datasets.training_data import data_files
from pytest_rtlbench.errors import RtlbenchError, ToolError, explain
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.suites.sources import find, locate

_NAME_IT = "To search it all the same, name it with --suite."
_NOT_AT_HAND = "it is not downloaded. Run `rtlbench fetch`, or give a local copy with --data=DIR."


class Choice(NamedTuple):
    """The suites to search, and the others."""

    suites: list[Suite]
    # By name, why a suite is not searched, and what to do about it.
    left_out: dict[str, str]
    # Those of them that are the user's own, and could not be opened.
    broken: list[str]


def suites_at_hand(config: Config, data: Path | None, searched: list[Path]) -> Choice:
    """Open every suite that needs no download, and the default ones if they can be had.

    Suites that are training data are left out, since every row of theirs would be a find.
    """
    choice = Choice([], {}, [])
    places = [*searched, *(file for path in searched for file in data_files(path))]
    # By source, so that one which cannot be reached is not waited for twice.
    failed_downloads: dict[str | None, str] = {}
    for name, entry in config.suites.items():
        if name.endswith("_train"):
            choice.left_out[name] = f"its name says that it is training data. {_NAME_IT}"
            continue
        if name in DEFAULT_SUITES and entry.source not in failed_downloads:
            try:
                locate(entry, config, data)
            except (RtlbenchError, OSError) as error:
                failed_downloads[entry.source] = explain(error)
        is_own = name not in built_in_suites()
        if not (root := find(entry, config, data)):
            choice.left_out[name] = failed_downloads.get(entry.source, _NOT_AT_HAND)
        elif is_own and _is_among(root / Path(entry.path).expanduser(), places):
            choice.left_out[name] = f"it is the data that is being searched. {_NAME_IT}"
        else:
            try:
                choice.suites.append(_open(name, config, data))
            except ToolError:
                raise
            except (RtlbenchError, OSError) as error:
                choice.left_out[name] = f"it cannot be opened: {explain(error)}"
                # A built-in suite has no source once the user has given it a path.
                if is_own or entry.source is None:
                    choice.broken.append(name)
    return choice


def unreadable_problems(suite: Suite) -> dict[str, str]:
    """Return the problems that a suite could not read, and so has no text of, with the reasons."""
    reasons = {}
    for problem in suite.designs():
        if not problem.module and not problem.question.strip():
            try:
                suite.prepared(problem.task_id)
            except RtlbenchError as error:
                reasons[problem.task_id] = str(error)
    return reasons


def _open(name: str, config: Config, data: Path | None) -> Suite:
    suite = open_suite(name, config, data)
    reasons = unreadable_problems(suite)
    if len(reasons) == len(suite.problems):
        raise RtlbenchError(next(iter(reasons.values())))
    return suite


def _is_among(path: Path, places: list[Path]) -> bool:
    """Return whether a file or a folder is one of these, or a file is a copy of one."""
    if not path.exists():
        return False
    existing = [place for place in places if place.exists()]
    return any(path.samefile(each) or filecmp.cmp(path, each, shallow=False) for each in existing)
