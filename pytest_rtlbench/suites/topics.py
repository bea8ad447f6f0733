"""Giving problems their topics."""

import re
from functools import cache
from pathlib import Path

import yaml

from pytest_rtlbench.config.catalog import SuiteEntry
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.records import Problem


def tags_of(problem: Problem, entry: SuiteEntry) -> tuple[str, ...]:
    """The problem's own tags, those that its suite's entry gives it, and the built-in ones."""
    tags = [*problem.tags, *(tag for tag, names in entry.tags.items() if problem.task_id in names)]
    if entry.source and problem.testbench:
        name = re.sub(r"^Prob\d+_", "", problem.task_id)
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


@cache
def _built_in() -> dict[str, set[str]]:
    listed = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
    return {tag: set(names.split()) for tag, names in listed.items()}
