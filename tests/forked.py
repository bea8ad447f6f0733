"""Runs pytest or rtlbench in a fork of a process that has imported them, to save start-up time.

The tests of signals, of start-up and of the installed package start real commands instead.
"""

import multiprocessing
import os
import sys
import tempfile
from pkgutil import resolve_name

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *(
            "pytest",
            "execnet",
            "pdb",
            "mpmath",
            "jinja2",
            "requests",
            "rapidfuzz.fuzz",
            "pyslang",
            "forked",
        ),
        *("pytest_rtlbench.plugin.controller", "pytest_rtlbench.simulators.icarus.simulator"),
        *("pytest_rtlbench.judging.harnesses.verilogeval.harness", "pytest_rtlbench.sandbox.pool"),
    ]
)


def run_forked(main, arguments, folder, environment):
    """The exit status and the two outputs of the function `main`, given as MODULE:NAME."""
    with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
        work = (main, list(map(str, arguments)), folder, environment, out.name, err.name)
        process = _CONTEXT.Process(target=_become, args=work)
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
