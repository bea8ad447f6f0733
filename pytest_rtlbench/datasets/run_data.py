"""Training rows from a run's own samples, in TRL's formats."""

from collections.abc import Callable, Iterator
from itertools import cycle, groupby, islice
from typing import NamedTuple

from pytest_rtlbench.records import SIMULATOR_LIMIT, Key
from pytest_rtlbench.scoring.summary import Sample
from pytest_rtlbench.storage.reader import RunFolder
from pytest_rtlbench.support.files import Row
from pytest_rtlbench.verilog.layout import without_layout


class ReplyFormat(NamedTuple):
    """How a problem was asked, and how a sample reads as a reply to that."""

    # Text, or chat messages.
    prompt: str | list[dict[str, str]]
    as_reply: Callable[[Sample], str]

    def completion(self, sample: Sample) -> object:
        text = self.as_reply(sample)
        if isinstance(self.prompt, str):
            return text
        thought = {"reasoning_content": sample.reasoning} if sample.reasoning else {}
        return [{"role": "assistant", "content": text} | thought]


def run_rows(
    folder: RunFolder, form: str, asked: Callable[[Key], ReplyFormat | None]
) -> Iterator[Row]:
    """`form` is "sft" or "preferences". `asked` gives None for a problem that is to be left out."""
    for key, group in groupby(folder.samples(), lambda row: (row.suite, row.task_id)):
        samples = list(group)
        right = _distinct([sample for sample in samples if _is_right(sample)])
        wrong = _distinct([sample for sample in samples if _is_wrong(sample)])
        if not right or (form == "preferences" and not wrong) or not (how := asked(key)):
            continue
        row = {"suite": key[0], "task_id": key[1], "prompt": how.prompt}
        if form == "sft":
            yield from (row | {"completion": how.completion(sample)} for sample in right)
            continue
        # Each sample is used, and none more often than it must be.
        pairs = zip(cycle(right), cycle(wrong))
        for chosen, rejected in islice(pairs, max(len(right), len(wrong))):
            yield row | {"chosen": how.completion(chosen), "rejected": how.completion(rejected)}


def _is_caught(sample: Sample) -> bool:
    """A design that only synthesis refuses still does what was asked."""
    return any(not each.passed for name, each in sample.findings.items() if name != "synth")


def _is_right(sample: Sample) -> bool:
    return sample.passed and all(finding.passed for finding in sample.findings.values())


def _is_wrong(sample: Sample) -> bool:
    """Our own limits are not the model's fault, and must not be taught as one."""
    if sample.truncated or sample.cause == SIMULATOR_LIMIT or not sample.completion.strip():
        return False
    return not sample.passed or _is_caught(sample)


def _distinct(samples: list[Sample]) -> list[Sample]:
    first: dict[str, Sample] = {}
    for sample in samples:
        first.setdefault(without_layout(sample.completion), sample)
    return list(first.values())
