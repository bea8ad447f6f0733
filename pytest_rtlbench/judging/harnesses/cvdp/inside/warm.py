"""One vvp that has imported pytest and cocotb, and forks for each harness and each simulation.

vvp starts Python before it opens a design. A job forks once more to run pytest, and itself stays as
it was, so that each simulation that pytest asks for is a fork of a vvp that has run nothing yet.
"""

import ctypes
import marshal
import os
import socket
import sys
import traceback
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

from pytest_rtlbench.judging.harnesses.cvdp.inside import runner, simulation
from pytest_rtlbench.judging.harnesses.cvdp.inside.runner import Simulation
from pytest_rtlbench.sandbox.confinement import die_with_parent, libc
from pytest_rtlbench.sandbox.server import serve

IMAGE = "sim.vvp"
# cocotb reads these as a simulation starts. It may have read its other variables on import.
_READ_LATE = {
    f"COCOTB_{name}"
    for name in ("TOPLEVEL", "TEST_MODULES", "RESULTS_FILE", "RANDOM_SEED", "TESTCASE")
}
# In cocotb's command, the image comes after the program and the four words that load cocotb.
_PLACE_OF_THE_IMAGE = 5
_job: dict[str, Any] = {}
# vvp goes on using the arguments that it is given.
_kept_arguments: list[Any] = []


def serve_jobs() -> None:
    """It returns only in a fork that is to simulate, and vvp then loads the design."""
    serve(_warm_up)
    os.environ.update(_job["environment"])
    ours, theirs = socket.socketpair()
    if not (harness := os.fork()):
        ours.close()
        _run_pytest(theirs)
    theirs.close()
    requests = ours.makefile("rb")
    # If pytest is killed, its status says so.
    with suppress(ConnectionError):
        while requests.peek(1):
            wanted = Simulation(*marshal.load(requests))
            if not (child := os.fork()):
                _become(wanted)
                return
            ours.sendall(marshal.dumps(_status_of(child)))
    status = _status_of(harness)
    if status < 0:
        os.kill(os.getpid(), -status)
    os._exit(status)


def _warm_up(setup: object) -> dict[str, Any]:
    for name in ("_init", "clock", "triggers", "queue", "utils"):
        import_module(f"cocotb.{name}")
    for name in ("pygpi.entry", "cocotb_tools._coverage", "pdb", "pickle", "unittest"):
        import_module(name)
    simulation.prepare_assertions()
    return _job


def _run_pytest(zygote: socket.socket) -> NoReturn:
    status = 3
    try:
        die_with_parent()
        os.chdir(_job["folder"])
        _add_to_the_path(os.environ["PYTHONPATH"])
        sys.argv = ["pytest", *_job["arguments"]]
        runner.start = partial(_start_warm, zygote, zygote.makefile("rb"))
        status = int(import_module("pytest").main())
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(status)


def _start_warm(zygote: socket.socket, answers: Any, wanted: Simulation) -> int:
    settings = {name for name in wanted.environment if name.startswith(("COCOTB_", "GPI_"))}
    is_usual = wanted.command[_PLACE_OF_THE_IMAGE] == f"{wanted.folder}/{IMAGE}"
    if not is_usual or settings - _READ_LATE:
        return runner.start_cold(wanted)
    zygote.sendall(marshal.dumps(tuple(wanted)))
    return int(marshal.load(answers))


def _become(wanted: Simulation) -> None:
    log = os.open(wanted.log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.chdir(wanted.folder)
    os.environ.clear()
    os.environ.update(wanted.environment)
    _add_to_the_path(os.environ["PYTHONPATH"])
    words = [word.encode() for word in wanted.command[_PLACE_OF_THE_IMAGE:]]
    _kept_arguments.append(arguments := (ctypes.c_char_p * (len(words) + 1))(*words, None))
    # This is vvp's vpi_set_vlog_info, from which the design and cocotb get their plusargs.
    libc._Z17vpi_set_vlog_infoiPPc(len(words), arguments)


def _add_to_the_path(folders: str) -> None:
    sys.path[:0] = [each for each in folders.split(os.pathsep) if each not in sys.path]


def _status_of(child: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
