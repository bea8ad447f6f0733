"""How one metric moved between two runs, and what that shows."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_rtlbench.gates.significance import likelihood_chance, sign_flip_chance
from pytest_rtlbench.scoring.metrics import Tally, grouping
from pytest_rtlbench.scoring.stats import change_interval, estimate, group_sums, score_interval
from pytest_rtlbench.scoring.summary import Difference

# The error rates of one look at the scores. A run may look after every round and be topped up
# afterwards, so they are set for all those looks together to stay under 5%, as with Pocock's
# boundaries. measurements/calibration.py checks that.
FALSE_ALARM = 0.01
FALSE_PASS = 0.01
# The sign-flip test only has to show that enough groups agree, so it can be more lenient.
_SIGN_FLIP_LENIENCY = 2

# A problem in the baseline, and in the new run.
Pair = tuple[Tally, Tally]


@dataclass
class Change:
    """The change of one metric of one suite, in points."""

    suite: str
    metric: str
    pairs: list[Pair]
    # The baseline's lines that a run in rounds has not drawn.
    undrawn: Sequence[Tally] = ()

    @cached_property
    def by_problem(self) -> list[float]:
        return [
            after.value(self.metric) - before.value(self.metric) for before, after in self.pairs
        ]

    @cached_property
    def baseline(self) -> float:
        return math.fsum(before.value(self.metric) for before, _ in self.pairs) / len(self.pairs)

    @cached_property
    def candidate(self) -> float:
        return math.fsum(after.value(self.metric) for _, after in self.pairs) / len(self.pairs)

    @property
    def difference(self) -> Difference:
        interval = change_interval(self.by_problem, self._groups)
        before = estimate([problem.value(self.metric) for problem, _ in self.pairs], self._groups)
        return Difference(
            self.metric, self.baseline, self.candidate, interval, score_interval(before)
        )

    @cached_property
    def error(self) -> float:
        """The standard error of the mean change."""
        return min(estimate(self.by_problem, self._groups).error, 100)

    @property
    def is_collapse(self) -> bool:
        return self.baseline > 0 and not self.candidate

    def is_drop(self, beyond: float = 0, chance: float = FALSE_ALARM) -> bool:
        """Whether the score has really fallen, by more than `beyond` points."""
        losses = [-change - beyond for change in self.by_problem]
        return self._is_above_zero(losses, 100 + beyond, chance)

    def rules_out_drop(self, points: float, chance: float = FALSE_PASS) -> bool:
        """Whether the score has really fallen by less than that. With 0, whether it has risen."""
        # A repository that was not drawn may have lost all that it had.
        at_stake = [problem.value(self.metric) - points for problem in self.undrawn]
        worst = max([100 - points, *group_sums(at_stake, self._all_groups[len(self.pairs) :])])
        return self._is_above_zero([change + points for change in self.by_problem], worst, chance)

    def is_real(self, chance: float) -> bool:
        """Whether the score has really fallen or risen."""
        return self.is_drop(chance=chance) or self.rules_out_drop(0, chance)

    def _is_above_zero(self, values: list[float], worst: float, chance: float) -> bool:
        totals = group_sums(values, self._groups)
        if likelihood_chance(totals, worst) > chance:
            return False
        # One large group can convince that test by itself, yet it is one piece of evidence.
        is_grouped = len(totals) < len(values)
        return not is_grouped or sign_flip_chance(totals) <= chance * _SIGN_FLIP_LENIENCY

    @cached_property
    def _all_groups(self) -> Sequence[Hashable]:
        return grouping([*(after for _, after in self.pairs), *self.undrawn])[1]

    @cached_property
    def _groups(self) -> Sequence[Hashable]:
        return self._all_groups[: len(self.pairs)]
