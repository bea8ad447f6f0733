"""Joining the run folders of shards into the one that an unsharded run would have written."""

from collections import Counter

from msgspec.structs import replace

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.gates.comparable import differences
from pytest_rtlbench.scoring.metrics import ScoredRun, Tallies, summarize, total
from pytest_rtlbench.scoring.summary import Cost, Summary
from pytest_rtlbench.storage.format import REPLIES
from pytest_rtlbench.storage.reader import RunFolder
from pytest_rtlbench.storage.resume import run_identity
from pytest_rtlbench.storage.writer import FolderWriter
from pytest_rtlbench.support.files import write_jsonl
from pytest_rtlbench.support.text import some


def merge(shards: list[RunFolder], extra_ks: list[int]) -> ScoredRun:
    """The shards must be those of one whole run."""
    tallies: Tallies = {}
    for shard in shards:
        for name, problems in shard.tallies.items():
            tallies.setdefault(name, {}).update(problems)
    first = shards[0].summary
    ks = sorted({*first.k, *extra_ks})
    suites = {}
    for name, suite in first.suites.items():
        parts = [shard.summary.suites[name] for shard in shards]
        joined = replace(
            suite,
            setup=suite.setup.without({key for part in parts for key in part.setup.not_applied}),
            selected=sum(part.selected for part in parts),
            cut_prompts=sum(part.cut_prompts for part in parts),
            cut_by_level=dict(sorted(total(Counter(p.cut_by_level) for p in parts).items())),
            unwinnable=sorted({task_id for part in parts for task_id in part.unwinnable}),
            unwinnable_because=dict(
                sorted(pair for part in parts for pair in part.unwinnable_because.items())
            ),
            known_faults=dict(
                sorted(fault for part in parts for fault in part.known_faults.items())
            ),
            weak=dict(sorted(each for part in parts for each in part.weak.items())),
            controls=dict(sorted(each for part in parts for each in part.controls.items())),
            other_simulator=dict(
                sorted(each for part in parts for each in part.other_simulator.items())
            ),
            left_out=sorted(task_id for part in parts for task_id in part.left_out),
            left_out_because=dict(
                sorted(e for part in parts for e in part.left_out_because.items())
            ),
            undescribed=sorted(task_id for part in parts for task_id in part.undescribed),
            passed_by_empty=sorted(task_id for part in parts for task_id in part.passed_by_empty),
            seen=sorted(task_id for part in parts for task_id in part.seen),
            notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        )
        suites[name] = summarize(joined, tallies.get(name, {}).values(), ks)
        if suites[name].problems != joined.selected:
            raise RtlbenchError(f"the shards overlap: some problems of {name} were scored twice")
    ordered = {name: tallies[name] for name in suites if name in tallies}
    started = min(shard.summary.started for shard in shards)
    whole = replace(first, shard=None, k=ks, started=started, cost=_total_cost(shards))
    return ScoredRun(whole.with_suites(suites), ordered)


def _total_cost(shards: list[RunFolder]) -> Cost | None:
    if not (costs := [shard.summary.cost for shard in shards if shard.summary.cost]):
        return None
    return Cost(
        sum(cost.requests for cost in costs),
        sum(cost.prompt_tokens for cost in costs),
        any(cost.is_estimate for cost in costs),
    )


def copy_rows(shards: list[RunFolder], writer: FolderWriter) -> None:
    for shard in shards:
        writer.add_samples(shard.samples())
        for row in shard.prompts():
            writer.add_prompt(row)
    if any((shard.path / REPLIES).exists() for shard in shards):
        write_jsonl(writer.folder / REPLIES, (row for shard in shards for row in shard.replies()))


def require_one_whole_run(shards: list[RunFolder]) -> None:
    def common(summary: Summary) -> dict[str, object]:
        assert summary.shard
        own = {
            "shard": None,
            "shards": summary.shard[1],
            "selection": summary.selection,
            "k": summary.k,
            "extractor": summary.extractor,
        }
        return run_identity(summary) | own

    numbers: Counter[int] = Counter()
    for shard in shards:
        folder, summary = shard.path, shard.summary
        if not summary.shard:
            raise RtlbenchError(f"{folder} is not a shard: it was run without --rtlbench-shard")
        if found := list(differences(common(shards[0].summary), common(summary))):
            raise RtlbenchError(
                f"{folder} is a shard of another run than {shards[0].path}: {'; '.join(found)}"
            )
        if not summary.complete:
            raise RtlbenchError(f"{folder} is incomplete: finish it with --rtlbench-resume")
        number, count = summary.shard
        numbers[number] += 1
        if numbers[number] > 1:
            raise RtlbenchError(f"shard {number}/{count} is given twice, again as {folder}")
    if missing := [f"{number}/{count}" for number in range(1, count + 1) if not numbers[number]]:
        raise RtlbenchError(f"missing shard {some(missing)}")
