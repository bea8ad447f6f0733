"""The judges that the Python API keeps for as long as its process lives."""

import atexit
import os
import threading

from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.simulators.limits import Limits

_lock = threading.Lock()
# By process id: a forked child must not speak to its parent's simulators.
_judges: dict[tuple[int, str | None, Limits], Judge] = {}


def process_judge(iverilog: str | None, timeout: float | None = None) -> Judge:
    limits = Limits(timeout) if timeout else Limits()
    key = os.getpid(), iverilog, limits
    with _lock:
        if key not in _judges:
            # Training never sees the same code twice, and would only fill the saved verdicts.
            _judges[key] = Judge(JudgeSettings(iverilog, limits, no_cache=True))
        return _judges[key]


@atexit.register
def _close_judges() -> None:
    for (process, *_), judge in _judges.items():
        if process == os.getpid():
            judge.close()
