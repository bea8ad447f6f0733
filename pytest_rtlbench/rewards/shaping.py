"""Partial credit for a reply, so that a model which passes nothing still has a gradient."""

from pytest_rtlbench.judging.progress.lazy_baseline import Progress
from pytest_rtlbench.records import Verdict

# Any reply can reach these steps without solving anything, so they are low. Cheating pays least.
_CREDIT = {
    "rejected": 0.0,
    "no_code": 0.02,
    "syntax_error": 0.04,
    "compile_error": 0.06,
    "timeout": 0.08,
}
_RUNS, _NEARLY = 0.1, 0.8
# For a design that passes its test, and has a flaw that a further check finds.
CAUGHT_BY_A_CHECK = 0.9


def shaped_reward(verdict: Verdict, progress: Progress | None) -> float:
    """From 0 to 1, and 1 only for a pass. There is no `progress` where none was measured."""
    if progress and progress.is_lazy:
        return 0.0
    if verdict.passed:
        return 1.0
    if verdict.es is not None:
        return _NEARLY * verdict.es / 100
    if verdict.verdict != "mismatch":
        return _CREDIT[verdict.verdict]
    if not progress:
        # It may be lazy, for all that is known.
        return _CREDIT["syntax_error"]
    return _RUNS + (_NEARLY - _RUNS) * progress.gain
