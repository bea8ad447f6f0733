"""A reward for verl: set its custom reward function's path to pkg://pytest_rtlbench.verl."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from pytest_rtlbench.api import _of_a_reference, load_suite
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.rewards.reward import Reward

__all__ = ["compute_score"]

_PROBLEM = re.compile(r"([A-Za-z][\w-]*)/(.+)")
_loaded = cache(load_suite)


def compute_score(
    data_source: object,
    solution_str: str,
    ground_truth: object,
    extra_info: object = None,
    *,
    shaped: bool = False,
    deep: bool = False,
    reasoning: bool = False,
    timeout: float | None = None,
    config: str | None = None,
    data: str | None = None,
    errata: bool = False,
    **others: object,
) -> dict[str, Any]:
    """`ground_truth` is the reference's code, or SUITE/TASK_ID. The keywords are `reward_kwargs`.

    Gives `score`, `acc`, which is 1.0 for a pass, and `verdict`. verl needs a number for every
    reply, so a broken problem gives all of its replies 0.0, with the verdict `error`.
    """
    if not isinstance(ground_truth, str | Mapping | None) and isinstance(ground_truth, Iterable):
        # Public training rows often hold their one response in a list.
        ground_truth = next(iter(ground_truth), None)
    if not isinstance(ground_truth, str | None):
        raise RtlbenchError(f"ground_truth must be code or SUITE/TASK_ID, not {ground_truth!r}")
    ground_truth = ground_truth or ""
    named = _PROBLEM.fullmatch(ground_truth.strip())
    if named and "endmodule" not in ground_truth:
        benchmark = _loaded(named[1], config=config, data=data, errata=errata)
        task_id = benchmark._task_id(named[2])
    else:
        benchmark = _of_a_reference(ground_truth)
        (task_id,) = benchmark.task_ids
    reward = Reward(benchmark, shaped=shaped, deep=deep, reasoning=reasoning, timeout=timeout)
    (score,) = reward._scores(task_id, [("", solution_str)])
    passed = score.verdict == "pass"
    return {"score": score.reward or 0.0, "acc": float(passed), "verdict": score.verdict}
