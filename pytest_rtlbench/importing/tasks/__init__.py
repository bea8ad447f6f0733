"""The three kinds of problem that are made of a module: to write, to complete or to repair it."""

from collections.abc import Callable, Iterator
from random import Random

from pytest_rtlbench.importing.draft import Draft
from pytest_rtlbench.importing.tasks.base import ProblemFolder
from pytest_rtlbench.importing.tasks.complete import complete_problems
from pytest_rtlbench.importing.tasks.repair import repair_problems
from pytest_rtlbench.importing.tasks.write import write_problems
from pytest_rtlbench.judging.judge import Judge

TASKS: dict[str, Callable[[Judge, Draft, Random], Iterator[ProblemFolder]]] = {
    "write": write_problems,
    "complete": complete_problems,
    "repair": repair_problems,
}
