"""Timing a command, for the scripts beside this one."""

import os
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
    # Peak resident memory, sampled twice a second.
    controller_mb: float
    worker_mb: float


def measure(command, folder, **environment):
    peaks, done = [0, 0], threading.Event()

    def watch(process):
        while not done.wait(0.5):
            with suppress(psutil.Error):
                peaks[0] = max(peaks[0], process.memory_info().rss)
                peaks[1] = max([peaks[1], *(c.memory_info().rss for c in process.children())])

    start = time.perf_counter()
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | environment, stdout=subprocess.DEVNULL
    ) as child:
        threading.Thread(target=watch, args=[psutil.Process(child.pid)], daemon=True).start()
    done.set()
    if child.returncode not in (0, 1, 5):
        sys.exit(f"{command} ended with status {child.returncode}")
    return Measured(time.perf_counter() - start, peaks[0] / 1e6, peaks[1] / 1e6)
