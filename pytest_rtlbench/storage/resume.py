"""Going on with an earlier try of a run, without mixing in another model's replies."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.gates.comparable import differences
from pytest_rtlbench.gates.same_model import holds_other_weights, is_unchanged
from pytest_rtlbench.records import Key, Reply, Served
from pytest_rtlbench.scoring.summary import Summary
from pytest_rtlbench.storage.format import REPLIES, SUMMARY, typed
from pytest_rtlbench.storage.reader import read_summary
from pytest_rtlbench.storage.writer import require_unused
from pytest_rtlbench.support.files import read_jsonl


class SavedTry(NamedTuple):
    """What an earlier try of a run has left."""

    # By item and sample.
    replies: dict[Key, dict[int, Reply]]
    # Whether nothing proves that they are from the model that answers now.
    is_in_doubt: bool = False
    served: Served = Served()

    def missing(self, key: Key, samples: int) -> int:
        """How many of an item's first samples have no reply."""
        return sum(number not in self.replies.get(key, ()) for number in range(samples))


def run_identity(summary: Summary) -> dict[str, Any]:
    """What every part of one run has in common."""
    setups = {name: suite.setup.as_asked() for name, suite in summary.suites.items()}
    own = {"step": summary.step, "shard": summary.shard, "suites": setups}
    return {"model": summary.model, **summary.identity, **own}


def resume(folder: Path, summary: Summary) -> SavedTry:
    """The replies that an earlier try saved. `summary` takes over what that try had learnt."""
    if not (folder / SUMMARY).exists():
        require_unused(folder)
        return SavedTry({})
    earlier = read_summary(folder)
    _require_same_run(folder, earlier, summary)
    for name, was in earlier.suites.items():
        summary.suites[name].setup = summary.suites[name].setup.without(was.setup.not_applied)
    summary.started = earlier.started or summary.started
    saved = _saved_replies(folder / REPLIES)
    is_same_model = summary.weights_stamp and summary.weights_stamp == earlier.weights_stamp
    samples = summary.identity["samples"]
    is_top_up = isinstance(samples, int) and samples != (earlier.identity.get("samples") or 1)
    if saved and earlier.complete and not is_same_model and not is_top_up:
        raise RtlbenchError(
            f"cannot resume {folder}: that run is finished, and nothing proves that the model is "
            "still the same, so its replies would hide a new checkpoint. Choose another folder, "
            "top it up with a larger --rtlbench-samples, or judge the old replies again with "
            f"replay:{folder}."
        )
    return SavedTry(saved, not is_same_model, earlier.served)


def _require_same_run(folder: Path, earlier: Summary, summary: Summary) -> None:
    for name, was in earlier.suites.items():
        if now := summary.suites.get(name):
            # Every saved reply is judged again, so the tests may be newer.
            was.setup.test, was.setup.stimulus = now.setup.test, now.setup.stimulus
            was.setup.checks |= {k: v for k, v in now.setup.checks.items() if k in was.setup.checks}
    before, after = run_identity(earlier), run_identity(summary)
    if _keeps_samples(before.get("samples"), after["samples"]):
        before["samples"] = after["samples"]
    if holds_other_weights(earlier.served, summary.served):
        before["served"], after["served"] = (
            each.served.path or each.served.name for each in (earlier, summary)
        )
    if changed := list(differences(before, after)):
        raise RtlbenchError(
            f"cannot resume {folder}: the model or settings changed ({'; '.join(changed)})"
        )
    if earlier.repeats_baseline and not is_unchanged(earlier.served, summary.served):
        raise RtlbenchError(
            f"cannot resume {folder}: its replies seem to be from its baseline's model, and would "
            "hide a new checkpoint. Choose another folder."
        )
    if any(summary.suites[name].selected < was.selected for name, was in earlier.suites.items()):
        raise RtlbenchError(f"cannot resume {folder} with fewer items than it had selected")


def _keeps_samples(before: int | str | None, after: int | str | None) -> bool:
    """Whether the second --rtlbench-samples asks for no fewer than the first."""
    if isinstance(before, int):
        return isinstance(after, int) and after >= before
    return after is not None


def _saved_replies(path: Path) -> dict[Key, dict[int, Reply]]:
    saved: dict[Key, dict[int, Reply]] = {}
    if path.exists():
        # A kill can leave half a line at the end.
        os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
        for place, row in read_jsonl(path):
            reply = typed(row | {"text": row.get("response")}, Reply, place)
            saved.setdefault((row["suite"], row["task_id"]), {})[row["sample"]] = reply
    return saved
