"""Which samples each round of --rtlbench-samples=auto draws. It depends only on the baseline."""

import math
from collections.abc import Collection, Hashable, Mapping

from pytest_rtlbench.gates.noise import MOST_SAMPLES
from pytest_rtlbench.scoring.metrics import Tally, grouping
from pytest_rtlbench.support.text import digest

# By task id, how many samples a problem has at the end of a round.
Round = dict[str, int]

# The samples of the most uncertain problems, after each round.
_LADDER = (1, 2, 3, 4, 6, 8, 11, 15, MOST_SAMPLES)
# A problem that never passed still can, and one that always passed can fall. So its rate is
# pulled towards one half by this many imagined passes and failures, and then lowered.
_IMAGINED, _AFTER_A_DROP = 0.15, 0.9
_FIRST_LINES, _GROWTH_OF_LINES = 150, 1.5


def design_rounds(rates: Mapping[str, Tally | None], at_least: int = 1) -> list[Round]:
    """Every problem is in every round, with samples in proportion to their spread (Neyman).

    `rates` has each problem in the baseline, or None for a problem that no gate counts.
    """
    shares = {task_id: _spread(before) if before else 0 for task_id, before in rates.items()}
    rounds: list[Round] = []
    for most in _LADDER:
        counts = {task_id: max(round(most * share), at_least) for task_id, share in shares.items()}
        if counts not in rounds:
            rounds.append(counts)
    return rounds


def _spread(before: Tally) -> float:
    """The standard deviation of a sample, as a share of the largest that there can be."""
    rate = _AFTER_A_DROP * (before.points["pass"] + _IMAGINED) / (before.samples + 2 * _IMAGINED)
    return 2 * math.sqrt(rate * (1 - rate))


def line_rounds(task_ids: Collection[str], baseline: Mapping[str, Tally], seed: int) -> list[Round]:
    """Each round adds whole repositories, in an order that the seed decides.

    Where the baseline has too few repositories to be its groups, files or single lines are drawn.
    """
    group_of = dict(zip(baseline, grouping(list(baseline.values()))[1], strict=True))
    members: dict[Hashable, list[str]] = {}
    for task_id in task_ids:
        members.setdefault(group_of.get(task_id, task_id), []).append(task_id)
    rounds: list[Round] = []
    drawn: Round = {}
    enough = float(_FIRST_LINES)
    for group in sorted(members, key=lambda group: digest(seed, group)):
        drawn |= dict.fromkeys(members[group], 1)
        if enough <= len(drawn) < len(task_ids):
            rounds.append(dict(drawn))
            enough = len(drawn) * _GROWTH_OF_LINES
    return [*rounds, drawn]
