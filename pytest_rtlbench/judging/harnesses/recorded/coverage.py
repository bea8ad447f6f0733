"""Which of a reference's branches and signals some stimulus has moved, as a set of features."""

from functools import lru_cache
from typing import NamedTuple

from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.simulators.base import Program
from pytest_rtlbench.simulators.icarus.vvp.coverage import counting_work, with_coverage
from pytest_rtlbench.simulators.icarus.vvp.image import image_of
from pytest_rtlbench.simulators.icarus.vvp.processes import Variable, nets, registers, variables
from pytest_rtlbench.verilog.activity import plain_path

_MOST_BITS, _WIDEST_NET = 6000, 8
_ONES, _ZEROS = bytes.maketrans(b"xz", b"00"), bytes.maketrans(b"01xz", b"1000")


class Register(NamedTuple):
    """How much of one register has moved."""

    name: str
    # Its bits that can move, and those of them that were seen at both levels.
    movable: int
    moved: int


class Levels(NamedTuple):
    """The bits of one register that were seen at 1, and those that were seen at 0."""

    width: int
    ones: int
    zeros: int


class Coverage:
    """A measure of what stimulus has moved in a reference.

    A set of features is a number, with a bit for each branch and each signal at 1 or 0.
    """

    def __init__(self, program: Program, interface: Interface, secret: str) -> None:
        """`program` holds the recording's driver."""
        image = image_of(program).silenced()
        # A measure of the reference's size.
        self.lines = image_of(program).text.count("\n")
        driver = next(scope for scope in image.scopes if scope.in_testbench)
        shown = Variable(driver.signals[f"shown{secret}_"].label, "", interface.output_bits)

        def movable_bits(name: str, width: int) -> str:
            bits = interface.activity.movable.get(name, "")
            return bits if len(bits) == width else "0" * width if bits == "0" else "1" * width

        of_outputs = "".join(movable_bits(port.wire, port.width) for port in interface.outputs)
        # Each signal, with its bits that can move.
        self._watched, self._width = [(shown, int(of_outputs, 2))], shown.width
        narrow = [net for net in nets(image) if net.width <= _WIDEST_NET]
        for signal in sorted(variables(image) + narrow, key=lambda each: each.width):
            movable = int(movable_bits(_name(signal), signal.width), 2)
            if movable and self._width + signal.width <= _MOST_BITS:
                self._watched.append((signal, movable))
                self._width += signal.width
        self._clocked = {each.label for each in registers(image)}
        self.program, branches = with_coverage(image, [each for each, _ in self._watched], secret)
        signals = 0
        for signal, movable in self._watched:
            signals = signals << signal.width | movable
        # Every feature that might be reached.
        self.everything: int = (
            ((2**branches - 1) << self._width | signals) << self._width
        ) | signals
        outputs = int(of_outputs, 2) << self._width - shown.width
        # The features that are levels of the outputs.
        self.outputs: int = outputs << self._width | outputs

    def features(self, line: bytes) -> int:
        """From one line that the driver wrote."""
        either = line[: -self._width].translate(_ONES) + line[-self._width :].translate(_ZEROS)
        return int(either, 2) & self.everything

    def levels(self, line: bytes) -> dict[str, Levels]:
        """From such a line, all bits of each register. An array's first word stands for it."""
        ones = int(line[-2 * self._width : -self._width].translate(_ONES), 2)
        zeros, found = int(line[-self._width :].translate(_ZEROS), 2), {}
        for signal, _ in reversed(self._watched):
            if signal.label in self._clocked and not signal.word:
                mask = 2**signal.width - 1
                found[_name(signal)] = Levels(signal.width, ones & mask, zeros & mask)
            ones, zeros = ones >> signal.width, zeros >> signal.width
        return found

    def moving_bits(self, features: int) -> int:
        """How many bits of signals were seen at both levels."""
        return (features & features >> self._width & (1 << self._width) - 1).bit_count()

    def registers(self, features: int) -> list[Register]:
        both, found = features & features >> self._width, []
        for signal, movable in reversed(self._watched):
            if signal.label in self._clocked and signal.word is None:
                found.append(
                    Register(_name(signal), movable.bit_count(), (both & movable).bit_count())
                )
            both >>= signal.width
        return found

    def counting_work(self) -> Program:
        """The program, changed to print last how many instructions it has executed."""
        return counting_work(self.program)


@lru_cache(maxsize=4096)
def _name(signal: Variable) -> str:
    """Its path starts with the driver's name, and then comes the reference's."""
    return plain_path(signal.name.partition(".")[2])
