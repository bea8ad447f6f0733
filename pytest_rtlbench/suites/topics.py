"""What we add to the built-in problems: their topics, and the stimulus that is legal for them."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from pytest_rtlbench.config.catalog import SuiteEntry, read_yaml
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.problems import DesignProblem, Problem
from pytest_rtlbench.suites.official import official_suites, plain_name


def tags_of(problem: Problem, entry: SuiteEntry) -> tuple[str, ...]:
    """The problem's own tags, those that its suite's entry gives it, and the built-in ones."""
    tags = list(problem.tags)
    if isinstance(entry.tags, dict):
        tags += [tag for tag, names in entry.tags.items() if problem.task_id in names]
    elif not problem.tags:
        tags += entry.tags
    # Some of ChipBench's problems have the names of other problems.
    if entry.source and isinstance(problem, DesignProblem) and entry.kind != "chipbench":
        name = plain_name(problem)
        tags += [tag for tag, names in _built_in().items() if name in names]
    for tag in tags:
        if not re.fullmatch(r"[A-Za-z]\w*", tag) or tag in (
            "skip",
            "skipif",
            "xfail",
            "parametrize",
        ):
            raise RtlbenchError(
                f"{problem.task_id}: the tag {tag!r} cannot be a pytest marker. Use letters, "
                "digits and _, and none of pytest's own markers."
            )
    return tuple(dict.fromkeys(tags))


def stimulus_of(problem: DesignProblem, benchmark: str) -> dict[str, Any] | None:
    """What stimulus.yaml says of an official problem, which must be as it was read."""
    stated: dict[str, Any] | None = _read("stimulus.yaml")[benchmark].get(plain_name(problem))
    return stated if stated is not None and official_suites(problem) else None


@cache
def _read(name: str) -> Any:
    return read_yaml(Path(__file__).with_name(name))


@cache
def _built_in() -> dict[str, set[str]]:
    listed = _read("topics.yaml")
    return {tag: set(names.split()) for tag, names in listed.items()}
