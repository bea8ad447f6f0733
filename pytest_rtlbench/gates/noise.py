"""How much of a comparison's noise more samples would take away.

These are normal approximations. They only plan and advise, and never decide a gate.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

from pytest_rtlbench.gates.change import FALSE_PASS, Change
from pytest_rtlbench.scoring.metrics import LINE_MEASURES, Tally

# The most samples that a run in rounds draws for a problem, and that a message asks for.
MOST_SAMPLES = 20
# In standard errors: what chance exceeds one time in ten.
_LUCK = NormalDist().inv_cdf(0.9)
# Noise below this share of the whole is not worth a round.
_NEGLIGIBLE = 0.2


class Noise:
    """The noise of a change: a part from sampling, and a part from problems that were traded."""

    def __init__(self, change: Change, *, is_greedy: bool = False) -> None:
        """`is_greedy` says that every sample of a problem would be the same."""
        self._change = change
        can_sample = not is_greedy and change.metric not in LINE_MEASURES
        self._of_one_sample = [
            _variance(pair, change.metric) / len(change.pairs) ** 2 if can_sample else 0
            for pair in change.pairs
        ]
        from_sampling = self._from_sampling(0, 1) + self._from_sampling(1, 1)
        self._traded = max(change.error**2 - from_sampling, 0)

    def error(self, samples: int = 1, baseline_samples: int = 1) -> float:
        """The standard error, once every problem has at least these samples in the two runs."""
        from_sampling = self._from_sampling(0, baseline_samples) + self._from_sampling(1, samples)
        return math.sqrt(self._traded + from_sampling)

    def detectable(self, samples: int = 1, baseline_samples: int = 1) -> float:
        """The drop that a run of that size rules out for nine equal models in ten."""
        error = self.error(samples, baseline_samples)
        return min(self._width(error, FALSE_PASS) + _LUCK * error, 100)

    def could_decide(
        self,
        margin: float,
        allowed: float,
        false_alarm: float,
        samples: int = MOST_SAMPLES,
        baseline_samples: int = 1,
    ) -> bool:
        """Whether a run of that size has one chance in ten to decide the gate."""
        now, at_last = self.error(), self.error(samples, baseline_samples)
        movement = math.sqrt(max(now**2 - at_last**2, 0))
        if movement <= _NEGLIGIBLE * now:
            return False
        drop = self._change.baseline - self._change.candidate
        could_pass = drop - _LUCK * movement + self._width(at_last, FALSE_PASS) < margin
        could_fail = drop + _LUCK * movement - self._width(at_last, false_alarm) > allowed
        return could_pass or could_fail

    def is_the_baselines(self, baseline_samples: int, margin: float) -> bool:
        """Whether there are enough problems, and such a baseline would take much noise away."""
        before, after = (self.error(MOST_SAMPLES, each) for each in (1, baseline_samples))
        return (
            self._width(0, FALSE_PASS) < margin and before**2 - after**2 > _NEGLIGIBLE * before**2
        )

    def _width(self, error: float, chance: float) -> float:
        """How far the test's bound is from the mean. Few problems keep it away without noise."""
        z = NormalDist().inv_cdf(1 - chance)
        return max(z * error, 100 * (1 - math.exp(-(z**2) / 2 / len(self._change.pairs))))

    def _from_sampling(self, side: int, at_least: int) -> float:
        """The variance that the baseline's samples add, on side 0, or the new run's, on side 1."""
        return math.fsum(
            variance / max(pair[side].samples, at_least)
            for variance, pair in zip(self._of_one_sample, self._change.pairs, strict=True)
        )


def _variance(pair: Sequence[Tally], metric: str) -> float:
    """The variance of one sample of a problem, from the samples of both runs."""
    rates = [problem.value(metric) for problem in pair]
    freedom = sum(problem.samples - 1 for problem in pair)
    if not freedom:
        # With one sample in each run, any difference may be chance.
        return (rates[0] - rates[1]) ** 2 / 2
    squares = (p.samples * rate * (100 - rate) for p, rate in zip(pair, rates, strict=True))
    return math.fsum(squares) / freedom
