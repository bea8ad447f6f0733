"""The harness for a user's testbench: its transcript for a design is held against its profile."""

import posixpath
from collections.abc import Collection, Mapping
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging import output_mutants
from pytest_rtlbench.judging.harnesses.base import (
    LONGEST_RUN_IN_REFERENCE_RUNS,
    Harness,
    Once,
    VerilogTestbench,
)
from pytest_rtlbench.judging.harnesses.testbench.builder import SeparateBuilder
from pytest_rtlbench.judging.harnesses.testbench.learning import (
    MutantRun,
    first_profile,
    learn,
    learn_durations,
)
from pytest_rtlbench.judging.harnesses.testbench.profile import (
    NOT_FINISHED,
    TestbenchProfile,
    counts_of,
    ending_of,
)
from pytest_rtlbench.judging.output_mutants import LATE, PATIENCE, STUCK, OutputMutant
from pytest_rtlbench.judging.tools import Tools
from pytest_rtlbench.records import Answer, Assessment, Verdict
from pytest_rtlbench.simulators.base import DesignError, Program, Run
from pytest_rtlbench.simulators.icarus.vvp.transcriber import Transcriber
from pytest_rtlbench.simulators.transcript import Transcript
from pytest_rtlbench.support.text import some

_MOST_NAMES_TRIED = 12


class SelfCheckingTestbench(VerilogTestbench, frozen=True, kw_only=True):
    """A user's own SystemVerilog testbench, which checks the design itself."""

    # The text that it prints for a pass, if the user has stated that.
    pass_text: str = ""
    # What the model must write besides `design_top`.
    written_names: tuple[str, ...] = ()
    # The files that the description names. A design may read those that the testbench does not.
    described_files: tuple[str, ...] = ()

    def harness(self, tools: Tools) -> Harness:
        return SelfCheckingHarness(self, tools)


class _Study(Struct, frozen=True):
    """What came of trying the testbench on the reference and on its mutants."""

    profile: TestbenchProfile
    weak: str
    # The simulated time of the reference's run.
    seconds: float
    precision: int
    # The names inside the reference that the testbench reads to no effect.
    idle_names: tuple[str, ...] = ()
    # The files that the testbench opens in the reference's run.
    opened: frozenset[str] = frozenset()


