"""The sentences about a run that the terminal, Markdown and HTML reports share."""

from collections.abc import Iterator

from pytest_rtlbench.results.summary import (
    Difference,
    Scores,
    SuiteComparison,
    SuiteSummary,
    Summary,
)
from pytest_rtlbench.sim.toolchain import UPSTREAM_VERSION
from pytest_rtlbench.text import plural, some

GATE_STATES = {True: "PASSED", False: "FAILED", None: "DEFERRED"}


def metric_label(metric: str) -> str:
    return metric.upper() if metric in ("em", "es") else metric


def score(scores: Scores, metric: str) -> str:
    interval = scores.intervals.get(metric)
    spread = f" [{interval[0]:.1f}, {interval[1]:.1f}]" if interval else ""
    return f"{scores.metrics[metric]:.2f}{spread}"


def size(suite: SuiteSummary) -> str:
    samples = plural(suite.samples, "sample")
    return samples if "em" in suite.measures else f"{plural(suite.problems, 'problem')}, {samples}"


def caveats(summary: Summary, suite: SuiteSummary) -> list[str]:
    """Why this score is not the one that upstream would publish. These stand beside the number."""
    found = []
    if suite.problems < suite.selected:
        found.append(f"INCOMPLETE: {suite.problems:,} of {suite.selected:,} scored")
    if summary.shard:
        found.append("shard {}/{}".format(*summary.shard))
    if suite.selected < suite.total:
        found.append(f"subset: {suite.selected:,} of {suite.total:,}")
    if suite.setup.errata:
        found.append(f"repaired with errata v{suite.setup.errata}")
    simulator = suite.setup.simulator
    if simulator and not simulator.startswith(f"Icarus {UPSTREAM_VERSION}."):
        found.append(f"{simulator}, not upstream's {UPSTREAM_VERSION}")
    for name, value in suite.setup.not_applied.items():
        # Neither of these two would have changed anything.
        if (name, value) not in (("top_k", 0), ("top_p", 1)):
            found.append(f"the server has no {name.replace('_', '-')}")
    return found + suite.notes


def details(suite: SuiteSummary) -> Iterator[str]:
    if "em" not in suite.measures and suite.verdicts:
        yield "verdicts: " + _counts(suite.verdicts)
        for verdict, kinds in suite.kinds.items():
            yield f"{verdict}: {_counts(kinds)}"
    yield from remarks(suite)


def remarks(suite: SuiteSummary) -> Iterator[str]:
    of_all = f"of {suite.samples:,} replies"
    if suite.truncated:
        yield f"{suite.truncated:,} {of_all} were truncated: raise --rtlbench-max-tokens"
    if suite.empty:
        yield (
            f"{suite.empty:,} {of_all} were empty: raise --rtlbench-max-tokens if the model "
            "reasons first, or check --rtlbench-mode"
        )
    if suite.unwinnable:
        yield f"no design can pass, as the reference itself fails: {some(suite.unwinnable, 8)}"
        if (suite.setup.simulator or "").startswith("Icarus 13") and not suite.setup.errata:
            yield "Icarus 13 compiles VerilogEval's testbenches only with --rtlbench-errata"
    if suite.deep_catches:
        yield f"the deep check caught passing samples of {some(suite.deep_catches, 8)}"


def change(difference: Difference) -> str:
    interval = difference.interval
    spread = f"[{interval[0]:+.2f}, {interval[1]:+.2f}]" if interval else "[no interval]"
    return f"{difference.candidate - difference.baseline:+.2f} {spread}"


def reasons(comparison: SuiteComparison, most: int = 10) -> Iterator[str]:
    yield from comparison.notes
    for name, task_ids in (("lost", comparison.lost), ("gained", comparison.gained)):
        if task_ids:
            yield f"{name} {len(task_ids):,}: {some(task_ids, most)}"
    if comparison.causes:
        parts = (f"{cause} {points:+.2f}" for cause, points in comparison.causes.items())
        yield "change in failures, in points: " + ", ".join(parts)


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())
