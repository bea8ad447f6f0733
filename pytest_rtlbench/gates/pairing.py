"""Which problems the gates count, and their pairs in two runs."""

from collections.abc import Collection

from pytest_rtlbench.gates.change import Change, Pair
from pytest_rtlbench.gates.comparable import changed_by_errata
from pytest_rtlbench.judging.checks import CHECKS
from pytest_rtlbench.scoring.metrics import LINE_MEASURES, ScoredRun, metric_names
from pytest_rtlbench.scoring.summary import SuiteSummary
from pytest_rtlbench.support.text import plural

# Higher k are noisy views of the same samples: gating them too would only cost power.
GATED = (*LINE_MEASURES, "pass@1", *(f"{check.measures[0]}@1" for check in CHECKS.values()))


def paired(baseline: ScoredRun, candidate: ScoredRun, suite: str) -> list[Pair]:
    """Each problem that both runs pose alike."""
    problems = candidate.tallies[suite]
    changed = changed_by_errata(baseline.summary.suites[suite], candidate.summary.suites[suite])
    changed |= set(baseline.summary.suites[suite].left_out)
    return [
        (baseline.tallies[suite][key], problems[key]) for key in sorted(problems.keys() - changed)
    ]


def gated_metrics(*suites: SuiteSummary) -> list[str]:
    """Those that all these runs of one suite have. The main one is first."""
    shared = [each for each in suites[0].measures if all(each in s.measures for s in suites)]
    names = metric_names(shared, {1}, 1)
    return [metric for metric in GATED if metric in names]


def gated_changes(baseline: ScoredRun, candidate: ScoredRun) -> list[Change]:
    """The change that each baseline gate decides on. It has no pairs if no problem counts."""
    changes = []
    for name, problems in candidate.tallies.items():
        old, new = baseline.summary.suites[name], candidate.summary.suites[name]
        ignored = uncounted(old, new)
        pairs = [p for p in paired(baseline, candidate, name) if p[1].task_id not in ignored]
        undrawn = []
        if new.stopped_early and new.has_lines:
            undrawn = [
                problem
                for key, problem in baseline.tallies[name].items()
                if key not in problems and key not in ignored
            ]
        changes += [Change(name, metric, pairs, undrawn) for metric in gated_metrics(old, new)]
    return changes


def uncounted(*suites: SuiteSummary) -> set[str]:
    """The problems on which a pass says nothing of the model, by any of these runs of one suite."""
    return {task_id for suite in suites for task_id in (*suite.weak, *suite.seen)}


def counted_in_words(task_ids: Collection[str], *suites: SuiteSummary) -> str:
    """How many of these problems a gate counts. Empty if it counts them all."""
    weak = {key for key in task_ids if any(key in suite.weak for suite in suites)}
    seen = (uncounted(*suites) & set(task_ids)) - weak
    if not weak and not seen:
        return ""
    reasons = [f"{len(weak):,} weak"] if weak else []
    reasons += [f"{len(seen):,} seen in training"] if seen else []
    left = len(task_ids) - len(weak) - len(seen)
    return f" on {left:,} of {plural(len(task_ids), 'problem')} (without {' and '.join(reasons)})"
