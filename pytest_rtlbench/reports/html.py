"""The web pages: each is one file, with no request to any network."""

import re
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.checks import CHECKS
from pytest_rtlbench.reports import wording
from pytest_rtlbench.reports.charts import suite_charts
from pytest_rtlbench.reports.published import PUBLISHED
from pytest_rtlbench.reports.report_data import page_items
from pytest_rtlbench.scoring.summary import Summary
from pytest_rtlbench.storage.format import REPORT, SUMMARY
from pytest_rtlbench.storage.reader import RunFolder
from pytest_rtlbench.support.files import reading, writing
from pytest_rtlbench.support.text import clip, plural, visible


def require_replaceable(page: Path, kind: str) -> None:
    """Refuse to write a "report" or a "history" over anything but an earlier page of that kind."""
    if page.exists() and (_kind_of(page) != kind or _is_a_runs_report(page)):
        raise RtlbenchError(
            f"{page} already exists, and is not an earlier {kind} that this one can replace. "
            "Choose another file with --out."
        )


def _kind_of(page: Path) -> str | None:
    if not page.is_file():
        return None
    with reading(page), page.open("rb") as file:
        title = re.search(rb"<title>rtlbench: (history<|leaderboard<)?", file.read(1000))
    if not title:
        return None
    return "history" if title[1] else "report"


def _is_a_runs_report(page: Path) -> bool:
    return page.name == REPORT and (page.parent / SUMMARY).exists()


def write_page(template: str, page: Path, **values: Any) -> None:
    with writing(page) as stream:
        stream.writelines(page_templates().get_template(template).generate(**values))


@cache
def page_templates() -> jinja2.Environment:
    """It keeps the templates that it has compiled, for a process that writes many reports."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pytest_rtlbench.reports", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    environment.globals.update(wording=wording, plural=plural, address=_address, clip=clip)
    return environment


def write_report(
    summary: Summary, folder: RunFolder, baseline: RunFolder | None, page: Path
) -> None:
    charts = {
        name: suite_charts(suite, folder.tallies.get(name, {}).values())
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
