"""Deciding all of a run's gates."""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from pytest_rtlbench.config.settings import Settings
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.gates.baseline import BaselineGate
from pytest_rtlbench.gates.bounds import Bound, parse_bounds
from pytest_rtlbench.gates.comparison import compare_suite
from pytest_rtlbench.gates.pairing import counted_in_words, gated_changes, paired
from pytest_rtlbench.gates.same_model import same_model_signs, same_replies
from pytest_rtlbench.scoring.metrics import ScoredRun
from pytest_rtlbench.scoring.summary import Gate, GateSettings, Summary


def gate_settings(settings: Settings, bounds: list[Bound]) -> GateSettings:
    return GateSettings(
        floors=[bound.text for bound in bounds if bound.kind == "floor"],
        ceilings=[bound.text for bound in bounds if bound.kind == "ceiling"],
        baseline=str(settings.baseline) if settings.baseline else None,
        max_drop=settings.max_drop,
        detect=settings.detect,
        fail_inconclusive=not settings.allow_inconclusive,
        allow_inconclusive=settings.allow_inconclusive,
    )


def baseline_gates(baseline: ScoredRun, run: ScoredRun) -> list[BaselineGate]:
    changes, summary = gated_changes(baseline, run), run.summary
    return [
        BaselineGate(
            change,
            summary.gate_settings,
            len(changes),
            summary.suites[change.suite].setup.is_greedy,
        )
        for change in changes
    ]


def require_passable(
    baseline: ScoredRun, planned: Summary, task_ids: Mapping[str, Collection[str]]
) -> None:
    """Refuse a baseline that would not even pass a model that gave its own replies again."""
    tallies = {
        name: {
            key: baseline.tallies[name][key] for key in selected if key in baseline.tallies[name]
        }
        for name, selected in task_ids.items()
    }
    for gate in baseline_gates(baseline, ScoredRun(planned, tallies)):
        if reason := gate.why_never_passed():
            name = gate.change.suite
            counted = counted_in_words(
                tallies[name], baseline.summary.suites[name], planned.suites[name]
            )
            raise RtlbenchError(
                f"against this baseline, an equal model could never pass the gate on {name} "
                f"{gate.change.metric}{counted}, so the model was not asked. {reason}. To run it "
                "all the same, and fail only on a proven drop, add --rtlbench-allow-inconclusive."
            )


def with_gates(run: ScoredRun, baseline: ScoredRun | None, *, has_folder: bool = True) -> Summary:
    """The run's summary, with its gates and its comparison with the baseline filled in."""
    summary, settings = run.summary, run.summary.gate_settings
    bounds = parse_bounds(settings.floors, settings.ceilings)
    gates = [bound.gate(run, baseline and baseline.summary) for bound in bounds]
    comparison, signs = {}, ""
    if baseline:
        compared = [name for name in run.tallies if paired(baseline, run, name)]
        comparison = {name: compare_suite(baseline, run, name) for name in compared}
        tests = baseline_gates(baseline, run) if compared else []
        for test in tests:
            name = test.change.suite
            suites = baseline.summary.suites[name], summary.suites[name]
            counted = counted_in_words(run.tallies[name], *suites)
            gates.append(test.gate(counted, can_resume=has_folder and summary.is_live))
        if not compared:
            gates.append(Gate.decided("baseline", False, "the run scored no item to compare"))
        if signs := same_model_signs(baseline, run, (test.change for test in tests)):
            gates = [_doubted(gate, signs, settings) for gate in gates]
        elif same := same_replies(baseline, run):
            warning = f". WARNING: {same}. Check that it is really the new checkpoint"
            gates = [replace(gate, message=gate.message + warning) for gate in gates]
    return replace(
        summary,
        gates=[_overruled(gate, summary) for gate in gates],
        comparison=comparison,
        baseline_model=baseline.summary.model if baseline else None,
        repeats_baseline=bool(signs),
    )


def _doubted(gate: Gate, signs: str, settings: GateSettings) -> Gate:
    if gate.status == "failed":
        return gate
    return settings.undecided(
        gate.name,
        f"{gate.name.removesuffix(':baseline')}: the baseline's model seems to have answered "
        f"again, since {signs}. Serve the new checkpoint, and run it into a new folder",
    )


def _overruled(gate: Gate, summary: Summary) -> Gate:
    """What is known of the whole run comes before what its scores say."""
    if not summary.complete:
        return Gate.decided(gate.name, False, f"the run is incomplete, so {gate.name} cannot pass")
    if any(suite.scored_references for suite in summary.suites.values()):
        message = f"these are the references, and no model's replies: {gate.message}"
        return Gate.decided(gate.name, False, message)
    if summary.shard and summary.shard[1] > 1:
        return Gate(gate.name, None, f"{gate.name} waits for `rtlbench merge`", "inconclusive")
    if summary.partial:
        return replace(gate, message=f"{gate.message} (a partial run)")
    return gate
