"""Having one design read on a generated comparison's stimulus, by each of the three readers."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from pytest_rtlbench.judging.frontend.readings import Ruling, conflict, departure, ruling
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.recorded.harness import RecordedHarness
from pytest_rtlbench.judging.harnesses.recorded.stimulus import reset_phase
from pytest_rtlbench.records import Answer, Verdict
from pytest_rtlbench.simulators.base import DesignError
from pytest_rtlbench.verilog.evaluator.playing import Effort, Evaluation, Playback, evaluate
from pytest_rtlbench.verilog.isolation import ParserError

# A unit of work takes some microseconds. A glance costs a part of a simulation in Icarus.
_GLANCE_WORK, _MISMATCH_WORK, _LOOK_WORK = 600, 4000, 10_000
_STEPS_BEFORE_A_MISMATCH = 4
# How far the translation of a reference is played: its lines times the steps.
_MOST_LINE_STEPS, _FEWEST_STEPS = 4_000_000, 256


class Readers:
    """The readers of one design. `source` is its text with no macros."""

    def __init__(
        self,
        testbench: Testbench,
        harness: RecordedHarness,
        source: str,
        *,
        calls_wake: bool = False,
    ) -> None:
        self._calls_wake = calls_wake
        self._testbench, self._harness, self._source = testbench, harness, source
        self.recording = recording = harness.recording()
        self._interface, self._width = recording.interface, recording.interface.output_bits
        # The steps that the first reset takes.
        self._resetting = 0
        if self._interface.resets and not testbench.stimulus.trace:
            self._resetting = reset_phase(self._interface).steps - 1

    def confirms(self, verdict: Verdict) -> bool | None:
        """Whether the evaluator finds the same mismatch, or none at a glance for a pass.

        None if it cannot tell soon.
        """
        recording = self.recording
        has_state = self._interface.clocks or self._interface.enables
        if verdict.passed:
            # With no state, the steps can be taken from all over the recording.
            stride = 1 if has_state else recording.steps * 8 // _GLANCE_WORK | 1
            steps = range(0, recording.steps, stride)[:_GLANCE_WORK]
            outputs, obstacle, _ = self._evaluate(steps, Effort(_GLANCE_WORK), 0)
            if has_state and recording.first_mismatch(outputs):
                return False
            if not has_state and departure(outputs, self._expected(steps)) is not None:
                return False
            return None if obstacle else True
        if not verdict.waveform:
            return self.evaluated(0, 0).hangs or None
        end = recording.step_at(verdict.waveform.time) + 1
        start = max(end - _STEPS_BEFORE_A_MISMATCH, 0)
        if has_state:
            start = end - len(recording.since_reset(verdict.waveform.time))
        if end - start > _MISMATCH_WORK:
            return None
        # An x could come from the steps that are left out, so it takes them all to confirm that.
        steps = range(start if end > _MISMATCH_WORK // 16 else 0, end)
        outputs = self._evaluate(steps, Effort(_MISMATCH_WORK), 0).outputs
        if steps.start:
            return conflict(outputs, self._expected(steps)) is not None or None
        if recording.first_mismatch(outputs):
            return True
        return False if len(outputs) == end * self._width else None

    def rule(
        self,
        as_written: Answer | None,
        translated: Answer | None,
        *,
        is_thorough: bool,
        known: Verdict | None = None,
    ) -> Ruling:
        """Find which reading is right. Icarus reads the first design, and simulates the second.

        With `is_thorough`, the evaluator plays all steps in the place of a reading that is lacking.
        `known` is Icarus's verdict on the first design, which saves playing what it has shown.
        """
        recording, steps = self.recording, self.recording.steps
        is_recorded = bool(as_written and self._testbench.is_reference(as_written))
        if is_recorded:
            # A counter's long run shows nothing new, and a large netlist is slow.
            steps -= recording.long_steps
            lines = translated.code.count("\n") if translated else 1
            if not is_thorough:
                steps = min(steps, max(_MOST_LINE_STEPS // lines, _FEWEST_STEPS))
        if known and known.waveform and not translated and not is_thorough:
            # Only the evaluator can contradict a mismatch, and no later step bears on that.
            steps = recording.step_at(known.waveform.time) + 1
        translation = self.simulated(translated, steps)
        # The recording is Icarus's reading of the reference, apart from the bits that do not count.
        if is_recorded and translation == recording.expected[: steps * self._width]:
            return Ruling("any")
        hung = known is not None and known.verdict == "timeout"
        icarus = None if hung else self.simulated(as_written, steps)
        if as_written and not icarus:
            # Icarus hangs on it, and only the evaluator can say that this is a mistake.
            _, obstacle, hangs = self.evaluated(steps, 0)
            if obstacle:
                return Ruling("icarus") if hangs else Ruling("unknown", obstacle)
            if not translation:
                return Ruling("evaluator")
        if not (first := icarus or translation):
            return Ruling("any")
        needed = [steps if is_thorough and not (icarus and translation) else 0]
        if (mismatch := recording.first_mismatch(first)) and mismatch.waveform:
            needed.append(recording.step_at(mismatch.waveform.time))
        if icarus and translation:
            places = departure(icarus, translation), conflict(icarus, translation)
            needed += [place // self._width for place in places if place]
        return ruling(icarus, translation, partial(self.evaluated, max(needed) + 1))

    def verdict(self) -> Verdict | None:
        """Give the evaluator's own verdict. None if it gives up, or if a race decides."""
        recording = self.recording
        look = self.evaluated(0, 0).outputs
        steps = 0 if recording.first_mismatch(look) else recording.steps
        one, other = (self.evaluated(steps, seed).outputs for seed in (0, 1))
        mismatches = recording.first_mismatch(one), recording.first_mismatch(other)
        if all(mismatches):
            return mismatches[0]
        is_whole = len(one) == len(other) == len(recording.expected)
        return Verdict("pass") if is_whole and not any(mismatches) else None

    def simulated(self, design: Answer | None, steps: int) -> bytes | None:
        """Give Icarus's reading of a design or a netlist. None if it does not run to the end."""
        with suppress(DesignError):
            if design and (outputs := self._harness.outputs(design, steps)):
                return self._after_reset(outputs)
        return None

    def evaluated(self, steps: int, seed: int) -> Evaluation:
        """Give the evaluator's reading of these first steps, and of more while that is cheap."""
        found = self._evaluate(range(self.recording.steps), Effort(_LOOK_WORK, steps), seed)
        return found._replace(outputs=self._after_reset(found.outputs))

    def _after_reset(self, outputs: bytes) -> bytes:
        """Readers may differ on the first moment, which a reset makes up for."""
        start = min(self.recording.optional_steps * self._width, len(outputs))
        end = min(start + self._resetting * self._width, len(outputs))
        return outputs[:start] + b"x" * (end - start) + outputs[end:]

    def _expected(self, steps: Sequence[int]) -> bytes:
        expected, width = self.recording.expected, self._width
        return b"".join(expected[step * width : (step + 1) * width] for step in steps)

    def _evaluate(self, steps: Sequence[int], effort: Effort, seed: int) -> Evaluation:
        interface, stimulus = self._interface, self.recording.stimulus
        size, testbench = interface.word_bytes, self._testbench
        words = [int.from_bytes(stimulus[n * size : (n + 1) * size]) for n in steps[: max(effort)]]
        firsts = {name: 0 for name in interface.clocks if not name.endswith("]")}
        if not interface.powers_up_apart:
            firsts |= interface.resets
        early = interface.mask(*interface.clocks, *interface.enables)
        resetting = self._resetting if not interface.powers_up_apart else 0
        playback = Playback(
            interface.inputs, interface.outputs, firsts, early, words, resetting, self._calls_wake
        )
        try:
            top, parameters = testbench.design_top, testbench.parameters
            return evaluate(self._source, top, parameters, playback, effort, seed)
        except ParserError as error:
            return Evaluation(b"", str(error))
