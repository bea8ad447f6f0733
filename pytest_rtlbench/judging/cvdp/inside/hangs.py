"""Ending a simulation that will never end by itself, long before its limit."""

import os
import signal
import threading
import time
from functools import partial
from importlib import import_module
from typing import NoReturn

from pytest_rtlbench.judging.cvdp.inside.cycles import CycleSearch
from pytest_rtlbench.judging.cvdp.inside.events import tell
from pytest_rtlbench.judging.cvdp.inside.loops import LoopWatch

_PAUSE_SECONDS = 0.05
# Each search for a cycle comes four times as late as the last, and may take four times the steps.
_FIRST_SEARCH_SECONDS, _FIRST_STEPS, _MOST_STEPS, _GROWTH = 0.2, 100, 6400, 4


def watch_for_hangs() -> None:
    """From a thread, so that the simulator gets no event that the harness has not asked for.

    That thread runs only while cocotb does, so a zero-delay loop would keep it waiting too. It
    rewinds a timer of the kernel's, which ends the process if it ever runs down.
    """
    _rewind()
    threading.Thread(target=_watch, daemon=True).start()


def _rewind() -> None:
    signal.setitimer(signal.ITIMER_PROF, float(os.environ["RTLBENCH_STALL_SECONDS"]))


def _watch() -> None:
    cocotb, longest_wait = import_module("cocotb"), float(os.environ["RTLBENCH_WAIT_SECONDS"])
    got_on_at = time.process_time()
    search_at, steps = got_on_at + _FIRST_SEARCH_SECONDS, _FIRST_STEPS
    search, loops = None, LoopWatch()
    while True:
        time.sleep(_PAUSE_SECONDS)
        _rewind()
        used = time.process_time()
        if loops.is_somewhere_new():
            got_on_at = used
        elif used - got_on_at > longest_wait:
            reason = f"it was still in the same wait after {longest_wait:g} s of CPU time"
            _end("the test waits too long", reason)
        if reason := loops.hopeless_loop(used):
            _end("the test would run for hours", reason)
        scheduler = getattr(cocotb, "_scheduler_inst", None)
        is_due = used > search_at and used - got_on_at > _FIRST_SEARCH_SECONDS / 2
        if is_due and scheduler and (not search or search.is_over):
            search = CycleSearch(scheduler, steps, partial(_end, "the test waits for ever"))
            search_at, steps = used * _GROWTH, min(steps * _GROWTH, _MOST_STEPS)


def _end(cause: str, reason: str) -> NoReturn:
    test = import_module("cocotb")._regression_manager._test.name
    tell("hung", reason, test=test, cause=cause)
    os._exit(1)
