"""Measuring a design's progress on a bounded part of a generated comparison."""

from functools import lru_cache

from msgspec.structs import replace

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.comparisons import outputs_of, recording_of
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.recorded.harness import GeneratedTestbench, comparison_for
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.judging.progress.lazy_baseline import LazyBaseline, Progress
from pytest_rtlbench.records import Answer, Stimulus
from pytest_rtlbench.verilog.layout import without_layout

# The second is for a reference whose outputs hardly move in the first.
_STEPS, _MORE_STEPS = 400, 8000
# Wide ports are slow to simulate, and tell more in each step.
_FEWEST_STEPS, _BITS = 96, 40_000


def progress_of(
    judge: Judge, testbench: Testbench, answer: Answer, given: tuple[Answer, ...]
) -> Progress | None:
    """`given` are designs that can be copied from the prompt. None if nothing can be told."""
    if any(without_layout(answer.code) == without_layout(each.code) for each in given):
        return Progress(is_lazy=True)
    comparison = _comparison(testbench)
    if baseline := _lazy_baseline(judge, comparison, given):
        outputs = outputs_of(judge, comparison, answer, baseline.steps)
        return baseline.progress(outputs) if outputs else None
    # With no reference that runs, the design's own recording can still show that it is lazy.
    brief = Stimulus(steps=_STEPS, searches=False)
    own = GeneratedTestbench(design_top=testbench.design_top, reference=answer, stimulus=brief)
    baseline = _lazy_baseline(judge, own, ())
    return Progress(is_lazy=not baseline.has_room) if baseline else None


def reference_is_lazy(judge: Judge, testbench: Testbench) -> bool:
    """Whether a lazy design may be a right one, as for a wire. True where that is not known."""
    baseline = _lazy_baseline(judge, _comparison(testbench), ())
    return not baseline or not baseline.has_room


def _comparison(testbench: Testbench) -> Testbench:
    first = testbench.variants()[0]
    if isinstance(first, GeneratedTestbench):
        # Its recording is there already.
        return first
    stimulus = replace(first.stimulus, steps=_STEPS, searches=False, stored="")
    return replace(comparison_for(first), stimulus=stimulus)


@lru_cache(maxsize=256)
def _lazy_baseline(
    judge: Judge, comparison: Testbench, given: tuple[Answer, ...]
) -> LazyBaseline | None:
    try:
        recording = recording_of(judge, comparison) if comparison.reference else None
    except FatalError:
        raise
    except RtlbenchError:
        # As for a port that goes both ways, which only the problem's own testbench can drive.
        return None
    if not recording:
        return None
    bits = recording.interface.input_bits + recording.interface.output_bits
    at_first = recording.optional_steps + min(_STEPS, max(_FEWEST_STEPS, _BITS // bits))
    for steps in sorted({min(most, recording.steps) for most in (at_first, _MORE_STEPS)}):
        outputs = (outputs_of(judge, comparison, each, steps) for each in given)
        baseline = LazyBaseline(recording, steps, filter(None, outputs))
        if baseline.has_room:
            break
    return baseline
