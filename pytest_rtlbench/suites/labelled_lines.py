"""The suite for a file of RTL-Repo's {generated, label} rows, which has no task ids."""

from collections.abc import Iterator
from pathlib import Path

from pytest_rtlbench.config.catalog import SuiteEntry
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.problems import LineProblem
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.suites.lines import LineSuite, Place
from pytest_rtlbench.support.text import digest

_UPSTREAM_SHUFFLE_SEED = 2003


def match_labels(labels: list[str], suite: Suite) -> list[str] | None:
    """The task id of each label, if they are the suite's in upstream's order or in its own."""
    import numpy

    problems = list(suite.problems.values())
    shuffled = numpy.random.default_rng(_UPSTREAM_SHUFFLE_SEED).permutation(len(problems))
    for order in ([problems[index] for index in shuffled], problems):
        if [problem.required_reference().code for problem in order[: len(labels)]] == labels:
            return [problem.task_id for problem in order[: len(labels)]]
    return None


class LabelledLines(LineSuite):
    """A stand-in for the data set, with what a file of predictions itself says."""

    def __init__(self, name: str, entry: SuiteEntry, labels: list[str]) -> None:
        self._labels = labels
        super().__init__(name, entry, Path())

    def read(self) -> Iterator[LineProblem]:
        for number, label in enumerate(self._labels):
            yield LineProblem(f"{number:04d}", "", target=label)

    def identify(self) -> str:
        return digest(self._labels)

    def place(self, problem: LineProblem) -> Place:
        raise RtlbenchError("a file of predictions has no prompts")

    @property
    def data_note(self) -> str:
        return "labels taken from the file, not matched to the data set"
