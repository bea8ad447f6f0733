"""Partial credit for a reply, so that a model which passes nothing still has a gradient."""

from pytest_rtlbench.records import Verdict

# Cheating must pay less than saying nothing.
_CREDIT = {
    "rejected": 0.0,
    "no_code": 0.05,
    "syntax_error": 0.1,
    "compile_error": 0.2,
    "timeout": 0.3,
}
_RUNS, _NEARLY, _CAUGHT_BY_A_CHECK = 0.4, 0.8, 0.9


def shaped_reward(verdict: Verdict, reference: Verdict | None) -> float:
    """From 0 to 1, and 1 only for a pass."""
    if verdict.passed:
        return 1.0 if all(each.passed for each in verdict.findings.values()) else _CAUGHT_BY_A_CHECK
    if verdict.es is not None:
        return _NEARLY * verdict.es / 100
    if verdict.verdict != "mismatch":
        return _CREDIT[verdict.verdict]
    if not verdict.counts or not reference or not reference.counts:
        return _RUNS
    # Out of the reference's comparisons, so that ending the simulation early gains nothing.
    wrong, compared = verdict.counts
    return _RUNS + (_NEARLY - _RUNS) * min((compared - wrong) / reference.counts[1], 1)
