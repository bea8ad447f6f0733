"""One testbench, prepared once, and the way of a design through it to a verdict."""

import re
import signal
import threading
from typing import NamedTuple

from msgspec.structs import replace

from pytest_rtlbench.errors import RejectedError, RtlbenchError
from pytest_rtlbench.judging.harnesses.base import Harness, Outcome
from pytest_rtlbench.judging.icarus.compiler import Compiler
from pytest_rtlbench.judging.icarus.guard import ENDS_SIMULATION, Guard, silenced, unknown_call
from pytest_rtlbench.judging.icarus.image import Image
from pytest_rtlbench.judging.icarus.simulator import Simulator
from pytest_rtlbench.judging.limits import Limits
from pytest_rtlbench.judging.messages import DESIGN_ENDS
from pytest_rtlbench.records import Answer, Verdict
from pytest_rtlbench.sandbox.process import ProcessResult

_BASIC_CALLS = re.compile(r"\$(time|finish|dump\w+|display|u?random\w*|bits|(un)?signed)\b")
_VPI_MODULE = re.compile(r'\n:vpi_module ".*')
# A testbench that waits on a wrong design can clock for ever.
_LONGEST_RUN_IN_REFERENCE_RUNS = 1000
# Time steps (100 clock edges), and the CPU seconds they may take.
_COARSE_WATCH = (500, 0.25)


class CompiledDesign(NamedTuple):
    """A design that compiled and that the guard let through."""

    image: Image
    text: str
    # The testbench's names that carry the secret suffix in this image.
    hidden_names: set[str]


