"""What moved between the baseline and a run: the metrics, the problems, the topics, the causes."""

import math
from collections import Counter
from collections.abc import Callable

from pytest_rtlbench.gates.change import Change, Pair
from pytest_rtlbench.gates.comparable import changed_by_errata
from pytest_rtlbench.gates.pairing import paired
from pytest_rtlbench.judging.checks import CHECKS
from pytest_rtlbench.scoring.metrics import (
    VERDICTS,
    ScoredRun,
    Tally,
    grouping,
    level_order,
    metric_names,
)
from pytest_rtlbench.scoring.stats import ALPHA
from pytest_rtlbench.scoring.summary import ProblemChange, SuiteComparison, Summary
from pytest_rtlbench.support.text import some

_FAILURES = ("truncated", *VERDICTS)


def compare_suite(baseline: ScoredRun, candidate: ScoredRun, name: str) -> SuiteComparison:
    pairs = paired(baseline, candidate, name)
    old, new = baseline.summary.suites[name], candidate.summary.suites[name]
    measures = [measure for measure in new.measures if measure in old.measures]
    fewest = min(problem.samples for pair in pairs for problem in pair)
    metrics = metric_names(measures, {1, *candidate.summary.k}, fewest)
    parts = sorted({after.level for _, after in pairs if after.level}, key=level_order)
    parts += sorted({tag for _, after in pairs for tag in after.tags})
    by_verdict = _shift(pairs, lambda problem: problem.failures)
    return SuiteComparison(
        len(pairs),
        [Change(name, metric, pairs).difference for metric in metrics],
        lost=[after.task_id for before, after in pairs if _vanished(before, after)],
        gained=[after.task_id for before, after in pairs if _vanished(after, before)],
        causes={failure: by_verdict[failure] for failure in _FAILURES if failure in by_verdict},
        notes=[
            *(run.rejudged[name] for run in (baseline, candidate) if name in run.rejudged),
            *_notes(
                baseline.summary, candidate.summary, name, len(pairs), set(candidate.tallies[name])
            ),
        ],
        grouped_by=grouping([after for _, after in pairs])[0],
        changes=_problem_changes(pairs, "pass"),
        by_part={
            part: Change(name, metrics[0], [p for p in pairs if p[1].is_in(part)]).difference
            for part in parts
        },
        by_cause={}
        if "causes" in baseline.summary.suites[name].unrecorded
        else _shift(pairs, lambda problem: problem.causes),
        es_changes={
            after.task_id: (before.value("es"), after.value("es"))
            for before, after in pairs
            if before.value("es") != after.value("es")
        },
        worse_by_check={
            check.name: worse
            for check in CHECKS.values()
            if check.measures[0] in measures and (worse := _worse_by(check.measures[0], pairs))
        },
    )


def _vanished(one: Tally, other: Tally) -> bool:
    """Whether `other` has no pass, though at the rate of `one` its samples would have had one."""
    return not other.points["pass"] and one.points["pass"] * other.samples >= one.samples


def _shift(pairs: list[Pair], counted: Callable[[Tally], Counter[str]]) -> dict[str, float]:
    """The change in each key's share of the samples, in points. The largest rise comes first."""
    shares: dict[str, list[float]] = {}
    for pair in pairs:
        for sign, problem in zip((-100, 100), pair, strict=True):
            for key, count in counted(problem).items():
                shares.setdefault(key, []).append(sign * count / problem.samples)
    shifts = {key: math.fsum(values) / len(pairs) for key, values in sorted(shares.items())}
    largest_first = sorted(shifts, key=shifts.__getitem__, reverse=True)
    return {key: shifts[key] for key in largest_first if abs(shifts[key]) > 1e-9}


def _worse_by(measure: str, pairs: list[Pair]) -> list[ProblemChange]:
    """A sample that fails its test fails every check too, and that fall is listed already."""
    plain = {change.task_id: change.points for change in _problem_changes(pairs, "pass")}
    return [
        change
        for change in _problem_changes(pairs, measure)
        if change.points < min(plain.get(change.task_id, 0), 0) - 1e-9
    ]


def _problem_changes(pairs: list[Pair], measure: str) -> list[ProblemChange]:
    changes = []
    for before, after in pairs:
        was, now = (before.points[measure], before.samples), (after.points[measure], after.samples)
        if was[0] * now[1] != now[0] * was[1]:
            changes.append(ProblemChange(after.task_id, was, now, _fisher(was, now) <= ALPHA / 2))
    return sorted(changes, key=lambda change: change.points)


def _fisher(was: tuple[int, int], now: tuple[int, int]) -> float:
    """Fisher's exact test: how often chance would give the lower run so few of the passes."""
    (low, low_samples), (high, high_samples) = sorted([was, now], key=lambda run: run[0] / run[1])
    passes = low + high
    ways = sum(
        math.comb(low_samples, n) * math.comb(high_samples, passes - n) for n in range(low + 1)
    )
    return ways / math.comb(low_samples + high_samples, passes)


def _notes(
    baseline: Summary, candidate: Summary, name: str, problems: int, selected: set[str]
) -> list[str]:
    old, new = baseline.suites[name], candidate.suites[name]
    notes = []
    if new.stopped_early:
        notes.append("the new run stopped early, so its scores are not full ones")
    if problems < old.problems:
        notes.append(f"on {problems:,} of the baseline's {old.problems:,} problems")
    if repaired := sorted(changed_by_errata(old, new) & selected):
        notes.append(f"left out, since the runs' errata differ on them: {some(repaired, 8)}")
    if revived := sorted(set(old.left_out) - set(new.left_out)):
        notes.append(f"not compared, since the baseline left them out: {some(revived, 8)}")
    if (old.setup.sampling is None) != (new.setup.sampling is None):
        notes.append("one run is saved output, so its prompts and sampling could not be checked")
    if changed := sorted(old.setup.not_applied.keys() ^ new.setup.not_applied.keys()):
        notes.append(f"only one run records that its model did not take {some(changed)}")
    if one_sided := sorted(set(old.measures) ^ set(new.measures)):
        notes.append(f"not compared, since only one run has it: {some(one_sided)}")
    if baseline.extractor != candidate.extractor:
        notes.append(
            f"the baseline's code was found by extractor version {baseline.extractor}, and this "
            f"run's by version {candidate.extractor}. Replay the baseline's folder to rule that out"
        )
    return notes
