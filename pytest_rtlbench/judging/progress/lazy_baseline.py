"""Holding a design's outputs against the reference's, and against the best lazy policy's."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple

import numpy

from pytest_rtlbench.judging.harnesses.recorded.recording import Recording

# A copy of an input may come through this many registers, on one of the first clocks.
_MOST_REGISTERS, _MOST_CLOCKS = 2, 2
_ZERO, _ONE, _UNKNOWN, _FLOATING = b"01xz"


class Progress(NamedTuple):
    """A wrong design's progress, as its outputs show it."""

    # Whether each output bit is constant, unknown or a copy of an input, or all are as given.
    is_lazy: bool
    # From 0 to 1: of what the best lazy policy gets wrong, the share that it gets right.
    gain: float = 0.0


class LazyBaseline:
    """The first steps of a recording, and for each output bit the best that laziness can do."""

    def __init__(self, recording: Recording, steps: int, given: Iterable[bytes] = ()) -> None:
        """`given` are the outputs of designs that can be copied from the prompt."""
        interface = recording.interface
        self.steps, self._given = steps, list(given)
        words = numpy.frombuffer(recording.stimulus, numpy.uint8)[: steps * interface.word_bytes]
        bits = numpy.unpackbits(words.reshape(steps, -1), axis=1)
        self._inputs = bits[:, bits.shape[1] - interface.input_bits :].astype(numpy.float32) * 2 - 1
        clocks = [bits[:, -1 - interface.offset(name)] for name in interface.clocks[:_MOST_CLOCKS]]
        self._copied_steps = [numpy.arange(steps), *(s for c in clocks for s in _registered(c))]
        self._width = interface.output_bits
        self._expected = self._table(recording.expected).copy()
        self._expected[: recording.optional_steps] = _UNKNOWN
        if not interface.clocks and not interface.enables:
            # Chance must not make some rows of a truth table count more than others.
            last_step = {row.tobytes(): step for step, row in enumerate(bits)}
            self._expected[list(set(range(steps)) - set(last_step.values()))] = _UNKNOWN
        self._counts = self._expected != _UNKNOWN
        best = numpy.max([self._best_copy(self._expected), *map(self._right, self._given)], axis=0)
        self._starts = [0, *accumulate(port.width for port in interface.outputs)][:-1]
        self._lazy = numpy.add.reduceat(best, self._starts)
        self._room = numpy.add.reduceat(self._counts.sum(axis=0), self._starts) - self._lazy

    @property
    def has_room(self) -> bool:
        """False if a lazy design does all that the reference does in these steps."""
        return bool(self._room.any())

    def progress(self, outputs: bytes) -> Progress:
        """Each output counts alike, so that a wide bus does not hide a wrong flag."""
        own = self._table(outputs)
        known = (own == _ZERO) | (own == _ONE)
        copied = self._best_copy(numpy.where(known, own, _UNKNOWN))
        is_as_given = any((own == self._table(each)).all() for each in self._given)
        if is_as_given or (copied == known.sum(axis=0)).all():
            return Progress(is_lazy=True)
        beyond = numpy.add.reduceat(self._right(outputs), self._starts) - self._lazy
        pairs = list(zip(beyond, self._room, strict=True))
        shares = [max(more, 0) / room for more, room in pairs if room]
        # An output that a lazy design gets right earns nothing, but it must not be wrong.
        shares += [0.0 for more, room in pairs if not room and more < 0]
        return Progress(False, float(sum(shares) / len(shares)) if shares else 0.0)

    def _table(self, outputs: bytes) -> Any:
        """A row for each step, and a column for each output bit."""
        flat = numpy.frombuffer(outputs, numpy.uint8)[: self.steps * self._width]
        return flat.reshape(self.steps, self._width)

    def _right(self, outputs: bytes) -> Any:
        return ((self._table(outputs) == self._expected) & self._counts).sum(axis=0)

    def _best_copy(self, wanted: Any) -> Any:
        """For each bit, the most steps at which a constant, an input or its inverse is right."""
        zeros, ones, floating = (wanted == level for level in (_ZERO, _ONE, _FLOATING))
        best = numpy.max([each.sum(axis=0) for each in (zeros, ones, floating)], axis=0)
        signs, known = ones.astype(numpy.float32) - zeros, (zeros | ones).sum(axis=0)
        for source in self._copied_steps if self._inputs.size else ():
            has_arrived = source >= 0
            # Each step at which they agree adds 1, and each other one takes 1 away.
            balance = signs[has_arrived].T @ self._inputs[source[has_arrived]]
            # Before its input has arrived, a copy may have any value.
            at_first = (zeros | ones)[~has_arrived].sum(axis=0)
            best = numpy.maximum(best, (numpy.abs(balance).max(axis=1) + at_first + known) // 2)
        return best


def _registered(clock: Any) -> Iterator[Any]:
    """For a chain of registers on either edge, the step whose inputs it shows at each step."""
    steps = numpy.arange(len(clock))
    for level in (0, 1):
        is_edge = (clock == level) & (numpy.roll(clock, 1) != level) & (steps > 0)
        # In each step the clock moves first, so a register takes the inputs of the step before.
        taken = numpy.maximum.accumulate(numpy.where(is_edge, steps - 1, -1))
        source = steps
        for _ in range(_MOST_REGISTERS):
            source = numpy.where(source >= 0, taken[source], -1)
            yield source
