"""Whether two runs can be compared at all."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import msgspec

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.scoring.metrics import ScoredRun
from pytest_rtlbench.scoring.summary import Setup, SuiteSummary, Summary
from pytest_rtlbench.support.text import plural, some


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


def changed_by_errata(old: SuiteSummary, new: SuiteSummary) -> set[str]:
    """The problems that the two runs' versions of the errata pose differently."""
    return {task_id for task_id, _ in old.repaired.items() ^ new.repaired.items()}


def setup_differences(baseline: Summary, candidate: Summary, suite: str) -> list[str]:
    """The differences that would make a comparison of one suite unfair."""
    old, new = baseline.suites[suite].setup, candidate.suites[suite].setup
    before, after = (msgspec.structs.asdict(setup.as_asked()) for setup in (old, new))
    # Saved output does not say how it was asked for.
    for key in ("prompts", "sampling"):
        if before[key] is None or after[key] is None:
            before[key] = after[key] = None
    # Versions of the errata are compared on the problems that they pose alike.
    if new.errata and (old.errata or "errata" in baseline.suites[suite].unrecorded):
        before["errata"] = after["errata"] = None
    # A newer test may come with a newer simulator, which then judges the older run too.
    if before["test"] != after["test"]:
        before["simulator"] = after["simulator"] = None
    # A further check changes no other score, and answers can be judged again by a newer test.
    for setup in (before, after):
        del setup["checks"], setup["test"], setup["stimulus"]
    return list(differences(before, after))


def versions_differ(old: Setup, new: Setup) -> bool:
    """Whether two runs were judged by different versions of the test, or of a check they share."""
    shared = old.checks.keys() & new.checks.keys()
    return (old.test, old.stimulus) != (new.test, new.stimulus) or any(
        old.checks[name] != new.checks[name] for name in shared
    )


def require_same_tests(baseline: Summary, candidate: Summary, suites: Iterable[str]) -> None:
    for name in suites:
        if versions_differ(baseline.suites[name].setup, candidate.suites[name].setup):
            raise RtlbenchError(
                f"{name} was judged by an older test than the baseline's: run it again with this "
                "release"
            )


def require_comparable(
    baseline: ScoredRun, candidate: Summary, task_ids: Mapping[str, Collection[str]]
) -> None:
    """Refuse a comparison that cannot be made. All of this is known before any generation."""
    if not baseline.summary.complete:
        raise RtlbenchError("the baseline run is incomplete: finish it with --rtlbench-resume")
    absent = [name for name in baseline.tallies if name not in candidate.suites]
    if absent and not candidate.suites_were_named and not candidate.partial:
        raise RtlbenchError(
            f"the baseline has {some(absent)}, which is missing from this run. Add it, or leave "
            "it out on purpose with --rtlbench-suite or --rtlbench-partial."
        )
    for name, selected in task_ids.items():
        if name not in baseline.tallies:
            raise RtlbenchError(f"the baseline has no {name}; it has {some(baseline.tallies)}")
        if baseline.summary.suites[name].stopped_early:
            raise RtlbenchError(
                f"the baseline stopped early on {name}, so it is no full run. Top it up first: "
                "repeat its command with --rtlbench-resume --rtlbench-samples=10."
            )
        if found := setup_differences(baseline.summary, candidate, name):
            raise RtlbenchError(
                f"{name} cannot be compared with the baseline, which differs in {'; '.join(found)}"
            )
        # A row whose reference did not work then may work under a newer test.
        known = {*baseline.tallies[name], *baseline.summary.suites[name].left_out}
        if missing := [task_id for task_id in selected if task_id not in known]:
            raise RtlbenchError(
                f"the baseline lacks {plural(len(missing), 'problem')} of {name}: {some(missing)}. "
                "Select the same items as it did."
            )
