"""A problem's reference, as it is studied before it is recorded."""

from typing import Any

from msgspec.structs import replace

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.icarus.image import Image
from pytest_rtlbench.judging.icarus.simulator import Simulator
from pytest_rtlbench.judging.recording.clocks import with_clocks
from pytest_rtlbench.judging.recording.interface import Interface
from pytest_rtlbench.judging.recording.player import Player
from pytest_rtlbench.judging.recording.probe import Probe
from pytest_rtlbench.judging.recording.resets import with_resets
from pytest_rtlbench.records import Verdict
from pytest_rtlbench.verilog.activity import activity_of
from pytest_rtlbench.verilog.modules import has_delays
from pytest_rtlbench.verilog.ports import constants_of, ports_of
from pytest_rtlbench.verilog.preprocessor import expanded

_MOST_PORT_BITS = 1 << 16


class BrokenReferenceError(Exception):
    """The fault of a reference that does not compile or run. `verdict` says why."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


class Reference:
    """One problem's reference, in one simulator."""

    def __init__(self, player: Player, simulator: Simulator) -> None:
        self.player, self.simulator, self.testbench = player, simulator, player.method.testbench
        self._compiler = player.workbench.compiler
        assert self.testbench.reference
        self._answer = self.testbench.reference
        simulator.start_with(self.testbench.files)
        self._text, self._said = self._compiler.design_text(simulator, self._answer)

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
        is_all_stated = stated.clocks is not None and stated.resets is not None
        if not interface.inputs or (is_all_stated and not self.testbench.fixes_ports):
            return replace(interface, clocks=clocks, resets=resets)
        probe = Probe(self.player, self.simulator, self.compile("probe.sv", interface), interface)
        if is_all_stated:
            # The experiments also find what no one can state, such as a reset's enable.
            found = with_resets(with_clocks(interface, probe), probe)
            agrees = set(found.clocks) == set(clocks) and found.resets == resets
            return found if agrees else replace(interface, clocks=clocks, resets=resets)
        interface = replace(interface, clocks=clocks, resets=resets)
        if stated.clocks is None:
            interface = with_clocks(interface, probe)
        if stated.resets is None:
            interface = with_resets(interface, probe)
        return replace(interface, is_uncertain=probe.broke_down)

    def compile(self, template: str, interface: Interface, **values: Any) -> Image:
        """The reference with a driver. `legal` and `valid_when` may use the reference's macros."""
        driver, stimulus = (
            self.player.driver(template, interface, **values),
            self.testbench.stimulus,
        )
        if "`" in "".join([stimulus.legal, *stimulus.valid_when.values()]):
            context = self.testbench.original or self._answer
            driver = self._compiler.preprocess_testbench(self.simulator, driver, context).stdout
        else:
            driver = self._compiler.as_testbench(driver)
        image = self.player.compile(self.simulator, self._text + driver, self._said)
        if isinstance(image, Verdict):
            if (stimulus.legal or stimulus.valid_when) and image.message.startswith("testbench.sv"):
                said = image.message.partition("\n")[0].partition(" ")[2]
                raise RtlbenchError(f"its `legal` or `valid_when` does not compile: {said}")
            raise BrokenReferenceError(image)
        return image

    def _as_written(self) -> Interface:
        """What the parser can tell."""
        top, parameters = self.testbench.design_top, self.testbench.parameters
        text = self._text
        if self.testbench.original:
            text = expanded(self.testbench.original).text
        try:
            ports = ports_of(text, top, parameters)
        except RtlbenchError:
            # If Icarus refuses the reference too, it has the better message.
            alone = self.player.workbench.compiled_alone
            if not (verdict := alone(self.simulator, self.player.method, self._answer)).passed:
                raise BrokenReferenceError(verdict) from None
            raise
        outputs = tuple(port for port in ports if not port.is_input)
        if not outputs:
            raise RtlbenchError(f"{top} has no output to compare")
        if sum(port.width for port in ports) > _MOST_PORT_BITS:
            raise RtlbenchError(
                f"the ports of {top} are above the limit of {_MOST_PORT_BITS:,} bits"
            )
        return Interface(
            tuple(port for port in ports if port.is_input),
            outputs,
            has_delays=has_delays(self._text),
            constants=constants_of(text, top, parameters),
            activity=activity_of(text, top, parameters),
        )
