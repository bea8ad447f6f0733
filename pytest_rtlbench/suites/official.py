"""Telling an official problem from a user's own of the same name, by its content."""

import re
from functools import cache
from pathlib import Path

from pytest_rtlbench.config.catalog import read_yaml
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.support.text import digest


def plain_name(problem: DesignProblem) -> str:
    """Without its number and folder, so that it is the same in each edition of a benchmark."""
    return re.sub(r"^(\w+-)?Prob\d+_", "", problem.task_id)


def fingerprint(problem: DesignProblem) -> str:
    """Of a problem as it was read. White space does not count."""
    texts = problem.question, problem.header, problem.testbench.verilog
    words = (text.split() for text in (*texts, problem.required_reference().code))
    return digest(problem.task_id, *words)[:10]


def official_suites(problem: DesignProblem) -> set[str]:
    """Those that have just this problem. Only problems with errata or stimulus are listed."""
    wanted = fingerprint(problem)
    return {suite for suite, listed in _listed().items() if wanted in listed}


@cache
def _listed() -> dict[str, set[str]]:
    listed = read_yaml(Path(__file__).with_name("official.yaml"))
    return {suite: set(text.split()) for suite, text in listed.items()}
