"""The end of a run in pytest: gates as test cases, the exit status, JUnit and the terminal."""

from collections.abc import Generator

import pytest
from _pytest.junitxml import xml_key

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.results import wording
from pytest_rtlbench.results.summary import Gate, Summary
from pytest_rtlbench.results.terminal import gate_lines, score_lines
from pytest_rtlbench.run import Run
from pytest_rtlbench.sim.sandbox import landlock_version
from pytest_rtlbench.text import visible


class Reporter:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._summary: Summary | None = None
        self._trouble: str | None = None

    def pytest_report_header(self) -> list[str]:
        run = self._run
        lines = [visible(f"rtlbench: model {run.settings.model}, suites {', '.join(run.suites)}")]
        lines += [visible(f"rtlbench: {name}: {value}") for name, value in run.profile.items()]
        if any("pass" in suite.metrics for suite in run.suites.values()):
            landlock = "Landlock on" if landlock_version() else "NO Landlock on this system"
            lines.append(f"rtlbench: protection: {landlock}, resource limits, file access refused")
        return lines

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._run.stop_asking()
        self._summary = summary = self._run.finish()
        if not summary:
            return
        try:
            self._run.publish(summary)
        except RtlbenchError as error:
            self._trouble = visible(str(error))
        for gate in summary.gates:
            _report_gate(session, gate)
        if xml := session.config.stash.get(xml_key, None):
            for name, value in _properties(summary):
                xml.add_global_property(name, value)
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and summary.shard:
            # More shards than items: this one is whole, and the merge needs it.
            session.exitstatus = pytest.ExitCode.OK
        failed = self._trouble or any(gate.passed is False for gate in summary.gates)
        if session.exitstatus == pytest.ExitCode.OK and (failed or not summary.complete):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    # Outermost, so that the scores come after pytest's list of failures.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        yield
        if not self._summary:
            return
        terminalreporter.section(visible(f"rtlbench: {self._summary.model}"))
        for line in score_lines(self._summary) + gate_lines(self._summary):
            passed, failed = (line.startswith(f"gate {state}") for state in ("PASSED", "FAILED"))
            terminalreporter.line(line, bold=not line.startswith(" "), green=passed, red=failed)
        if self._trouble:
            terminalreporter.line(f"ERROR: {self._trouble}", red=True)
        elif self._run.settings.out:
            terminalreporter.line(f"report: {self._run.settings.out / 'report.html'}")


def _report_gate(session: pytest.Session, gate: Gate) -> None:
    """A gate needs every item's result, which only the controller has. So it is no item, which
    also keeps -k and --deselect from removing it, and is reported here as if it had been one."""
    name, message = f"test_gate[{gate.name}]", visible(gate.message)
    nodeid, location = f"rtlbench_gates::{name}", ("rtlbench_gates", None, name)
    session.testscollected += 1
    for when in ("call", "teardown"):
        report = pytest.TestReport(
            nodeid, location, {}, "passed", None, when, user_properties=[("gate", message)]
        )
        if when == "call" and gate.passed is None:
            report.outcome, report.longrepr = "skipped", ("rtlbench_gates", 0, message)
        elif when == "call" and not gate.passed:
            report.outcome, report.longrepr = "failed", message
        session.config.hook.pytest_runtest_logreport(report=report)


def _properties(summary: Summary) -> list[tuple[str, object]]:
    found: list[tuple[str, object]] = [("rtlbench.complete", str(summary.complete).lower())]
    for name, suite in summary.suites.items():
        found += [(f"rtlbench.{name}.{metric}", value) for metric, value in suite.metrics.items()]
        for level, scores in suite.levels.items():
            found += [
                (f"rtlbench.{name}.{level}.{m}", value) for m, value in scores.metrics.items()
            ]
        if suite.selected and (caveats := wording.caveats(summary, suite)):
            found.append((f"rtlbench.{name}.caveats", "; ".join(caveats)))
    return found
