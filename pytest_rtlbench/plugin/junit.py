"""Gates and scores as test cases, and as properties of the JUnit file."""

from collections.abc import Iterator

import pytest
from _pytest.junitxml import xml_key

from pytest_rtlbench.reports import wording
from pytest_rtlbench.scoring.summary import Difference, Gate, Interval, Summary
from pytest_rtlbench.support.text import visible

GATES, _SCORES = "rtlbench_gates", "rtlbench_scores"


def report_gate(session: pytest.Session, gate: Gate, *, has_properties: bool) -> None:
    """Report a gate as if it had been an item.

    It is none, since only the controller has every result. That also keeps -k from removing it.
    """
    message = visible(gate.message)
    call, teardown = _reports(GATES, f"test_gate[{gate.name}]")
    if has_properties:
        teardown.user_properties += [("gate", message), ("status", gate.status)]
    if wording.gate_state(gate) == "INCONCLUSIVE":
        message = f"INCONCLUSIVE: {message}"
    if gate.passed is False:
        call.outcome, call.longrepr = "failed", message
    elif gate.status == "inconclusive":
        call.outcome, call.longrepr = "skipped", (GATES, 0, message)
    session.testscollected += 1
    for report in (call, teardown):
        session.config.hook.pytest_runtest_logreport(report=report)


def add_scores(config: pytest.Config, summary: Summary) -> None:
    """Of a test case that passes, GitLab shows only the name. So each score is such a name."""
    if not (xml := config.stash.get(xml_key, None)):
        return
    for name, value in _properties(summary):
        xml.add_global_property(visible(name), value)
    for name in _score_names(summary):
        for report in _reports(_SCORES, visible(name)):
            xml.pytest_runtest_logreport(report)


def _reports(group: str, name: str) -> list[pytest.TestReport]:
    """Those of a test case that passes: its call and its teardown."""
    return [
        pytest.TestReport(f"{group}::{name}", (group, None, name), {}, "passed", None, when)
        for when in ("call", "teardown")
    ]


def _differences(summary: Summary, suite: str) -> dict[str, Difference]:
    comparison = summary.comparison.get(suite)
    return {each.metric: each for each in comparison.differences} if comparison else {}


def _score_names(summary: Summary) -> Iterator[str]:
    for name, suite in summary.suites.items():
        differences = _differences(summary, name)
        caveats = [] if summary.complete else ["the run is incomplete"]
        caveats += wording.caveats(summary, suite)
        for metric in suite.metrics:
            said = f"{name} {metric} = {wording.score(suite, metric)}"
            if change := differences.get(metric):
                before = wording.with_interval(change.baseline, change.baseline_interval)
                said += f", baseline {before}, change {change.in_words()}"
            yield f"score[{said} ({'; '.join(caveats)})]" if caveats else f"score[{said}]"


def _properties(summary: Summary) -> Iterator[tuple[str, object]]:
    yield "rtlbench.complete", str(summary.complete).lower()
    for name, suite in summary.suites.items():
        prefix = f"rtlbench.{name}"
        yield f"{prefix}.stopped_early", str(suite.stopped_early).lower()
        for metric, value in suite.metrics.items():
            yield f"{prefix}.{metric}", value
            yield from _bounds(f"{prefix}.{metric}", suite.intervals.get(metric))
        for metric, change in _differences(summary, name).items():
            yield f"{prefix}.{metric}.baseline", change.baseline
            yield from _bounds(f"{prefix}.{metric}.baseline", change.baseline_interval)
            yield f"{prefix}.{metric}.change", change.candidate - change.baseline
            yield from _bounds(f"{prefix}.{metric}.change", change.interval)
        for part, scores in (suite.levels | suite.tags).items():
            yield from ((f"{prefix}.{part}.{m}", value) for m, value in scores.metrics.items())
        for metric, value in suite.strong.metrics.items() if suite.strong else ():
            yield f"{prefix}.strong.{metric}", value
        for task_id, reason in suite.weak.items():
            yield f"{prefix}.weak.{task_id}", visible(reason)
        if suite.selected and (caveats := wording.caveats(summary, suite)):
            yield f"{prefix}.caveats", "; ".join(caveats)


def _bounds(name: str, interval: Interval | None) -> Iterator[tuple[str, object]]:
    if interval:
        yield f"{name}.low", interval[0]
        yield f"{name}.high", interval[1]
