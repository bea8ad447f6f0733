"""Compiling a module with one of our drivers, and playing stimulus to it."""

from typing import Any, NamedTuple

from pytest_rtlbench.judging.harnesses.generated import GeneratedComparison
from pytest_rtlbench.judging.icarus.image import Image, Scope
from pytest_rtlbench.judging.icarus.simulator import Simulator
from pytest_rtlbench.judging.recording.interface import Interface
from pytest_rtlbench.judging.templates import render
from pytest_rtlbench.judging.workbench import Workbench, is_plain
from pytest_rtlbench.records import Verdict
from pytest_rtlbench.sandbox.process import ProcessResult

# How long a design may take to settle, in its own unit of time or else in nanoseconds.
_PAUSE, _PAUSE_WITH_DELAYS = 11, 101
# The simulator counts time in 64 bits, and no recording has more pauses than 2**22.
_MOST_TICKS_IN_A_PAUSE = 2**40
_PAUSES_IN_A_WATCH = 64


class Playback(NamedTuple):
    """One simulation, and all that its driver wrote down."""

    ran: ProcessResult
    written: bytes


class Player(NamedTuple):
    """The judge's tools, as they are used for one generated comparison."""

    workbench: Workbench
    method: GeneratedComparison

    def driver(self, template: str, interface: Interface, **values: Any) -> str:
        secret, testbench = self.workbench.compiler.secret, self.method.testbench
        values = {"connects_by_name": True, "records": False, "rules": None} | values
        return render(template, interface=interface, testbench=testbench, secret=secret, **values)

    def compile(self, simulator: Simulator, source: str, said: str = "") -> Image | Verdict:
        """`source` is a design and then a driver. `said` holds the preprocessor's messages."""
        compiler = self.workbench.compiler
        compiled = compiler.compile(
            simulator,
            source,
            f"driver{compiler.secret}_",
            plain=is_plain(source),
            timescale=self.method.timescale,
            parameters={},
        )
        return self.workbench.image(self.method, compiled, said)

    def play(
        self, simulator: Simulator, image: Image, interface: Interface, stimulus: bytes
    ) -> Playback:
        units = [scope.time_unit for scope in image.scopes if scope.kind == "module"]
        ticks_in_a_nanosecond = 10 ** (-9 - image.precision)
        pause = _PAUSE_WITH_DELAYS if interface.has_delays else _PAUSE
        pause = min(pause * 10 ** (max(units) + 9), _MOST_TICKS_IN_A_PAUSE // ticks_in_a_nanosecond)
        simulator.write("stimulus", pause.to_bytes(8) + stimulus)
        simulator.remove("outputs")
        watch = _PAUSES_IN_A_WATCH * pause * ticks_in_a_nanosecond
        ran = self.workbench.simulate(simulator, image.text, {"watch": "end", "until": 0}, watch)
        return Playback(ran, simulator.read_bytes("outputs"))


def module_under_test(image: Image) -> Scope:
    return next(scope for scope in image.scopes if scope.is_design)
