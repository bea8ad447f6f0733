"""The way of a design to its verdict, under a harness that reads the result from a simulation."""

import threading
from typing import Protocol

from pytest_rtlbench.errors import RejectedError
from pytest_rtlbench.judging.builder import Builder, CompiledDesign
from pytest_rtlbench.judging.faults import (
    FAULT_FILE,
    PATIENCE,
    faulty_reference,
    weakness,
    wrapped_reference,
)
from pytest_rtlbench.judging.harnesses.base import Harness, Outcome
from pytest_rtlbench.judging.icarus.guard import ENDS_SIMULATION
from pytest_rtlbench.judging.icarus.simulator import Simulator
from pytest_rtlbench.judging.workbench import Workbench
from pytest_rtlbench.records import Answer, Assessment, Verdict
from pytest_rtlbench.sandbox.process import ProcessResult

# A testbench that waits on a wrong design can clock for ever.
LONGEST_RUN_IN_REFERENCE_RUNS = 1000
# 100 clock edges of VerilogEval's.
_COARSE_TICKS = 500


class Trial(Protocol):
    """One problem's test, prepared once for all its designs. Several threads may share it."""

    def verdict(self, simulator: Simulator, answer: Answer) -> Verdict:
        """Raises RejectedError for a design that cheats."""

    def assessment(self, simulator: Simulator) -> Assessment:
        """What trying the test shows of the test itself."""


class HarnessTrial:
    """A design is compiled, then admitted by the guard, then simulated."""

    def __init__(self, harness: Harness, workbench: Workbench, simulator: Simulator) -> None:
        self._harness, self._testbench, self._workbench = harness, harness.testbench, workbench
        source = harness.source()
        preprocessed = workbench.compiler.preprocess_testbench(simulator, source, None)
        self._builder = Builder(
            harness, workbench, source, preprocessed, comes_first=harness.comes_first
        )
        self._lock = threading.Lock()
        self._reference_run: tuple[Verdict, ProcessResult] | None = None

    def verdict(self, simulator: Simulator, answer: Answer) -> Verdict:
        reference = self._testbench.reference
        if reference and answer.files == reference.files:
            return self._run_reference(simulator)[0]
        built = self._builder.build(simulator, answer)
        return built if isinstance(built, Verdict) else self._run(simulator, built)

    def assessment(self, simulator: Simulator) -> Assessment:
        """A user's tests may be slow, so only the faults of all outputs at once are tried."""
        if not self._harness.is_users_own:
            return Assessment()
        (verdict, ran), built = self._run_reference(simulator), self._builder.reference(simulator)
        if not verdict.passed or isinstance(built, Verdict):
            return Assessment()
        image, faults = faulty_reference(simulator, self._builder, self._testbench, built.image)
        faulty, until = CompiledDesign(image, image.text), ran.report["seconds"] * PATIENCE
        passed = {}
        for fault in (fault for fault in faults if not fault.output):
            run = self._simulate(simulator, faulty, until, {FAULT_FILE: fault.order})
            passed[fault] = "failed" in run.report and not run.report["failed"]
        return Assessment(self._looks_inside(simulator, built) or weakness(passed))

    def _looks_inside(self, simulator: Simulator, reference: CompiledDesign) -> str:
        """The reason, if the tests fail the reference once it is wrapped in another module."""
        wrapped = wrapped_reference(simulator, self._testbench, reference.image)
        compiled = self._builder.compile(simulator, wrapped)
        if isinstance(compiled, Verdict):
            return ""
        verdict = self._run(simulator, CompiledDesign(compiled[0], compiled[0].text))
        if "AttributeError" not in verdict.message:
            return ""
        return f"its tests look inside the design, so check only ports ({verdict.message})"

    def _run_reference(self, simulator: Simulator) -> tuple[Verdict, ProcessResult]:
        with self._lock:
            if self._reference_run is None:
                built = self._builder.reference(simulator)
                if isinstance(built, Verdict):
                    self._reference_run = built, ProcessResult(0, "", "", {})
                else:
                    ran = self._simulate(simulator, built)
                    self._reference_run = self._read(ran, built), ran
            return self._reference_run

    def _run(self, simulator: Simulator, built: CompiledDesign) -> Verdict:
        until = 0
        if self._harness.can_wait_for_ever:
            reference = self._run_reference(simulator)[1]
            until = reference.report.get("seconds", 0) * LONGEST_RUN_IN_REFERENCE_RUNS
            if isinstance(own := self._builder.reference(simulator), CompiledDesign):
                # A testbench with no `timescale takes on the design's, and then runs faster or
                # slower.
                until *= built.image.time_unit / own.image.time_unit
        ran = self._simulate(simulator, built, until)
        verdict = self._read(ran, built)
        # Only a system task can end the simulation early, and the reference's run takes time.
        may_end_early = built.image.design_calls or self._harness.is_users_own
        if verdict.passed and self._harness.extent and may_end_early:
            key, noun = self._harness.extent
            full, count = self._run_reference(simulator)[1].report.get(key), ran.report[key]
            if full is None and built.image.design_calls:
                raise RejectedError("it calls system tasks, and the reference cannot be run")
            if full is not None and count != full:
                raise RejectedError(f"it ends the simulation after {count} of {full} {noun}")
        return verdict

    def _simulate(
        self,
        simulator: Simulator,
        built: CompiledDesign,
        until: float = 0,
        more_files: dict[str, bytes] | None = None,
    ) -> ProcessResult:
        if files := self._testbench.files | (more_files or {}):
            simulator.start_with(files)

        def hidden(name: str) -> str:
            return name + self._workbench.compiler.secret if name in built.hidden_names else name

        job = self._harness.job(simulator)
        job |= {
            "top": hidden(self._testbench.top),
            "names": {key: hidden(name) for key, name in job.get("names", {}).items()},
            "signals": [hidden(name) for name in job.get("signals", [])],
            "to_the_end": self._workbench.limits.to_the_end,
            "final_blocks": bool(built.image.design_calls),
            "until": until,
        }
        coarse_ticks = _COARSE_TICKS if self._harness.has_regular_steps else 0
        ran = self._workbench.simulate(simulator, built.text, job, coarse_ticks)
        if not ran.report:
            ran.report.update(self._harness.collect(simulator))
        return ran

    def _read(self, ran: ProcessResult, built: CompiledDesign) -> Verdict:
        if breakdown := self._workbench.breakdown(self._harness, ran):
            return breakdown
        calls = {call.name for call in built.image.design_calls}
        ends = any(ENDS_SIMULATION.fullmatch(name) for name in calls)
        return self._harness.verdict(Outcome(ran, bool(calls), ends))
