"""Telling a failure that a design causes from one that the tools or the machine cause.

A tool that names a line of the code has given evidence. One that crashes, or fails in silence, has
not, and only an experiment can show whether the design is the cause.
"""

import resource
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from pytest_rtlbench.errors import ToolError, explain
from pytest_rtlbench.sandbox.confinement import FILE_BYTES, MEMORY_BYTES

T = TypeVar("T")
_ATTEMPTS, _PAUSE_SECONDS = 3, 0.1
# For each option of `ulimit`, its resource and the least that leaves the tools what we allow them.
_USUAL_LIMITS = {
    "-f": (resource.RLIMIT_FSIZE, FILE_BYTES),
    "-v": (resource.RLIMIT_AS, MEMORY_BYTES),
    "-d": (resource.RLIMIT_DATA, MEMORY_BYTES),
    "-s": (resource.RLIMIT_STACK, 4 << 20),
}
_is_control = ContextVar("is_control", default=False)
# How many unexplained failures have stood in this process. Nothing that may rest on one is saved.
unexplained_failures = 0


def retried(work: Callable[[], T]) -> T:
    """Run `work`, and again after an error of a tool or the machine. Raises ToolError at last."""
    for attempt in range(_ATTEMPTS):
        try:
            return work()
        except (ToolError, OSError) as error:
            reason = explain(error)
        # Other jobs may free the space, processes or file handles that were lacking.
        time.sleep(attempt * _PAUSE_SECONDS)
    raise ToolError(f"{reason} ({_ATTEMPTS} attempts)")


def confirmed(
    attempt: Callable[[], T], doubt: Callable[[T], str], control: Callable[[], None]
) -> T:
    """Run `attempt`, and again if it fails in a way that the tool does not explain.

    `doubt` describes such a failure, and is empty for any other result. The failure stands only if
    it comes every time, while the same tools get through `control`, which is work that is known
    to be right. Otherwise this raises ToolError.
    """
    global unexplained_failures
    result = attempt()
    for _ in range(_ATTEMPTS - 1):
        if not (failure := doubt(result)):
            return result
        if _is_control.get():
            raise ToolError(f"a tool fails even on a design that is known to be right: {failure}")
        token = _is_control.set(True)
        try:
            control()
        finally:
            _is_control.reset(token)
        result = attempt()
    if doubt(result):
        require_usual_limits()
        unexplained_failures += 1
    return result


def require_usual_limits() -> None:
    """Raise ToolError if a tool's crash or lack of room may come from a limit that is not ours."""
    for option, (limit, least) in _USUAL_LIMITS.items():
        inherited = resource.getrlimit(limit)[0]
        if inherited != resource.RLIM_INFINITY and inherited < least:
            raise ToolError(
                f"a tool failed, and may have met this shell's `ulimit {option}`: raise that to "
                f"{least >> 20:,} MiB or more"
            )
