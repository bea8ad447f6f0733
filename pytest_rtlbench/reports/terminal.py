"""A run's summary as lines for a terminal."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator

from pytest_rtlbench.reports import wording
from pytest_rtlbench.scoring.summary import Scores, Summary
from pytest_rtlbench.support.text import plural, visible

_COUNTEREXAMPLES = 3
_NARROWEST = 40


def score_lines(summary: Summary) -> list[str]:
    return [visible(line) for line in _scores(summary)]


def gate_lines(summary: Summary) -> list[str]:
    """The comparison with the baseline, then every gate."""
    return [visible(line) for line in _gates(summary)]


def wrapped(line: str, width: int) -> list[str]:
    """The line, broken at spaces so that names and options can still be copied."""
    indent = " " * (len(line) - len(line.lstrip(" ")) + 4)
    width = max(width, _NARROWEST)
    return textwrap.wrap(
        line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    ) or [""]


def print_wrapped(lines: Iterable[str]) -> None:
    width = shutil.get_terminal_size().columns
    print("\n".join(part for line in lines for part in wrapped(line, width)))


def _scores(summary: Summary) -> Iterator[str]:
    for name, suite in summary.suites.items():
        if not suite.selected:
            continue
        heading = f"{name}: {wording.size(suite)}"
        if caveats := wording.caveats(summary, suite):
            heading += f" ({'; '.join(caveats)})"
        yield heading
        rows = wording.metric_rows(suite)
        for metrics in filter(None, rows):
            aside = wording.aside(suite, metrics[0].partition("@")[0])
            yield f"  {_row(suite, metrics)}" + (f"   ({aside})" if aside else "")
        for level, scores in suite.levels.items():
            yield f"    {level:<9}{scores.samples:>5,}  {_row(scores, rows[0], 20)}".rstrip()
        for tag, scores in suite.tags.items():
            size = plural(scores.problems, "problem")
            yield f"    {tag:<16}{size:>12}  {_row(scores, rows[0][:1])}".rstrip()
        yield from (f"  {line}" for line in wording.details(suite))
        for catches in suite.catches.values():
            for task_id, counterexample in list(catches.items())[:_COUNTEREXAMPLES]:
                yield from (f"    {line}" for line in f"{task_id}: {counterexample}".split("\n"))
    if summary.cost:
        yield wording.cost_taken(summary.cost)
    if not summary.complete:
        yield "The run is incomplete, so these scores are not the model's."


def _row(scores: Scores, metrics: list[str], width: int = 0) -> str:
    return "   ".join(
        f"{wording.metric_label(metric)} {wording.score(scores, metric):<{width}}"
        for metric in metrics
    )


def _gates(summary: Summary) -> Iterator[str]:
    for name, comparison in summary.comparison.items():
        yield wording.against(summary, name)
        for each in comparison.differences:
            label, change = wording.metric_label(each.metric), each.in_words()
            yield f"  {label:<14}{each.baseline:6.2f} -> {each.candidate:6.2f}   {change}"
        yield from (f"  {line}" for line in wording.reasons(comparison))
    for gate in summary.gates:
        yield f"gate {wording.gate_state(gate)}: {gate.message}"
