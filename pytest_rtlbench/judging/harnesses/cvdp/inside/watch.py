"""The limits on a test that hangs, which end it long before upstream's 600 s.

It looks at the test now and then, from cocotb's own thread and only while all tasks are waiting.
"""

import atexit
import os
import signal
import time
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

from pytest_rtlbench.judging.harnesses.cvdp.inside.design_state import design_signals, values_of
from pytest_rtlbench.judging.harnesses.cvdp.inside.events import tell
from pytest_rtlbench.judging.harnesses.cvdp.inside.loops import (
    LoopWatch,
    count_rounds,
    has_known_place,
    line_of,
    place_of,
)

_PAUSE_SECONDS, _ROUNDS_OF_A_TIMER = 0.05, 100


class HangWatch:
    """The watch over one simulation. All its times are CPU time."""

    def __init__(self) -> None:
        self._stall, self._wait, self._standstill = (
            float(os.environ[f"RTLBENCH_{name}_SECONDS"])
            for name in ("STALL", "WAIT", "STANDSTILL")
        )
        self._loops, self._is_due = LoopWatch(), False
        self._places, self._states = set[object](), set[object]()
        self._got_on_at = self._moved_at = time.process_time()

    def start(self) -> None:
        scheduler = import_module("cocotb._scheduler").Scheduler
        react = scheduler._sim_react

        def look_and_react(own: Any, trigger: Any) -> None:
            if self._is_due:
                self._is_due = False
                # The watch only saves time, so nothing that goes wrong in it may reach the test.
                with suppress(Exception):
                    self._look(own)
            react(own, trigger)

        scheduler._sim_react = look_and_react
        count_rounds()
        signal.signal(signal.SIGVTALRM, self._tick)
        signal.setitimer(signal.ITIMER_VIRTUAL, _PAUSE_SECONDS, _PAUSE_SECONDS)
        signal.setitimer(signal.ITIMER_PROF, self._stall)
        # Python takes its handler away as it ends, and the signal would then kill the simulator.
        atexit.register(signal.setitimer, signal.ITIMER_VIRTUAL, 0)

    def _tick(self, *_: object) -> None:
        # A zero-delay loop never lets Python run. This timer then runs down, and ends the process.
        signal.setitimer(signal.ITIMER_PROF, self._stall)
        self._is_due = True

    def _look(self, scheduler: Any) -> None:
        manager, now = import_module("cocotb")._regression_manager, time.process_time()
        if not (task := getattr(manager._running_test, "_main_task", None)):
            return
        if reason := self._loops.hopeless_loop(task._coro, now):
            _end("the test would run for hours", reason)
        if _is_new(place_of(task._coro), self._places):
            self._got_on_at = self._moved_at = now
        elif now - self._got_on_at > self._wait:
            reason = f"it was still in the same wait after {self._wait:g} s of CPU time"
            _end("the test waits too long", reason)
        elif self._has_moved(scheduler):
            self._moved_at = now
        elif now - self._moved_at > self._standstill:
            reason = f"it waits for something that never happens, at {line_of(task._coro)}"
            _end("the test waits for ever", reason)

    def _has_moved(self, scheduler: Any) -> bool:
        """Whether the design and the tasks are in a new state, or may be for all that is known."""
        if (signals := design_signals()) is None:
            return True
        places = set[object]()
        for trigger, tasks in scheduler._trigger2tasks.items():
            # A timer that has not yet come round many times may still move something.
            if getattr(trigger, "_sim_steps", 0) * _ROUNDS_OF_A_TIMER > _simulated_time():
                return True
            if not all(has_known_place(task._coro) for task in tasks):
                return True
            places |= {place_of(task._coro) for task in tasks}
        return _is_new((frozenset(places), values_of(signals)), self._states)


def _is_new(thing: object, seen: set[object]) -> bool:
    known = len(seen)
    seen.add(thing)
    return len(seen) > known


def _simulated_time() -> int:
    high, low = import_module("cocotb.simulator").get_sim_time()
    return int(high << 32 | low)


def _end(cause: str, reason: str) -> NoReturn:
    test = import_module("cocotb")._regression_manager._test.name
    tell("hung", reason, test=test, cause=cause)
    os._exit(1)
