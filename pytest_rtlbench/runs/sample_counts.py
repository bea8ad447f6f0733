"""How many samples each item gets: a fixed number, or one for each round."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from pytest_rtlbench.config.settings import Settings
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.gates.bounds import Bound
from pytest_rtlbench.gates.pairing import uncounted
from pytest_rtlbench.gates.schedule import Round, design_rounds, line_rounds
from pytest_rtlbench.records import Key
from pytest_rtlbench.runs.inputs import Inputs
from pytest_rtlbench.scoring.metrics import ScoredRun
from pytest_rtlbench.scoring.summary import Summary

# By suite.
Schedule = dict[str, list[Round]]

_MOST_IN_A_SHARD = 10


def with_default_samples(
    settings: Settings, baseline: ScoredRun | None, bounds: Sequence[Bound], *, is_live: bool
) -> Settings:
    """Afterwards `samples` is "auto" exactly where the run is drawn in rounds."""
    if isinstance(settings.samples, int):
        return settings
    if not is_live:
        return replace(settings, samples=None)
    if not baseline:
        if settings.samples == "auto":
            raise RtlbenchError(
                "--rtlbench-samples=auto draws samples until the gates against a baseline are "
                "decided. Add --rtlbench-baseline=DIR, or give a number of samples."
            )
        return settings
    if not settings.shard:
        return replace(settings, samples="auto")
    # No shard sees enough to decide a gate, so each takes what will let the merge decide it.
    counts = [p.samples for problems in baseline.tallies.values() for p in problems.values()]
    return replace(settings, samples=max(min(max(counts), _MOST_IN_A_SHARD), _largest_k(bounds)))


def first_counts(
    settings: Settings, inputs: Inputs, selected: list[Key], bounds: Sequence[Bound]
) -> dict[Key, int]:
    """Each item's samples. In a run in rounds, the fewest that it gets if it is drawn."""
    wanted: dict[str, int | None] = {}
    for name, suite in inputs.suites.items():
        if not suite.has_designs:
            wanted[name] = None
        elif settings.samples == "auto":
            wanted[name] = _largest_k([bound for bound in bounds if bound.suite == name])
        else:
            wanted[name] = settings.samples
    if not inputs.saved:
        return {key: wanted[key[0]] or 1 for key in selected}
    inputs.saved.require(selected, wanted)
    return {key: wanted[key[0]] or inputs.saved.count(key) for key in selected}


def schedule_of(
    fewest: Mapping[Key, int],
    planned: Summary,
    baseline: ScoredRun,
    bounds: Sequence[Bound],
    seed: int,
) -> Schedule:
    schedule = {}
    for name in dict.fromkeys(name for name, _ in fewest):
        first = {task_id: count for (suite, task_id), count in fewest.items() if suite == name}
        suite, before = planned.suites[name], baseline.tallies[name]
        ignored = uncounted(suite, baseline.summary.suites[name])
        if suite.has_lines:
            # A floor or a ceiling is about all the lines, and not about a draw of them.
            is_bounded = any(bound.suite == name for bound in bounds)
            schedule[name] = [first] if is_bounded else line_rounds(first, before, seed)
        elif suite.setup.is_greedy:
            schedule[name] = [first]
        else:
            counted = {key: None if key in ignored else before.get(key) for key in first}
            schedule[name] = design_rounds(counted, max(first.values()))
    return schedule


def _largest_k(bounds: Sequence[Bound]) -> int:
    return max((bound.k or 1 for bound in bounds), default=1)
