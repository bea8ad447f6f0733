"""The cause of a mismatch, from what the first wrong output does in the whole run.

A test stops soon after the first mismatch, and so few samples can only suggest a cause. Where they
do, the design is run again to the end. That run never changes a verdict.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from pytest_rtlbench.judging.waveform import differing, matches
from pytest_rtlbench.records import Waveform

# The testbenches compare on both edges of the clock.
_SAMPLES_IN_A_CYCLE = 2
_AROUND_RESET = "wrong around reset"
_INVERSE = str.maketrans("01", "10")


class Controls(NamedTuple):
    """The reference's clocks, and its resets with their active levels."""

    clocks: tuple[str, ...] = ()
    resets: Mapping[str, int] = {}


def seen_cause(
    window: Waveform, controls: Controls, whole_run: Callable[[], Waveform | None]
) -> str | None:
    """Return the cause that the whole run bears out. That is only asked for if there may be one."""
    suggested = _cause_in(window, controls, is_whole=False)
    if suggested in (None, _AROUND_RESET):
        # That one says no more than where the first mismatch was.
        return suggested
    whole = whole_run()
    return _cause_in(whole, controls, is_whole=True) if whole else None


def _cause_in(waveform: Waveform, controls: Controls, *, is_whole: bool) -> str | None:
    """Return what holds for the first wrong output in all these samples, if anything does."""
    if not (wrong := differing(waveform)):
        return None
    signals = waveform.signals
    expected, actual = signals[f"{wrong[0]}_ref"], signals[f"{wrong[0]}_dut"]
    for level in "zx":
        if not "".join(actual).strip(level):
            return f"output stuck at {level}"
    if _is_inverted(expected, actual):
        return "output inverted"
    # With several clocks, nothing says which one's cycle counts.
    if len(controls.clocks) != 1 or controls.clocks[0] not in signals:
        return None
    clock = signals[controls.clocks[0]]
    in_reset = {
        number
        for name, level in controls.resets.items()
        for number, value in enumerate(signals.get(name, ()))
        if value == str(level)
    }
    # An output that is unknown, or never moves, may be so whatever the reset does.
    failed_at, values = waveform.failed_at, _known(actual)
    is_alive = actual[failed_at] in values and (len(values) > 1 or not is_whole)
    if is_alive and _differs_by_reset(expected, actual, failed_at, clock, in_reset):
        return _AROUND_RESET
    for shift, cause in ((-1, "one cycle late"), (1, "one cycle early")):
        if _is_shifted(expected, actual, shift * _SAMPLES_IN_A_CYCLE, clock, in_reset):
            return cause
    return None


def _is_inverted(expected: list[str], actual: list[str]) -> bool:
    pairs = zip(expected, actual, strict=True)
    is_inverse = all(matches(wanted.translate(_INVERSE), given) for wanted, given in pairs)
    # One bit that never moves is merely wrong.
    return is_inverse and (len(expected[0]) > 1 or len(_known(expected)) > 1)


def _differs_by_reset(
    expected: list[str], actual: list[str], failed_at: int, clock: list[str], in_reset: set[int]
) -> bool:
    """Whether the first mismatch is where a reset always forces one of the two outputs.

    An asynchronous reset does so at once, and a synchronous one after an edge of the clock.
    """
    after = {number + 1 for number in in_reset} - {len(clock)}
    moments = [in_reset, *({n for n in after if clock[n] == level} for level in "01")]
    forced = [_known([expected[number] for number in samples]) for samples in moments]
    for samples, values in zip(moments, forced, strict=True):
        if failed_at not in samples:
            continue
        if len(values) == 1:
            return True
        # Or the design takes the reference's reset value at a moment when the reference does not.
        own = _known([actual[number] for number in samples])
        if own == {actual[failed_at]} and own in forced:
            return True
    return False


def _is_shifted(
    expected: list[str], actual: list[str], shift: int, clock: list[str], in_reset: set[int]
) -> bool:
    """Whether the design always gives what the reference has `shift` samples later."""
    values, explained, excused = [], 0, 0
    for number in range(max(-shift, 0), len(expected) - max(shift, 0)):
        first, last = sorted((number, number + shift))
        is_a_cycle = clock[first] != clock[first + 1] != clock[last]
        if not is_a_cycle or not expected[number].strip("x"):
            continue
        if matches(expected[number + shift], actual[number]):
            values.append(expected[number + shift])
            explained += not matches(expected[number], actual[number])
        # A reset acts on both at the same time, so it excuses the samples around it.
        elif in_reset.isdisjoint(range(first - _SAMPLES_IN_A_CYCLE, last + 1)):
            return False
        else:
            excused += 1
    return explained > excused and len(_known(values)) > 1


def _known(values: list[str]) -> set[str]:
    return {value for value in values if not value.strip("01")}
