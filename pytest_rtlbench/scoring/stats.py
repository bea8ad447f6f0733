"""Intervals for a mean over problems, some of which may share a repository or a file."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import cache
from typing import NamedTuple

ALPHA = 0.05
# With fewer groups than this, their spread says too little to test anything.
FEWEST_GROUPS = 10
# Where fewer groups than this differ from the rest, their spread understates what may be unseen.
_FEWEST_DIFFERENT = 5


class Estimate(NamedTuple):
    """A mean, and how uncertain it is."""

    mean: float
    # The standard error. It is infinite with fewer than two groups.
    error: float
    groups: int

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        return self.error * t_quantile(1 - ALPHA / 2, self.groups - 1)


@cache
def t_quantile(probability: float, freedom: int) -> float:
    """Student's t, for a probability above one half."""
    import mpmath

    freedom = max(freedom, 1)

    def tail_error(t: float) -> float:
        inside = mpmath.betainc(0.5, freedom / 2, 0, t * t / (freedom + t * t), regularized=True)
        return float((1 + inside) / 2 - probability)

    start = float(mpmath.erfinv(2 * probability - 1)) * math.sqrt(2)
    return abs(float(mpmath.findroot(tail_error, (start, start * 1.01), tol=1e-20, verify=False)))


def are_enough_groups(groups: Sequence[Hashable]) -> bool:
    """One large group among small ones counts for little more than one (Kish's effective size)."""
    squares = sum(size**2 for size in Counter(groups).values())
    return len(groups) ** 2 >= FEWEST_GROUPS * squares


def group_sums(values: Sequence[float], groups: Sequence[Hashable]) -> list[float]:
    grouped: dict[Hashable, list[float]] = defaultdict(list)
    for value, group in zip(values, groups, strict=True):
        grouped[group].append(value)
    return [math.fsum(members) for members in grouped.values()]


def estimate(values: Sequence[float], groups: Sequence[Hashable]) -> Estimate:
    """With the cluster-robust standard error: the plain one, where each group is one value."""
    mean = math.fsum(values) / len(values)
    residuals = group_sums([value - mean for value in values], groups)
    if (count := len(residuals)) < 2:
        return Estimate(mean, math.inf, count)
    squares = math.fsum(residual**2 for residual in residuals)
    error = math.sqrt(squares * count / (count - 1)) / len(values)
    return Estimate(mean, error if error > 1e-9 else 0, count)


def score_interval(score: Estimate) -> tuple[float, float]:
    if not score.error:
        unseen = _unseen_share(score.groups)
        return score.mean * (1 - unseen), score.mean + (100 - score.mean) * unseen
    return max(score.mean - score.margin, 0.0), min(score.mean + score.margin, 100.0)


def change_interval(
    changes: Sequence[float], groups: Sequence[Hashable]
) -> tuple[float, float] | None:
    """The 95% interval of the mean change, in points. None for a single problem."""
    change = estimate(changes, groups)
    if change.groups < 2:
        return None
    margin = change.margin
    alike = Counter(round(value, 9) for value in changes).most_common(1)[0][1]
    if len(changes) - alike < _FEWEST_DIFFERENT:
        margin = max(margin, 100 * _unseen_share(len(changes)))
    return max(change.mean - margin, -100.0), min(change.mean + margin, 100.0)


def _unseen_share(count: int) -> float:
    """Equal values are not certainty: by Clopper and Pearson, this share could be anything."""
    return float(1 - (ALPHA / 2) ** (1 / count))
