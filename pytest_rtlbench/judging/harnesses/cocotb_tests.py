"""A user's own cocotb tests: what cocotb is told, and what it wrote."""

from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from msgspec.structs import replace

from pytest_rtlbench.errors import RejectedError
from pytest_rtlbench.judging.harnesses.base import Harness, Outcome
from pytest_rtlbench.judging.messages import VERDICT_LINE
from pytest_rtlbench.records import Testbench, Verdict
from pytest_rtlbench.support.text import clip

if TYPE_CHECKING:
    from pytest_rtlbench.judging.icarus.simulator import Simulator

_RESULTS = "rtlbench-results.xml"
_DEEP_SEEDS = (2, 3)


class CocotbTests(Harness):
    """A harness for a user's cocotb tests. A design passes if every test runs and passes."""

    # This is cocotb's own default.
    timescale = "1ns/1ps"
    needs_scheduler = True
    # The tests can import any installed package, which may change between runs.
    is_self_contained = False
    is_users_own = True
    can_wait_for_ever = True
    extent = ("tests", "tests")

    def __init__(self, testbench: Testbench) -> None:
        self.testbench = testbench

    def job(self, simulator: "Simulator") -> dict[str, Any]:
        # cocotb starts pytest, which would look for an ini file in every folder above the sandbox.
        simulator.write("pytest.ini", "[pytest]\n")
        modules = self.testbench.test_modules
        environment = self.testbench.environment | {
            "COCOTB_TOPLEVEL": self.testbench.top,
            "COCOTB_TEST_MODULES": ",".join(modules),
            "COCOTB_RESULTS_FILE": _RESULTS,
            "COCOTB_RANDOM_SEED": str(self.testbench.seed),
            "COCOTB_REWRITE_ASSERTION_FILES": " ".join(f"{name}.py" for name in modules),
            "COCOTB_ANSI_OUTPUT": "0",
        }
        return {"watch": "cocotb", "environment": environment}

    def collect(self, simulator: "Simulator") -> dict[str, Any]:
        """The number of tests, and the first that did not pass. Empty if cocotb wrote nothing."""
        try:
            cases = list(ElementTree.fromstring(simulator.read(_RESULTS)).iter("testcase"))
        except ElementTree.ParseError:
            return {}
        failures = [
            (case.get("name"), outcome.tag, outcome.get("type"), outcome.get("message", ""))
            for case in cases
            for outcome in case
            if outcome.tag in ("failure", "error", "skipped")
        ]
        report = {"tests": len(cases), "failed": len(failures), "failures": failures[:1]}
        return report | {"seconds": sum(map(_simulated_seconds, cases))}

    def verdict(self, outcome: Outcome) -> Verdict:
        report = outcome.ran.report
        if outcome.design_can_print and VERDICT_LINE.search(outcome.ran.stdout):
            raise RejectedError("it prints the testbench's verdict line")
        if not report["tests"]:
            return Verdict("mismatch", "no cocotb test ran")
        for name, result, kind, message in report["failures"]:
            if kind == "SimFailure" and outcome.design_can_end:
                raise RejectedError(f"it ends the simulation during the test {name}")
            if result == "skipped":
                return Verdict("mismatch", f"{name} was skipped, and every test must run")
            cause = "" if kind in (None, "AssertionError") else f"{kind}: "
            return Verdict("mismatch", f"{name}: {cause}{clip(message, 1000)}")
        return Verdict("pass")

    def harder_testbenches(self) -> list[Testbench]:
        return [replace(self.testbench, seed=seed) for seed in _DEEP_SEEDS]


def _simulated_seconds(case: ElementTree.Element) -> float:
    facts = {each.get("name"): each.get("value", "0") for each in case.iter("property")}
    return float(facts.get("sim_time_duration", 0)) * 1e-9
