"""From the events in a CVDP harness to a verdict, with no tool running."""

import signal

import pytest

from pytest_rtlbench.errors import ToolError
from pytest_rtlbench.judging.harnesses.cvdp.verdicts import HarnessError, verdict_of
from pytest_rtlbench.sandbox.process import ProcessResult


def event(kind, text="", **facts):
    return {"kind": kind, "text": text, **facts}


def simulation(*events, status=0, printed="", can_end=False):
    ended = event("ended", printed, status=status, design_can_end=can_end)
    return [event("started"), event("loaded"), *events, ended]


def failed(error, text="no"):
    return event("failed", text, test="adds", error=error, place="")


def not_compiled(said, status=1):
    return [event("not compiled", said, status=status, seconds=30)]


def judged(events, status=1):
    return verdict_of(ProcessResult(status, "", "", {}, {}, ""), events, 600)


HUNG = event("hung", "it waits", test="adds", cause="the test waits for ever")


@pytest.mark.parametrize(
    ("events", "verdict", "cause", "reason"),
    [
        (simulation(failed("AssertionError")), "mismatch", "assertion failed", None),
        (simulation(failed("ValueError", "non-0/1 values")), "mismatch", "output is x or z", None),
        (simulation(failed("SimTimeoutError")), "mismatch", "no response in time", None),
        (simulation(failed("SimFailure")), "mismatch", "simulation ended early", None),
        (simulation(failed("SimFailure"), can_end=True), "rejected", None, None),
        (simulation(HUNG, status=1), "timeout", "the test waits for ever", "endless wait"),
        (simulation(status=-signal.SIGPROF), "timeout", "zero-delay loop", None),
        (simulation(status=-signal.SIGXCPU), "timeout", None, None),
        (simulation(status=-signal.SIGSEGV), "compile_error", None, "unexplained"),
        (simulation(status=1, printed="FATAL: a.sv:3: no"), "mismatch", None, None),
        (simulation(status=1), "mismatch", None, "unexplained"),
        (not_compiled("rtl/a.sv:3: syntax error"), "syntax_error", None, None),
        (not_compiled("sh: 1: Cannot fork", 2), "compile_error", None, "unexplained"),
        ([event("raised", "no", is_verdict=True)], "mismatch", "assertion failed", "unexplained"),
        ([event("rejected", "it uses files")], "rejected", None, None),
    ],
)
def test_each_failure_has_its_evidence_or_is_unexplained(events, verdict, cause, reason):
    found = judged(events)
    assert (found.verdict, found.cause, found.reason) == (verdict, cause, reason)


def test_a_harness_may_expect_a_failure_but_only_beside_a_pass():
    fails, passes = simulation(failed("AssertionError")), simulation(event("passed"))
    assert judged(fails + passes, status=0).passed
    assert judged(fails, status=0).message == "adds: no"


def test_a_failure_names_the_parameters_that_it_was_built_with():
    events = [event("parameters", "W=9"), *simulation(failed("AssertionError"))]
    assert judged(events).message == "with W=9: adds: no"


@pytest.mark.parametrize(
    ("events", "error", "words"),
    [
        (simulation(status=-signal.SIGKILL), ToolError, "vvp was killed by signal 9"),
        (not_compiled("Killed", 137), ToolError, "iverilog was killed"),
        ([event("tool error", "Too many open files")], ToolError, "Too many open files"),
        ([event("harness error", "it lacks numpy")], HarnessError, "it lacks numpy"),
        ([event("raised", "KeyError: 1", is_verdict=False)], HarnessError, "KeyError: 1"),
        ([], HarnessError, "it ended with"),
    ],
)
def test_what_says_nothing_of_the_design_is_an_error(events, error, words):
    with pytest.raises(error, match=words):
        judged(events)
