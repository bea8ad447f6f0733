"""Proving that a test waits for ever: the design and the test come back to an earlier state.

The test's state is where its tasks stand, their variables and their timers. That is all of it only
while the test runs plain statements, so the search gives up at the first that is not.
"""

import ast
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from types import FrameType
from typing import Any

from pytest_rtlbench.judging.cvdp.inside.design_state import design_signals, values_of
from pytest_rtlbench.judging.cvdp.inside.events import is_harness, tree_of

# A test may call into these modules, and use these built-in functions. None has a state.
_PLAIN_MODULES = (
    *("cocotb._gpi_triggers", "cocotb._base_triggers", "cocotb.handle", "cocotb.types"),
    *("cocotb.clock", "cocotb._utils", "cocotb._deprecation", "logging", "functools", "abc"),
)
_PLAIN_FUNCTIONS = (print, len, hex, bin, format, abs, min, max, isinstance, getattr, hasattr)
_ONLY_SHOWS = ("print", "debug", "info", "warning", "error")
_WITH_NO_EFFECT = (ast.Pass, ast.Break, ast.Continue, ast.Try)


class CycleSearch:
    """One search, over a number of time steps. It starts at the scheduler's next trigger."""

    def __init__(self, scheduler: Any, steps: int, end: Callable[[str], None]) -> None:
        self.is_over = False
        self._scheduler, self._steps, self._end = scheduler, steps, end
        self._timer, self._now = import_module("cocotb.triggers").Timer, -1
        self._prime_timer = self._timer._prime
        self._signals: list[Any] | None = None
        self._due: dict[Any, int] = {}
        # For each step, the test's variables and all the rest of the state.
        self._states: list[tuple[list[tuple[str, object]], object]] = []
        # The variables that can change what the test does. Others only count, or are shown.
        self._deciding: set[str] = set()
        scheduler._sim_react = self._react

    def _react(self, trigger: Any) -> None:
        try:
            self._look(trigger)
        except Exception:
            # The search only saves time. A fault in it must never reach the test.
            self._stop()
        type(self._scheduler)._sim_react(self._scheduler, trigger)

    def _look(self, trigger: Any) -> None:
        if not self.is_over and self._signals is None:
            self._start()
        now = _simulated_time()
        # A step starts with a timer, as the design has no delays. So the design is at rest here.
        if not self.is_over and now != self._now and isinstance(trigger, self._timer):
            self._note_state(now)
        self._now = now

    def _start(self) -> None:
        def prime(timer: Any, callback: Any) -> None:
            if timer._cbhdl is None:
                self._due[timer] = _simulated_time() + timer._sim_steps
            self._prime_timer(timer, callback)

        self._signals, self._now = design_signals(), _simulated_time()
        if self._signals is None:
            self._stop()
            return
        self._timer._prime = prime
        sys.settrace(self._entered)
        sys.setprofile(self._called)

    def _stop(self) -> None:
        if not self.is_over:
            sys.settrace(None)
            sys.setprofile(None)
            self._timer._prime = self._prime_timer
            del self._scheduler._sim_react
            self.is_over = True

    def _note_state(self, now: int) -> None:
        self._steps -= 1
        waiting = self._scheduler._trigger2tasks
        # A timer from before the search may be due at any time.
        if all(each in self._due for each in waiting if isinstance(each, self._timer)):
            variables, places = list[tuple[str, object]](), list[object]()
            for trigger, tasks in waiting.items():
                places.append(self._due[trigger] - now if trigger in self._due else trigger)
                for frame in (frame for task in tasks for frame in _frames(task._coro)):
                    places.append((frame.f_code, frame.f_lasti))
                    if is_harness(frame.f_code.co_filename):
                        variables += [(name, _value(v)) for name, v in frame.f_locals.items()]
            self._states.append((variables, (tuple(places), values_of(self._signals or []))))
        if not self._steps:
            self._stop()
            states = [
                (tuple(pair for pair in variables if pair[0] in self._deciding), rest)
                for variables, rest in self._states
            ]
            if len(set(states)) < len(states):
                self._end(f"it waits for something that never happens, at {self._waits_at()}")

    def _waits_at(self) -> str:
        main = import_module("cocotb")._regression_manager._running_test._main_task
        frames = [f for f in _frames(main._coro) if is_harness(f.f_code.co_filename)]
        return f"{frames[-1].f_code.co_filename}:{frames[-1].f_lineno}" if frames else "its start"

    def _entered(self, frame: FrameType, event: str, argument: object) -> Any:
        if is_harness(frame.f_code.co_filename):
            return self._ran
        caller = frame.f_back
        is_of_the_test = caller and is_harness(caller.f_code.co_filename)
        is_a_task = caller and caller.f_code.co_name == "_advance" and _is_resumed(frame)
        is_plain = frame.f_globals.get("__name__", "").startswith(_PLAIN_MODULES)
        # This also ends the search where one test ends and the next is started.
        has_loops = frame.f_globals.get("__name__") in (
            "cocotb._extended_awaitables",
            "cocotb._test",
        )
        if has_loops or ((is_of_the_test or is_a_task) and not is_plain):
            self._stop()
        return None

    def _called(self, frame: FrameType, event: str, function: object) -> None:
        is_unknown = event == "c_call" and function not in _PLAIN_FUNCTIONS
        if is_unknown and is_harness(frame.f_code.co_filename):
            self._stop()

    def _ran(self, frame: FrameType, event: str, argument: object) -> Any:
        if event == "line" and not self.is_over:
            names = _deciding_names(frame.f_code.co_filename, frame.f_lineno)
            if names is None:
                self._stop()
            self._deciding |= names or set()
        return self._ran


