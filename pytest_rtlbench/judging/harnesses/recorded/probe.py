"""Experiments on a reference: driving inputs, scrambling registers and reading its state."""

from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.player import Player
from pytest_rtlbench.simulators.base import Program
from pytest_rtlbench.simulators.icarus.vvp import processes
from pytest_rtlbench.simulators.icarus.vvp.image import image_of
from pytest_rtlbench.simulators.icarus.vvp.processes import Variable

# What to do after a word has been applied.
NOTHING, SCRAMBLE, LOOK = 0, 1, 2
_MOST_BITS = 8192


class Probe:
    """A reference, compiled with templates/probe.sv."""

    def __init__(self, player: Player, program: Program, interface: Interface) -> None:
        self._player, self._interface, image = player, interface, image_of(program)
        # Scrambled registers may well make the reference give up.
        self._image = image.silenced(None)
        self.broke_down = False
        self.processes = processes.clocked_processes(image)
        signals = next(scope for scope in image.scopes if scope.is_design).signals
        # The name of each input, by the label of its driver.
        self.inputs = {
            signals[p.wire].driver: p.name for p in interface.inputs if p.wire in signals
        }
        for bit, driver, offset in processes.bit_selects(image):
            if bus := self.inputs.get(driver):
                self.inputs[bit] = f"{bus}[{offset}]"
        self.registers = _narrowest(processes.registers(image))
        outputs = [port for port in interface.outputs if port.wire in signals]
        shown = [Variable(signals[port.wire].label, port.name, port.width) for port in outputs]
        self.state = _narrowest(processes.variables(image) + shown)

    def run(self, steps: list[tuple[int, int]], watched: list[Variable]) -> list[str]:
        """Each step is a word and an order. Returns the bits of `watched` at each LOOK.

        The list is short if the simulation broke down.
        """
        player, size = self._player, self._interface.word_bytes
        image = processes.with_probe(self._image, self.registers, watched, player.simulator.secret)
        stimulus = b"".join([bytes([order]) + word.to_bytes(size) for word, order in steps])
        run = player.play(image, self._interface, stimulus, player.testbench.files)
        self.broke_down |= not run.report
        return run.outputs["outputs"].decode().split("\n")[:-1]


def _narrowest(found: list[Variable]) -> list[Variable]:
    """As many as there is room for. Narrow variables hold the control state."""
    kept, bits = [], 0
    for variable in sorted(found, key=lambda each: each.width):
        bits += variable.width
        if bits > _MOST_BITS:
            break
        kept.append(variable)
    return kept
