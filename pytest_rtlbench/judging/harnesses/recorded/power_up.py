"""Showing a reference's first values that no reset gives, and telling where they show.

The first words are played again after some use and a reset. An output that then differs has shown
a first value.
"""

from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from random import Random

from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.stimulus import (
    Style,
    random_phase,
    reset_phase,
    words_of,
)

# Plays words from power-up, and gives the reference's outputs.
Play = Callable[[list[int]], bytes]

_OPENINGS, _OPENING_STEPS = 8, 16
_FREE_PHASES, _FREE_STEPS = 4, 64
_REPLAYS, _REPLAYS_TO_CHOOSE, _HISTORY_STEPS = 8, 2, 16
_UNKNOWN = ord("x")


def power_up_stimulus(interface: Interface, seed: int, play: Play) -> list[int]:
    """Give the words that come before the random stimulus, if there is anything to see then.

    Random inputs may overwrite a first value before it shows, so the best of a few starts is kept.
    """
    if not interface.powers_up_apart and not interface.has_unreset_values:
        return []
    chance = Random(-seed)

    def bits_shown(words: list[int]) -> int:
        shown = first_values(interface, words, play, _REPLAYS_TO_CHOOSE)
        return len(shown) - shown.count(_UNKNOWN)

    opening = max(_openings(interface, chance), key=bits_shown)
    count = _FREE_PHASES if interface.powers_up_apart else 0
    free = [random_phase(interface, chance, _FREE_STEPS) for _ in range(count)]
    return opening + words_of(interface, free)


def _openings(interface: Interface, chance: Random) -> Iterator[list[int]]:
    """Each holds the 1-bit inputs at other levels."""
    switches = [port.name for port in interface.data if port.width == 1]
    mixes = list(range(min(2 ** len(switches), _OPENINGS)))
    if 2 ** len(switches) > _OPENINGS:
        mixes[1:] = [chance.getrandbits(len(switches)) for _ in mixes[1:]]
    for mix in mixes:
        styles = {port.name: Style("random") for port in interface.data}
        styles |= {name: Style("held", mix >> place & 1) for place, name in enumerate(switches)}
        phases = [random_phase(interface, chance, _OPENING_STEPS)]
        phases[0].styles.update(styles)
        if not interface.powers_up_apart:
            # The values outlast a reset, which a design may need for its other registers.
            phases.insert(0, reset_phase(interface))
            phases[0].styles.update({k: styles[k] for k in styles.keys() - interface.reset_enables})
        yield words_of(interface, phases)


def first_values(
    interface: Interface, words: list[int], play: Play, replays: int = _REPLAYS
) -> bytes:
    """Give the outputs for the first `words` where they show a first value, with x for the rest.

    Each output keeps only the first step at which it does. Later ones may also depend on registers
    that a reset sets, which a design need not start as the reference does.
    """
    chance, width = Random(0), interface.output_bits
    stimulus, starts = list(words), []
    for number in range(replays):
        history = random_phase(interface, chance, _HISTORY_STEPS)
        stimulus += words_of(interface, [history, reset_phase(interface, number)])
        # At power-up no clock has an edge, so they fall while the reset still holds.
        stimulus.append(stimulus[-1] & ~interface.mask(*interface.clocks))
        starts.append(len(stimulus) * width)
        stimulus += words
    outputs, kept = play(stimulus), bytearray(b"x" * len(words) * width)
    starts = [start for start in starts if start + len(kept) <= len(outputs)]

    def is_apart(place: int) -> bool:
        later = {outputs[start + place] for start in starts} - {_UNKNOWN}
        return bool(later) and outputs[place] != _UNKNOWN and later != {outputs[place]}

    for first, last in pairwise([0, *accumulate(port.width for port in interface.outputs)]):
        for row in range(0, len(kept), width):
            if places := list(filter(is_apart, range(row + first, row + last))):
                for place in places:
                    kept[place] = outputs[place]
                break
    return bytes(kept)
