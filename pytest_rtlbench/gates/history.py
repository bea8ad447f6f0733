"""Many runs side by side: which is best, and what happened from one checkpoint to the next."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from statistics import linear_regression

from msgspec import Struct

from pytest_rtlbench.gates.baseline import Change, paired
from pytest_rtlbench.gates.comparable import changed_by_errata, setup_differences, versions_differ
from pytest_rtlbench.gates.significance import chance_of_drop
from pytest_rtlbench.scoring.metrics import ScoredRun, Tally, grouping
from pytest_rtlbench.scoring.stats import ALPHA, group_sums
from pytest_rtlbench.scoring.summary import Interval, Summary

# Runs by the names of their folders.
Runs = dict[str, ScoredRun]


class Point(Struct):
    """One run's scores on one suite."""

    run: str
    model: str
    step: int | None
    started: str
    metrics: dict[str, float]
    intervals: dict[str, Interval]
    rank: int
    # "best", "tied" where it cannot be told from the best, or "worse".
    standing: str
    prompt_tokens: int
    completion_tokens: int
    # The paired difference from the best run in the main metric, and its 95% interval.
    from_best: float
    from_best_interval: Interval | None
    # The fewest and the most samples that a problem has.
    samples_per_problem: tuple[int, int]


class History(Struct):
    """The runs that can be compared on one suite."""

    suite: str
    metric: str
    problems: int
    # "step", "time", or "score" for a leaderboard of different models.
    ordered_by: str
    runs: list[Point]
    best: str
    # Why these runs are not among the suite's first group.
    kept_apart: str | None = None
    # The run at which a slide starts that no single step's gate would see.
    slide_from: str | None = None
    learned: list[str] = []
    forgotten: list[str] = []


def slimmed(run: ScoredRun) -> ScoredRun:
    """Only what a history needs, so that hundreds of runs fit in memory."""
    blank = Tally("")
    for problems in run.tallies.values():
        for key, full in problems.items():
            points = Counter({"pass": full.points["pass"]})
            problems[key] = replace(
                blank,
                task_id=key,
                repo=full.repo,
                file=full.file,
                samples=full.samples,
                points=points,
            )
    return run


def unusable(summary: Summary) -> str | None:
    if not summary.complete:
        return "it is incomplete"
    if summary.shard and summary.shard[1] > 1:
        return "it is one shard"
    if any(suite.scored_references for suite in summary.suites.values()):
        return "it scored an export's references"
    return None


def histories(runs: Runs) -> list[History]:
    found = []
    for suite in dict.fromkeys(name for run in runs.values() for name in run.tallies):
        groups: list[Runs] = []
        for name, run in runs.items():
            if suite in run.tallies:
                fitting = (
                    g
                    for g in groups
                    if not any(_difference(other, run, suite) for other in g.values())
                )
                if (group := next(fitting, None)) is None:
                    groups.append(group := {})
                group[name] = run
        main, *others = sorted(groups, key=len, reverse=True)
        found.append(_history(suite, main))
        for group in others:
            found.append(history := _history(suite, group))
            reasons = (_difference(a, b, suite) for a in main.values() for b in group.values())
            history.kept_apart = next(filter(None, reasons), "it differs from another of the runs")
    return found


def _difference(first: ScoredRun, other: ScoredRun, suite: str) -> str:
    old, new = first.summary.suites[suite], other.summary.suites[suite]
    if old.setup != new.setup and (found := setup_differences(first.summary, other.summary, suite)):
        return "; ".join(found)
    if versions_differ(old.setup, new.setup):
        return "another version of the test judged it; replay: its folder to judge it again"
    if first.tallies[suite].keys() != other.tallies[suite].keys() or changed_by_errata(old, new):
        return f"other problems: {old.problems:,}, then {new.problems:,}"
    return ""


def _history(suite: str, runs: Runs) -> History:
    summaries = [run.summary for run in runs.values()]
    metric = "em" if "em" in summaries[0].suites[suite].measures else "pass@1"
    scores = {
        name: Change(suite, metric, paired(run, run, suite)).difference.candidate
        for name, run in runs.items()
    }
    if all(summary.step is not None for summary in summaries):
        ordered_by, order = "step", sorted(runs, key=lambda name: runs[name].summary.step or 0)
    else:
        ordered_by, order = "time", sorted(runs, key=lambda name: runs[name].summary.started)
    best = max(order, key=scores.__getitem__)

    def drops(earlier: str, later: str) -> bool:
        return Change(suite, metric, paired(runs[earlier], runs[later], suite)).is_drop(ALPHA / 2)

    def point(name: str) -> Point:
        summary = runs[name].summary
        own = summary.suites[suite]
        change = Change(suite, metric, paired(runs[best], runs[name], suite))
        standing = "worse" if name != best and change.is_drop(ALPHA / 2) else "tied"
        samples = [problem.samples for problem in runs[name].tallies[suite].values()]
        return Point(
            name,
            summary.model,
            summary.step,
            summary.started,
            {metric: scores[name]} | own.metrics,
            own.intervals,
            1 + sum(score > scores[name] + 1e-9 for score in scores.values()),
            "best" if name == best else standing,
            own.prompt_tokens,
            own.completion_tokens,
            change.difference.candidate - change.difference.baseline,
            None if name == best else change.difference.interval,
            (min(samples), max(samples)),
        )

    problems = [runs[name].tallies[suite] for name in order]
    history = History(suite, metric, len(problems[0]), ordered_by, list(map(point, order)), best)
    if ordered_by == "time" and not _are_one_models(summary.model for summary in summaries):
        history.ordered_by = "score"
        history.runs.sort(key=lambda each: each.rank)
        return history
    since_best = order[order.index(best) :]
    if len(since_best) > 2 and not any(drops(*step) for step in pairwise(since_best)):
        # The best of many runs was partly lucky, so the test is stricter by their number.
        chance = _chance_of_slide(problems[-len(since_best) :], metric)
        history.slide_from = best if chance <= ALPHA / 2 / (len(order) - 2) else None
    for task_id in sorted(problems[0]):
        values = [run[task_id].value(metric) for run in problems]
        if not values[0] and values[-1] >= 50:
            history.learned.append(task_id)
        if not values[-1] and max(values) >= 50:
            history.forgotten.append(task_id)
    return history


def _are_one_models(names: Iterable[str]) -> bool:
    """Checkpoints of one training differ only in a number, as ckpt-100 and ckpt-200 do."""
    return len({re.sub(r"\d+(?=(\.\w+)*/?$)", "", name) for name in names}) == 1


def _chance_of_slide(runs: list[dict[str, Tally]], metric: str) -> float:
    """The sign-flip test, on the trend of each problem over all these runs."""
    places = range(len(runs))
    slopes = [
        linear_regression(places, [run[key].value(metric) for run in runs]).slope * len(runs)
        for key in runs[0]
    ]
    return chance_of_drop(group_sums(slopes, grouping(list(runs[0].values()))[1]))
