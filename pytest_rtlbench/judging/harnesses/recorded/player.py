"""Compiling a module with one of our drivers, and playing stimulus to it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.templates import render
from pytest_rtlbench.simulators.base import Program, Run, Simulator, Source, Watch

# How long a design may take to settle, in its own unit of time or else in nanoseconds.
_PAUSE, _PAUSE_WITH_DELAYS = 11, 101
# The simulator counts time in 64 bits, and no recording has more pauses than 2**22.
_MOST_TICKS_IN_A_PAUSE = 2**40
_PAUSES_IN_A_WATCH = 64


class Player(NamedTuple):
    """The simulator, as it is used for one generated comparison."""

    testbench: Testbench
    simulator: Simulator

    def driver(self, template: str, interface: Interface, **values: Any) -> str:
        values = {"connects_by_name": True, "records": False, "rules": None} | values
        secret = self.simulator.secret
        return render(
            template, interface=interface, testbench=self.testbench, secret=secret, **values
        )

    def compile(self, module: Source, driver: str, *, checks_calls: bool = True) -> Program:
        source, top = module._replace(text=module.text + driver), f"driver{self.simulator.secret}_"
        return self.simulator.compile(
            source,
            [top],
            self.testbench.rules,
            checks_calls=checks_calls,
            given_files=self.testbench.design_files,
        )

    def play(
        self,
        program: Program,
        interface: Interface,
        stimulus: bytes,
        data: Mapping[str, bytes] = {},
    ) -> Run:
        """The driver writes `outputs`, and when it records, `coverage` too."""
        ticks_in_a_nanosecond = 10 ** (-9 - program.precision)
        pause = _PAUSE_WITH_DELAYS if interface.has_delays else _PAUSE
        pause *= 10 ** (program.longest_unit + 9)
        pause = min(pause, _MOST_TICKS_IN_A_PAUSE // ticks_in_a_nanosecond)
        watch = Watch(coarse_ticks=_PAUSES_IN_A_WATCH * pause * ticks_in_a_nanosecond)
        files = {**data, "stimulus": pause.to_bytes(8) + stimulus}
        return self.simulator.run(program, watch, files=files, outputs=["outputs", "coverage"])
