"""A history of runs as a table, as CSV and as a page."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from pytest_rtlbench.gates.history import History, Point
from pytest_rtlbench.reports import wording
from pytest_rtlbench.reports.html import Chart, write_page
from pytest_rtlbench.scoring.summary import Scores
from pytest_rtlbench.support.text import plural, some, visible

_STANDINGS = {
    "best": "best",
    "tied": "cannot be told from the best",
    "worse": "worse than the best",
}
# A spreadsheet takes a cell that starts with one of these for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@")


def history_lines(history: History) -> Iterator[str]:
    yield (
        f"{history.suite}: {plural(len(history.runs), 'run')} on "
        f"{plural(history.problems, 'problem')}, by {history.ordered_by}"
    )
    if history.kept_apart:
        yield f"  kept apart: {history.kept_apart}"
    rows = _table(history)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
    yield from (f"  {sentence}" for sentence in _sentences(history))


def write_csv(histories: list[History], stream: TextIO) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    facts = (
        "run",
        "model",
        "step",
        "started",
        "rank",
        "standing",
        "prompt_tokens",
        "completion_tokens",
    )
    writer.writerow(["suite", *facts, "metric", "score", "low", "high", "kept_apart"])
    for history in histories:
        for point in history.runs:
            for metric, score in point.metrics.items():
                row = [history.suite, *(getattr(point, fact) for fact in facts), metric, score]
                row += [*point.intervals.get(metric, ("", "")), history.kept_apart]
                writer.writerow(map(_as_text, row))


def write_history(histories: list[History], left_out: list[str], page: Path) -> None:
    groups = [(each, _table(each), list(_sentences(each)), _charts(each)) for each in histories]
    write_page("history.html", page, groups=groups, left_out=left_out)


def _as_text(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    return f"'{visible(cell)}" if cell.lstrip().startswith(_FORMULA_STARTS) else visible(cell)


def _metrics(history: History) -> list[str]:
    return [
        metric
        for metric in history.runs[0].metrics
        if all(metric in p.metrics for p in history.runs)
    ]


def _place(history: History, point: Point) -> str:
    places = {
        "step": str(point.step),
        "time": point.started[:16].replace("T", " "),
        "score": str(point.rank),
    }
    return places[history.ordered_by] or "not recorded"


def _table(history: History) -> list[list[str]]:
    metrics = _metrics(history)
    first = "rank" if history.ordered_by == "score" else history.ordered_by
    rows = [
        [first, "run", "model", *map(wording.metric_label, metrics), "tokens read", "written", ""]
    ]
    for point in history.runs:
        scores = Scores(metrics=point.metrics, intervals=point.intervals)
        tokens = (
            f"{count:,}" if count else "-"
            for count in (point.prompt_tokens, point.completion_tokens)
        )
        figures = (wording.score(scores, metric) for metric in metrics)
        rows.append(
            [
                _place(history, point),
                point.run,
                point.model,
                *figures,
                *tokens,
                _STANDINGS[point.standing],
            ]
        )
    return rows


def _sentences(history: History) -> Iterator[str]:
    if len(history.runs) > 1:
        tied = [point.run for point in history.runs if point.standing == "tied"]
        best = f"best by {wording.metric_label(history.metric)}: {history.best}"
        yield f"{best}, which cannot be told from {some(tied, 8)}" if tied else best
    if history.slide_from:
        yield (
            f"slow slide: the score has really fallen since {history.slide_from}, though no "
            f"single step's gate would fail"
        )
    if history.learned:
        yield (
            f"learned {len(history.learned):,}, which never passed at first and mostly pass "
            f"now: {some(history.learned, 20)}"
        )
    if history.forgotten:
        yield (
            f"forgotten {len(history.forgotten):,}, which mostly passed once and never do now: "
            f"{some(history.forgotten, 20)}"
        )


def _charts(history: History) -> list[Chart]:
    labels = [_place(history, point)[-11:] for point in history.runs]
    axis = "rank" if history.ordered_by == "score" else history.ordered_by
    return [
        Chart(
            f"{wording.metric_label(metric)}, with 95% intervals",
            axis,
            labels,
            {wording.metric_label(metric): [point.metrics[metric] for point in history.runs]},
            intervals=[
                point.intervals.get(metric, (point.metrics[metric],) * 2) for point in history.runs
            ],
        )
        for metric in _metrics(history)
    ]
