"""Ending a simulation that will never end by itself, long before its limit."""

import os
import sys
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
    """From a thread, so that the simulator gets no event that the harness has not asked for."""
    threading.Thread(target=_watch, args=[threading.get_ident()], daemon=True).start()


def _watch(main_thread: int) -> None:
    cocotb, simulator = import_module("cocotb"), import_module("cocotb.simulator")
    longest_stall = float(os.environ["RTLBENCH_STALL_SECONDS"])
    longest_wait = float(os.environ["RTLBENCH_WAIT_SECONDS"])
    moment, moved_at = None, time.process_time()
    got_on_at = moved_at
    search_at, steps = moved_at + _FIRST_SEARCH_SECONDS, _FIRST_STEPS
    search, loops = None, LoopWatch()
    while True:
        time.sleep(_PAUSE_SECONDS)
        now, used = simulator.get_sim_time(), time.process_time()
        # A test may compute for long within one moment.
        if now != moment or main_thread in sys._current_frames():
            moment, moved_at = now, used
        elif used - moved_at > longest_stall:
            _end("zero-delay loop", "simulated time stopped: the design has a zero-delay loop")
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
