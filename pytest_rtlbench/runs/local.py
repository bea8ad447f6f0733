"""Driving a whole run in this process, with no pytest."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.judge import Judge, judge_settings
from pytest_rtlbench.judging.tasks import TaskResult, judge_task
from pytest_rtlbench.records import Key
from pytest_rtlbench.runs.rounds import Rounds
from pytest_rtlbench.runs.run import Run
from pytest_rtlbench.runs.shards import in_shard
from pytest_rtlbench.scoring.summary import Summary
from pytest_rtlbench.support.machine import cores
from pytest_rtlbench.support.text import digest

_log = logging.getLogger(__name__)


def run_here(run: Run, task_ids: Sequence[object] | None = None) -> Summary:
    """Judge every item on all cores. A fault is raised once the run folder has been written."""
    keys = [(name, task_id) for name, own in run.inputs.task_ids.items() for task_id in own]
    if task_ids is not None:
        given = [task_ids] if isinstance(task_ids, str) else task_ids
        wanted = {key for task_id in given for key in _keys_of(run, task_id)}
        keys = [key for key in keys if key in wanted]
    if not keys:
        raise RtlbenchError("there is nothing to score")
    selection = digest(sorted(keys))
    if run.settings.shard:
        keys = in_shard(keys, run.settings.shard)
    run.open_model()
    run.start(keys, selection, _log.info)
    try:
        if run.schedule:
            _draw_rounds(run)
        else:
            _judge_all(run, [key for key in keys if key not in run.left_out])
    finally:
        summary = run.finish()
        assert summary
        run.publish(summary)
    return summary


def _draw_rounds(run: Run) -> None:
    rounds = Rounds(run)
    rounds.draw(_log.info)
    for fault in rounds.faults.values():
        raise fault


def _judge_all(run: Run, keys: list[Key]) -> None:
    threads = ThreadPoolExecutor(cores())
    with closing(Judge(judge_settings(run.settings))) as judge:

        def judged(key: Key) -> TaskResult:
            return judge_task(judge, run.task(key, run.replies(key)))

        try:
            for key, result in zip(keys, threads.map(judged, keys), strict=True):
                run.record(key, result)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            run.stop_asking()


def _keys_of(run: Run, task_id: object) -> list[Key]:
    """In each of the run's suites that has such a problem. One of them must."""
    keys, refusals = [], []
    for name, suite in run.suites.items():
        try:
            keys.append((name, suite.task_id_for(task_id)))
        except RtlbenchError as error:
            refusals.append(error)
    if not keys:
        raise refusals[0]
    return keys
