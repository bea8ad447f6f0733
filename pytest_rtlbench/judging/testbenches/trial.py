"""The way of a design to its verdict under a user's own SystemVerilog testbench."""

import threading
from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from pytest_rtlbench.errors import RejectedError, RtlbenchError
from pytest_rtlbench.judging.faults import FAULT_FILE, PATIENCE, STUCK, Fault, faulty_reference
from pytest_rtlbench.judging.harnesses.self_checking import SelfCheckingTestbench
from pytest_rtlbench.judging.icarus.image import Image
from pytest_rtlbench.judging.icarus.silence import silenced
from pytest_rtlbench.judging.icarus.simulator import Simulator
from pytest_rtlbench.judging.testbenches.builder import SeparateBuilder
from pytest_rtlbench.judging.testbenches.learning import FaultyRun, first_lesson, learn
from pytest_rtlbench.judging.testbenches.lesson import NOT_FINISHED, Lesson, counts_of, ending_of
from pytest_rtlbench.judging.testbenches.wiretap import Transcript, Wiretap
from pytest_rtlbench.judging.trial import LONGEST_RUN_IN_REFERENCE_RUNS
from pytest_rtlbench.judging.workbench import Workbench
from pytest_rtlbench.records import Answer, Assessment, Verdict
from pytest_rtlbench.sandbox.process import ProcessResult
from pytest_rtlbench.support.text import some

_MOST_NAMES_TRIED = 12
_ENDS_EARLY = "it ends the simulation before the testbench does"


class _Training(Struct, frozen=True):
    """What came of trying the testbench. There is no lesson if the reference fails it."""

    reference: Verdict
    lesson: Lesson | None = None
    weak: str = ""
    # The simulated time of the reference's run, and its precision.
    seconds: float = 0
    precision: int = 0
    # The names inside the reference that the testbench reads to no effect.
    idle_names: tuple[str, ...] = ()


