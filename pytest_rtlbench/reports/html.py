"""The web pages: each is one file, with no request to any network."""

from collections.abc import Collection
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple
from urllib.parse import urlencode

import jinja2

from pytest_rtlbench.judging.checks import CHECKS
from pytest_rtlbench.reports import wording
from pytest_rtlbench.reports.items import page_items
from pytest_rtlbench.reports.published import PUBLISHED
from pytest_rtlbench.scoring.metrics import Tally
from pytest_rtlbench.scoring.summary import Interval, SuiteSummary, Summary
from pytest_rtlbench.storage.reader import RunFolder
from pytest_rtlbench.support.files import writing
from pytest_rtlbench.support.text import plural, visible

_CURVE_POINTS = 100


class Chart(NamedTuple):
    """What chart.html draws."""

    title: str
    axis: str
    labels: list[str]
    series: dict[str, list[float]]
    # Counts are drawn as bars, and percentages as lines.
    counts: bool = False
    # The interval of each point of the first series.
    intervals: list[Interval] | None = None


def write_page(template: str, page: Path, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pytest_rtlbench.reports", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    environment.globals.update(wording=wording, plural=plural, address=_address)
    with writing(page) as stream:
        stream.writelines(environment.get_template(template).generate(**values))


def write_report(
    summary: Summary, folder: RunFolder, baseline: RunFolder | None, page: Path
) -> None:
    charts = {
        name: _charts(suite, folder.tallies.get(name, {}).values())
        for name, suite in summary.suites.items()
    }
    items = page_items(summary, folder, baseline)
    write_page(
        "report.html",
        page,
        summary=summary,
        published=PUBLISHED,
        checks=CHECKS,
        charts=charts,
        items=items,
    )


def _address(**filters: str) -> str:
    """The link to exactly the items that these filters select."""
    return "#" + urlencode(filters)


def _charts(suite: SuiteSummary, problems: Collection[Tally]) -> list[Chart]:
    if suite.levels:
        sizes = [level.removeprefix("ctx_") for level in suite.levels]
        scores = {
            m.upper(): [level.metrics[m] for level in suite.levels.values()] for m in ("es", "em")
        }
        counts = {"samples": [float(level.samples) for level in suite.levels.values()]}
        return [
            Chart("ES and EM by context size", "context, in tokens", sizes, scores),
            Chart("Distribution of context sizes", "context, in tokens", sizes, counts, True),
        ]
    if "pass" not in suite.measures or not problems:
        return []
    ks = range(1, min(_CURVE_POINTS, *(problem.samples for problem in problems)) + 1)
    curves = {
        f"{measure}@k": [fmean(problem.value(f"{measure}@{k}") for problem in problems) for k in ks]
        for measure in suite.measures[:3]
    }
    return [Chart("pass@k", "k", [str(k) for k in ks], curves)] if len(ks) > 1 else []
