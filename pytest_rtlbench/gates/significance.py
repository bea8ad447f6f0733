"""Telling a real change from noise.

Both tests are monotone: lowering one value can only weaken the evidence that the mean is above
zero. Student's t is not, since one more bad problem also widens its interval.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist
from typing import Any

_FLIPS, _GROUPS_IN_A_BLOCK = 8192, 256
_BISECTIONS = 30


def likelihood_chance(values: Sequence[float], worst: float) -> float:
    """Owen's empirical likelihood test: how often noise alone gives a mean this far above zero.

    It allows for a value as low as -`worst` that these happen to lack. So a few equal values are
    not certainty, and neither are the many small losses that a rare large gain would make up for.
    """
    import numpy

    changes = numpy.array(values)
    if changes.sum() <= 0:
        return 1.0
    # The likelihood ratio is the most that a bettor could have won, who stakes a fixed share of
    # their money on each value and can survive the worst one.
    low, high = 0.0, 1 / max(worst, -changes.min(), 1e-9)
    for _ in range(_BISECTIONS):
        stake = (low + high) / 2
        if (changes / (1 + stake * changes)).sum() > 0:
            low = stake
        else:
            high = stake
    log_ratio = float(numpy.log1p(low * changes).sum())
    return NormalDist().cdf(-math.sqrt(2 * max(log_ratio, 0)))


def sign_flip_chance(values: Sequence[float]) -> float:
    """The sign-flip test: how often noise alone gives a total this far above zero.

    If the true mean is zero, each value could as well have had the other sign. Flipping some signs
    gives a total at least as large when the flipped values add up to 0 or less.
    """
    import numpy

    # Whole numbers keep ties exact.
    whole = numpy.rint(numpy.array(values) * 2520)
    flipped = numpy.zeros(_FLIPS)
    for start in range(0, len(whole), _GROUPS_IN_A_BLOCK):
        block = whole[start : start + _GROUPS_IN_A_BLOCK]
        flipped += block @ _flips(start)[: len(block)]
    return float((flipped <= 0).sum() + 1) / (_FLIPS + 1)


@lru_cache(maxsize=4)
def _flips(seed: int) -> Any:
    """Which values each draw flips. They are the same in every run, so a gate is repeatable."""
    import numpy

    return (numpy.random.default_rng(seed).random((_GROUPS_IN_A_BLOCK, _FLIPS)) < 0.5) * 1.0
