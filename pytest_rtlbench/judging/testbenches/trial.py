"""The way of a design to its verdict under a user's own SystemVerilog testbench."""

import threading

from msgspec import Struct

from pytest_rtlbench.errors import RejectedError
from pytest_rtlbench.judging.faults import FAULT_FILE, PATIENCE, faulty_reference
from pytest_rtlbench.judging.harnesses.self_checking import SelfChecking
from pytest_rtlbench.judging.icarus.image import Image
from pytest_rtlbench.judging.icarus.silence import silenced
from pytest_rtlbench.judging.icarus.simulator import Simulator
from pytest_rtlbench.judging.testbenches.builder import SeparateBuilder
from pytest_rtlbench.judging.testbenches.learning import FaultyRun, first_lesson, learn
from pytest_rtlbench.judging.testbenches.lesson import Lesson
from pytest_rtlbench.judging.testbenches.wiretap import Wiretap
from pytest_rtlbench.judging.trial import LONGEST_RUN_IN_REFERENCE_RUNS
from pytest_rtlbench.judging.workbench import Workbench
from pytest_rtlbench.records import Answer, Assessment, Verdict
from pytest_rtlbench.sandbox.process import ProcessResult

_ENDS_EARLY = "it ends the simulation before the testbench does"


class _Training(Struct, frozen=True):
    """What came of trying the testbench. There is no lesson if the reference fails it."""

    reference: Verdict
    lesson: Lesson | None = None
    weak: str = ""
    # The simulated time of the reference's run, and its precision.
    seconds: float = 0
    precision: int = 0


class TestbenchTrial:
    """The design is silenced, and the testbench's transcript is held against what was learnt."""

    def __init__(self, method: SelfChecking, workbench: Workbench, simulator: Simulator) -> None:
        self._method, self._testbench, self._workbench = method, method.testbench, workbench
        self._builder = SeparateBuilder(method, workbench, simulator)
        self._design_ends = f"design ends{workbench.compiler.secret}"
        self._lock = threading.Lock()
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
        complaint = training.lesson.complaint(wiretap.transcript(ran.stdout))
        return Verdict("mismatch", complaint) if complaint else Verdict("pass")

    def assessment(self, simulator: Simulator) -> Assessment:
        return Assessment(self._trained(simulator).weak)

    def _trained(self, simulator: Simulator) -> _Training:
        with self._lock:
            self._training = self._training or self._workbench.lesson(
                self._testbench, _Training, lambda: self._train(simulator)
            )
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
        image, faults = faulty_reference(simulator, self._builder, self._testbench, built.image)
        faulty, runs = self._tapped(self._builder.unsteered(image), precision), {}
        for fault in faults:
            ran = self._run(simulator, faulty, seconds * PATIENCE, {FAULT_FILE: fault.order})
            ended = "seconds" in ran.report and self._design_ends not in ran.stdout
            runs[fault] = FaultyRun(faulty.transcript(ran.stdout), ended)
        weak = learn(lesson, reference, wiretap, runs)
        return _Training(Verdict("pass"), lesson, weak, seconds, precision)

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
