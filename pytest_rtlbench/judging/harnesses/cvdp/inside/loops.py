"""Following a test through its loops: whether it gets on, and whether it can ever reach the end."""

import ast
import dis
import gc
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache
from types import CodeType, CoroutineType, FrameType, GeneratorType
from typing import Any

from pytest_rtlbench.judging.harnesses.cvdp.inside.events import is_harness, tree_of

# Twenty times upstream's limit, so that no faster machine would reach the loop's end either.
_HOPELESS_SECONDS = 20 * 600
_MEASURED_SECONDS = 1
_COUNTERS = (type(iter(range(1))), type(iter(range(1 << 64))))
# With one of these, a test may get out of a loop early and still pass.
_WAYS_OUT = (ast.Break, ast.Return, ast.Try, ast.With)
_PLAIN_VALUES = (int, float, bool, str, type(None))
# For each function of the harness, the rounds that its `for` loops have made.
_rounds: Counter[CodeType] = Counter()


def count_rounds() -> None:
    """Have the interpreter tell of each jump back to the head of a `for` loop in the harness."""
    monitoring = vars(sys)["monitoring"]

    def jumped(code: CodeType, source: int, target: int) -> object:
        heads = ("FOR_ITER", "GET_ANEXT", "EXTENDED_ARG")
        if not is_harness(code.co_filename) or dis.opname[code.co_code[target]] not in heads:
            return monitoring.DISABLE
        _rounds[code] += 1
        return None

    monitoring.use_tool_id(monitoring.OPTIMIZER_ID, "rtlbench")
    monitoring.register_callback(monitoring.OPTIMIZER_ID, monitoring.events.JUMP, jumped)
    monitoring.set_events(monitoring.OPTIMIZER_ID, monitoring.events.JUMP)


class LoopWatch:
    """The loops over a range in which the test itself stands, and their pace."""

    def __init__(self) -> None:
        # For each loop's counter, the CPU time when it was first seen and its rounds left then.
        self._first_seen: dict[Any, tuple[float, int]] = {}

    def hopeless_loop(self, test: Any, now: float) -> str:
        """Words for a loop such as a count to 2 ** 32, or nothing."""
        place = ""
        for frame, counters in _awaited(test):
            if is_harness(frame.f_code.co_filename):
                if _has_a_way_out(frame.f_code.co_filename, frame.f_lineno):
                    break
                place = f"{frame.f_code.co_filename}:{frame.f_lineno}"
            for counter in counters:
                left = counter.__length_hint__()
                start, left_then = self._first_seen.setdefault(counter, (now, left))
                spent, done = now - start, left_then - left
                if spent > _MEASURED_SECONDS and done and left * spent / done > _HOPELESS_SECONDS:
                    return f"its loop at {place} has more rounds than could be run in hours"
        return ""


def place_of(coroutine: Any) -> tuple[object, ...]:
    """Where a task stands: its lines, its rounds of loops, and the numbers that those test."""
    place: list[object] = []
    for frame, counters in _awaited(coroutine):
        place += [frame.f_code, frame.f_lineno, _rounds[frame.f_code]]
        place += [each.__length_hint__() for each in counters]
        place += [each for each in _tested_values(frame) if type(each) in _PLAIN_VALUES]
    return tuple(place)


def has_known_place(coroutine: Any) -> bool:
    """Whether a task's `while` loops test nothing but signals and plain values.

    A list may be getting shorter, for example, and a call may tell the time.
    """
    values = (each for frame, _ in _awaited(coroutine) for each in _tested_values(frame))
    of_cocotb = ("cocotb.handle", "cocotb.types")
    return all(type(v) in _PLAIN_VALUES or type(v).__module__.startswith(of_cocotb) for v in values)


def line_of(coroutine: Any) -> str:
    """The harness's line at which a task waits."""
    frames = [frame for frame, _ in _awaited(coroutine) if is_harness(frame.f_code.co_filename)]
    return f"{frames[-1].f_code.co_filename}:{frames[-1].f_lineno}" if frames else "its start"


def _tested_values(frame: FrameType) -> list[object]:
    """What the names in the conditions around a frame's line stand for. Built-in ones give None."""
    file = frame.f_code.co_filename
    names = _tested_by_loops(file, frame.f_lineno) if is_harness(file) else []
    return [frame.f_locals.get(name, frame.f_globals.get(name)) for name in names]


def _awaited(waiter: Any) -> Iterator[tuple[FrameType, list[Any]]]:
    """From the test inwards, each waiting function and the counters of the loops that it is in."""
    while waiter is not None:
        # A loop's counter is on the function's stack, which only the garbage collector shows.
        held = gc.get_referents(waiter)
        if isinstance(waiter, CoroutineType) and waiter.cr_frame:
            yield waiter.cr_frame, [each for each in held if isinstance(each, _COUNTERS)]
            waiter = waiter.cr_await
        elif isinstance(waiter, GeneratorType):
            waiter = waiter.gi_yieldfrom
        else:
            is_wrapper = type(waiter).__name__ == "coroutine_wrapper"
            waiter = held[0] if is_wrapper else None


@cache
def _tested_by_loops(file: str, line: int) -> list[str]:
    """The names in all conditions of the `while` loops around a line."""
    inside = (
        n for loop in _around(file, line) if isinstance(loop, ast.While) for n in ast.walk(loop)
    )
    tests = [node.test for node in inside if isinstance(node, ast.While | ast.If)]
    return [each.id for test in tests for each in ast.walk(test) if isinstance(each, ast.Name)]


@cache
def _has_a_way_out(file: str, line: int) -> bool:
    blocks = [n for n in _around(file, line) if isinstance(n, ast.For | ast.Try | ast.With)]
    return any(isinstance(each, _WAYS_OUT) for block in blocks for each in ast.walk(block))


def _around(file: str, line: int) -> list[ast.stmt]:
    statements = (node for node in ast.walk(tree_of(file)) if isinstance(node, ast.stmt))
    return [each for each in statements if each.lineno <= line <= (each.end_lineno or line)]
