"""Compiling a reference with our drivers, and finding its ports, clocks and resets."""

from typing import Any

from msgspec.structs import replace

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.harnesses.recorded.clocks import with_clocks
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.player import Player
from pytest_rtlbench.judging.harnesses.recorded.probe import Probe
from pytest_rtlbench.judging.harnesses.recorded.resets import with_resets
from pytest_rtlbench.simulators.base import DesignError, Program
from pytest_rtlbench.verilog.activity import activity_of
from pytest_rtlbench.verilog.modules import has_delays
from pytest_rtlbench.verilog.ports import constants_of, ports_of
from pytest_rtlbench.verilog.preprocessor import expanded

_MOST_PORT_BITS = 1 << 16


class NoOutputError(RtlbenchError):
    """A reference has nothing that a design could be compared with."""


class Reference:
    """One problem's reference. Where it does not compile, its methods raise DesignError."""

    def __init__(self, player: Player) -> None:
        self.player, self.testbench = player, player.testbench
        assert self.testbench.reference
        self._original = self.testbench.reference.original
        self._source = player.simulator.preprocess(self.testbench.reference)

    def interface(self) -> Interface:
        """What the problem states of its clocks and resets comes before what is found."""
        stated, top = self.testbench.stimulus, self.testbench.design_top
        interface = self._as_written()
        bits = [port.name for port in interface.inputs if port.width == 1]
        if unknown := [
            x for x in (*(stated.clocks or ()), *(stated.resets or ())) if x not in bits
        ]:
            raise RtlbenchError(f"the clock or reset {unknown[0]} is no 1-bit input of {top}")
        resets = stated.resets or {}
        clocks = tuple(name for name in stated.clocks or () if name not in resets)
        interface = replace(interface, clocks=clocks, resets=resets)
        if not interface.inputs or (stated.clocks is not None and stated.resets is not None):
            return interface
        probe = Probe(self.player, self.compile("probe.sv", interface), interface)
        if stated.clocks is None:
            interface = with_clocks(interface, probe)
        if stated.resets is None:
            interface = with_resets(interface, probe)
        return replace(interface, is_uncertain=probe.broke_down)

    def compile(self, template: str, interface: Interface, **values: Any) -> Program:
        """The reference with a driver. `legal` and `valid_when` may use the reference's macros."""
        simulator, stimulus = self.player.simulator, self.testbench.stimulus
        driver = self.player.driver(template, interface, **values)
        conditions = "".join([stimulus.legal, *stimulus.valid_when.values()])
        if "`" in conditions:
            context = self._original or self.testbench.reference
            driver = simulator.preprocess_testbench(driver, context).text
        else:
            driver = simulator.as_testbench(driver)
        try:
            return self.player.compile(self._source, driver, checks_calls=False)
        except DesignError as error:
            file, _ = error.verdict.place or ("", 0)
            if not conditions or file != "testbench.sv":
                raise
            said = error.verdict.message.partition("\n")[0].partition(" ")[2]
            raise RtlbenchError(f"its `legal` or `valid_when` does not compile: {said}") from None

    def _as_written(self) -> Interface:
        """What the parser can tell."""
        top, parameters = self.testbench.design_top, self.testbench.parameters
        text = expanded(self._original).text if self._original else self._source.text
        try:
            ports = ports_of(text, top, parameters)
        except RtlbenchError:
            # If Icarus refuses the reference too, it has the better message.
            self.player.simulator.compile(
                self._source, [top], self.testbench.rules, checks_calls=False
            )
            raise
        outputs = tuple(port for port in ports if not port.is_input)
        if not outputs:
            raise NoOutputError(f"{top} has no output to compare")
        if sum(port.width for port in ports) > _MOST_PORT_BITS:
            raise RtlbenchError(
                f"the ports of {top} are above the limit of {_MOST_PORT_BITS:,} bits"
            )
        return Interface(
            tuple(port for port in ports if port.is_input),
            outputs,
            has_delays=has_delays(self._source.text),
            constants=constants_of(text, top, parameters),
            activity=activity_of(text, top, parameters),
        )
