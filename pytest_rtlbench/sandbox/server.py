"""The confined process that starts every command for one `Sandbox`.

It is plain Python, or lives inside a program that is kept warm. There `serve` returns in a forked
child, so that the program carries on with one job. Every page of memory here makes each fork
slower, so it imports very little.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import gc
import marshal
import os
import resource
import select
import sys

from pytest_rtlbench.sandbox import confinement

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

# Limits count CPU time. This only ends a process that waits for ever without using any.
_WALL_SECONDS_PER_CPU_SECOND = 60
_SHORT_JOB_MILLISECONDS = 20
_ALL_CORES = os.sched_getaffinity(0) if sys.platform == "linux" else set()
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_OUTPUTS = {1: "out.log", 2: "err.log"}
# Python ignores these, and a child must die of them.
_RESTORED = (_signal.SIGPIPE, _signal.SIGXFSZ)


def serve(warm_up: Callable[[Any], dict[str, Any]] | None = None) -> None:
    """`warm_up` is given the owner's set-up. It returns where a forked child finds its job."""
    owner = int(os.environ.pop("RTLBENCH_SOCKET"))
    os.set_inheritable(owner, False)
    requests = open(owner, "rb", closefd=False)  # noqa: SIM115
    readable, setup = marshal.load(requests)
    own_job = warm_up(setup) if warm_up and setup else None
    confinement.limit_resources()
    confinement.confine(os.getcwd(), readable)
    gc.freeze()
    answer: Any = "ready"
    while True:
        try:
            os.write(owner, marshal.dumps(answer))
            command, job, cpu_seconds, core = marshal.load(requests)
        except (EOFError, OSError):
            _leave()
        # The owner waits, so its core is free. A short job is a tenth slower on any other.
        _move(0, _ALL_CORES if core is None else {core})
        report_from, report_to = os.pipe()
        if job is not None:
            job["report_to"] = report_to
        if job is None or own_job is None:
            child = _spawn(command, job, cpu_seconds, report_to)
        elif not (child := os.fork()):
            os.close(owner)
            _become_job(cpu_seconds)
            own_job.update(job)
            return
        os.close(report_to)
        answer = _wait(child, report_from, owner, cpu_seconds)


def _become_job(cpu_seconds: int) -> None:
    for stream, name in _OUTPUTS.items():
        os.dup2(os.open(name, _CREATE, 0o600), stream)
    for number in _RESTORED:
        _signal.signal(number, _signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds + 1))


def _spawn(command: list[str], job: Any, cpu_seconds: int, report_to: int) -> int:
    os.set_inheritable(report_to, True)
    can_limit_others = hasattr(resource, "prlimit")
    if not can_limit_others:
        command = ["/bin/sh", "-c", f'ulimit -St {cpu_seconds}; exec "$@"', "sh", *command]
    child = os.posix_spawn(
        command[0],
        command,
        {**os.environ, "RTLBENCH_JOB": marshal.dumps(job).hex()} if job else {"TMPDIR": "."},
        file_actions=[
            (os.POSIX_SPAWN_OPEN, *output, _CREATE, 0o600) for output in _OUTPUTS.items()
        ],
        setsigdef=_RESTORED,
    )
    if can_limit_others:
        resource.prlimit(child, resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds + 1))
    return child


def _wait(child: int, report_from: int, owner: int, cpu_seconds: int) -> tuple[int, bytes]:
    """The child's exit code and report. The pipe closes when the child ends."""
    report = b""
    events = select.poll()
    events.register(report_from, select.POLLIN)
    events.register(owner, select.POLLIN)
    if not events.poll(_SHORT_JOB_MILLISECONDS):
        _move(child, _ALL_CORES)
    while True:
        ready = dict(events.poll(cpu_seconds * _WALL_SECONDS_PER_CPU_SECOND * 1000))
        if owner in ready or not ready:
            os.kill(child, _signal.SIGKILL)
            break
        if not (part := os.read(report_from, 1 << 16)):
            break
        report += part
    os.close(report_from)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), report


def _move(process: int, cores: set[int]) -> None:
    """Choose where a process may run. Where that fails, it only runs a little slower."""
    if _ALL_CORES:
        try:  # noqa: SIM105
            os.sched_setaffinity(process, cores)
        except OSError:
            pass


def _leave() -> NoReturn:
    """The owner is gone, perhaps killed. This status tells the shell above to clean up."""
    os._exit(0)
