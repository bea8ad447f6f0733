"""A user's own cocotb tests: what cocotb is told, and what it wrote."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar
from xml.etree import ElementTree

from msgspec.structs import replace

from pytest_rtlbench.errors import ToolError
from pytest_rtlbench.judging import output_mutants
from pytest_rtlbench.judging.frontend.builder import Builder
from pytest_rtlbench.judging.harnesses.base import Harness, Testbench
from pytest_rtlbench.judging.harnesses.monitored import MonitoredHarness
from pytest_rtlbench.judging.tools import Tools
from pytest_rtlbench.records import Answer, Assessment, Verdict
from pytest_rtlbench.sandbox.evidence import require_usual_limits, retried
from pytest_rtlbench.simulators.base import DesignError, Program, RejectedError, Run, Watch
from pytest_rtlbench.support.text import clip

_DEEP_SEEDS = (2, 3)
# A test meets these where the machine is out of space, file handles or processes.
_OF_THE_MACHINE = ("OSError", "BlockingIOError")


class CocotbTestbench(Testbench, frozen=True, kw_only=True):
    """A user's cocotb tests, whose modules are among the `files`."""

    test_modules: tuple[str, ...]
    environment: dict[str, str] = {}
    # The tests can import any installed package, which may change between runs.
    is_self_contained: ClassVar[bool] = False

    def harness(self, tools: Tools) -> Harness:
        return CocotbHarness(self, tools)

    def harder(self) -> list[Testbench]:
        return [replace(self, seed=seed) for seed in _DEEP_SEEDS]


class CocotbHarness(MonitoredHarness):
    """A design passes if every test runs and passes."""

    def __init__(self, testbench: CocotbTestbench, tools: Tools) -> None:
        modules = testbench.test_modules
        environment = testbench.environment | {
            "COCOTB_TOPLEVEL": testbench.design_top,
            "COCOTB_TEST_MODULES": ",".join(modules),
            "COCOTB_RANDOM_SEED": str(testbench.seed),
            "COCOTB_REWRITE_ASSERTION_FILES": " ".join(f"{name}.py" for name in modules),
            "COCOTB_ANSI_OUTPUT": "0",
        }
        builder = Builder(testbench, tools.simulator, "", [testbench.design_top], gives_files=True)
        super().__init__(builder, Watch("cocotb", environment=environment))

    def verdict(self, design: Answer) -> Verdict:
        # The reference meets the guard too, since no model could write one that it rejects.
        if self.builder.testbench.is_reference(design):
            program = self.builder.build(design)
            if program.given_files is not None:
                return self.test(program)
        return super().verdict(design)

    def simulate(self, program: Program, until: float = 0, more: Mapping[str, bytes] = {}) -> Run:
        simulate = super().simulate

        def attempt() -> Run:
            run = simulate(program, until, more)
            return run if run.failure else run._replace(report=_report(run.report["results"]))

        return retried(attempt)

    def read(self, run: Run, program: Program) -> Verdict:
        if not run.report["tests"]:
            return Verdict("mismatch", "no cocotb test ran")
        for name, result, kind, message in run.report["failures"]:
            if kind == "SimFailure" and program.design_can_end:
                raise RejectedError(f"it ends the simulation during the test {name}")
            if result == "skipped":
                return Verdict("mismatch", f"{name} was skipped, and every test must run")
            said = clip(message, 1000)
            if kind not in (None, "AssertionError"):
                said = f"{kind}: {said}"
            missing = re.search(r"AttributeError: .* no child object named (\w+)", said)
            return Verdict("mismatch", f"{name}: {said}", missing_name=missing and missing[1])
        self.require_all("tests", "tests", run, program)
        return Verdict("pass")

    def assessment(self) -> Assessment:
        """A user's tests may be slow, so only the mutants of all outputs at once are tried."""
        report = self.reference_report()
        if not report.get("tests") or report["failures"]:
            return Assessment()
        if reason := self._looks_inside():
            return Assessment(reason)
        program, mutants = output_mutants.compiled(self.builder)
        until, passed = report["seconds"] * output_mutants.PATIENCE, {}
        for mutant in (each for each in mutants if not each.output):
            run = self.simulate(program, until, mutant.files)
            passed[mutant] = not run.failure and not run.report["failures"]
        return Assessment(output_mutants.weakness(passed))

    def _looks_inside(self) -> str:
        """Give the reason, if the tests fail the reference once it is wrapped in another module."""
        wrapped: Answer = output_mutants.wrapped_reference(self.builder)
        with suppress(DesignError):
            verdict = self.test(self.builder.build_trusted(wrapped))
            if verdict.missing_name:
                return f"its tests look inside the design, so check only ports ({verdict.message})"
        return ""


def _report(results: bytes) -> dict[str, Any]:
    """Read cocotb's XML: the number of tests, their simulated time, and those that did not pass."""
    cases = list(ElementTree.fromstring(results.decode(errors="replace")).iter("testcase"))
    failures = [
        (case.get("name"), outcome.tag, outcome.get("type"), outcome.get("message", ""))
        for case in cases
        for outcome in case
        if outcome.tag in ("failure", "error", "skipped")
    ]
    for name, _, kind, message in failures:
        if kind == "MemoryError":
            require_usual_limits()
        if kind in _OF_THE_MACHINE:
            raise ToolError(f"the test {name} could not run: {kind}: {message}")
    facts = [each for case in cases for each in case.iter("property")]
    times = [each.get("value", "0") for each in facts if each.get("name") == "sim_time_duration"]
    return {"tests": len(cases), "failures": failures, "seconds": sum(map(float, times)) * 1e-9}
