"""The end of a run in pytest: gates as test cases, the exit status, JUnit and the terminal."""

from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest
from _pytest.junitxml import xml_key

from pytest_rtlbench.errors import explain
from pytest_rtlbench.reports import wording
from pytest_rtlbench.reports.terminal import gate_lines, score_lines
from pytest_rtlbench.runs.run import Run
from pytest_rtlbench.sandbox.confinement import landlock_version
from pytest_rtlbench.scoring.summary import Gate, Summary
from pytest_rtlbench.storage.format import REPORT, summary_to_json
from pytest_rtlbench.support.text import visible

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

_COLOURS = {"PASSED": "green", "FAILED": "red", "INCONCLUSIVE": "yellow"}


class Reporter:
    """The pytest hooks that start and end a run's output."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._summary: Summary | None = None
        self._trouble: str | None = None
        self._session: pytest.Session | None = None
        self._is_reporting_gates = False

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    def stop(self, error: Exception) -> None:
        """End the run for a fault of the controller's own, such as a full disk."""
        assert self._session
        self._trouble = self._trouble or visible(explain(error))
        distributor = self._session.config.pluginmanager.get_plugin("dsession")
        (distributor or self._session).shouldstop = "rtlbench: the results cannot be saved"

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """Count a gate among the outcomes, with no letter after the progress line's end."""
        if not self._is_reporting_gates:
            return None
        return report.outcome if report.when == "call" else "", "", ""

    def pytest_report_header(self) -> list[str]:
        run = self._run
        lines = [visible(f"rtlbench: model {run.settings.model}, suites {', '.join(run.suites)}")]
        if run.live:
            profile = run.live.model.profile.describe()
            lines += [visible(f"rtlbench: {name}: {value}") for name, value in profile.items()]
        if any("pass" in suite.metrics for suite in run.suites.values()):
            landlock = "Landlock on" if landlock_version() else "NO Landlock on this system"
            lines.append(f"rtlbench: protection: {landlock}, resource limits, file access refused")
        return lines

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._summary = summary = self._run.finish()
        if not summary:
            return
        try:
            self._run.publish(summary)
            finished = session.config.hook.pytest_rtlbench_run_finished
            finished(summary=summary_to_json(summary), folder=self._run.settings.out)
        except Exception as error:
            self._trouble = self._trouble or visible(explain(error))
        self._is_reporting_gates = True
        for gate in summary.gates:
            _report_gate(session, gate)
        self._is_reporting_gates = False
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
    def pytest_terminal_summary(
        self, terminalreporter: "TerminalReporter"
    ) -> Generator[None, None, None]:
        yield
        if not self._summary:
            return
        terminalreporter.section(visible(f"rtlbench: {self._summary.model}"))
        for line in score_lines(self._summary) + gate_lines(self._summary):
            colours = {c: line.startswith(f"gate {state}") for state, c in _COLOURS.items()}
            terminalreporter.line(line, bold=not line.startswith(" "), **colours)
        if self._trouble:
            terminalreporter.line(f"ERROR: {self._trouble}", red=True)
        elif self._run.settings.out:
            terminalreporter.line(f"report: {self._run.settings.out / REPORT}")


def _report_gate(session: pytest.Session, gate: Gate) -> None:
    """A gate needs every item's result, which only the controller has. So it is no item, which
    also keeps -k and --deselect from removing it, and is reported here as if it had been one."""
    name, message = f"test_gate[{gate.name}]", visible(gate.message)
    nodeid, location = f"rtlbench_gates::{name}", ("rtlbench_gates", None, name)
    session.testscollected += 1
    properties: list[tuple[str, object]] = [("gate", message), ("status", gate.status)]
    if wording.gate_state(gate) == "INCONCLUSIVE":
        message = f"INCONCLUSIVE: {message}"
    for when in ("call", "teardown"):
        report = pytest.TestReport(
            nodeid, location, {}, "passed", None, when, user_properties=properties
        )
        if when == "call" and gate.passed is False:
            report.outcome, report.longrepr = "failed", message
        elif when == "call" and gate.status == "inconclusive":
            report.outcome, report.longrepr = "skipped", ("rtlbench_gates", 0, message)
        session.config.hook.pytest_runtest_logreport(report=report)


def _properties(summary: Summary) -> list[tuple[str, object]]:
    found: list[tuple[str, object]] = [("rtlbench.complete", str(summary.complete).lower())]
    for name, suite in summary.suites.items():
        found += [(f"rtlbench.{name}.{metric}", value) for metric, value in suite.metrics.items()]
        for level, scores in (suite.levels | suite.tags).items():
            found += [
                (f"rtlbench.{name}.{level}.{m}", value) for m, value in scores.metrics.items()
            ]
        for metric, value in suite.strong.metrics.items() if suite.strong else ():
            found.append((f"rtlbench.{name}.strong.{metric}", value))
        for task_id, reason in suite.weak.items():
            found.append((visible(f"rtlbench.{name}.weak.{task_id}"), visible(reason)))
        if suite.selected and (caveats := wording.caveats(summary, suite)):
            found.append((f"rtlbench.{name}.caveats", "; ".join(caveats)))
    return found