def _simulated_time() -> int:
    high, low = import_module("cocotb.simulator").get_sim_time()
    return int(high << 32 | low)


def _is_resumed(frame: FrameType) -> bool:
    from inspect import CO_COROUTINE

    return bool(frame.f_code.co_flags & CO_COROUTINE)


def _frames(coroutine: Any) -> Iterator[FrameType]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame
        coroutine = coroutine.cr_await


def _value(value: Any) -> object:
    if isinstance(value, int | str):
        return type(value), value
    if isinstance(value, float) or type(value).__module__.startswith("cocotb.types"):
        return repr(value)
    # An object that is made anew may get the address of an old one, so it is kept.
    return _Identity(value), len(value) if isinstance(value, list | dict | set) else 0


class _Identity:
    """An object that equals only itself, whatever its own comparison says."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and self.value is other.value

    def __hash__(self) -> int:
        return id(self.value)


@cache
def _deciding_names(file: str, line: int) -> set[str] | None:
    """The names that a line's statements act on. None if they may change more than variables."""
    statements = [node for node in ast.walk(tree_of(file)) if isinstance(node, ast.stmt)]
    shared = {n for s in statements if isinstance(s, ast.Global | ast.Nonlocal) for n in s.names}
    names: set[str] = set()
    for statement in (each for each in statements if line in _own_lines(each)):
        read = _read_by(statement, shared)
        if read is None:
            return None
        names |= read
    return names


def _read_by(statement: ast.stmt, shared: set[str]) -> set[str] | None:
    if isinstance(statement, _WITH_NO_EFFECT):
        return set()
    if isinstance(statement, ast.If | ast.While):
        return _names_in(statement.test)
    if isinstance(statement, ast.Assert):
        # It can only fail the test, as the wait does.
        return set()
    if isinstance(statement, ast.Expr | ast.Return):
        called = getattr(statement.value, "func", None)
        shows = getattr(called, "attr", getattr(called, "id", "")) in _ONLY_SHOWS
        return set() if shows else _names_in(statement)
    if not isinstance(statement, ast.Assign | ast.AugAssign):
        return None
    (target, *others) = (
        statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    )
    if isinstance(target, ast.Name) and target.id not in shared and not others:
        return _names_in(statement.value) - {target.id}
    sets_a_signal = isinstance(target, ast.Attribute) and target.attr == "value" and not others
    return _names_in(statement) if sets_a_signal else None


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _own_lines(statement: ast.stmt) -> range:
    """Without those of the statements inside it."""
    body = getattr(statement, "body", None)
    last = max(body[0].lineno - 1, statement.lineno) if body else statement.end_lineno
    return range(statement.lineno, (last or statement.lineno) + 1)
