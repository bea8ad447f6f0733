"""Runs pytest or rtlbench in a fork of a process that has imported them, to save start-up time.

preloaded.py is what that process does beforehand. The tests of signals, of start-up and of the
installed package start real commands instead.
"""

import multiprocessing
import os
import sys
import tempfile
import threading
from functools import cache
from multiprocessing import forkserver
from pkgutil import resolve_name
from unittest.mock import patch

_STARTING = threading.Lock()


@cache
def _fork_server():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["preloaded"])
    # The server is not told of pytest's sys.path, and numpy's threads would not survive a fork.
    with patch.dict(os.environ, PYTHONPATH=os.path.dirname(__file__), OPENBLAS_NUM_THREADS="1"):
        forkserver.ensure_running()
    return context


def run_forked(main, arguments, folder, environment):
    """The exit status and the two outputs of the function `main`, given as MODULE:NAME."""
    with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
        work = (main, list(map(str, arguments)), folder, environment, out.name, err.name)
        with _STARTING:
            process = _fork_server().Process(target=_become, args=work)
            process.start()
        process.join(600)
        process.kill()
        return process.exitcode, out.read(), err.read()


def _become(main, arguments, folder, environment, out, err):
    for stream, path in ((1, out), (2, err)):
        os.dup2(os.open(path, os.O_WRONLY), stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    sys.argv[1:] = arguments
    sys.exit(int(resolve_name(main)(arguments)))
