"""Timing a command, for the scripts beside this one."""

import os
import resource
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]


class Measured(NamedTuple):
    seconds: float
    # Peak resident memory, sampled five times a second.
    controller_mb: float
    worker_mb: float


def cap_memory():
    """From now on, no process that this one starts can take more than 2 GiB."""
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))


def measure(command, folder, **environment):
    peaks, done = [0, 0], threading.Event()

    def watch(process):
        while not done.wait(0.2):
            with suppress(psutil.Error):
                peaks[0] = max(peaks[0], process.memory_info().rss)
                peaks[1] = max([peaks[1], *(c.memory_info().rss for c in process.children())])

    environment = os.environ | environment
    # Python's default is to keep bytecode, and the figures are for that.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as child:
        threading.Thread(target=watch, args=[psutil.Process(child.pid)], daemon=True).start()
    done.set()
    if child.returncode not in (0, 1, 5):
        sys.exit(f"{command} ended with status {child.returncode}")
    return Measured(time.perf_counter() - start, peaks[0] / 1e6, peaks[1] / 1e6)
