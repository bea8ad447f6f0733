"""report.html: one file, with no request to any network."""

from collections.abc import Collection
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import jinja2

from pytest_rtlbench.judging.waveform import literal
from pytest_rtlbench.records import Key, Waveform
from pytest_rtlbench.reports import wording
from pytest_rtlbench.reports.published import PUBLISHED
from pytest_rtlbench.scoring.metrics import Tally
from pytest_rtlbench.scoring.summary import Sample, SuiteSummary, Summary
from pytest_rtlbench.storage.reader import RunFolder
from pytest_rtlbench.support.files import writing
from pytest_rtlbench.support.text import clip, visible

_PROMPT_END = 2_000
_MOST_CHARACTERS = 20_000
_CURVE_POINTS = 100


class Chart(NamedTuple):
    title: str
    axis: str
    labels: list[str]
    series: dict[str, list[float]]
    # Counts are drawn as bars, and percentages as lines.
    counts: bool = False


def write_report(
    summary: Summary, folder: RunFolder, baseline: RunFolder | None, page: Path
) -> None:
    items: dict[Key, dict[str, Any]] = {}
    for row in folder.samples():
        item = items.setdefault((row.suite, row.task_id), _item(row, summary))
        item["samples"].append(_sample(row))
    for asked in folder.prompts():
        if item := items.get((asked["suite"], asked["task_id"]), {}):
            item["prompt"] = _text(
                (asked.get("prompt") or asked.get("question", ""))[-_PROMPT_END:]
            )
            item["reference"] = _text(asked.get("reference", ""))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pytest_rtlbench.reports", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    charts = {
        name: _charts(suite, folder.tallies.get(name, {}).values())
        for name, suite in summary.suites.items()
    }
    with writing(page) as stream:
        stream.writelines(
            environment.get_template("report.html").generate(
                summary=summary,
                wording=wording,
                published=PUBLISHED,
                charts=charts,
                items=list(items.values()),
            )
        )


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
        for measure in suite.measures
    }
    return [Chart("pass@k", "k", [str(k) for k in ks], curves)]


def _item(row: Sample, summary: Summary) -> dict[str, Any]:
    comparison = summary.comparison.get(row.suite)
    moves = {"lost": comparison.lost, "gained": comparison.gained} if comparison else {}
    return {
        "suite": _text(row.suite),
        "id": _text("-".join(filter(None, [row.task_id, row.level]))),
        "label": None if row.label is None else _text(row.label.removesuffix("\r")),
        "moved": next((name for name, task_ids in moves.items() if row.task_id in task_ids), ""),
        "samples": [],
    }


def _sample(row: Sample) -> dict[str, Any]:
    found = next((each for each in row.findings.values() if not each.passed), None)
    caught = found.message if found else ""
    return {
        "verdict": _text(row.verdict),
        "tags": [
            row.kind,
            row.truncated and "truncated",
            caught and "caught by the deep check",
            row.es is not None and f"ES {row.es}",
        ],
        "message": _text(row.message or caught),
        "code": _text(row.completion.removesuffix("\r")),
        "reply": None if row.response is None else _text(row.response),
        "wave": _wave(row.waveform or (found.waveform if found else None)),
    }


def _wave(waveform: Waveform | None) -> dict[str, Any] | None:
    if not waveform:
        return None
    signals = [
        [_text(name), list(map(literal, values))] for name, values in waveform.signals.items()
    ]
    return {"time": waveform.time, "failedAt": waveform.failed_at, "signals": signals}


def _text(text: str) -> str:
    return visible(clip(text.replace("\r\n", "\n"), _MOST_CHARACTERS))
