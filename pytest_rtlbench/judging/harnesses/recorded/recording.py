"""What the reference did, and how a design's outputs compare with it."""

import zlib
from collections.abc import Callable

from msgspec import Struct

from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.stimulus import reset_phase
from pytest_rtlbench.judging.waveform import describe, matches
from pytest_rtlbench.records import Verdict, Waveform
from pytest_rtlbench.simulators.base import Ports
from pytest_rtlbench.verilog.ports import Port

_COUNTS = bytes.maketrans(b"01zx", b"\xff\xff\xff\0")
_STEPS_BEFORE, _STEPS_AFTER = 12, 3
# In messages, whatever the driver's pauses were.
_TIME_IN_A_STEP = 5


class Recording(Struct, frozen=True):
    """The inputs of each step, and the outputs that a design must give for them."""

    interface: Interface
    # The reference's ports, as Icarus elaborated them.
    ports: Ports
    # A word for each step.
    stimulus: bytes
    # Compressed. For each step and output bit: 0, 1, z, or x if it does not count.
    packed_outputs: bytes
    # Why a pass cannot be trusted, if a reason was found.
    weak: str = ""
    # The first steps, before any reset. They count in full only for a design that is never x then.
    optional_steps: int = 0
    # For those steps, the bits that count for any design, since no reset gives them.
    first_values: bytes = b""
    # The steps at the end that take counters through their ranges.
    long_steps: int = 0
    # The outputs of the first step, where they come from a first value. A design may have x there.
    at_power_up: bytes = b""

    @property
    def steps(self) -> int:
        return len(self.stimulus) // self.interface.word_bytes

    @property
    def expected(self) -> bytes:
        return zlib.decompress(self.packed_outputs)

    def first_mismatch(self, actual: bytes) -> Verdict | None:
        """`actual` may cover only the first steps."""
        return self._mismatch(self._expected_of(actual), actual)

    def _mismatch(self, expected: bytes, actual: bytes) -> Verdict | None:
        width = self.interface.output_bits
        if not (wrong := _wrong_bits(expected, actual)):
            return None
        step = (len(wrong) - len(wrong.lstrip(b"\0"))) // width
        waveform = self._waveform(expected, actual, step)
        return Verdict("mismatch", describe(waveform, differing_first=True), waveform=waveform)

    def wrong_first_value(self, actual: bytes, blank: Callable[[], bytes]) -> Verdict | None:
        """Hold a design's own first values against the reference's.

        `blank` gives its first step with all registers at x. What an `if` makes of x is no value.
        """
        wanted, actual = self.at_power_up, actual[: len(self.at_power_up)]
        if not any(set(pair) == set(b"01") for pair in zip(wanted, actual, strict=False)):
            return None
        pairs = zip(wanted, only_first_values(actual, blank()), strict=True)
        expected = bytes(own if own == ord("x") else bit for bit, own in pairs)
        return self._mismatch(expected, actual)

    def never_driven(self, actual: bytes) -> str:
        """An output that the reference drives at some time and the design at none, in words."""
        expected = self.expected
        for port in self.interface.outputs:
            own, wanted = (
                b"".join(columns(self.interface, bits, port)) for bits in (actual, expected)
            )
            if not own.strip(b"xz") and wanted.strip(b"xz"):
                return f"{port.name} is {' or '.join(sorted(set(own.decode())))} throughout"
        return ""

    def step_at(self, time: int) -> int:
        """The step that a waveform's time lies in."""
        return time // _TIME_IN_A_STEP

    def since_reset(self, time: int) -> list[int]:
        """The words up to a waveform's time, from the last whole reset before it."""
        interface, size = self.interface, self.interface.word_bytes
        steps = range(self.step_at(time) + 1)
        words = [int.from_bytes(self.stimulus[n * size : (n + 1) * size]) for n in steps]
        mask = interface.mask(*interface.resets)
        active = interface.mask(*(name for name, level in interface.resets.items() if level))
        held = "".join("1" if word & mask == active else "0" for word in words)
        start = held.rfind("1" * reset_phase(interface).steps) if mask else 0
        return words[max(start, 0) :]

    def _expected_of(self, actual: bytes) -> bytes:
        expected = self.expected[: len(actual)]
        end = min(self.optional_steps * self.interface.output_bits, len(actual))
        pairs = zip(expected[:end], actual[:end], strict=True)
        if any(given == ord("x") != wanted for wanted, given in pairs):
            return self._at_power_up(expected, actual[:end]) + expected[end:]
        return expected

    def _at_power_up(self, expected: bytes, actual: bytes) -> bytes:
        """What counts for a design that is x somewhere: the outputs that lack a first value."""
        kept, interface = bytearray(b"x" * len(actual)), self.interface
        for port in interface.outputs:
            for start in range(output_offset(interface, port), len(actual), interface.output_bits):
                place = slice(start, start + port.width)
                if (first := self.first_values[place]).strip(b"x"):
                    # Its other bits may be x, but not wrong.
                    pairs = set(zip(expected[place].decode(), actual[place].decode(), strict=True))
                    if pairs & {("0", "1"), ("1", "0")} or _wrong_bits(first, actual[place]):
                        kept[place] = expected[place]
        return bytes(kept)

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

        def values(bits: bytes, port: Port) -> list[str]:
            starts = [n * width + output_offset(interface, port) for n in steps]
            return [bits[at : at + port.width].decode() for at in starts]

        now = step - steps[0]
        pairs = {
            port.name: (values(expected, port), values(actual, port)) for port in interface.outputs
        }
        for name in sorted(
            pairs, key=lambda name: matches(pairs[name][0][now], pairs[name][1][now])
        ):
            if "".join(pairs[name][0]).strip("x"):
                signals[f"{name}_ref"], signals[f"{name}_dut"] = pairs[name]
        return Waveform(_TIME_IN_A_STEP * (step + 1) - 1, now, signals)


def only_first_values(outputs: bytes, blank: bytes) -> bytes:
    """Keep the known outputs that change when the registers start `blank`, with x for the rest."""
    pairs = zip(outputs, blank.ljust(len(outputs), b"x"), strict=False)
    return bytes(bit if bit in b"01" and bit != other else ord("x") for bit, other in pairs)


def output_offset(interface: Interface, port: Port) -> int:
    """Where an output starts among the characters of one step."""
    return sum(each.width for each in interface.outputs[: interface.outputs.index(port)])


def columns(interface: Interface, outputs: bytes, port: Port) -> list[bytes]:
    """For each bit of an output, its values at all steps."""
    start = output_offset(interface, port)
    return [outputs[start + bit :: interface.output_bits] for bit in range(port.width)]


def moves(column: bytes) -> bool:
    return sum(level in column for level in (b"0", b"1", b"z")) > 1


def _wrong_bits(expected: bytes, actual: bytes) -> bytes:
    """A byte for each bit, which is zero where it is right. Empty if all are right."""
    if expected == actual:
        return b""
    counts = int.from_bytes(expected.translate(_COUNTS))
    wrong = (int.from_bytes(expected) ^ int.from_bytes(actual)) & counts
    return wrong.to_bytes(len(expected)) if wrong else b""
