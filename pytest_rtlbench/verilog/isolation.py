"""Running slang in a process of its own, since some texts crash it or take all memory."""

import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from queue import LifoQueue
from typing import Any, Concatenate, ParamSpec, TypeVar

from pytest_rtlbench.errors import RtlbenchError, ToolError
from pytest_rtlbench.sandbox.evidence import require_usual_limits
from pytest_rtlbench.support.machine import cores

P = ParamSpec("P")
T = TypeVar("T")
Reader = Callable[Concatenate[str, P], T]

# A shorter text cannot nest deeply enough to exhaust a stack while it is only parsed.
_SAFE_CHARACTERS = 4000
_CPU_SECONDS, _STACK_BYTES, _MEMORY_BYTES = 20, 256 << 20, 2 << 30
_WALL_SECONDS = 600
_SERVE = (
    f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); "
    "from pytest_rtlbench.verilog.isolation import serve; serve()"
)

_is_serving = False
# By process id: a forked child must not speak to its parent's helper.
_helpers: dict[int, "LifoQueue[_Helper]"] = {}


class ParserError(RtlbenchError):
    """A text that makes slang crash each time, or run out of time or memory."""


def parses(function: Reader[P, T]) -> Reader[P, T]:
    """Marks a function that parses its first argument, and returns plain data."""
    return _isolated(function, _SAFE_CHARACTERS)


def elaborates(function: Reader[P, T]) -> Reader[P, T]:
    """Marks one that also elaborates it, which even a short text can make endless."""
    return _isolated(function, 0)


def _isolated(function: Reader[P, T], safe_characters: int) -> Reader[P, T]:
    @wraps(function)
    def call(source: str, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        if _is_serving or len(source) <= safe_characters:
            # `from pyslang.syntax import` would fail, not wait, while another thread loads pyslang.
            import_module("pyslang")
            return function(source, *arguments, **keywords)
        name = f"{function.__module__}:{function.__name__}"
        with _idle_helper() as helper:
            result: T = helper.ask((name, (source, *arguments), keywords))
        if isinstance(result, ParserError):
            require_usual_limits()
        if isinstance(result, Exception):
            raise result
        return result

    return call


@contextmanager
def _idle_helper() -> Iterator["_Helper"]:
    """The one that was used last, so that another starts only when threads have to share."""
    if os.getpid() not in _helpers:
        new = LifoQueue[_Helper]()
        # slang has less than half of a judge's work.
        for _ in range(max(cores() // 2, 1)):
            new.put(_Helper())
        _helpers.setdefault(os.getpid(), new)
    idle = _helpers[os.getpid()]
    helper = idle.get()
    try:
        yield helper
    finally:
        idle.put(helper)


class _Helper:
    """A process that runs slang. It starts on first use, and again after it has died."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, request: object) -> Any:
        for _ in range(2):
            try:
                return self._exchange(request)
            except (EOFError, OSError, pickle.UnpicklingError) as error:
                if not self._process:
                    raise ToolError(f"the parser could not be started: {error}") from None
                status = self._end(wait=True)
            except BaseException:
                # Its answer would be taken for that of the next request.
                self._end(wait=False)
                raise
            if status == -signal.SIGPROF:
                raise ParserError(f"the parser took more than {_CPU_SECONDS} s of CPU time")
        require_usual_limits()
        if status < 0 and -status not in (signal.SIGKILL, signal.SIGTERM):
            raise ParserError(f"the parser crashed with signal {-status}")
        raise ToolError(f"the parser's process ended with status {status}")

    def _exchange(self, request: object) -> Any:
        self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-c", _SERVE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        pickle.dump(request, self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def _end(self, *, wait: bool) -> int:
        process, self._process = self._process, None
        if not process:
            return 0
        if not wait:
            process.kill()
        with suppress(OSError):
            process.communicate()
        return process.wait()


def serve() -> None:
    """Answer requests until the owner is gone."""
    global _is_serving
    _is_serving = True
    for limit, value in ((resource.RLIMIT_DATA, _MEMORY_BYTES), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError):
            resource.setrlimit(limit, (value, value))
    # slang recurses once for each term of an expression.
    threading.stack_size(_STACK_BYTES)
    thread = threading.Thread(target=_answer_requests)
    thread.start()
    thread.join()
    os._exit(0)


def _answer_requests() -> None:
    with suppress(EOFError, OSError):
        while True:
            name, arguments, keywords = pickle.load(sys.stdin.buffer)
            signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
            # A text could make the preprocessor wait on a device, which takes no CPU time.
            signal.alarm(_WALL_SECONDS)
            try:
                result = resolve_name(name)(*arguments, **keywords)
            except RtlbenchError as error:
                result = error
            except (ImportError, OSError) as error:
                result = ToolError(f"the parser cannot run: {error}")
            except Exception as error:
                result = ParserError(f"the parser failed with {type(error).__name__}: {error}")
            signal.alarm(0)
            pickle.dump(result, sys.stdout.buffer)
            sys.stdout.buffer.flush()
