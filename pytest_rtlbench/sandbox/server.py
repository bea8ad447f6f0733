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
import time

from pytest_rtlbench.sandbox import confinement

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, NoReturn

# Limits count CPU time. This only ends a process that waits for ever without using any.
_WALL_SECONDS_PER_CPU_SECOND = 60
_SHORT_JOB_SECONDS = 0.02
_ALL_CORES = os.sched_getaffinity(0) if sys.platform == "linux" else set()
# A job writes its output files to these handles and up, through links in its folder.
FIRST_OUTPUT = 32
# Python ignores these, and a child must die of them.
_RESTORED = (_signal.SIGPIPE, _signal.SIGXFSZ)


def serve(warm_up: Callable[[Any], dict[str, Any]] | None = None) -> None:
    """`warm_up` is given the owner's set-up. It returns where a forked child finds its job."""
    owner = int(os.environ.pop("RTLBENCH_SOCKET"))
    os.set_inheritable(owner, False)
    requests = open(owner, "rb", closefd=False)  # noqa: SIM115
    try:
        readable, setup = marshal.load(requests)
    except (EOFError, OSError):
        _leave()
    own_job = warm_up(setup) if warm_up and setup else None
    confinement.limit_resources()
    confinement.confine(os.getcwd(), readable)
    gc.freeze()
    answer: Any = "ready"
    while True:
        try:
            os.write(owner, marshal.dumps(answer))
            command, job, cpu_seconds, outputs, core = marshal.load(requests)
        except (EOFError, OSError):
            _leave()
        # The owner waits, so its core is free. A short job is a tenth slower on any other.
        _move(0, _ALL_CORES if core is None else {core})
        # Tools carry on in silence when a disk is full for a moment. A pipe loses nothing.
        handles = [1, 2, *range(FIRST_OUTPUT, FIRST_OUTPUT + outputs)]
        try:
            readers, writers = zip(*(os.pipe() for _ in range(len(handles) + 1)), strict=True)
            report_to, streams = writers[0], dict(zip(handles, writers[1:], strict=True))
            if job is not None:
                job["report_to"] = report_to
            if job is None or own_job is None:
                child = _spawn(command, job, cpu_seconds, report_to, streams)
            elif not (child := os.fork()):
                os.close(owner)
                _become_job(cpu_seconds, streams)
                own_job.update(job)
                return
        except OSError as error:
            answer = f"{command[0]} could not be started: {error.strerror}"
            continue
        for writer in writers:
            os.close(writer)
        answer = _wait(child, readers, owner, cpu_seconds)


def _become_job(cpu_seconds: int, streams: dict[int, int]) -> None:
    try:
        for handle, writer in streams.items():
            os.dup2(writer, handle)
        for number in _RESTORED:
            _signal.signal(number, _signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds + 1))
    except (OSError, ValueError) as error:
        # A fork must never go on as a second server.
        os.write(2, f"the shell's `ulimit -n` or `ulimit -t` may be too low: {error}".encode())
        os._exit(1)


def _spawn(
    command: list[str], job: Any, cpu_seconds: int, report_to: int, streams: dict[int, int]
) -> int:
    os.set_inheritable(report_to, True)
    can_limit_others = hasattr(resource, "prlimit")
    if not can_limit_others:
        command = ["/bin/sh", "-c", f'ulimit -St {cpu_seconds}; exec "$@"', "sh", *command]
    child = os.posix_spawn(
        command[0],
        command,
        {**os.environ, "RTLBENCH_JOB": marshal.dumps(job).hex()} if job else {"TMPDIR": "."},
        file_actions=[(os.POSIX_SPAWN_DUP2, writer, handle) for handle, writer in streams.items()],
        setsigdef=_RESTORED,
    )
    if can_limit_others:
        resource.prlimit(child, resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds + 1))
    return child


def _wait(
    child: int, readers: Sequence[int], owner: int, cpu_seconds: int
) -> tuple[int, list[bytes]]:
    """The child's exit code, and all that came through the pipes. The first closes as it ends."""
    received = {reader: bytearray() for reader in readers}
    events, has_ended = select.poll(), False
    for handle in (*readers, owner):
        events.register(handle, select.POLLIN)
    short_until: float | None = time.monotonic() + _SHORT_JOB_SECONDS
    while True:
        if short_until and time.monotonic() >= short_until:
            short_until = None
            _move(child, _ALL_CORES)
        seconds = _SHORT_JOB_SECONDS if short_until else cpu_seconds * _WALL_SECONDS_PER_CPU_SECOND
        ready = dict(events.poll(0 if has_ended else seconds * 1000))
        is_too_much = max(map(len, received.values())) >= confinement.FILE_BYTES
        if has_ended and not ready:
            break
        if owner in ready or is_too_much or not (ready or short_until):
            os.kill(child, _signal.SIGKILL)
            break
        for reader in ready:
            received[reader] += (part := os.read(reader, 1 << 16))
            if not part:
                events.unregister(reader)
                has_ended |= reader == readers[0]
    for reader in readers:
        os.close(reader)
    _, how, used = os.wait4(child, 0)
    status = -_signal.SIGXFSZ if is_too_much else os.waitstatus_to_exitcode(how)
    if status == -_signal.SIGXCPU and used.ru_utime + used.ru_stime < cpu_seconds / 2:
        # That was not our limit, but someone else's signal.
        status = -_signal.SIGKILL
    return status, list(map(bytes, received.values()))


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
