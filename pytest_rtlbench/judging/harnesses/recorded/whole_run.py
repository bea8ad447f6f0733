"""Playing a whole recording to a design that has failed, to see the cause."""

from msgspec.structs import replace

from pytest_rtlbench.judging.harnesses.recorded.player import Player
from pytest_rtlbench.judging.harnesses.recorded.recording import Recording, output_offset
from pytest_rtlbench.judging.mismatch_causes import Controls, seen_cause
from pytest_rtlbench.judging.waveform import differing, matches
from pytest_rtlbench.records import Verdict, Waveform
from pytest_rtlbench.simulators.base import Program


def with_seen_cause(
    verdict: Verdict, recording: Recording, written: bytes, player: Player, program: Program
) -> Verdict:
    """Return the verdict with the cause of its mismatch, if the whole recording shows one.

    `written` has the design's outputs so far, which may be those of all steps already.
    """
    window, interface = verdict.waveform, recording.interface
    if not window:
        return verdict

    def whole_run() -> Waveform | None:
        if len(written) == recording.steps * interface.output_bits:
            return _all_steps(recording, written, window)
        run = player.play(program, interface, recording.stimulus)
        return None if run.failure else _all_steps(recording, run.outputs["outputs"], window)

    controls = Controls(interface.clocks, interface.resets)
    return replace(verdict, cause=seen_cause(window, controls, whole_run))


def _all_steps(recording: Recording, actual: bytes, window: Waveform) -> Waveform | None:
    """The clocks, the resets and the window's first wrong output. None if the run ended early."""
    interface, expected = recording.interface, recording.expected
    if len(actual) != len(expected):
        return None
    port = next(each for each in interface.outputs if each.name == differing(window)[0])
    starts = range(output_offset(interface, port), len(expected), interface.output_bits)
    wanted, given = (
        [bits[start : start + port.width] for start in starts]
        for bits in (expected.decode(), actual.decode())
    )
    # The steps before the first reset count only for a design that has a first state of its own.
    if "x" in "".join(given[: recording.optional_steps]):
        wanted[: recording.optional_steps] = ["x" * port.width] * recording.optional_steps
    signals = {f"{port.name}_ref": wanted, f"{port.name}_dut": given}
    size = interface.word_bytes
    for name in (*interface.clocks, *interface.resets):
        byte, bit = divmod(interface.offset(name), 8)
        signals[name] = ["01"[x >> bit & 1] for x in recording.stimulus[size - 1 - byte :: size]]
    wrong = (
        step for step, pair in enumerate(zip(wanted, given, strict=True)) if not matches(*pair)
    )
    failed_at = next(wrong, None)
    return None if failed_at is None else Waveform(window.time, failed_at, signals)
