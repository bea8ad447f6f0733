"""The data of the pages' charts."""

import math
from collections.abc import Collection
from statistics import fmean
from typing import NamedTuple

from pytest_rtlbench.scoring.metrics import Tally
from pytest_rtlbench.scoring.summary import Interval, SuiteSummary

_CURVE_POINTS = 100
_PERCENT = (0, 25, 50, 75, 100)


class Chart(NamedTuple):
    """What chart.html draws."""

    title: str
    axis: str
    labels: list[str]
    series: dict[str, list[float]]
    # The values at which the vertical axis has a line, from its bottom to its top.
    scale: tuple[float, ...] = _PERCENT
    # Counts are drawn as bars, and percentages as lines.
    counts: bool = False
    # For each point of the first series, its interval and its class in the style sheet.
    intervals: list[Interval] | None = None
    tones: list[str] | None = None


def scale_around(values: list[float]) -> tuple[float, ...]:
    """Round values that just hold these, so that a drop of a few points can be seen."""
    low, high = min(values), max(values)
    step = next(step for step in (0.5, 1, 2, 5, 10, 25, 50) if high - low <= 4 * step)
    first, last = math.floor(low / step), math.ceil(high / step)
    if first == last:
        first, last = (first - 1, last) if first > 0 else (first, last + 1)
    return tuple(number * step for number in range(first, last + 1))


def suite_charts(suite: SuiteSummary, problems: Collection[Tally]) -> list[Chart]:
    if suite.levels:
        sizes = [level.removeprefix("ctx_") for level in suite.levels]
        scores = {
            m.upper(): [level.metrics[m] for level in suite.levels.values()] for m in ("es", "em")
        }
        counts = {"samples": [float(level.samples) for level in suite.levels.values()]}
        return [
            Chart("ES and EM by context size", "context, in tokens", sizes, scores),
            Chart(
                "Distribution of context sizes", "context, in tokens", sizes, counts, counts=True
            ),
        ]
    if "pass" not in suite.measures or not problems:
        return []
    ks = range(1, min(_CURVE_POINTS, *(problem.samples for problem in problems)) + 1)
    curves = {
        f"{measure}@k": [fmean(problem.value(f"{measure}@{k}") for problem in problems) for k in ks]
        for measure in suite.measures[:3]
    }
    return [Chart("pass@k", "k", [str(k) for k in ks], curves)] if len(ks) > 1 else []
