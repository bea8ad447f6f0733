"""Running the generated comparison on any problem, for the audit, the proof, rewards and import."""

from contextlib import suppress

from msgspec.structs import replace

from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.recorded.harness import RecordedHarness, comparison_for
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.recording import Recording
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.records import Answer
from pytest_rtlbench.simulators.base import DesignError


def interface_of(judge: Judge, testbench: Testbench) -> Interface | None:
    """The reference's ports, clocks and resets. None if it does not compile."""
    with suppress(DesignError):
        return _harness(judge, testbench).interface()
    return None


def likely_interface_of(judge: Judge, testbench: Testbench) -> Interface | None:
    """The same with no check of the reference first, which takes most of the time."""
    comparison = replace(comparison_for(testbench), simulators=testbench.simulators[:1])
    harness = judge.front_end(comparison).unchecked_harness(comparison)
    assert isinstance(harness, RecordedHarness)
    with suppress(DesignError):
        return harness.interface()
    return interface_of(judge, testbench)


def traced(
    judge: Judge, testbench: Testbench, trace: tuple[dict[str, str], ...]
) -> Recording | None:
    """What the reference does on these inputs, read as it is for the test."""
    comparison = comparison_for(judge.pinned(testbench))
    front_end = judge.front_end(comparison)
    ready = front_end.with_runnable_reference(comparison)
    harness = front_end.prepared(replace(ready, stimulus=replace(ready.stimulus, trace=trace)))
    assert isinstance(harness, RecordedHarness)
    with suppress(DesignError):
        return harness.recording()
    return None


def recording_of(judge: Judge, testbench: Testbench) -> Recording | None:
    """What the reference does. None if it does not run."""
    with suppress(DesignError):
        return _harness(judge, testbench).recording()
    return None


def outputs_of(judge: Judge, testbench: Testbench, answer: Answer, steps: int) -> bytes | None:
    """What a design gives in the first steps. None if it does not get through them."""
    with suppress(DesignError):
        comparison = comparison_for(judge.pinned(testbench))
        design = judge.front_end(comparison).runnable(comparison, answer)
        return _harness(judge, testbench).outputs(design, steps)
    return None


def failing_stimulus(judge: Judge, testbench: Testbench, answer: Answer) -> list[int]:
    """The words from the last reset to a design's first mismatch, if it has one."""
    waveform = judge.verdict(comparison_for(judge.pinned(testbench)), answer).waveform
    return _harness(judge, testbench).recording().since_reset(waveform.time) if waveform else []


def _harness(judge: Judge, testbench: Testbench) -> RecordedHarness:
    comparison = comparison_for(judge.pinned(testbench))
    harness = judge.front_end(comparison).harness(comparison)
    assert isinstance(harness, RecordedHarness)
    return harness
