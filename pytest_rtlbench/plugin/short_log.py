"""Keeping wrong answers out of pytest's list of failures, which would run to thousands of lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pytest

from pytest_rtlbench.plugin.junit import GATES
from pytest_rtlbench.reports.terminal import wrapped
from pytest_rtlbench.support.text import clip, plural

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

_SHOWN = 5


class ShortLog:
    """The first few wrong answers, a line each. pytest's -v, --tb and -r bring back its own lists.

    Faults stay in pytest's list of errors, and are named here if --tb=no has switched that off.
    """

    def __init__(self, config: pytest.Config, nodeids: set[str]) -> None:
        self._nodeids = nodeids
        self._traceback = config.getoption("tbstyle", "auto")
        is_verbose = config.get_verbosity() > 0
        self._wants_details = is_verbose or self._traceback not in ("auto", "no")
        self._wants_lines = is_verbose or config.getoption("reportchars", "fE") != "fE"
        if self._wants_details:
            # In a run with a gate, wrong answers are expected failures.
            config.option.xfail_tb = True
        self._failed: list[pytest.TestReport] = []

    @contextmanager
    def shortened(self, terminal: "TerminalReporter") -> Iterator[None]:
        """For the time in which pytest prints its details, and then its short summary."""
        # For each failure, pytest searches all setup and teardown reports for printed output.
        # That takes minutes with ten thousand misses, so the silent ones of our items go first.
        if reports := terminal.stats.get(""):
            reports[:] = [r for r in reports if r.sections or r.nodeid not in self._nodeids]
        self._failed = list(terminal.stats.get("failed", ()))
        self._list_failures(terminal, with_misses=self._wants_details)
        try:
            yield
        finally:
            if self._failed:
                terminal.stats["failed"] = self._failed

    def pytest_terminal_summary(self, terminalreporter: "TerminalReporter") -> None:
        # pytest calls this between the two.
        self._list_failures(terminalreporter, with_misses=self._wants_lines)

    def _list_failures(self, terminal: "TerminalReporter", *, with_misses: bool) -> None:
        """A gate is never listed, since the log ends with it."""
        if self._failed:
            terminal.stats["failed"] = [
                report
                for report in self._failed
                if not report.nodeid.startswith(f"{GATES}::")
                and (with_misses or not self._is_miss(report))
            ]

    def _is_miss(self, report: pytest.TestReport) -> bool:
        """xdist reports a crashed worker as a failure too, but not as one of the call."""
        return report.nodeid in self._nodeids and report.when == "call"

    def write(self, terminal: "TerminalReporter", width: int) -> None:
        errors = [each for each in terminal.stats.get("error", ()) if each.nodeid in self._nodeids]
        if errors and self._traceback == "no":
            terminal.section(f"rtlbench: {plural(len(errors), 'fault')}")
            # Many items often meet the same fault.
            for message, report in {str(each.longrepr): each for each in errors}.items():
                for part in wrapped(f"{report.nodeid}: {' '.join(message.split())}", width):
                    terminal.line(part, red=True)
        misses = list(filter(self._is_miss, terminal.stats.get("xfailed", ())))
        has_lines = terminal.hasopt("x") if misses else self._wants_lines
        misses += filter(self._is_miss, self._failed)
        if not misses or has_lines or self._wants_details:
            return
        terminal.section(f"rtlbench: {plural(len(misses), 'item')} with no right answer")
        for report in sorted(misses, key=lambda report: report.nodeid)[:_SHOWN]:
            reason = str(report.longrepr).partition("\n")[0]
            suite, _, name = report.nodeid.partition("::")
            task_id = name.partition("[")[2].removesuffix("]")
            terminal.line(clip(f"{suite} {task_id}: {reason}", width - len("...")))
        more = f"and {len(misses) - _SHOWN:,} more. " if len(misses) > _SHOWN else ""
        terminal.line(f"{more}-v shows each in full.")
