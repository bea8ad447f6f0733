"""Measuring a design's progress on a bounded part of a generated comparison."""

from functools import lru_cache

import msgspec
from msgspec.structs import replace

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.progress.yardstick import Progress, Yardstick
from pytest_rtlbench.judging.simulations import Simulations
from pytest_rtlbench.records import Answer, Stimulus, Testbench
from pytest_rtlbench.verilog.layout import without_layout

# The second is for a reference whose outputs hardly move in the first.
_STEPS, _MORE_STEPS = 400, 8000
# Wide ports are slow to simulate, and tell more in each step.
_FEWEST_STEPS, _BITS = 96, 40_000


def progress_of(
    simulations: Simulations, testbench: Testbench, answer: Answer, given: tuple[Answer, ...]
) -> Progress | None:
    """`given` are designs that can be copied from the prompt. None if nothing can be told."""
    if any(without_layout(answer.code) == without_layout(each.code) for each in given):
        return Progress(is_lazy=True)
    comparison = _comparison(testbench)
    if yardstick := _yardstick(simulations, msgspec.msgpack.encode(comparison), given):
        outputs = simulations.outputs(comparison, answer, yardstick.steps)
        return yardstick.progress(outputs) if outputs else None
    # With no reference that runs, the design's own recording can still show that it is lazy.
    own = Testbench("generated", "", "", answer, design_top=testbench.design_top)
    own = replace(own, stimulus=Stimulus(steps=_STEPS, searches=False))
    yardstick = _yardstick(simulations, msgspec.msgpack.encode(own), ())
    return Progress(is_lazy=not yardstick.has_room) if yardstick else None


def reference_is_lazy(simulations: Simulations, testbench: Testbench) -> bool:
    """Whether a lazy design may be a right one, as for a wire. True where that is not known."""
    yardstick = _yardstick(simulations, msgspec.msgpack.encode(_comparison(testbench)), ())
    return not yardstick or not yardstick.has_room


def _comparison(testbench: Testbench) -> Testbench:
    first = testbench.variants()[0]
    if first.harness == "generated":
        # Its recording is there already.
        return first
    stimulus = replace(first.stimulus, steps=_STEPS, searches=False, stored="")
    return replace(first.generated(), stimulus=stimulus)


@lru_cache(maxsize=256)
def _yardstick(
    simulations: Simulations, packed: bytes, given: tuple[Answer, ...]
) -> Yardstick | None:
    comparison, recording = msgspec.msgpack.decode(packed, type=Testbench), None
    try:
        recording = simulations.recording(comparison) if comparison.reference else None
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
        outputs = (simulations.outputs(comparison, each, steps) for each in given)
        yardstick = Yardstick(recording, steps, filter(None, outputs))
        if yardstick.has_room:
            break
    return yardstick
