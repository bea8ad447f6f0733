"""Icarus as a Simulator: running its programs in sandboxes, and reading how each one ended."""

import secrets
import signal
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from pytest_rtlbench.errors import RtlbenchError, ToolError
from pytest_rtlbench.records import ZERO_DELAY_LOOP, Answer, Verdict
from pytest_rtlbench.sandbox.evidence import confirmed, retried
from pytest_rtlbench.sandbox.pool import Pool
from pytest_rtlbench.sandbox.process import ProcessResult
from pytest_rtlbench.simulators.base import (
    DesignError,
    Installation,
    Program,
    RejectedError,
    Run,
    Simulator,
    Source,
    Watch,
)
from pytest_rtlbench.simulators.icarus.compiler import IMAGE, Compiler
from pytest_rtlbench.simulators.icarus.preprocessor import Preprocessor
from pytest_rtlbench.simulators.icarus.sandbox import IcarusSandbox, vvp_command
from pytest_rtlbench.simulators.icarus.vvp.calls import check_calls
from pytest_rtlbench.simulators.icarus.vvp.image import Image, image_of
from pytest_rtlbench.simulators.icarus.vvp.processes import starting_at_zero, without_first_values
from pytest_rtlbench.simulators.icarus.vvp.reading import confined, only_reads
from pytest_rtlbench.simulators.limits import Limits
from pytest_rtlbench.simulators.messages import PLACE, Rules, blames_the_code

_COCOTB_RESULTS = "rtlbench-results.xml"
_THE_END = Watch()
# The CPU time that one stretch of a coarse watch may take.
_COARSE_SECONDS = 0.25
# It needs the preprocessor, and all the modules that hold system tasks.
_CONTROL = Answer.of(
    "`define ONE $countones(2)\nmodule control; initial #1 $write(`ONE); endmodule"
)