class SelfCheckingHarness(Harness):
    """The design is silenced, so all that is printed is the testbench's."""

    def __init__(self, testbench: SelfCheckingTestbench, tools: Tools) -> None:
        self._testbench, self._simulator = testbench, tools.simulator
        self._design_ends = f"design ends{tools.simulator.secret}"
        self._as_written = self._new_builder()
        self._study = Once(lambda: tools.cache.remember(testbench, _Study, self._new_study))
        self._builder = Once(self._builder_for_designs)
        self._mutants = Once(lambda: self._compile_mutants(self._builder()))

    def verdict(self, design: Answer) -> Verdict:
        study = self._study()
        # The reference meets the guard too. It was studied with all of the problem's files.
        program = self._builder().build(design)
        if self._testbench.is_reference(design) and program.given_files is None:
            return Verdict("pass")
        transcriber = self._transcriber(program, study.precision)
        run = self._run(transcriber, study.seconds * LONGEST_RUN_IN_REFERENCE_RUNS).finished()
        transcript, profile = transcriber.transcript(run.stdout), study.profile
        complaint = profile.complaint(transcript)
        if complaint and (spared := profile.complaint_of_the_reference(transcript)):
            raise RtlbenchError(
                f"the testbench prints {spared!r} more often for the reference than for a design, "
                "so the reference seems to fail it. Repair the problem."
            )
        if not complaint and profile.lateness(transcript) > 0 and self._was_cut_off(transcript):
            complaint = f"{NOT_FINISHED}: it ends at the same time for a design that does nothing"
        return Verdict("mismatch", complaint) if complaint else Verdict("pass")

    def assessment(self) -> Assessment:
        with suppress(DesignError):
            return Assessment(self._study().weak)
        return Assessment()

    def _new_study(self) -> _Study:
        builder = self._as_written
        transcriber = self._trusted(builder, builder.reference())
        run = self._run(transcriber, 0)
        reference = transcriber.transcript(run.stdout)
        if name := _missing_file(reference, self._testbench.files):
            message = (
                f"the testbench reads {name}, which the problem does not have. Put it in the "
                "problem's folder, and name it by its path from there, in ASCII. A .v or .sv file "
                "is never data"
            )
            raise DesignError(Verdict("mismatch", message))
        seconds, marks = run.finished().report["seconds"], transcriber.marks()
        profile = first_profile(reference, marks, self._testbench.pass_text)
        if failure := profile.stated_failure(reference):
            raise DesignError(Verdict("mismatch", failure))
        (mutated, mutants), runs = self._compile_mutants(builder), {}
        for mutant in mutants:
            run = self._run(mutated, seconds * PATIENCE, mutant.files)
            runs[mutant] = MutantRun(mutated.transcript(run.stdout), not run.failure)
        if any(profile.changed_numbers(each.transcript) for each in runs.values()):
            late = [self._run(mutated, seconds * PATIENCE, each.files).stdout for each in LATE]
            learn_durations(profile, *map(mutated.transcript, late))
        weak = learn(profile, reference, marks, runs)
        study = _Study(profile, weak, seconds, builder.reference().precision)
        idle = [
            name for name in builder.inner_names[:_MOST_NAMES_TRIED] if self._is_idle(name, study)
        ]
        if checked := [name for name in builder.inner_names if name not in idle]:
            weak = (
                f"its testbench checks {some(checked, 3)} inside the design, which a right design "
                "need not have: check only ports"
            )
        opened = frozenset(posixpath.normpath(name) for name, _ in reference.opened)
        return replace(study, weak=weak, idle_names=tuple(idle), opened=opened)

    def _is_idle(self, name: str, study: _Study) -> bool:
        """Whether a right and a wrong design fare as before, whatever is read in its place."""
        before = self._outcomes(self._as_written, study)
        blind = (self._new_builder((name,), value) for value in ("'0", "'1"))
        return all(self._outcomes(builder, study) == before for builder in blind)

    def _outcomes(self, builder: SeparateBuilder, study: _Study) -> list[object]:
        """All that the testbench does about the reference, and about its inverted copy."""
        try:
            cases = [(self._trusted(builder, builder.reference()), dict[str, bytes]())]
        except DesignError:
            return []
        mutated, mutants = self._compile_mutants(builder)
        outcomes: list[object] = []
        for transcriber, files in [*cases, *((mutated, each.files) for each in mutants[:1])]:
            said = transcriber.transcript(
                self._run(transcriber, study.seconds * PATIENCE, files).stdout
            )
            changed = study.profile.changed_numbers(said)
            numbers = [message.words for message, usual, n in changed if n in usual.telling]
            outcomes += [
                said.reached,
                counts_of(said),
                numbers,
                bool(study.profile.complaint(said)),
            ]
        return outcomes

    def _was_cut_off(self, transcript: Transcript) -> bool:
        """A watchdog may share the normal ending. It ends a stuck design's run at the same time."""
        (mutated, mutants), ending = self._mutants(), ending_of(transcript)
        assert ending
        for mutant in (each for each in mutants if each.kind in STUCK and not each.output):
            run = self._run(mutated, 2e-15 * ending[1], mutant.files)
            if ending_of(mutated.transcript(run.stdout)) == ending:
                return True
        return False

    def _builder_for_designs(self) -> SeparateBuilder:
        study, testbench = self._study(), self._testbench
        spare = set(testbench.described_files) - study.opened - testbench.design_files.keys()
        if not study.idle_names and not spare:
            return self._as_written
        return self._new_builder(study.idle_names, gives=spare)

    def _new_builder(
        self, blind_to: tuple[str, ...] = (), reads: str = "'0", gives: Collection[str] = ()
    ) -> SeparateBuilder:
        more = {name: self._testbench.files[name] for name in gives}
        testbench = replace(self._testbench, design_files=self._testbench.design_files | more)
        return SeparateBuilder(testbench, self._simulator, testbench.written_names, blind_to, reads)

    def _compile_mutants(self, builder: SeparateBuilder) -> tuple[Transcriber, list[OutputMutant]]:
        program, mutants = output_mutants.compiled(builder)
        return self._trusted(builder, program), mutants

    def _trusted(self, builder: SeparateBuilder, program: Program) -> Transcriber:
        """The reference and its mutants get random draws of their own, as every design does."""
        program = builder.guard().with_isolated_rng(program)
        return self._transcriber(program, builder.reference().precision)

    def _transcriber(self, program: Program, precision: int) -> Transcriber:
        return Transcriber(program.silenced(self._design_ends), self._simulator.secret, precision)

    def _run(self, transcriber: Transcriber, until: float, more: Mapping[str, bytes] = {}) -> Run:
        files = {**self._testbench.files, **more}
        run = self._simulator.run(transcriber.program, files=files, until=until)
        if self._design_ends in run.stdout:
            message = "it ends the simulation before the testbench does"
            return run._replace(failure=Verdict("rejected", message))
        return run


def _missing_file(run: Transcript, files: Collection[str]) -> str:
    """Give a file that the testbench could not read. It may have gone on to check nothing."""
    present = set(files)
    for name, mode in run.opened:
        if not mode.startswith("r"):
            present.add(posixpath.normpath(name))
        elif posixpath.normpath(name) not in present or not name.isascii():
            return name or "a file with no name"
    return ""
