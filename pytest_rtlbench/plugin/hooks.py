"""The hooks with which other packages, or a conftest.py, extend the plugin."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

Rows = list[dict[str, Any]]


@pytest.hookspec
def pytest_rtlbench_suite_kinds() -> dict[str, Callable[[Path], Rows]]:
    """Map each new `kind` to a function that reads a suite's `path` into problems.

    A problem is a dict with `task_id`, `description` and `code`, and any key of problem.yaml.
    """
    raise NotImplementedError


@pytest.hookspec(firstresult=True)
def pytest_rtlbench_model(spec: str) -> Callable[..., Any] | None:
    """Return a function for a --rtlbench-model that is yours, such as one for `python:`."""


@pytest.hookspec
def pytest_rtlbench_run_finished(summary: dict[str, Any], folder: Path | None) -> None:
    """Hear of a run's end. `summary` is as in summary.json, and `folder` is the run folder."""
