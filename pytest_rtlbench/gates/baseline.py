"""The gates against a baseline: one for each suite's main metrics, on problems paired by name."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_rtlbench.gates import significance
from pytest_rtlbench.gates.comparable import changed_by_errata
from pytest_rtlbench.judging.checks import CHECKS
from pytest_rtlbench.scoring.metrics import LINE_MEASURES, ScoredRun, Tally, grouping
from pytest_rtlbench.scoring.stats import ALPHA, change_interval, group_sums
from pytest_rtlbench.scoring.summary import Difference, Gate, GateSettings
from pytest_rtlbench.support.text import plural

# Higher k are noisy views of the same samples: gating them too would only cost power.
GATED = (*LINE_MEASURES, "pass@1", *(f"{check.measures[0]}@1" for check in CHECKS.values()))
# The test within problems is a second chance to fail, so it gets only a little of the error rate.
_SHARE_WITHIN_PROBLEMS = 0.04

# A problem in the baseline, and in the new run.
Pair = tuple[Tally, Tally]


def paired(baseline: ScoredRun, candidate: ScoredRun, suite: str) -> list[Pair]:
    problems = candidate.tallies[suite]
    changed = changed_by_errata(baseline.summary.suites[suite], candidate.summary.suites[suite])
    changed |= set(baseline.summary.suites[suite].left_out)
    return [
        (baseline.tallies[suite][key], problems[key]) for key in sorted(problems.keys() - changed)
    ]


@dataclass
class Change:
    """How one metric of one suite moved."""

    suite: str
    metric: str
    pairs: list[Pair]

    @cached_property
    def _changes(self) -> list[float]:
        return [
            after.value(self.metric) - before.value(self.metric) for before, after in self.pairs
        ]

    @cached_property
    def _groups(self) -> Sequence[Hashable]:
        return grouping([after for _, after in self.pairs])[1]

    @cached_property
    def _totals(self) -> list[float]:
        return group_sums(self._changes, self._groups)

    @cached_property
    def samples(self) -> int:
        return min(problem.samples for pair in self.pairs for problem in pair)

    @cached_property
    def difference(self) -> Difference:
        was, now = (
            math.fsum(pair[side].value(self.metric) for pair in self.pairs) / len(self.pairs)
            for side in (0, 1)
        )
        return Difference(self.metric, was, now, change_interval(self._changes, self._groups))

    @property
    def _has_repeats(self) -> bool:
        return self.samples > 1 and self.metric not in LINE_MEASURES

    def is_drop(self, alpha: float) -> bool:
        """Whether noise would give such a drop less often than `alpha`."""
        chance = significance.chance_of_drop(self._totals)
        if chance <= alpha:
            return True
        # Four or five problems that go from always passing to never are too few for that test.
        if not self._has_repeats or chance > 1.2 / 2**significance.FEWEST_PROBLEMS_WITH_SAMPLES:
            return False
        measure = self.metric.partition("@")[0]
        counts = [
            (b.points[measure], b.samples, a.points[measure], a.samples) for b, a in self.pairs
        ]
        return significance.chance_within_problems(counts) <= alpha * _SHARE_WITHIN_PROBLEMS

    @property
    def is_collapse(self) -> bool:
        """A fall to zero counts as real, however few the problems are."""
        return self.difference.baseline > 0 and not self.difference.candidate

    def is_gain(self, alpha: float) -> bool:
        return significance.chance_of_drop([-total for total in self._totals]) <= alpha

    def fewest_lost(self, alpha: float) -> int:
        """How many items must get worse before a drop can be real."""
        if self._has_repeats:
            return significance.FEWEST_PROBLEMS_WITH_SAMPLES
        return math.ceil(-math.log2(alpha))

    def detectable(self, alpha: float) -> float:
        items = len(self.pairs)
        return significance.detectable_drop(self._totals, items, self.fewest_lost(alpha), alpha)


def baseline_gates(changes: list[Change], settings: GateSettings) -> list[Gate]:
    gated = [change for change in changes if change.metric in GATED]
    return [_gate(change, len(gated), settings) for change in gated]


def _gate(change: Change, gates: int, settings: GateSettings) -> Gate:
    # One side of a 95% interval, shared out so that the gates together raise no more false alarms
    # than one would (Bonferroni).
    alpha = ALPHA / 2 / gates
    name, difference = f"{change.suite}:{change.metric}:baseline", change.difference
    message = (
        f"{change.suite} {change.metric} = {difference.candidate:.2f} against the baseline's "
        f"{difference.baseline:.2f}: {difference.in_words()}"
    )
    allowed = f"the allowed {settings.max_drop:g}"
    warning = ""
    if difference.baseline - difference.candidate > settings.max_drop + 1e-9:
        if change.is_drop(alpha):
            return Gate.decided(name, False, f"{message}, a real drop beyond {allowed}")
        if change.is_collapse:
            return Gate.decided(name, False, f"{message}, a collapse to zero")
        if change.is_drop(ALPHA / 2):
            warning = (
                ". This drop would fail a run with no other gate, but "
                f"the {gates} gates share one rate of false alarms"
            )
    target, visible = max(settings.detect, settings.max_drop), change.detectable(alpha)
    if visible <= target or change.is_gain(alpha):
        return Gate.decided(name, True, f"{message}, no real drop beyond {allowed}{warning}")
    return Gate(
        name,
        not settings.fail_inconclusive,
        f"{message}. Too small to tell: the smallest drop it could have seen is {visible:.1f} "
        f"points, and seeing {target:g} takes about {_needed(change, alpha, visible, target)}"
        f"{warning}",
        "inconclusive",
    )


def _needed(change: Change, alpha: float, visible: float, target: float) -> str:
    items, fewest_items = len(change.pairs), math.ceil(100 * change.fewest_lost(alpha) / target)
    growth = (visible / target) ** 2
    if items < fewest_items:
        return f"{plural(fewest_items, 'item')} or more"
    if change.metric in LINE_MEASURES:
        return plural(math.ceil(items * growth), "item")
    return f"{plural(math.ceil(change.samples * growth), 'sample')} for each problem in both runs"