class TestbenchTrial:
    """A trial that silences the design, and holds the testbench's words against the lesson."""

    def __init__(
        self, method: SelfCheckingTestbench, workbench: Workbench, simulator: Simulator
    ) -> None:
        self._method, self._testbench, self._workbench = method, method.testbench, workbench
        self._builder = SeparateBuilder(method, workbench, simulator)
        self._design_ends = f"design ends{workbench.compiler.secret}"
        self._lock = threading.RLock()
        self._faulty: tuple[Wiretap, list[Fault]] | None = None
        self._training: _Training | None = None

    def verdict(self, simulator: Simulator, answer: Answer) -> Verdict:
        training, reference = self._trained(simulator), self._testbench.reference
        if not training.lesson or (reference and answer.files == reference.files):
            return training.reference
        built = self._builder.build(simulator, answer)
        if isinstance(built, Verdict):
            return built
        wiretap = self._tapped(built.image.with_text(built.text), training.precision)
        ran = self._run(simulator, wiretap, training.seconds * LONGEST_RUN_IN_REFERENCE_RUNS)
        if breakdown := self._breakdown(ran):
            return breakdown
        run, lesson = wiretap.transcript(ran.stdout), training.lesson
        complaint = lesson.complaint(run)
        if complaint and (spared := lesson.complaint_of_the_reference(run)):
            raise RtlbenchError(
                f"the testbench prints {spared!r} more often for the reference than for a design, "
                "so the reference seems to fail it. Repair the problem."
            )
        if not complaint and lesson.lateness(run) > 0 and self._was_cut_off(simulator, run):
            complaint = f"{NOT_FINISHED}: it ends at the same time for a design that does nothing"
        return Verdict("mismatch", complaint) if complaint else Verdict("pass")

    def assessment(self, simulator: Simulator) -> Assessment:
        return Assessment(self._trained(simulator).weak)

    def _trained(self, simulator: Simulator) -> _Training:
        with self._lock:
            if self._training is None:
                training = self._workbench.lesson(
                    self._testbench, _Training, lambda: self._train(simulator)
                )
                if training.idle_names:
                    self._builder = self._blind_to(simulator, training.idle_names, "'0")
                self._training = training
            return self._training

    def _train(self, simulator: Simulator) -> _Training:
        built = self._builder.reference(simulator)
        if isinstance(built, Verdict):
            return _Training(built)
        precision = built.image.precision
        wiretap = self._tapped(self._builder.unsteered(built.image), precision)
        ran = self._run(simulator, wiretap, 0)
        if breakdown := self._breakdown(ran):
            return _Training(breakdown)
        reference, seconds = wiretap.transcript(ran.stdout), ran.report["seconds"]
        lesson = first_lesson(reference, wiretap, self._testbench.pass_text)
        if failure := lesson.stated_failure(reference):
            return _Training(Verdict("mismatch", failure))
        (faulty, faults), runs = self._faults(simulator), {}
        for fault in faults:
            ran = self._run(simulator, faulty, seconds * PATIENCE, {FAULT_FILE: fault.order})
            ended = "seconds" in ran.report and self._design_ends not in ran.stdout
            runs[fault] = FaultyRun(faulty.transcript(ran.stdout), ended)
        weak = learn(lesson, reference, wiretap, runs)
        training = _Training(Verdict("pass"), lesson, weak, seconds, precision)
        names = self._builder.inner_names
        idle = [
            name for name in names[:_MOST_NAMES_TRIED] if self._is_idle(simulator, name, training)
        ]
        if checked := [name for name in names if name not in idle]:
            weak = (
                f"its testbench checks {some(checked, 3)} inside the design, which a right design "
                "need not have: check only ports"
            )
        return replace(training, weak=weak, idle_names=tuple(idle))

    def _is_idle(self, simulator: Simulator, name: str, training: _Training) -> bool:
        """Whether a right and a wrong design fare as before, whatever is read in its place."""
        before = self._fates(simulator, self._builder, training)
        blind = (self._blind_to(simulator, [name], value) for value in ("'0", "'1"))
        return all(self._fates(simulator, builder, training) == before for builder in blind)

    def _fates(
        self, simulator: Simulator, builder: SeparateBuilder, training: _Training
    ) -> list[object]:
        """All that the testbench does about the reference, and about its inverted copy."""
        assert training.lesson
        built = builder.reference(simulator)
        if isinstance(built, Verdict):
            return []
        faulty, faults = faulty_reference(simulator, builder, self._testbench, built.image)
        fates: list[object] = []
        for image, order in [(built.image, b""), *((faulty, each.order) for each in faults[:1])]:
            wiretap = self._tapped(builder.unsteered(image), training.precision)
            ran = self._run(simulator, wiretap, training.seconds * PATIENCE, {FAULT_FILE: order})
            run = wiretap.transcript(ran.stdout)
            numbers = [
                m.words
                for m, usual, n in training.lesson.changed_numbers(run)
                if n in usual.telling
            ]
            fates += [run.reached, counts_of(run), numbers, bool(training.lesson.complaint(run))]
        return fates

    def _blind_to(
        self, simulator: Simulator, names: Collection[str], value: str
    ) -> SeparateBuilder:
        return SeparateBuilder(
            self._method, self._workbench, simulator, blind_to=names, reads=value
        )

    def _faults(self, simulator: Simulator) -> tuple[Wiretap, list[Fault]]:
        with self._lock:
            if self._faulty is None:
                built = self._builder.reference(simulator)
                assert not isinstance(built, Verdict)
                image, faults = faulty_reference(
                    simulator, self._builder, self._testbench, built.image
                )
                tapped = self._tapped(self._builder.unsteered(image), built.image.precision)
                self._faulty = tapped, faults
            return self._faulty

    def _was_cut_off(self, simulator: Simulator, run: Transcript) -> bool:
        """A watchdog may share the normal ending. It ends a stuck design's run at the same time."""
        (faulty, faults), ending = self._faults(simulator), ending_of(run)
        assert ending
        for fault in (fault for fault in faults if fault.kind in STUCK and not fault.output):
            ran = self._run(simulator, faulty, 2e-15 * ending[1], {FAULT_FILE: fault.order})
            if ending_of(faulty.transcript(ran.stdout)) == ending:
                return True
        return False

    def _tapped(self, image: Image, precision: int) -> Wiretap:
        quiet = image.with_text(silenced(image, self._design_ends))
        return Wiretap(quiet, self._workbench.compiler.secret, precision)

    def _run(
        self,
        simulator: Simulator,
        wiretap: Wiretap,
        until: float,
        more_files: dict[str, bytes] | None = None,
    ) -> ProcessResult:
        simulator.start_with(self._testbench.files | (more_files or {}))
        return self._workbench.simulate(simulator, wiretap.text, {"watch": "end", "until": until})

    def _breakdown(self, ran: ProcessResult) -> Verdict | None:
        if self._design_ends in ran.stdout:
            return Verdict("rejected", _ENDS_EARLY)
        try:
            return self._workbench.breakdown(self._method, ran)
        except RejectedError as reason:
            return Verdict("rejected", str(reason))
