"""When a failure stands, when it is tried again, and when it is an error."""

import errno

import pytest

from pytest_rtlbench.errors import RtlbenchError, ToolError
from pytest_rtlbench.sandbox import evidence
from pytest_rtlbench.sandbox.evidence import confirmed, retried


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(evidence, "_PAUSE_SECONDS", 0)


def doubt(result):
    return result if result == "crash" else ""


@pytest.mark.parametrize(
    ("results", "controls", "unexplained"),
    [
        (["syntax error"], 0, 0),
        (["crash", "pass"], 1, 0),
        (["crash", "crash", "pass"], 2, 0),
        (["crash", "crash", "crash"], 2, 1),
    ],
)
def test_a_crash_stands_only_if_it_comes_each_time(results, controls, unexplained):
    made, before = [], evidence.unexplained_failures
    assert confirmed(iter(results).__next__, doubt, lambda: made.append(1)) == results[-1]
    assert (len(made), evidence.unexplained_failures - before) == (controls, unexplained)


def test_a_tool_that_fails_the_control_too_is_broken():
    def crash():
        return confirmed(lambda: "crash", doubt, crash)

    with pytest.raises(ToolError, match="known to be right: crash"):
        crash()


def failing(*errors):
    pending = list(errors)

    def work():
        if pending:
            raise pending.pop(0)
        return "done"

    return work


def test_errors_of_the_machine_are_tried_three_times():
    full = OSError(errno.ENOSPC, "No space left on device")
    assert retried(failing(full, ToolError("killed"))) == "done"
    with pytest.raises(ToolError, match=r"No space left on device \(3 attempts\)"):
        retried(failing(full, full, full))


def test_bad_input_is_not_tried_again():
    with pytest.raises(RtlbenchError, match=r"^no such file$"):
        retried(failing(RtlbenchError("no such file")))
