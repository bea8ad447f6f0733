"""Joining the run folders of shards into the one that an unsharded run would have written."""

from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.files import read_jsonl, write_jsonl
from pytest_rtlbench.results import folder as run_folder
from pytest_rtlbench.results.compare import Scored, differences
from pytest_rtlbench.results.metrics import Tallies, summarize
from pytest_rtlbench.results.summary import Summary
from pytest_rtlbench.text import some


def merge(folders: list[Path], extra_ks: list[int]) -> Scored:
    shards = [run_folder.read_scored(folder) for folder in folders]
    _require_one_whole_run(folders, [shard.summary for shard in shards])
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
            unwinnable=sorted({task_id for part in parts for task_id in part.unwinnable}),
            notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        )
        suites[name] = summarize(joined, tallies.get(name, {}).values(), ks)
        if suites[name].problems != joined.selected:
            raise RtlbenchError(f"the shards overlap: some problems of {name} were scored twice")
    ordered = {name: tallies[name] for name in suites if name in tallies}
    return Scored(replace(first, shard=None, k=ks, suites=suites), ordered)


def copy_rows(folders: list[Path], writer: run_folder.FolderWriter) -> None:
    for folder in folders:
        writer.add_samples(run_folder.read_samples(folder))
        for row in run_folder.read_prompts(folder):
            writer.add_prompt(row)
    if logs := [log for folder in folders if (log := folder / run_folder.REPLIES).exists()]:
        rows = (row for log in logs for _, row in read_jsonl(log))
        write_jsonl(writer.folder / run_folder.REPLIES, rows)


def _require_one_whole_run(folders: list[Path], summaries: list[Summary]) -> None:
    def common(summary: Summary) -> dict[str, object]:
        assert summary.shard
        own = {
            "shard": None,
            "shards": summary.shard[1],
            "selection": summary.selection,
            "k": summary.k,
        }
        return run_folder.run_identity(summary) | own | {"gates": summary.gate_settings.floors}

    numbers: Counter[int] = Counter()
    for folder, summary in zip(folders, summaries, strict=True):
        if not summary.shard:
            raise RtlbenchError(f"{folder} is not a shard: it was run without --rtlbench-shard")
        if found := list(differences(common(summaries[0]), common(summary))):
            raise RtlbenchError(
                f"{folder} is a shard of another run than {folders[0]}: {'; '.join(found)}"
            )
        if not summary.complete:
            raise RtlbenchError(f"{folder} is incomplete: finish it with --rtlbench-resume")
        number, count = summary.shard
        numbers[number] += 1
        if numbers[number] > 1:
            raise RtlbenchError(f"shard {number}/{count} is given twice, again as {folder}")
    if missing := [f"{number}/{count}" for number in range(1, count + 1) if not numbers[number]]:
        raise RtlbenchError(f"missing shard {some(missing)}")
