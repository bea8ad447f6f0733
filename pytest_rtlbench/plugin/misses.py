"""Why an item missed, in the manner of a failed assertion."""

import difflib
from collections import Counter

from pytest_rtlbench.judging.tasks import Task
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Verdict
from pytest_rtlbench.support.text import clip, visible

_SHOWN_FAILURES = 3


def explain_miss(task: Task, verdicts: list[Verdict]) -> str | None:
    """None if a sample passes."""
    if any(verdict.passed for verdict in verdicts):
        return None
    if isinstance(task.problem, DesignProblem):
        fault = task.problem.known_fault
        note = (
            f"\nThis problem has a known fault: {fault}. --rtlbench-errata repairs it."
            if fault
            else ""
        )
        return visible(_design_miss(verdicts) + note)
    expected, predicted = (
        visible(clip(line.removesuffix("\r"), 300)).replace("\n", "\\n").expandtabs(4)
        for line in (task.problem.target, task.answers[0].code)
    )
    changed = [" "] * (len(predicted) + 1)
    for step, _, _, start, end in difflib.SequenceMatcher(
        None, expected, predicted, False
    ).get_opcodes():
        if step != "equal":
            changed[start : max(end, start + 1)] = "^" * max(end - start, 1)
    marks = f"\n             {''.join(changed)}".rstrip() if (verdicts[0].es or 0) >= 70 else ""
    return (
        f"not an exact match (edit similarity {verdicts[0].es})\n"
        f"  expected:  {expected}\n  predicted: {predicted}{marks}"
    )


def _explained(verdict: Verdict) -> str:
    return f"{verdict.message}\n  cause: {verdict.cause}" if verdict.cause else verdict.message


def _design_miss(verdicts: list[Verdict]) -> str:
    if len(verdicts) == 1:
        return f"{verdicts[0].verdict}: {_explained(verdicts[0])}"
    counts = Counter(verdict.verdict for verdict in verdicts).most_common()
    lines = [f"none of {len(verdicts)} samples passes: " + ", ".join(f"{v} {n}" for v, n in counts)]
    for name, _ in counts[:_SHOWN_FAILURES]:
        number, first = next(pair for pair in enumerate(verdicts) if pair[1].verdict == name)
        lines.append(f"sample {number}, {name}: {_explained(first)}")
    return "\n".join(lines)
