"""Importing modules side by side. Much of the work is Python's own, so each core has a process."""

import multiprocessing
import os
import threading
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from multiprocessing.util import Finalize

from pytest_rtlbench.errors import FatalError
from pytest_rtlbench.importing.modules import Job, Outcome, import_module
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.support.machine import cores


def outcomes(jobs: dict[str, Job]) -> Generator[tuple[str, Outcome], None, None]:
    """Each module's name and outcome, as they come."""
    # The largest start first, so that none is left to run alone at the end.
    names = sorted(jobs, key=lambda name: -sum(map(len, jobs[name].draft.verilog.values())))
    pool = ProcessPoolExecutor(
        min(cores(), len(jobs) or 1), multiprocessing.get_context("fork"), _end_with_the_parent
    )
    try:
        futures = {pool.submit(_work, jobs[name]): name for name in names}
        for future in as_completed(futures):
            yield futures[future], future.result()
    except BrokenProcessPool:
        raise FatalError("a worker was killed. Import again: it goes on from here") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_the_parent() -> None:
    """A killed parent tells its workers nothing. Their sandboxes end by themselves once they do."""

    def wait() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _work(job: Job) -> Outcome:
    return import_module(_judge(), job)


@cache
def _judge() -> Judge:
    judge = Judge(JudgeSettings(threads=1))
    # A worker ends without running atexit's functions.
    Finalize(None, judge.close, exitpriority=0)
    return judge
