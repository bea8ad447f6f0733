"""The steps that every kind of trial shares: compiling, running an image, and keeping lessons."""

import hashlib
import re
import signal
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import msgspec

from pytest_rtlbench.errors import RejectedError, RtlbenchError
from pytest_rtlbench.judging.harnesses.base import Method
from pytest_rtlbench.judging.icarus.compiler import Compiler
from pytest_rtlbench.judging.icarus.image import Image
from pytest_rtlbench.judging.icarus.simulator import Simulator
from pytest_rtlbench.judging.limits import Limits
from pytest_rtlbench.judging.result_cache import SavedResults
from pytest_rtlbench.records import Answer, Verdict
from pytest_rtlbench.sandbox.process import ProcessResult

T = TypeVar("T")
_VPI_MODULE = re.compile(r'\n:vpi_module ".*')
_BASIC_CALLS = re.compile(
    r"\$(time|finish|dump\w+|display|u?random\w*|bits|(un)?signed|fopen|fread|f(write|display)b)\b"
)
# The CPU time that one stretch of a coarse watch may take.
_COARSE_SECONDS = 0.25


def is_plain(text: str) -> bool:
    """Whether it calls only the basic system tasks, so that the compiler can load less."""
    return "$" not in _BASIC_CALLS.sub("", text)


class Workbench(NamedTuple):
    """The tools and limits of one judge."""

    compiler: Compiler
    limits: Limits
    saved: SavedResults
    # It changes with the judge's own code, Icarus and the limits.
    version: bytes

    def lesson(self, about: object, kind: type[T], learn: Callable[[], T]) -> T:
        """What `learn` finds out. It is saved for later runs, under `about`."""
        key = self.version + msgspec.msgpack.encode([kind.__name__, about])
        return self.saved.lesson(hashlib.sha256(key).digest(), kind, learn)

    def image(self, method: Method, compiled: ProcessResult, said: str) -> Image | Verdict:
        """What the compiler made, or why it failed. `said` holds the preprocessor's messages."""
        if compiled.status == -signal.SIGXCPU:
            seconds = self.limits.compile_seconds
            return Verdict("timeout", f"compiling took more than {seconds:g} s of CPU time")
        compiled.refuse_past_limits()
        said = self.compiler.readable(said + compiled.stderr)
        if compiled.status < 0:
            said += f"\nthe compiler crashed with signal {-compiled.status}"
        broke = compiled.status != 0 or not compiled.stdout
        if broke or method.fails_on(said):
            return method.failure(said, broke=broke)
        return Image(compiled.stdout, self.compiler.testbench_file)

    def compiled_alone(self, simulator: Simulator, method: Method, answer: Answer) -> Verdict:
        """What the compiler says of the design with no testbench, and so nothing of the tests."""
        try:
            design, said = self.compiler.design_text(simulator, answer)
            top, timescale = method.testbench.design_top, method.timescale
            ran = self.compiler.compile(
                simulator, design, top, plain=False, timescale=timescale, parameters={}
            )
            ran.refuse_past_limits()
        except RejectedError as reason:
            return Verdict("rejected", str(reason))
        broke, said = ran.status != 0 or not ran.stdout, said + ran.stderr
        if broke or method.fails_on(said):
            return method.failure(said or "the compiler ran out of CPU time", broke=broke)
        return Verdict("pass")

    def simulate(
        self, simulator: Simulator, image: str, job: dict[str, Any], coarse_ticks: int = 0
    ) -> ProcessResult:
        """Watching every time step is exact but slow, so a watch on `coarse_ticks` goes first."""
        # The server has loaded these modules already.
        text = _VPI_MODULE.sub("", image)
        watches = [(1, self.limits.stall_seconds)]
        if coarse_ticks:
            watches.insert(0, (coarse_ticks, _COARSE_SECONDS))
        for watch in watches:
            ran = simulator.simulate(text, job | {"progress": watch}, self.limits.cpu_seconds)
            if ran.status != -signal.SIGPROF:
                break
        return ran

    def breakdown(self, method: Method, ran: ProcessResult) -> Verdict | None:
        """The verdict for a simulation that did not come to its end."""
        if ran.status == -signal.SIGPROF:
            return Verdict("timeout", "simulated time stopped: the design has a zero-delay loop")
        if "endless" in ran.report:
            return Verdict("timeout", "the testbench waits for something that never happens")
        if ran.status == -signal.SIGXCPU:
            return Verdict(
                "timeout", f"it took more than {self.limits.cpu_seconds:g} s of CPU time"
            )
        ran.refuse_past_limits()
        if ran.report:
            return None
        said = self.compiler.readable(ran.stderr or ran.stdout)
        if "Traceback (most recent" in ran.stderr:
            raise RtlbenchError(f"cocotb failed: {said.strip().splitlines()[-1]}")
        said = said[-2000:]
        if ran.status < 0:
            said = f"the simulator crashed with signal {-ran.status}\n{said}"
        return method.failure(said, broke=True)
