"""Whether it was really a new model that answered, or the baseline's again.

A server that was not restarted answers with its old weights, and many answer to any name. A gate
would then compare the baseline with itself, and pass whatever the new checkpoint is like.
"""

from collections.abc import Iterable

from pytest_rtlbench.gates.change import Change
from pytest_rtlbench.gates.pairing import paired
from pytest_rtlbench.records import Served
from pytest_rtlbench.scoring.metrics import ScoredRun

# A server that batches requests does not repeat every reply, even with the same seeds.
_NEARLY_ALL = 0.95
# One model differs from itself this rarely.
BY_CHANCE = 0.001


def same_model_signs(baseline: ScoredRun, run: ScoredRun, changes: Iterable[Change]) -> str:
    """What suggests that the baseline's model gave this run's replies. Empty if nothing does."""
    old, new = baseline.summary, run.summary
    # The weights have a stamp if we loaded them ourselves.
    if new.weights_stamp or not _was_asked_anew(baseline, run):
        return ""
    if any(change.pairs and change.is_real(BY_CHANCE) for change in changes):
        return ""
    if not holds_other_weights(old.served, new.served) and (same := same_replies(baseline, run)):
        return same
    if is_unchanged(old.served, new.served):
        return "the server says that it has not loaded another model since the baseline's run"
    return ""


def same_replies(baseline: ScoredRun, run: ScoredRun) -> str:
    """Says so if nearly every reply is the baseline's for the same sample, and so the same seed."""
    if not _was_asked_anew(baseline, run):
        return ""
    same = compared = 0
    for before, after in (pair for name in run.tallies for pair in paired(baseline, run, name)):
        same += sum(old == new for old, new in zip(before.replies, after.replies, strict=False))
        compared += min(before.samples, after.samples)
    if not compared or same < _NEARLY_ALL * compared:
        return ""
    return f"{same:,} of {compared:,} replies are identical to the baseline's"


def _was_asked_anew(baseline: ScoredRun, run: ScoredRun) -> bool:
    """A replayed or compared run may be the baseline itself. A file does not say who wrote it."""
    return bool(run.summary.asked) and run.summary.asked != baseline.summary.asked


def holds_other_weights(old: Served, new: Served) -> bool:
    """Whether the server itself says so. A restart alone may have loaded the same weights."""
    if old.path and new.path:
        return old.path != new.path
    return bool(old.name and new.name) and old.name != new.name


def was_restarted(old: Served, new: Served) -> bool:
    return bool(old.process and new.process) and old.process != new.process


def is_unchanged(old: Served, new: Served) -> bool:
    """Whether the server itself says that it still has the model that it had."""
    if holds_other_weights(old, new):
        return False
    if old.process and new.process:
        return old.process == new.process
    return bool(old.created) and old.created == new.created
