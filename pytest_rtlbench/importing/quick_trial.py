"""Trying a problem's test without the search for stimulus, which takes most of a recording's time.

The search only adds to random stimulus. So what fails without it fails with it, and a test that
is strong without it stays strong.
"""

from msgspec.structs import replace

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.simulations import Simulations
from pytest_rtlbench.records import Testbench, Verdict


def without_search(testbench: Testbench) -> Testbench:
    return replace(testbench, stimulus=replace(testbench.stimulus, searches=False))


def verdict_on(simulations: Simulations, testbench: Testbench, code: str) -> Verdict:
    assert testbench.reference
    answer = testbench.reference.with_code(code)
    return simulations.verdicts(without_search(testbench), [answer])[0]


def fault_of(simulations: Simulations, testbench: Testbench) -> str:
    """Why the reference does not pass, as it is and as a model's answer. Empty if it does."""
    assert testbench.reference
    try:
        (verdict,) = simulations.verdicts(without_search(testbench), [testbench.reference])
        # A reference may do what no answer may, such as reading a file.
        if verdict.passed:
            verdict = verdict_on(simulations, testbench, f"{testbench.reference.code}\n")
    except FatalError:
        raise
    except RtlbenchError as error:
        return str(error)
    if verdict.verdict == "rejected":
        return f"as a model's answer it would be rejected: {verdict.message}"
    return "" if verdict.passed else verdict.message


def weakness_of(simulations: Simulations, testbench: Testbench) -> str:
    weak = simulations.assessment(without_search(testbench)).weak
    if weak and testbench.harness == "generated":
        return simulations.assessment(testbench).weak
    return weak
