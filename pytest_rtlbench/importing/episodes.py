"""Short stretches of stimulus for a trace, and what a reference does on them."""

from collections.abc import Iterator
from itertools import islice, pairwise
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from pytest_rtlbench.judging.comparisons import traced
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.recording import Recording, output_offset
from pytest_rtlbench.judging.harnesses.recorded.stimulus import (
    Style,
    is_exhaustive,
    random_phase,
    words_of,
)
from pytest_rtlbench.judging.judge import Judge

_RESET_CYCLES, _WIDEST_THAT_MOVES = 2, 128
_STYLES_OF_A_BIT = (Style("random"), Style("random"), Style("high"), Style("low"), Style("held", 0))

# By the name of each port, its bits at one moment.
Row = dict[str, str]


class Episode(NamedTuple):
    """It starts with a reset, and holds its inputs for a cycle at a time."""

    words: list[int]
    # The reset that its last cycle asserts, with no other change.
    ends_with: str
    # For each cycle, the ports before any clock rises, and after each one has.
    cycles: list[list[Row]]

    def variety(self, interface: Interface) -> tuple[int, int]:
        """It shows most where every output moves and comes back, and does so often."""
        rows = [rows[0] for rows in self.cycles[_RESET_CYCLES * bool(self.ends_with) : -1]]
        names = [port.name for port in interface.outputs]
        moves = [sum(a[name] != b[name] for a, b in pairwise(rows)) for name in names]
        values = [len({row[name] for row in rows}) for name in names]
        return sum(min(each, 2) for each in moves), sum(min(each, 8) for each in (*moves, *values))


class Episodes:
    """A source of episodes for one comparison, with one set of parameters."""

    def __init__(self, judge: Judge, testbench: Testbench, interface: Interface) -> None:
        self._judge, self._testbench, self._interface = judge, testbench, interface

    def drawn(self, chance: Random, count: int, cycles: int) -> list[Episode]:
        """Give so many, all played in one run."""
        resets = list(self._interface.resets) or [""]
        endings = [resets[number % len(resets)] for number in range(count)]
        return self.played(
            [Episode(self._words(chance, cycles, each), each, []) for each in endings]
        )

    def played(self, episodes: list[Episode]) -> list[Episode]:
        """One has fewer cycles than words if the reference broke down."""
        interface, steps = self._interface, []
        for word in (word for each in episodes for word in each.words):
            steps.append(word)
            for clock in interface.clocks:
                steps.append(steps[-1] | interface.mask(clock))
        trace = tuple(_inputs(interface, word) for word in steps)
        recording, size = traced(self._judge, self._testbench, trace), 1 + len(interface.clocks)
        rows = list(_rows(recording)) if recording else []
        cycles = (rows[at : at + size] for at in range(0, len(rows) - size + 1, size))
        return [each._replace(cycles=list(islice(cycles, len(each.words)))) for each in episodes]

    def _words(self, chance: Random, cycles: int, ending: str) -> list[int]:
        interface = self._interface
        phase = random_phase(interface, chance, 2 * cycles)._replace(clock_rates=())
        for port in interface.data:
            if port.width == 1:
                phase.styles[port.name] = chance.choice(_STYLES_OF_A_BIT)
            elif port.width > _WIDEST_THAT_MOVES and not port.layout.members:
                # Its values would take all the room.
                phase.styles[port.name] = Style("held", chance.getrandbits(port.width))
        words = words_of(replace(interface, clocks=()), [phase])[:cycles]
        if is_exhaustive(interface):
            # Half of a small truth table leaves something to be worked out.
            return list(dict.fromkeys(words))[: max(2**interface.input_bits // 2, 1)]
        if not ending:
            return words
        held = interface.resets | interface.reset_enables
        start = interface.mask(*(name for name, level in held.items() if level))
        words = [*[start] * _RESET_CYCLES, *words[:-_RESET_CYCLES]]
        return [*words, words[-1] ^ interface.mask(ending)]


def _inputs(interface: Interface, word: int) -> Row:
    values = {p: word >> interface.offset(p.name) & 2**p.width - 1 for p in interface.inputs}
    return {port.name: f"{value:0{port.width}b}" for port, value in values.items()}


def outputs_in(interface: Interface, bits: bytes) -> Row:
    starts = {port: output_offset(interface, port) for port in interface.outputs}
    return {port.name: bits[at : at + port.width].decode() for port, at in starts.items()}


def _rows(recording: Recording) -> Iterator[Row]:
    interface, expected = recording.interface, recording.expected
    size, width = interface.word_bytes, interface.output_bits
    for step in range(recording.steps):
        word = int.from_bytes(recording.stimulus[step * size : (step + 1) * size])
        outputs = expected[step * width : (step + 1) * width]
        yield _inputs(interface, word) | outputs_in(interface, outputs)
