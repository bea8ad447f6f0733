"""What we add to the built-in problems: their topics, and the stimulus that is legal for them."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from pytest_rtlbench.config.catalog import SuiteEntry, read_yaml
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.records import Problem


def tags_of(problem: Problem, entry: SuiteEntry) -> tuple[str, ...]:
    """The problem's own tags, those that its suite's entry gives it, and the built-in ones."""
    tags = list(problem.tags)
    if isinstance(entry.tags, dict):
        tags += [tag for tag, names in entry.tags.items() if problem.task_id in names]
    elif not problem.tags:
        tags += entry.tags
    if entry.source and problem.testbench:
        name = _plain_name(problem)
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


def stimulus_of(problem: Problem, benchmark: str) -> dict[str, Any] | None:
    """What stimulus.yaml says of a built-in problem."""
    return _read("stimulus.yaml")[benchmark].get(_plain_name(problem))  # type: ignore[no-any-return]


def _plain_name(problem: Problem) -> str:
    return re.sub(r"^Prob\d+_", "", problem.task_id)


@cache
def _read(name: str) -> Any:
    return read_yaml(Path(__file__).with_name(name))


@cache
def _built_in() -> dict[str, set[str]]:
    listed = _read("topics.yaml")
    return {tag: set(names.split()) for tag, names in listed.items()}
