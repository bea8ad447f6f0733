"""The paired comparison of a run with its baseline, and the gates that follow from it."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.results.metrics import Tallies, Tally, metric_names
from pytest_rtlbench.results.stats import ALPHA, Estimate, estimate
from pytest_rtlbench.results.summary import (
    Difference,
    Gate,
    GateSettings,
    SuiteComparison,
    Summary,
)
from pytest_rtlbench.text import plural, some

CAUSES = (
    "truncated",
    "no_code",
    "syntax_error",
    "compile_error",
    "mismatch",
    "timeout",
    "rejected",
)
# Higher k are noisy views of the same samples: gating them too would only cost power.
_GATED = ("em", "es", "pass@1", "deep_pass@1")


class Scored(NamedTuple):
    summary: Summary
    tallies: Tallies


def differences(before: Any, after: Any, name: str = "") -> Iterator[str]:
    """Where two records disagree, as "sampling.temperature: 0.8, then 0.2"."""
    before, after = msgspec.to_builtins(before), msgspec.to_builtins(after)
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from differences(before.get(key), after.get(key), f"{name}.{key}".lstrip("."))
    elif before != after:
        shown = [str("none" if value is None else value) for value in (before, after)]
        short = [value[:12] if len(value) == 64 else value for value in shown]
        yield f"{name}: {short[0]}, then {short[1]}"


def require_comparable(
    baseline: Scored, candidate: Summary, task_ids: Mapping[str, Collection[str]]
) -> None:
    """Everything that can refuse a comparison, and that is known before any generation."""
    if not baseline.summary.complete:
        raise RtlbenchError("the baseline run is incomplete: finish it with --rtlbench-resume")
    for name, selected in task_ids.items():
        if name not in baseline.tallies:
            raise RtlbenchError(f"the baseline has no {name}; it has {some(baseline.tallies)}")
        before, after = (
            msgspec.structs.asdict(run.suites[name].setup.as_asked())
            for run in (baseline.summary, candidate)
        )
        # Saved output does not say how it was asked for, and a deep check changes no other score.
        for key in ("prompts", "sampling", "deep"):
            if before[key] is None or after[key] is None:
                before[key] = after[key] = None
        if found := list(differences(before, after)):
            raise RtlbenchError(
                f"{name} cannot be compared with the baseline, which differs in {'; '.join(found)}"
            )
        if missing := [task_id for task_id in selected if task_id not in baseline.tallies[name]]:
            raise RtlbenchError(
                f"the baseline lacks {plural(len(missing), 'problem')} of {name}: {some(missing)}. "
                "Select the same items as it did."
            )


def compare(
    baseline: Scored, candidate: Scored, settings: GateSettings
) -> tuple[dict[str, SuiteComparison], list[Gate]]:
    comparisons, gated = {}, []
    for name, tallies in candidate.tallies.items():
        pairs = [(baseline.tallies[name][key], tallies[key]) for key in sorted(tallies)]
        old, new = baseline.summary.suites[name], candidate.summary.suites[name]
        measures = [measure for measure in new.measures if measure in old.measures]
        fewest = min(problem.samples for pair in pairs for problem in pair)
        clusters = [after.cluster for _, after in pairs]
        found = []
        for metric in metric_names(measures, {1, *candidate.summary.k}, fewest):
            before, after = ([pair[side].value(metric) for pair in pairs] for side in (0, 1))
            change = estimate([b - a for a, b in zip(before, after, strict=True)], clusters)
            was, now = (math.fsum(values) / len(pairs) for values in (before, after))
            found.append(Difference(metric, was, now, _interval(change, ALPHA)))
            if metric in _GATED:
                gated.append((name, found[-1], change, fewest, len(pairs)))
        notes = []
        if len(pairs) < old.problems:
            notes.append(f"on {len(pairs):,} of the baseline's {old.problems:,} problems")
        if (old.setup.sampling is None) != (new.setup.sampling is None):
            notes.append(
                "one run is saved output, so its prompts and sampling could not be checked"
            )
        if changed := sorted(old.setup.not_applied.keys() ^ new.setup.not_applied.keys()):
            notes.append(f"only one run records that its model did not take {some(changed)}")
        comparisons[name] = SuiteComparison(
            len(pairs),
            found,
            lost=[a.task_id for b, a in pairs if b.points["pass"] and not a.points["pass"]],
            gained=[a.task_id for b, a in pairs if a.points["pass"] and not b.points["pass"]],
            causes=_causes(pairs),
            notes=notes,
        )
    # Bonferroni: together the gates raise no more false alarms than one would.
    alpha = ALPHA / max(len(gated), 1)
    return comparisons, [_gate(*each, alpha, settings) for each in gated]


def _interval(change: Estimate, alpha: float) -> tuple[float, float] | None:
    margin = change.margin(alpha)
    return (change.mean - margin, change.mean + margin) if math.isfinite(margin) else None


def _causes(pairs: list[tuple[Tally, Tally]]) -> dict[str, float]:
    """These add up to the drop in pass@1 or EM."""
    changes = {
        cause: 100
        * math.fsum(a.causes[cause] / a.samples - b.causes[cause] / b.samples for b, a in pairs)
        / len(pairs)
        for cause in CAUSES
    }
    return {cause: change for cause, change in changes.items() if abs(change) > 1e-9}


def _gate(
    suite: str,
    difference: Difference,
    change: Estimate,
    samples: int,
    problems: int,
    alpha: float,
    settings: GateSettings,
) -> Gate:
    name, interval = f"{suite}:{difference.metric}:baseline", _interval(change, alpha)
    spread = (
        f" [{interval[0]:+.2f}, {interval[1]:+.2f}] at {100 * (1 - alpha):.3g}%" if interval else ""
    )
    message = (
        f"{suite} {difference.metric} = {difference.candidate:.2f} against the baseline's "
        f"{difference.baseline:.2f}: {change.mean:+.2f}{spread}"
    )
    if interval and interval[1] < 0 and -change.mean > settings.max_drop + 1e-9:
        return Gate(name, False, f"{message}, a real drop beyond the allowed {settings.max_drop:g}")
    target, visible = max(settings.detect, settings.max_drop), change.detectable(alpha)
    ruled_out = interval and change.error and interval[0] > 0
    if visible <= target or ruled_out:
        return Gate(name, True, f"{message}, no real drop beyond the allowed {settings.max_drop:g}")
    growth = (visible / target) ** (2 if change.error else 1)
    if "pass" in difference.metric and change.error and interval:
        needed = f"{plural(math.ceil(samples * growth), 'sample')} for each problem in both runs"
    else:
        needed = f"{plural(math.ceil(problems * growth), 'item')}"
    return Gate(
        name,
        not settings.fail_inconclusive,
        f"{message}. Too small to tell: the smallest drop it could have seen is {visible:.1f} "
        f"points, and seeing {target:g} takes about {needed}",
    )
