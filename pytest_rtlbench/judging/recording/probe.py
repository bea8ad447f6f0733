"""Experiments on a reference: driving inputs, scrambling registers and reading its state."""

import re

from pytest_rtlbench.judging.icarus.image import Image
from pytest_rtlbench.judging.icarus.processes import Variable, clocked_processes, variables
from pytest_rtlbench.judging.icarus.silence import silenced
from pytest_rtlbench.judging.icarus.simulator import Simulator
from pytest_rtlbench.judging.recording.interface import Interface
from pytest_rtlbench.judging.recording.player import Player, module_under_test

# What to do after a word has been applied.
NOTHING, SCRAMBLE, LOOK = 0, 1, 2
_MOST_BITS = 8192


class Probe:
    """A reference, compiled with templates/probe.sv."""

    def __init__(self, player: Player, simulator: Simulator, image: Image, interface: Interface):
        self._player, self._simulator, self._interface = player, simulator, interface
        # Scrambled registers may well make the reference give up.
        self._image = image.with_text(silenced(image, None))
        self.broke_down = False
        self.processes = clocked_processes(image)
        signals = image.signals(module_under_test(image))
        # The name of each input, by the label of its driver.
        self.inputs = {
            signals[port.name].driver: port.name
            for port in interface.inputs
            if port.name in signals
        }
        for bit, driver, offset in re.findall(r"\n(L_\w+) \.part (\w+), (\d+), 1;", image.text):
            if bus := self.inputs.get(image.driver_of_net.get(driver, driver)):
                self.inputs[bit] = f"{bus}[{offset}]"
        clocked = {label for process in self.processes for label in process.writes}
        everything = variables(image)
        self.registers = _narrowest([each for each in everything if each.label in clocked])
        outputs = [
            Variable(signals[port.name].label, port.name, port.width)
            for port in interface.outputs
            if port.name in signals
        ]
        self.state = _narrowest(everything + outputs)

    def run(self, steps: list[tuple[int, int]], watched: list[Variable]) -> list[str]:
        """Each step is a word and an order. Returns the bits of `watched` at each LOOK.

        The list is short if the simulation broke down.
        """
        secret = self._player.workbench.compiler.secret
        scramble = "\n    ".join(
            f'%vpi_func 0 0 "$random" 32 {{0 0 0}};\n %replicate {each.width // 32 + 1};\n '
            f"%pad/u {each.width};\n {each.store}"
            for each in self.registers
        )
        text = re.sub(
            rf'%vpi_call.*"the scramble {secret}".*', lambda _: scramble, self._image.text
        )
        text = text.replace(f'"the state {secret}"', ", ".join(each.argument for each in watched))
        size = self._interface.word_bytes
        stimulus = b"".join([bytes([order]) + word.to_bytes(size) for word, order in steps])
        playback = self._player.play(
            self._simulator, self._image.with_text(text), self._interface, stimulus
        )
        self.broke_down |= not playback.ran.report
        return playback.written.decode().split("\n")[:-1]


def _narrowest(found: list[Variable]) -> list[Variable]:
    """As many as there is room for. Narrow variables hold the control state."""
    kept, bits = [], 0
    for variable in sorted(found, key=lambda each: each.width):
        bits += variable.width
        if bits > _MOST_BITS:
            break
        kept.append(variable)
    return kept
