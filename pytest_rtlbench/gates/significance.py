"""Telling a real drop from noise.

Every test here is monotone: turning a pass into a failure can only make the evidence of a drop
stronger. Student's t is not, since one more bad problem also widens its interval.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist
from typing import Any

from pytest_rtlbench.scoring.stats import t_quantile

POWER = 0.8
_FLIPS, _GROUPS_IN_A_BLOCK = 8192, 256
# With several samples for each problem, this many problems can show a drop by themselves.
FEWEST_PROBLEMS_WITH_SAMPLES = 4


def chance_of_drop(changes: Sequence[float]) -> float:
    """The sign-flip test: how often noise alone would give a total this low.

    If the two runs are equally good, each group's change could as well have had the other sign.
    Flipping some signs gives a total at most as large when the flipped changes add up to 0 or more.
    """
    import numpy

    # Whole numbers keep ties exact.
    values = numpy.rint(numpy.array(changes) * 2520)
    flipped = numpy.zeros(_FLIPS)
    for start in range(0, len(values), _GROUPS_IN_A_BLOCK):
        block = values[start : start + _GROUPS_IN_A_BLOCK]
        changed = numpy.flatnonzero(block)
        flipped += block[changed] @ _flips(start)[changed]
    return float((flipped >= 0).sum() + 1) / (_FLIPS + 1)


@lru_cache(maxsize=8)
def _flips(seed: int) -> Any:
    """Which groups each draw flips. They are the same in every run, so a gate is repeatable."""
    import numpy

    return numpy.random.default_rng(seed).random((_GROUPS_IN_A_BLOCK, _FLIPS)) < 0.5


def chance_within_problems(counts: Sequence[tuple[int, int, int, int]]) -> float:
    """Cochran, Mantel and Haenszel's test: how often sampling alone would lose this many passes.

    `counts` has each problem's passes and samples before, and then after.
    """
    lost = variance = 0.0
    for passed_before, before, passed_after, after in counts:
        passed, samples = passed_before + passed_after, before + after
        lost += passed * after / samples - passed_after
        variance += before * after * passed * (samples - passed) / (samples**2 * (samples - 1))
    return NormalDist().cdf((0.5 - lost) / math.sqrt(variance)) if variance else 1.0


def detectable_drop(changes: Sequence[float], items: int, fewest_lost: int, alpha: float) -> float:
    """The smallest drop, in points, that the gate would see four times in five.

    `changes` are the groups' totals. Noise goes up as often as down, so it is measured on the
    losses alone. Where there are none, the gate still needs to see `fewest_lost` items go.
    """
    error = math.sqrt(2 * math.fsum(change**2 for change in changes if change < 0)) / items
    freedom = len(changes) - 1
    in_noise = error * (t_quantile(1 - alpha, freedom) + t_quantile(POWER, freedom))
    return min(max(in_noise, 100 * fewest_lost / items), 100)
