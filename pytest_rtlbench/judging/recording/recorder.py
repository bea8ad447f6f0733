"""Making a recording: the reference is studied, given stimulus, and its outputs written down."""

import zlib
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.icarus.image import Image
from pytest_rtlbench.judging.icarus.silence import silenced
from pytest_rtlbench.judging.icarus.simulator import Simulator
from pytest_rtlbench.judging.recording.clocks import with_clocks
from pytest_rtlbench.judging.recording.interface import Interface
from pytest_rtlbench.judging.recording.player import Player, module_under_test
from pytest_rtlbench.judging.recording.probe import Probe
from pytest_rtlbench.judging.recording.recording import Recording
from pytest_rtlbench.judging.recording.resets import with_resets
from pytest_rtlbench.judging.recording.stimulus import (
    random_phase,
    random_stimulus,
    reset_phase,
    words_of,
)
from pytest_rtlbench.records import Verdict
from pytest_rtlbench.verilog.modules import has_delays
from pytest_rtlbench.verilog.ports import ports_of

# A recording has fewer steps where its ports are so wide that it would be larger than this.
_MOST_BITS, _MOST_PORT_BITS = 48 << 20, 1 << 16


class BrokenReferenceError(Exception):
    """The reference does not compile or run. `verdict` says why."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


class _Rules(NamedTuple):
    """How the driver looks for legal inputs: among `others` words, of which `small` come first."""

    others: int = 1024
    small: int = 256
    tries: int = 4096


class Recorder:
    """One problem's reference, in one simulator."""

    def __init__(self, player: Player, simulator: Simulator) -> None:
        self._player, self._simulator = player, simulator
        self._testbench, self._compiler = player.method.testbench, player.workbench.compiler
        assert self._testbench.reference
        self._reference = self._testbench.reference
        simulator.start_with(self._testbench.files)
        self._text, self._said = self._compiler.design_text(simulator, self._reference)

    def interface(self) -> Interface:
        """What the problem states of its clocks and resets comes before what is found."""
        stated, top = self._testbench.stimulus, self._testbench.design_top
        interface = self._ports()
        bits = [port.name for port in interface.inputs if port.width == 1]
        for name in (*(stated.clocks or ()), *(stated.resets or ())):
            if name not in bits:
                raise RtlbenchError(f"the clock or reset {name} is no 1-bit input of {top}")
        resets = stated.resets or {}
        clocks = tuple(name for name in stated.clocks or () if name not in resets)
        if not interface.inputs or (stated.clocks is not None and stated.resets is not None):
            return replace(interface, clocks=clocks, resets=resets)
        image = self._compile(self._player.driver("probe.sv", interface))
        probe = Probe(self._player, self._simulator, image, interface)
        interface = replace(interface, clocks=clocks, resets=resets)
        if stated.clocks is None:
            interface = with_clocks(interface, probe)
        if stated.resets is None:
            interface = with_resets(interface, probe)
        return replace(interface, is_uncertain=probe.broke_down)

    def _ports(self) -> Interface:
        top = self._testbench.design_top
        source = self._simulator.preprocessed(self._reference.files)
        try:
            ports = ports_of(source, top, self._testbench.parameters)
        except RtlbenchError:
            # If Icarus refuses the reference too, it has the better message.
            alone = self._player.workbench.compiled_alone
            if not (verdict := alone(self._simulator, self._player.method, self._reference)).passed:
                raise BrokenReferenceError(verdict) from None
            raise
        inputs = tuple(port for port in ports if port.is_input)
        outputs = tuple(port for port in ports if not port.is_input)
        interface = Interface(inputs, outputs, has_delays=has_delays(source))
        if not interface.outputs:
            raise RtlbenchError(f"{top} has no output to compare")
        if interface.input_bits + interface.output_bits > _MOST_PORT_BITS:
            raise RtlbenchError(
                f"the ports of {top} are above the limit of {_MOST_PORT_BITS:,} bits"
            )
        return interface

    def record(self, interface: Interface) -> Recording:
        stimulus = self._testbench.stimulus
        rules = _Rules() if stimulus.legal and interface.inputs else None
        image = self._compile(self._player.driver("driver.sv", interface, rules=rules))
        words = self._words(interface)
        others = _other_words(interface, rules) if rules else b""
        runnable = image.with_text(silenced(image))
        ran, written = self._player.play(
            self._simulator, runnable, interface, others + interface.packed(words)
        )
        if verdict := self._player.workbench.breakdown(self._player.method, ran):
            raise BrokenReferenceError(verdict)
        # With rules, each row starts with whether its inputs were legal, and what they became.
        start = 1 + 8 * interface.word_bytes if rules else 0
        width = start + interface.output_bits
        rows = [written[at : at + width] for at in range(0, len(written), width)]
        cut_short = ""
        if len(rows) < len(words):
            cut_short = f"the reference ends the simulation after {len(rows)} of {len(words)} steps"
        words = [int(row[1:start], 2) for row in rows] if rules else words[: len(rows)]
        counts = self._steps_that_count(interface, words)
        blank = b"x" * interface.output_bits
        expected = b"".join(
            row[start:] if counted and (not rules or row.startswith(b"1")) else blank
            for row, counted in zip(rows, counts, strict=True)
        )
        expected = _floating_only_where_driven(expected, interface.output_bits)
        if not expected.strip(b"x"):
            reason = cut_short or "the reference's outputs are x at every step that counts"
            raise BrokenReferenceError(Verdict("mismatch", f"{reason}, so any design would pass"))
        ports = image.ports(module_under_test(image))
        packed = zlib.compress(expected, 1)
        return Recording(interface, ports, interface.packed(words), packed, cut_short)

    def _compile(self, driver: str) -> Image:
        """`legal` may use the reference's macros."""
        if self._testbench.stimulus.legal:
            files = self._reference.files
            driver = self._compiler.preprocess_testbench(self._simulator, driver, files).stdout
        else:
            driver = self._compiler.as_testbench(driver)
        image = self._player.compile(self._simulator, self._text + driver, self._said)
        if isinstance(image, Verdict):
            raise BrokenReferenceError(image)
        return image

    def _words(self, interface: Interface) -> list[int]:
        stimulus = self._testbench.stimulus
        if stimulus.trace:
            return [
                sum(int(bits, 2) << interface.offset(name) for name, bits in values.items())
                for values in stimulus.trace
            ]
        steps = min(stimulus.steps, _MOST_BITS // (interface.input_bits + interface.output_bits))
        words = random_stimulus(interface, steps, self._testbench.seed)
        if stimulus.once_a_cycle and interface.clocks:
            first, clocks = interface.mask(interface.clocks[0]), interface.mask(*interface.clocks)
            for step, word in enumerate(words):
                if word & first:
                    words[step] = words[step - 1] & ~clocks | word & clocks
        return words

    def _steps_that_count(self, interface: Interface, words: list[int]) -> list[bool]:
        """A design need not power up as the reference does, if it has a reset."""
        stimulus = self._testbench.stimulus
        first = 0
        if interface.resets:
            first = 2 if stimulus.trace else reset_phase(interface).steps - 1
        mask = idle = 0
        if stimulus.once_a_cycle:
            mask = interface.mask(*interface.clocks[:1], *interface.resets)
            idle = interface.mask(*(name for name, level in interface.resets.items() if not level))
        return [step >= first and word & mask == idle for step, word in enumerate(words)]


def _other_words(interface: Interface, rules: _Rules) -> bytes:
    """What the driver may try in place of an illegal word: pairs of a mask and its new bits."""
    chance = Random(0)
    words = words_of(interface, [random_phase(interface, chance, 4) for _ in range(rules.others)])
    moved_first = interface.mask(*interface.clocks, *interface.enables)
    ports = [interface.mask(port.name) & ~moved_first for port in interface.data] or [0]
    pairs = []
    for number, word in enumerate(chance.sample(words, rules.others)):
        if number < rules.small:
            pairs += [chance.choice(ports), word]
        elif number % 16:
            pairs += [sum(ports), word if number % 16 > 1 else 0]
        else:
            pairs += [sum(ports) | interface.mask(*interface.resets), word]
    return interface.packed(pairs)


def _floating_only_where_driven(expected: bytes, width: int) -> bytes:
    """A bit that is z at some steps must float at them. One that is never driven does not count."""
    if b"z" not in expected:
        return expected
    bits = bytearray(expected)
    for bit in range(width):
        if not bits[bit::width].strip(b"xz"):
            bits[bit::width] = b"x" * (len(bits) // width)
    return bytes(bits)
