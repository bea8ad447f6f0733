"""What the reference did, and how a design's outputs compare with it."""

import zlib

from msgspec import Struct

from pytest_rtlbench.judging.icarus.image import Ports
from pytest_rtlbench.judging.recording.interface import Interface
from pytest_rtlbench.judging.waveform import describe
from pytest_rtlbench.records import Verdict, Waveform
from pytest_rtlbench.verilog.ports import Port

_COUNTS = bytes.maketrans(b"01zx", b"\xff\xff\xff\0")
_STEPS_BEFORE, _STEPS_AFTER = 12, 3


class Recording(Struct, frozen=True):
    """The inputs of each step, and the outputs that a design must give for them."""

    interface: Interface
    # The reference's ports, as Icarus elaborated them.
    ports: Ports
    # A word for each step.
    stimulus: bytes
    # Compressed. For each step and output bit: 0, 1, z, or x if it does not count.
    packed_outputs: bytes
    # The reason, if the reference did not last through all the stimulus.
    cut_short: str = ""

    @property
    def steps(self) -> int:
        return len(self.stimulus) // self.interface.word_bytes

    @property
    def expected(self) -> bytes:
        return zlib.decompress(self.packed_outputs)

    def first_mismatch(self, actual: bytes) -> Verdict | None:
        """`actual` may cover only the first steps."""
        width = self.interface.output_bits
        expected = self.expected[: len(actual)]
        if not (wrong := _wrong_bits(expected, actual)):
            return None
        step = (len(wrong) - len(wrong.lstrip(b"\0"))) // width
        waveform = self._waveform(expected, actual, step)
        return Verdict("mismatch", describe(waveform), waveform=waveform)

    def wrong_steps(self, actual: bytes) -> int:
        width = self.interface.output_bits
        wrong, right = _wrong_bits(self.expected[: len(actual)], actual), bytes(width)
        rows = range(0, len(wrong), width)
        return sum(wrong[start : start + width] != right for start in rows)

    def never_driven(self, actual: bytes) -> list[str]:
        """The outputs that the reference drives at some time, and the design at none."""
        expected, undriven = self.expected, []
        for port in self.interface.outputs:
            own = b"".join(columns(self.interface, actual, port))
            if not own.strip(b"xz") and b"".join(columns(self.interface, expected, port)).strip(
                b"xz"
            ):
                undriven.append(port.name)
        return undriven

    def _waveform(self, expected: bytes, actual: bytes, step: int) -> Waveform:
        interface, size, width = (
            self.interface,
            self.interface.word_bytes,
            self.interface.output_bits,
        )
        steps = range(
            max(step - _STEPS_BEFORE, 0), min(step + _STEPS_AFTER + 1, len(actual) // width)
        )
        words = [int.from_bytes(self.stimulus[n * size : (n + 1) * size]) for n in steps]
        signals = {}
        controls = (*interface.clocks, *interface.resets)
        for port in sorted(interface.inputs, key=lambda port: port.name not in controls):
            mask, offset = interface.mask(port.name), interface.offset(port.name)
            signals[port.name] = [f"{(word & mask) >> offset:0{port.width}b}" for word in words]
        for port in interface.outputs:
            starts = [n * width + output_offset(interface, port) for n in steps]
            for suffix, bits in (("_ref", expected), ("_dut", actual)):
                signals[port.name + suffix] = [bits[at : at + port.width].decode() for at in starts]
        # Messages count five units of time for a step, whatever the driver's pauses were.
        return Waveform(5 * step + 4, step - steps[0], signals)


def output_offset(interface: Interface, port: Port) -> int:
    """Where an output starts among the characters of one step."""
    return sum(each.width for each in interface.outputs[: interface.outputs.index(port)])


def columns(interface: Interface, outputs: bytes, port: Port) -> list[bytes]:
    """For each bit of an output, its values at all steps."""
    start = output_offset(interface, port)
    return [outputs[start + bit :: interface.output_bits] for bit in range(port.width)]


def _wrong_bits(expected: bytes, actual: bytes) -> bytes:
    """A byte for each bit, which is zero where it is right. Empty if all are right."""
    if expected == actual:
        return b""
    counts = int.from_bytes(expected.translate(_COUNTS))
    wrong = (int.from_bytes(expected) ^ int.from_bytes(actual)) & counts
    return wrong.to_bytes(len(expected)) if wrong else b""
