"""The generated comparison's harness: a design runs alone, and is held against the recording."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, ClassVar

from msgspec.structs import replace

from pytest_rtlbench.judging.harnesses.base import Harness, LazyDesign, Once, Testbench
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.player import Player
from pytest_rtlbench.judging.harnesses.recorded.recorder import Recorder
from pytest_rtlbench.judging.harnesses.recorded.recording import Recording
from pytest_rtlbench.judging.harnesses.recorded.reference import Reference
from pytest_rtlbench.judging.harnesses.recorded.stored_stimulus import never_played
from pytest_rtlbench.judging.harnesses.recorded.whole_run import with_seen_cause
from pytest_rtlbench.judging.ports import require_ports
from pytest_rtlbench.judging.tools import Tools
from pytest_rtlbench.records import Answer, Assessment, Stimulus, Verdict
from pytest_rtlbench.simulators.base import DesignError, Program, RejectedError

# Most wrong designs show it at once, so a long recording's start is played first.
_FIRST_STEPS, _LONG_STEPS = 128, 1024
_DEEP_TIMES_LONGER = 5


class GeneratedTestbench(Testbench, frozen=True, kw_only=True):
    """The test of a problem that has none: a comparison with its reference."""

    # A test of the problem's own, which a design must pass too.
    own_test: Testbench | None = None

    compares_outputs: ClassVar[bool] = True
    flattens_ports: ClassVar[bool] = True

    def harness(self, tools: Tools) -> Harness:
        return RecordedHarness(self, tools)

    def variants(self) -> list[Testbench]:
        if not self.own_test:
            return super().variants()
        # These are set once a problem is in its suite, or by a further check.
        later = ("reference", "translates", "rereads_passes", "simulators")
        own = replace(self.own_test, **{key: getattr(self, key) for key in later})
        return [*replace(self, own_test=None).variants(), own]

    def harder(self) -> list[Testbench]:
        longer = replace(self.stimulus, steps=self.stimulus.steps * _DEEP_TIMES_LONGER)
        return [replace(self, seed=self.seed + 1, stimulus=longer, own_test=None)]

    def weakness(self) -> str:
        place = never_played(self.stimulus.stored, [each.parameters for each in self.variants()])
        advice = "is for parameters that the problem does not have: correct or remove it"
        return f"{place} {advice}" if place else ""

    def lazy_designs(self, passing: Answer | None) -> Iterator[LazyDesign]:
        """None are tried, since the recording shows whether one would pass."""
        return iter(())


def comparison_for(testbench: Testbench) -> GeneratedTestbench:
    """Give a generated comparison with the reference, in place of a problem's own test."""
    return GeneratedTestbench(**shared_fields(testbench))


def shared_fields(testbench: Testbench) -> dict[str, Any]:
    """Give the fields that every kind of testbench has."""
    return {key: getattr(testbench, key) for key in Testbench.__struct_fields__}


class RecordedHarness(Harness):
    """The reference is studied and recorded once. Where it does not run, no design passes."""

    def __init__(self, testbench: GeneratedTestbench, tools: Tools) -> None:
        self._testbench, self._cache = testbench, tools.cache
        self._player = Player(testbench, tools.simulator)
        self.interface = Once(self._find_interface)
        self.recording = Once(lambda: self._cache.remember(testbench, Recording, self._record))
        self._driver = cache(self._new_driver)

    def verdict(self, design: Answer) -> Verdict:
        recording = self.recording()
        # The reference meets the guard too. It was recorded with all of the problem's files.
        program = self._compile(design)
        if self._testbench.is_reference(design) and program.given_files is None:
            return Verdict("pass")
        verdict = self._play(recording, program)
        if not verdict.passed and self._testbench.stimulus.starts_at_zero:
            at_zero = self._player.simulator.starting_at_zero(program)
            if self._play(recording, at_zero).passed:
                return Verdict("pass", f"unless its registers power up at 0, {verdict.message}")
        return verdict

    def assessment(self) -> Assessment:
        with suppress(DesignError):
            recording = self.recording()
            return Assessment(recording.weak, controls=recording.interface.in_words())
        return Assessment()

    def outputs(self, design: Answer, steps: int) -> bytes | None:
        """What a design gives in the first steps. None if it does not get through them."""
        recording, program = self.recording(), self._compile(design)
        interface = recording.interface
        stimulus = recording.stimulus[: steps * interface.word_bytes]
        written = self._player.play(program, interface, stimulus).outputs["outputs"]
        return written if len(written) == steps * interface.output_bits else None

    def _find_interface(self) -> Interface:
        clocks, resets = self._testbench.stimulus.clocks, self._testbench.stimulus.resets
        if clocks is not None and resets is not None and self._testbench.fixes_ports:
            # The experiments also find what no one can state, such as a reset's enable.
            found = self._interface_with(Stimulus())
            if set(found.clocks) == set(clocks) - set(resets) and found.resets == resets:
                return replace(found, is_uncertain=False)
        return self._interface_with(Stimulus(clocks, resets))

    def _interface_with(self, stated: Stimulus) -> Interface:
        # Longer or other stimulus does not change the clocks and resets.
        about = replace(self._testbench, seed=0, stimulus=stated)
        player = self._player._replace(testbench=about)
        return self._cache.remember(about, Interface, lambda: Reference(player).interface())

    def _record(self) -> Recording:
        interface = self.interface()
        return Recorder(Reference(self._player), interface).record()

    def _new_driver(self, by_name: bool) -> str:
        text = self._player.driver(
            "driver.sv", self.recording().interface, connects_by_name=by_name
        )
        return self._player.simulator.as_testbench(text)

    def _compile(self, design: Answer) -> Program:
        source, fixes_ports = self._player.simulator.preprocess(design), self._testbench.fixes_ports
        try:
            program = self._player.compile(source, self._driver(True))
        except DesignError as error:
            if fixes_ports or not error.verdict.missing_name:
                raise
            # The problem's own testbench took this design, so it connects ports by position.
            program = self._player.compile(source, self._driver(False))
        if fixes_ports:
            require_ports(self.recording().ports, next(iter(program.design_ports.values())))
        return program.silenced()

    def _play(self, recording: Recording, program: Program) -> Verdict:
        is_exact = self._testbench.stimulus.exact
        interface, lengths = recording.interface, [recording.steps]
        if recording.long_steps:
            lengths.insert(0, recording.steps - recording.long_steps)
        if is_exact and recording.steps > _LONG_STEPS:
            lengths.insert(0, _FIRST_STEPS + recording.optional_steps)
        for steps in lengths:
            run = self._player.play(
                program, interface, recording.stimulus[: steps * interface.word_bytes]
            )
            if run.failure:
                return run.failure
            written = run.outputs["outputs"]
            if (done := len(written) // interface.output_bits) != steps:
                raise RejectedError(
                    f"it ends the simulation after {done} of {recording.steps} steps"
                )
            if is_exact and (mismatch := recording.first_mismatch(written)):
                return with_seen_cause(mismatch, recording, written, self._player, program)
        if mismatch := recording.wrong_first_value(written, lambda: self._blank(program)):
            return mismatch
        if not is_exact and (undriven := recording.never_driven(written)):
            return Verdict("mismatch", f"its output {undriven}")
        return Verdict("pass")

    def _blank(self, program: Program) -> bytes:
        """Give the outputs of the first step, where the design's registers start at x."""
        recording, blank = self.recording(), self._player.simulator.without_first_values(program)
        word = recording.stimulus[: recording.interface.word_bytes]
        return self._player.play(blank, recording.interface, word).outputs["outputs"]
