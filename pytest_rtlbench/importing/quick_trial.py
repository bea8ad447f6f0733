"""Trying a problem's test without the search for stimulus, which takes most of a recording's time.

The search only adds to random stimulus. So what fails without it fails with it, and a test that
is strong without it stays strong.
"""

from msgspec.structs import replace

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.recorded.harness import GeneratedTestbench
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.records import Verdict


def without_search(testbench: Testbench) -> Testbench:
    return replace(testbench, stimulus=replace(testbench.stimulus, searches=False))


def verdict_on(judge: Judge, testbench: Testbench, code: str) -> Verdict:
    assert testbench.reference
    answer = testbench.reference.with_code(code)
    return judge.verdicts(without_search(testbench), [answer])[0]


def fault_of(judge: Judge, testbench: Testbench) -> str:
    """Why the reference does not pass, as it is and as a model's answer. Empty if it does."""
    assert testbench.reference
    try:
        (verdict,) = judge.verdicts(without_search(testbench), [testbench.reference])
        # A reference may do what no answer may, such as reading a file.
        if verdict.passed:
            verdict = verdict_on(judge, testbench, f"{testbench.reference.code}\n")
    except FatalError:
        raise
    except RtlbenchError as error:
        return str(error)
    if verdict.verdict == "rejected":
        return f"as a model's answer it would be rejected: {verdict.message}"
    return "" if verdict.passed else verdict.message


def weakness_of(judge: Judge, testbench: Testbench) -> str:
    weak = judge.assessment(without_search(testbench)).weak
    if weak and isinstance(testbench, GeneratedTestbench):
        return judge.assessment(testbench).weak
    return weak