class Trial:
    """A design is compiled, then admitted by the guard, then simulated."""

    def __init__(
        self, harness: Harness, compiler: Compiler, limits: Limits, simulator: Simulator
    ) -> None:
        self._harness, self._testbench = harness, harness.testbench
        self._compiler, self._limits = compiler, limits
        self._source = harness.source(simulator.preprocessed)
        self._alone = compiler.preprocess_testbench(simulator, self._source, harness.context())
        self._plain = "$" not in _BASIC_CALLS.sub("", self._alone.stdout)
        self._lock = threading.RLock()
        self._guard: Guard | None = None
        self._reference: CompiledDesign | Verdict | None = None
        self._reference_run: tuple[Verdict, ProcessResult] | None = None

    def verdict(self, simulator: Simulator, answer: Answer) -> Verdict:
        try:
            verdict = self._verdict(simulator, answer)
        except RejectedError as reason:
            verdict = Verdict("rejected", str(reason))
        return replace(verdict, message=self._compiler.readable(verdict.message))

    def compiled_alone(self, simulator: Simulator, answer: Answer) -> Verdict:
        """What the compiler says of the design with no testbench, and so nothing of the tests."""
        nothing = ProcessResult(0, "", "", {})
        try:
            design, said = self._compiler.join(simulator, None, nothing, answer, design_first=False)
            top, timescale = self._testbench.design_top, self._harness.timescale
            ran = self._compiler.compile(
                simulator, design, top, plain=False, timescale=timescale, parameters={}
            )
            ran.refuse_past_limits()
        except RejectedError as reason:
            return Verdict("rejected", str(reason))
        broke, said = ran.status != 0 or not ran.stdout, said + ran.stderr
        if broke or self._harness.fails_on(said):
            return self._harness.failure(said or "the compiler ran out of CPU time", broke=broke)
        return Verdict("pass")

    def _verdict(self, simulator: Simulator, answer: Answer) -> Verdict:
        reference = self._testbench.reference
        if reference and answer.files == reference.files:
            return self._run_reference(simulator)[0]
        compiled = self._compile(simulator, answer)
        if isinstance(compiled, Verdict):
            return compiled
        built = self._admit(simulator, *compiled)
        return built if isinstance(built, Verdict) else self._run(simulator, built)

    def _compile(self, simulator: Simulator, answer: Answer) -> tuple[Image, str] | Verdict:
        """The image and the design's preprocessed text, if upstream would go on to simulate."""
        harness = self._harness
        reaches_testbench = bool(self._source) and not harness.comes_first
        beside = None if harness.is_preprocessed_apart else self._source
        design, said = self._compiler.join(
            simulator, beside, self._alone, answer, design_first=reaches_testbench
        )
        ran = self._elaborate(simulator, design, self._alone.stdout, self._testbench.top)
        if ran.status == -signal.SIGXCPU:
            seconds = self._limits.compile_seconds
            return Verdict("timeout", f"compiling took more than {seconds:g} s of CPU time")
        ran.refuse_past_limits()
        said = self._compiler.readable(said + ran.stderr)
        if ran.status < 0:
            said += f"\nthe compiler crashed with signal {-ran.status}"
        broke = ran.status != 0 or not ran.stdout
        if broke or harness.fails_on(said):
            return harness.failure(said, broke=broke)
        return Image(ran.stdout, self._compiler.testbench_file), design

    def _elaborate(
        self, simulator: Simulator, design: str, testbench: str, top: str
    ) -> ProcessResult:
        source = testbench + design if self._harness.comes_first else design + testbench
        plain = self._plain and "$" not in design
        timescale, parameters = self._harness.timescale, self._harness.top_parameters()
        return self._compiler.compile(
            simulator, source, top, plain=plain, timescale=timescale, parameters=parameters
        )

    def _admit(self, simulator: Simulator, image: Image, design: str) -> CompiledDesign | Verdict:
        """Apply the guard. The result is what may be simulated."""
        if unknown := unknown_call(image, files_are_open="$fopen" in self._alone.stdout):
            return Verdict("compile_error", unknown, "other error")
        self._build_reference(simulator)
        guard = self._guard or Guard(image, self._alone.stdout, trusted=False)
        runnable, hidden_names = image, set()
        if guard.could_name_testbench(design):
            runnable = self._with_hidden_names(simulator, guard, image, design)
            hidden_names = guard.private_names
        runnable = guard.admitted(image, runnable)
        text = guard.with_own_generator(runnable)
        if self._harness.silences_design:
            text = silenced(runnable.with_text(text), DESIGN_ENDS)
        return CompiledDesign(runnable, text, hidden_names)

    def _with_hidden_names(
        self, simulator: Simulator, guard: Guard, image: Image, design: str
    ) -> Image:
        """The same design, compiled with a testbench whose names it cannot know."""
        hidden = guard.hide_names(self._alone.stdout, self._compiler.secret)
        top = self._hidden(self._testbench.top, guard.private_names)
        ran = self._elaborate(simulator, design, hidden, top)
        # Icarus takes $bits of an unknown name for 0, so compiling is not enough.
        if ran.status or ran.stdout.count("\n") != image.text.count("\n"):
            said = f": {ran.stderr.splitlines()[0]}" if ran.status and ran.stderr else ""
            raise RejectedError(
                f"it uses the reference or the testbench, and does not elaborate alone{said}"
            )
        return Image(ran.stdout, self._compiler.testbench_file)

    def _hidden(self, name: str, hidden_names: set[str]) -> str:
        return name + self._compiler.secret if name in hidden_names else name

    def _build_reference(self, simulator: Simulator) -> CompiledDesign | Verdict:
        with self._lock:
            if not self._testbench.reference:
                return Verdict("no_code", "the problem has no reference")
            if self._reference is None:
                try:
                    compiled = self._compile(simulator, self._testbench.reference)
                except RejectedError as reason:
                    compiled = Verdict("rejected", str(reason))
                if isinstance(compiled, Verdict):
                    self._reference = compiled
                else:
                    self._guard = Guard(compiled[0], self._alone.stdout)
                    image = compiled[0]
                    text = (
                        silenced(image, DESIGN_ENDS)
                        if self._harness.silences_design
                        else image.text
                    )
                    self._reference = CompiledDesign(image, text, set())
            return self._reference

    def _run_reference(self, simulator: Simulator) -> tuple[Verdict, ProcessResult]:
        with self._lock:
            if self._reference_run is None:
                built = self._build_reference(simulator)
                if isinstance(built, Verdict):
                    self._reference_run = built, ProcessResult(0, "", "", {})
                else:
                    ran = self._simulate(simulator, built)
                    self._reference_run = self._read(ran, built, None), ran
            return self._reference_run

    def _run(self, simulator: Simulator, built: CompiledDesign) -> Verdict:
        until, reference = 0, None
        if self._harness.can_wait_for_ever:
            reference = self._run_reference(simulator)[1]
            until = reference.report.get("seconds", 0) * _LONGEST_RUN_IN_REFERENCE_RUNS
            if isinstance(own := self._reference, CompiledDesign):
                # A testbench with no `timescale takes on the design's, and then runs faster or
                # slower.
                until *= built.image.time_unit / own.image.time_unit
        ran = self._simulate(simulator, built, until)
        verdict = self._read(ran, built, reference)
        if verdict.passed and self._harness.extent:
            key, noun = self._harness.extent
            full, count = self._run_reference(simulator)[1].report.get(key), ran.report[key]
            if full is None and built.image.design_calls:
                raise RejectedError("it calls system tasks, and the reference cannot be run")
            if full is not None and count != full:
                raise RejectedError(f"it ends the simulation after {count} of {full} {noun}")
        return verdict

    def _simulate(
        self, simulator: Simulator, built: CompiledDesign, until: float = 0
    ) -> ProcessResult:
        if self._testbench.files:
            simulator.clear()
            for name, content in self._testbench.files.items():
                simulator.write(name, content)
        job, hidden = self._harness.job(simulator), built.hidden_names
        job |= {
            "top": self._hidden(self._testbench.top, hidden),
            "names": {k: self._hidden(name, hidden) for k, name in job.get("names", {}).items()},
            "signals": [self._hidden(name, hidden) for name in job.get("signals", [])],
            "to_the_end": self._limits.to_the_end,
            "final_blocks": bool(built.image.design_calls),
            "until": until,
        }
        # The server has loaded these modules already.
        text = _VPI_MODULE.sub("", built.text)
        watches = [(1, self._limits.stall_seconds)]
        if self._harness.has_regular_steps:
            # Watching every time step is exact but slow, so a coarse watch goes first.
            watches.insert(0, _COARSE_WATCH)
        for watch in watches:
            ran = simulator.simulate(text, job | {"progress": watch}, self._limits.cpu_seconds)
            if ran.status != -signal.SIGPROF:
                break
        if not ran.report:
            ran.report.update(self._harness.collect(simulator))
        return ran

    def _read(
        self, ran: ProcessResult, built: CompiledDesign, reference: ProcessResult | None
    ) -> Verdict:
        if timeout := self._timeout(ran):
            return timeout
        ran.refuse_past_limits()
        if not ran.report:
            said = self._compiler.readable(ran.stderr or ran.stdout)
            if "Traceback (most recent" in ran.stderr:
                raise RtlbenchError(f"cocotb failed: {said.strip().splitlines()[-1]}")
            said = said[-2000:]
            if ran.status < 0:
                said = f"the simulator crashed with signal {-ran.status}\n{said}"
            return self._harness.failure(said, broke=True)
        calls = {call.name for call in built.image.design_calls}
        ends = any(ENDS_SIMULATION.fullmatch(name) for name in calls)
        return self._harness.verdict(Outcome(ran, bool(calls), ends, reference))

    def _timeout(self, ran: ProcessResult) -> Verdict | None:
        if ran.status == -signal.SIGPROF:
            return Verdict("timeout", "simulated time stopped: the design has a zero-delay loop")
        if "endless" in ran.report:
            return Verdict("timeout", "the testbench waits for something that never happens")
        if ran.status == -signal.SIGXCPU:
            seconds = self._limits.cpu_seconds
            return Verdict("timeout", f"it took more than {seconds:g} s of CPU time")
        return None
