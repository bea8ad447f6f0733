"""The cocotb side of a simulation: watches the testbench, and reports what it read.

It uses cocotb's simulator interface without the test scheduler, whose set-up costs several times
as much as a typical simulation. Python sleeps until the first counted error or the end.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import marshal
import os
from importlib import import_module

from pytest_rtlbench.sandbox.confinement import die_with_parent, hold_back_stop_signals, libc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

simulator = import_module("cocotb.simulator")
_flush = libc.fflush

SAMPLES_AFTER_FAILURE = 3
# Well below what the sandbox lets through.
_MOST_BITS_REPORTED = 4 << 20

job: dict[str, Any] = {}
if "RTLBENCH_JOB" in os.environ:
    job.update(marshal.loads(bytes.fromhex(os.environ["RTLBENCH_JOB"])))


def load_entry() -> None:
    """cocotb calls this when the design is loaded and time is about to start."""
    die_with_parent()
    hold_back_stop_signals()
    _watch_time(*job["progress"])
    if job["watch"] == "cocotb":
        os.environ.update(job["environment"])
        return
    if job["watch"] == "end":
        simulator.set_sim_event_callback(lambda: _report(seconds=_now()))
        return
    top = simulator.get_root_handle(job["top"])
    if job["watch"] == "flag":
        _watch_flag(top)
    elif job["whole_history"]:
        _watch_all_samples(top)
    else:
        _watch_counters(top)


def _watch_flag(top: Any) -> None:
    flag = top.get_handle_by_name(job["names"]["passed"])

    def report() -> None:
        _report(passed=flag.get_signal_val_binstr() == "1", seconds=_now())

    def changed() -> None:
        if flag.get_signal_val_binstr() == "1":
            report()
        simulator.register_value_change_callback(flag, changed, simulator.VALUE_CHANGE)

    changed()
    simulator.set_sim_event_callback(report)


def _watch_counters(top: Any) -> None:
    stats = top.get_handle_by_name(job["names"]["stats"])
    since_failure = top.get_handle_by_name(job["names"]["since_failure"])

    def read() -> dict[str, Any]:
        bits = stats.get_signal_val_binstr()
        errors, clocks = int(bits[:32], 2), int(bits[-32:], 2)
        counters: dict[str, Any] = {"errors": errors, "time": int(bits[32:64], 2), "clocks": clocks}
        counters["to_the_end"] = job["to_the_end"]
        if errors and since_failure and job["signals"] and not job["to_the_end"]:
            failed = clocks - since_failure.get_signal_val_long()
            ring = top.get_handle_by_name(job["names"]["history"])
            size = ring.get_num_elems()
            first = max(1, clocks - size + 1)
            words = [ring.get_handle_by_index(n % size) for n in range(first, clocks + 1)]
            signals = [top.get_handle_by_name(name) for name in job["signals"]]
            counters["failed_at"] = failed - first
            counters["history"] = [word.get_signal_val_binstr() for word in words]
            counters["widths"] = [len(signal.get_signal_val_binstr()) for signal in signals]
        return counters

    def report() -> None:
        _report(**read())

    def changed() -> None:
        if since_failure.get_signal_val_long() < SAMPLES_AFTER_FAILURE:
            simulator.register_value_change_callback(since_failure, changed, simulator.VALUE_CHANGE)
        elif job["final_blocks"]:
            # They may print a verdict. cocotb does not call back after a stop of its own.
            _send(read())
            simulator.stop_simulator()
        else:
            report()

    simulator.set_sim_event_callback(report)
    if since_failure and not job["to_the_end"]:
        changed()


def _watch_all_samples(top: Any) -> None:
    """Copy each sample from the testbench's ring. A run with too many of them reports none."""
    stats, since_failure, ring = (
        top.get_handle_by_name(job["names"][key]) for key in ("stats", "since_failure", "history")
    )
    words = [ring.get_handle_by_index(number) for number in range(ring.get_num_elems())]
    widths = [len(top.get_handle_by_name(name).get_signal_val_binstr()) for name in job["signals"]]
    history: list[str] = []

    def copy(unwritten: int) -> None:
        clocks = int(stats.get_signal_val_binstr()[-32:], 2)
        if clocks * sum(widths) > _MOST_BITS_REPORTED:
            _report(history_is_too_long=True)
        while len(history) < clocks - unwritten:
            history.append(words[(len(history) + 1) % len(words)].get_signal_val_binstr())

    def changed() -> None:
        # The testbench counts a sample before it keeps it.
        copy(unwritten=1)
        simulator.register_value_change_callback(stats, changed, simulator.VALUE_CHANGE)

    def report() -> None:
        copy(unwritten=0)
        failed_at = len(history) - since_failure.get_signal_val_long() - 1
        time = int(stats.get_signal_val_binstr()[32:64], 2)
        _report(history=history, widths=widths, failed_at=failed_at, time=time)

    simulator.set_sim_event_callback(report)
    changed()


def _now() -> float:
    high, low = simulator.get_sim_time()
    return float((high << 32 | low) * 10.0 ** simulator.get_precision())


def _watch_time(steps: int, seconds: float) -> None:
    """The kernel ends the process after `seconds` of CPU time without `steps` of simulated time.

    A zero-delay loop never comes back to Python, so nothing in Python could end it.
    """

    def rewind(*_: object) -> None:
        _signal.setitimer(_signal.ITIMER_PROF, seconds)

    def at_step() -> None:
        if job["until"] and _now() > job["until"]:
            if job["watch"] != "end":
                _report(endless=True)
            # A final block has yet to say how far the testbench came.
            _send({"endless": True})
            simulator.stop_simulator()
            return
        rewind()
        simulator.register_timed_callback(steps, after_steps)

    def after_steps() -> None:
        rewind()
        # Timers alone would keep a simulation alive that has run out of events.
        simulator.register_nextstep_callback(at_step)

    at_step()
    if job["watch"] == "cocotb":
        # A user's test may compute for long in one time step. This handler runs only while it does.
        _signal.signal(_signal.SIGVTALRM, rewind)
        _signal.setitimer(_signal.ITIMER_VIRTUAL, seconds / 10, seconds / 10)


def _send(facts: dict[str, Any]) -> None:
    with open(job["report_to"], "wb", closefd=False) as pipe:
        marshal.dump(facts, pipe)


def _report(**facts: object) -> NoReturn:
    _flush(None)
    _send(facts)
    os._exit(0)
