"""The way of a design to its verdict in a generated comparison."""

import threading

from msgspec import Struct
from msgspec.structs import replace

from pytest_rtlbench.errors import RejectedError
from pytest_rtlbench.judging.harnesses.generated import GeneratedComparison
from pytest_rtlbench.judging.icarus.guard import unknown_call
from pytest_rtlbench.judging.icarus.image import Image
from pytest_rtlbench.judging.icarus.processes import starting_at_zero
from pytest_rtlbench.judging.icarus.silence import silenced
from pytest_rtlbench.judging.icarus.simulator import Simulator
from pytest_rtlbench.judging.messages import wrong_ports
from pytest_rtlbench.judging.recording.interface import Interface
from pytest_rtlbench.judging.recording.player import Player, module_under_test
from pytest_rtlbench.judging.recording.recorder import Recorder
from pytest_rtlbench.judging.recording.recording import Recording
from pytest_rtlbench.judging.recording.reference import BrokenReferenceError, Reference
from pytest_rtlbench.judging.workbench import Workbench
from pytest_rtlbench.records import Answer, Assessment, Stimulus, Verdict

# Most wrong designs show it at once, so a long recording's start is played first.
_FIRST_STEPS = 128
_LONG_STEPS = 1024


class _Study(Struct, frozen=True):
    """What came of running the reference: an interface, a recording too, or why there is none."""

    interface: Interface | None = None
    recording: Recording | None = None
    failure: Verdict | None = None


class RecordedTrial:
    """A trial that runs a design alone, and compares its outputs with the reference's recording."""

    def __init__(self, method: GeneratedComparison, workbench: Workbench) -> None:
        self._method, self._testbench, self._workbench = method, method.testbench, workbench
        self._player = Player(workbench, method)
        self._lock = threading.RLock()
        self._study: _Study | None = None
        self._drivers: dict[bool, str] = {}

    def verdict(self, simulator: Simulator, answer: Answer) -> Verdict:
        study = self._recorded(simulator)
        if not (recording := study.recording):
            assert study.failure
            return study.failure
        reference = self._testbench.reference
        if reference and answer.files == reference.files:
            return Verdict("pass")
        # The folder may still hold the reference, or its outputs.
        simulator.clear()
        image = self._compile(simulator, recording, answer)
        if isinstance(image, Verdict):
            return image
        verdict = self._play(simulator, recording, image)
        if verdict.passed or not self._testbench.stimulus.starts_at_zero:
            return verdict
        if self._play(simulator, recording, starting_at_zero(image)).passed:
            return Verdict("pass", f"unless its registers power up at 0, {verdict.message}")
        return verdict

    def outputs(self, simulator: Simulator, answer: Answer, steps: int) -> bytes | None:
        """What a design gives in the first steps. None if it does not get through them."""
        if not (recording := self._recorded(simulator).recording):
            return None
        simulator.clear()
        interface = recording.interface
        try:
            image = self._compile(simulator, recording, answer)
        except RejectedError:
            return None
        if isinstance(image, Verdict):
            return None
        stimulus = recording.stimulus[: steps * interface.word_bytes]
        written = self._player.play(simulator, image, interface, stimulus).written
        return written if len(written) == steps * interface.output_bits else None

    def telling_words(self, simulator: Simulator, answer: Answer) -> list[int]:
        """The stimulus from the last reset to a design's first mismatch, if it has one."""
        waveform, recording = (
            self.verdict(simulator, answer).waveform,
            self._recorded(simulator).recording,
        )
        return recording.since_reset(waveform.time) if waveform and recording else []

    def assessment(self, simulator: Simulator) -> Assessment:
        if not (recording := self._recorded(simulator).recording):
            return Assessment()
        return Assessment(recording.weak, controls=recording.interface.in_words())

    def recording(self, simulator: Simulator) -> Recording | None:
        return self._recorded(simulator).recording

    def interface(self, simulator: Simulator) -> Interface | None:
        """None if the reference does not compile."""
        return self._studied(simulator).interface

    def _studied(self, simulator: Simulator) -> _Study:
        def learn() -> _Study:
            try:
                return _Study(Reference(self._player, simulator).interface())
            except BrokenReferenceError as error:
                return _Study(failure=error.verdict)

        # Longer or other stimulus does not change the clocks and resets.
        stated = Stimulus(self._testbench.stimulus.clocks, self._testbench.stimulus.resets)
        about = ["interface", replace(self._testbench, seed=0, stimulus=stated)]
        return self._workbench.lesson(about, _Study, learn)

    def _recorded(self, simulator: Simulator) -> _Study:
        def learn() -> _Study:
            study = self._studied(simulator)
            if not study.interface:
                return study
            try:
                return _Study(
                    recording=Recorder(Reference(self._player, simulator), study.interface).record()
                )
            except BrokenReferenceError as error:
                return _Study(failure=error.verdict)

        with self._lock:
            if self._study is None:
                self._study = self._workbench.lesson(self._testbench, _Study, learn)
            return self._study

    def _compile(
        self, simulator: Simulator, recording: Recording, answer: Answer
    ) -> Image | Verdict:
        design, said = self._workbench.compiler.design_text(simulator, answer)
        image = self._player.compile(simulator, design + self._driver(recording, True), said)
        if isinstance(image, Verdict):
            if self._testbench.fixes_ports or "is not a port of" not in image.message:
                return image
            # The problem's own testbench took this design, so it connects ports by position.
            image = self._player.compile(simulator, design + self._driver(recording, False), said)
            if isinstance(image, Verdict):
                return image
        if unknown := unknown_call(image, files_are_open=False):
            return Verdict("compile_error", unknown, "other error")
        ports = image.ports(module_under_test(image))
        if self._testbench.fixes_ports and (verdict := wrong_ports(recording.ports, ports)):
            return verdict
        return image.with_text(silenced(image))

    def _driver(self, recording: Recording, by_name: bool) -> str:
        if by_name not in self._drivers:
            text = self._player.driver("driver.sv", recording.interface, connects_by_name=by_name)
            self._drivers[by_name] = self._workbench.compiler.as_testbench(text)
        return self._drivers[by_name]

    def _play(self, simulator: Simulator, recording: Recording, image: Image) -> Verdict:
        is_exact = self._testbench.stimulus.exact
        interface, lengths = recording.interface, [recording.steps]
        if is_exact and recording.steps > _LONG_STEPS:
            lengths.insert(0, _FIRST_STEPS + recording.optional_steps)
        for steps in lengths:
            stimulus = recording.stimulus[: steps * interface.word_bytes]
            ran, written = self._player.play(simulator, image, interface, stimulus)
            if breakdown := self._workbench.breakdown(self._method, ran):
                return breakdown
            if len(written) != steps * interface.output_bits:
                done = len(written) // interface.output_bits
                raise RejectedError(
                    f"it ends the simulation after {done} of {recording.steps} steps"
                )
            if is_exact and (mismatch := recording.first_mismatch(written)):
                return mismatch
        if not is_exact and (undriven := recording.never_driven(written)):
            return Verdict("mismatch", f"its output {undriven}")
        return Verdict("pass")