class Icarus(Preprocessor, Simulator):
    """Icarus Verilog. It starts sandboxes as they are needed, and keeps them."""

    def __init__(self, installation: Installation, limits: Limits, *, warm: bool) -> None:
        super().__init__("_" + secrets.token_hex(8), self._preprocessor)
        self._installation, self._limits = installation, limits

        def start(whole_cocotb: bool) -> IcarusSandbox:
            modules = self._compiler.modules
            return IcarusSandbox(installation, modules, warm=warm, whole_cocotb=whole_cocotb)

        # cocotb's scheduler makes every fork slower, so only cocotb tests get it.
        self._plain, self._with_cocotb = Pool(partial(start, False)), Pool(partial(start, True))

    @cached_property
    def _compiler(self) -> Compiler:
        return retried(lambda: Compiler(self._installation))

    def _preprocessor(self, arguments: list[str], files: dict[str, bytes]) -> ProcessResult:
        command = [self._compiler.preprocessor, *arguments]
        return self._execute(command, files, self._limits.compile_seconds)

    def compile(
        self,
        source: Source,
        tops: Sequence[str],
        rules: Rules,
        parameters: Mapping[str, str] = {},
        *,
        checks_calls: bool = True,
        files_are_open: bool = False,
        given_files: Mapping[str, bytes] | None = None,
    ) -> Program:
        files = self._compiler.files(source.text, tops, rules, parameters)
        seconds = self._limits.compile_seconds
        ran = self._execute(self._compiler.command, files, seconds, [IMAGE], rules=rules)
        if ran.status == -signal.SIGXCPU:
            message = f"compiling took more than {seconds:g} s of CPU time"
            raise DesignError(Verdict("timeout", message, reason="compile time"))
        if ran.past_limit:
            raise RejectedError(ran.past_limit)
        said = (source.warnings + ran.stderr).replace(self.secret, "")
        if ran.status < 0:
            said += f"\nthe compiler crashed with signal {-ran.status}"
        # Its status is the number of errors, so 256 of them look like none.
        broke = bool(ran.status) or (not ran.files[IMAGE] and blames_the_code(ran.stderr))
        if broke or rules.fails_on(said):
            raise DesignError(rules.verdict(said, broke=broke))
        image = Image(ran.files[IMAGE].decode(errors="replace"), self.testbench_file, said)
        if not image.is_whole:
            raise ToolError("the compiler reported no error, but wrote no whole program")
        if checks_calls:
            check_calls(image, files_are_open=files_are_open, given_files=given_files)
            if any(map(only_reads, image.design_calls)):
                image.given_files = given_files
        return image

    def starting_at_zero(self, program: Program) -> Program:
        return starting_at_zero(image_of(program))

    def without_first_values(self, program: Program) -> Program:
        return without_first_values(image_of(program))

    def run(
        self,
        program: Program,
        watch: Watch = _THE_END,
        *,
        files: Mapping[str, bytes] = {},
        outputs: Sequence[str] = (),
        until: float = 0,
    ) -> Run:
        (image, given), limits = confined(image_of(program), self.secret), self._limits
        files, job = {**files, **given, IMAGE: image.for_a_warm_vvp}, self._job(image, watch, until)
        if watch.kind == "cocotb":
            # cocotb starts pytest, which would look for an ini file in every folder above.
            files, outputs = {**files, "pytest.ini": b"[pytest]\n"}, [*outputs, _COCOTB_RESULTS]
        # Watching every time step is exact but slow, so a coarse watch goes first.
        coarse = [(watch.coarse_ticks, _COARSE_SECONDS)] if watch.coarse_ticks else []
        command = vvp_command(self._installation, self._compiler.modules)
        for job["progress"] in [*coarse, (1, limits.stall_seconds)]:
            ran = self._execute(command, files, limits.cpu_seconds, outputs, job)
            if ran.status != -signal.SIGPROF:
                break
        return Run(ran.stdout, ran.stderr, ran.report, ran.files, self._failure(ran, image))

    def _job(self, image: Image, watch: Watch, until: float) -> dict[str, Any]:
        """What monitor.py is told."""

        def hidden(name: str) -> str:
            return name + self.secret if name in image.hidden_names else name

        return {
            "watch": watch.kind,
            "top": hidden(watch.top),
            "names": {key: hidden(name) for key, name in watch.names.items()},
            "signals": list(map(hidden, watch.signals)),
            "environment": {**watch.environment, "COCOTB_RESULTS_FILE": _COCOTB_RESULTS},
            "to_the_end": self._limits.to_the_end,
            "whole_history": watch.whole_history,
            "final_blocks": watch.kind == "counters" and image.design_has_calls,
            "until": until,
        }

    def _failure(self, ran: ProcessResult, image: Image) -> Verdict | None:
        if ran.status == -signal.SIGPROF:
            message = "simulated time stopped: the design has a zero-delay loop"
            return Verdict("timeout", message, cause=ZERO_DELAY_LOOP)
        if "endless" in ran.report:
            message = "the testbench waits for something that never happens"
            return Verdict("timeout", message, reason="endless wait")
        if ran.status == -signal.SIGXCPU:
            message = f"it took more than {self._limits.cpu_seconds:g} s of CPU time"
            return Verdict("timeout", message, reason="simulation time")
        if ran.past_limit:
            return Verdict("rejected", ran.past_limit)
        if ran.report:
            return None
        said = (ran.stderr or ran.stdout).replace(self.secret, "")[-2000:]
        # A design that ends or crashes the simulator may have printed these words itself.
        may_be_forged = image.design_can_end or (image.design_has_calls and ran.status < 0)
        if "Traceback (most recent" in ran.stderr and not may_be_forged:
            raise RtlbenchError(f"cocotb failed: {said.strip().splitlines()[-1]}")
        if ran.status < 0:
            said = f"the simulator crashed with signal {-ran.status}\n{said}"
        return Rules().verdict(said, broke=True)

    def _execute(
        self,
        command: list[str],
        files: Mapping[str, bytes],
        cpu_seconds: float,
        outputs: Sequence[str] = (),
        job: dict[str, Any] | None = None,
        rules: Rules | None = None,
    ) -> ProcessResult:
        """Run one of Icarus's programs. They all start here, so each failure needs its evidence."""
        pool = self._with_cocotb if job and job["watch"] == "cocotb" else self._plain

        def work(sandbox: IcarusSandbox) -> ProcessResult:
            sandbox.start_with(files)
            ran = sandbox.run(command, cpu_seconds, job, outputs)
            results = ran.files.get(_COCOTB_RESULTS, b"")
            if not ran.report and results.rstrip().endswith(b"</testsuites>"):
                ran.report["results"] = results
            return ran

        def doubt(ran: ProcessResult) -> str:
            if ran.report or ran.met_a_limit or (ran.status >= 0 and blames_the_code(ran.stderr)):
                return ""
            # A warning that fails a design must be about one of its lines too.
            is_vague = rules and rules.fails_on(ran.stderr) and not PLACE.match(ran.stderr)
            if not job and not ran.status and not is_vague:
                return ""
            return f"{command[0]} ended with status {ran.status}: {ran.stderr.strip()[-300:]}"

        return confirmed(partial(pool.run, work), doubt, self._control)

    def _control(self) -> None:
        try:
            self.run(self.compile(self.preprocess(_CONTROL), ["control"], Rules())).finished()
        except DesignError as error:
            said = error.verdict.message
            raise ToolError(f"Icarus fails a design that is known to be right: {said}") from None

    def close(self) -> None:
        self._plain.close()
        self._with_cocotb.close()
