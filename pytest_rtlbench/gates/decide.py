"""Deciding all of a run's gates."""

from collections import Counter

from msgspec.structs import replace

from pytest_rtlbench.config.settings import Settings
from pytest_rtlbench.gates.baseline import Change, baseline_gates, paired
from pytest_rtlbench.gates.bounds import Bound, parse_bounds
from pytest_rtlbench.gates.comparison import compare_suite
from pytest_rtlbench.scoring.metrics import ScoredRun
from pytest_rtlbench.scoring.summary import Gate, GateSettings, SuiteComparison, Summary

_NEARLY_ALL = 0.95


def gate_settings(settings: Settings, bounds: list[Bound]) -> GateSettings:
    return GateSettings(
        floors=[bound.text for bound in bounds if bound.kind == "floor"],
        ceilings=[bound.text for bound in bounds if bound.kind == "ceiling"],
        baseline=str(settings.baseline) if settings.baseline else None,
        max_drop=settings.max_drop,
        detect=settings.detect,
        fail_inconclusive=settings.fail_inconclusive,
    )


def with_gates(run: ScoredRun, baseline: ScoredRun | None) -> Summary:
    """The run's summary, with its gates and its comparison with the baseline filled in."""
    summary, settings = run.summary, run.summary.gate_settings
    gates = [bound.gate(run) for bound in parse_bounds(settings.floors, settings.ceilings)]
    comparison: dict[str, SuiteComparison] = {}
    if baseline:
        changes: list[Change] = []
        for name in run.tallies:
            if not paired(baseline, run, name):
                continue
            comparison[name], of_suite = compare_suite(baseline, run, name)
            changes += of_suite
        warning = _same_replies(baseline, run)
        gates += [
            replace(g, message=g.message + warning) for g in baseline_gates(changes, settings)
        ]
        if not changes:
            gates.append(Gate.decided("baseline", False, "the run scored no item to compare"))
    return replace(
        summary,
        gates=[_overruled(gate, summary) for gate in gates],
        comparison=comparison,
        baseline_model=baseline.summary.model if baseline else None,
    )


def _same_replies(baseline: ScoredRun, run: ScoredRun) -> str:
    """A server may answer any name with one model, and a gate then compares that with itself."""
    old, new = baseline.summary, run.summary
    models = [(s.identity.get("id"), s.identity.get("weights"), s.step) for s in (old, new)]
    if models[0] == models[1] or not (models[0][0] and models[1][0]):
        return ""
    same = compared = 0
    for before, after in (pair for name in run.tallies for pair in paired(baseline, run, name)):
        same += (Counter(before.replies) & Counter(after.replies)).total()
        compared += min(before.samples, after.samples)
    if not compared or same < _NEARLY_ALL * compared:
        return ""
    return (
        f". WARNING: {same:,} of {compared:,} replies are identical to the baseline's, though the "
        "model differs. Check that it is really the new model that answers"
    )


def _overruled(gate: Gate, summary: Summary) -> Gate:
    """What is known of the whole run comes before what its scores say."""
    if not summary.complete:
        return Gate.decided(gate.name, False, f"the run is incomplete. So far: {gate.message}")
    if any(suite.scored_references for suite in summary.suites.values()):
        message = f"these are the references, and no model's replies: {gate.message}"
        return Gate.decided(gate.name, False, message)
    if summary.shard and summary.shard[1] > 1:
        return Gate(gate.name, None, f"{gate.name} waits for `rtlbench merge`", "inconclusive")
    if summary.partial:
        return replace(gate, message=f"{gate.message} (a partial run)")
    return gate
