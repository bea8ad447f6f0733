"""Trying a problem's test without the search for stimulus, which takes most of a recording's time.

The search only adds to random stimulus. So what fails without it fails with it, and a test that
is strong without it stays strong.
"""

from msgspec.structs import replace

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.importing.left_out import DOES_NOT_COMPILE, NOTHING_TO_CHECK, LeftOutError
from pytest_rtlbench.judging.explanations import with_parameters
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.recorded.harness import GeneratedTestbench
from pytest_rtlbench.judging.harnesses.recorded.reference import NoOutputError
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.records import SIMULATOR_LIMIT, Verdict

_NO_COMPARISON = "no comparison can be made of its ports: add a testbench of it to the sources"
_LIMIT = "it is legal, but the simulator cannot run it: rewrite the construct that is named"
_BY_VERDICT = {
    "mismatch": "its outputs are never known: give it a reset or first values",
    "timeout": "its simulation does not end: look for a loop with no delay",
    "rejected": "it does what no answer may do: take that out, or hide it behind a --define",
}


def without_search(testbench: Testbench) -> Testbench:
    return replace(testbench, stimulus=replace(testbench.stimulus, searches=False))


def verdict_on(judge: Judge, testbench: Testbench, code: str) -> Verdict:
    assert testbench.reference
    answer = testbench.reference.with_code(code)
    return judge.verdicts(without_search(testbench), [answer])[0]


def fault_of(
    judge: Judge, testbench: Testbench, *, as_an_answer: bool = False
) -> LeftOutError | None:
    """Why the reference does not pass, by the rules for any design. None if it does."""
    assert testbench.reference
    try:
        (verdict,) = judge.verdicts(without_search(testbench), [testbench.reference])
        # An answer is one file, and is read a second time by other rules.
        if verdict.passed and as_an_answer:
            verdict = verdict_on(judge, testbench, f"{testbench.reference.code}\n")
    except FatalError:
        raise
    except NoOutputError:
        return LeftOutError(NOTHING_TO_CHECK)
    except RtlbenchError as error:
        return LeftOutError(_NO_COMPARISON, str(error))
    if verdict.passed:
        return None
    if verdict.cause == SIMULATOR_LIMIT:
        # What stopped the translation is what must change.
        return LeftOutError(_LIMIT, verdict.message.rpartition("translation:")[2])
    # A long set of parameters would take the room of the error itself.
    said = verdict.message.removeprefix(with_parameters(testbench.variants()[0].parameters))
    return LeftOutError(_BY_VERDICT.get(verdict.verdict, DOES_NOT_COMPILE), said)


def weakness_of(judge: Judge, testbench: Testbench) -> str:
    weak = judge.assessment(without_search(testbench)).weak
    if weak and isinstance(testbench, GeneratedTestbench):
        return judge.assessment(testbench).weak
    return weak
