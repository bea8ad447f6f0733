"""--rtlbench-train-data: marking a run's problems that are in the training data."""

from collections.abc import Iterable
from contextlib import closing

from pytest_rtlbench.config.settings import Settings
from pytest_rtlbench.datasets.overlap import Unknown, find_overlap
from pytest_rtlbench.judging.judge import Judge, judge_settings
from pytest_rtlbench.records import Key
from pytest_rtlbench.scoring.summary import Summary
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.support.text import some


def mark_seen_problems(
    summary: Summary, suites: Iterable[Suite], selected: set[Key], settings: Settings
) -> None:
    """List the selected problems that were seen, and note those for which that is not known."""
    unknown: list[Unknown] = []
    with closing(Judge(judge_settings(settings))) as judge:
        finds = find_overlap(settings.train_data, suites, judge, unknown.append)
        seen = {(find.suite, find.task_id) for find in finds} & selected
    doubtful = {(each.suite, each.task_id) for each in unknown} & selected - seen
    for name, suite in summary.suites.items():
        suite.seen = sorted(task_id for own, task_id in seen if own == name)
        if task_ids := sorted(task_id for own, task_id in doubtful if own == name):
            note = f"the training data may solve {some(task_ids)}: see `rtlbench overlap`"
            suite.notes = [*suite.notes, note]
