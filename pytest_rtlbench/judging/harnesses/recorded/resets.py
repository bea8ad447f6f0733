"""Finding a reference's resets by experiment, and never from their names.

A reset is an input that, held at one level, brings registers to known values whatever came before.
So each trial scrambles the registers, holds random inputs for a few cycles, and looks at them.
"""

import math
from collections import Counter
from itertools import count
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.probe import LOOK, NOTHING, SCRAMBLE, Probe

_TRIALS, _CYCLES = 128, 4
# How seldom chance may make a bit look as if an input had forced it.
_CHANCE = 1e-5
_AS_ONES, _AS_ZEROS = str.maketrans("xzXZ", "0000"), str.maketrans("01xzXZ", "100000")


class _Effect(NamedTuple):
    """What holding an input at one level does. The sets hold places in the state's bits."""

    name: str
    level: int
    # The bits that always end at one value.
    settled: set[int]
    # Those of them that end otherwise at the other level, and how often they do in all.
    forced: set[int]
    evidence: int


def with_resets(interface: Interface, probe: Probe) -> Interface:
    names = [port.name for port in interface.data if port.width == 1]
    if not interface.clocks or not names or not probe.registers:
        return interface
    trials = _trials(interface, probe, [])
    enables = {}
    if not any(each.forced for each in _effects(interface, names, trials)):
        # A clock enable can switch a reset off too, so the trials go on with it held open.
        enables = _clock_enables(interface, names, trials)
    opened = replace(interface, reset_enables=enables)
    names = [name for name in names if name not in enables]
    trials = _trials(opened, probe, []) if enables else trials
    # One reset hides another, so a second round mostly holds the suspects inactive.
    suspects = [each for each in _effects(opened, names, trials) if each.evidence]
    trials += _trials(opened, probe, suspects) if suspects else []
    effects = [each for each in _effects(opened, names, trials) if each.forced]
    resets = _strongest(effects, probe)
    if not resets:
        return interface
    levels = {each.name: each.level for each in effects if each in resets}
    partial = {each.name: each.level for each in effects if each not in resets}
    idle = interface.mask(*(each.name for each in resets if not each.level))
    first = "".join(probe.run([(idle, LOOK)], probe.registers))
    # The second half of a trial's state is that after all its cycles.
    settled = {place - len(first) for each in resets for place in each.settled}
    return replace(
        opened,
        resets=levels,
        partial_resets=partial,
        may_have_first_values=any(bit in "01" for bit in first),
        powers_up_apart=_powers_up_apart(interface, 2 * first, resets, trials),
        has_unreset_values=any(bit in "01" and n not in settled for n, bit in enumerate(first)),
    )


def _strongest(effects: list[_Effect], probe: Probe) -> list[_Effect]:
    """Those that do all that the strongest does, or something that no stronger one does."""
    tested = {probe.inputs.get(net) for each in probe.processes for net in each.tests | each.edges}
    first_cycle = sum(register.width for register in probe.registers)

    def is_plain(effect: _Effect) -> bool:
        # In `if (rst) q <= 0; else q <= d` both inputs clear one bit, and the `if` marks the reset.
        return effect.name in tested or sum(place < first_cycle for place in effect.forced) > 1

    resets: list[_Effect] = []
    for effect in sorted(effects, key=lambda each: (not is_plain(each), -len(each.forced))):
        if resets and is_plain(resets[0]) and not is_plain(effect):
            break
        is_new = effect.forced.difference(*(each.settled for each in resets))
        if is_new or effect.settled >= resets[0].forced:
            resets.append(effect)
    return resets


def _clock_enables(
    interface: Interface, names: list[str], trials: list[tuple[int, str]]
) -> dict[str, int]:
    """The input that freezes every register at one level, with its other level."""
    moved = [word for word, state in trials if state[: len(state) // 2] != state[len(state) // 2 :]]
    found = []
    for name in names if len(moved) > _TRIALS // 16 else ():
        offset = interface.offset(name)
        levels = {word >> offset & 1 for word in moved}
        frozen = Counter(state for word, state in trials if word >> offset & 1 not in levels)
        if frozen:
            # A reset also stops the registers, but at the same values again and again.
            found.append((max(frozen.values()) / frozen.total(), name, levels.pop()))
    return {name: level for _, name, level in sorted(found, key=lambda each: each[0])[:1]}


def _powers_up_apart(
    interface: Interface, first: str, resets: list[_Effect], trials: list[tuple[int, str]]
) -> bool:
    """Whether some register has a first value, and a reset gives it another."""
    for reset in resets if first else ():
        offset = interface.offset(reset.name)
        state = next(state for word, state in trials if word >> offset & 1 == reset.level)
        if any(first[place] in "01" and first[place] != state[place] for place in reset.forced):
            return True
    return False


def _trials(interface: Interface, probe: Probe, suspects: list[_Effect]) -> list[tuple[int, str]]:
    """Each trial's inputs, and the registers' bits after one cycle and after all."""
    words = _trial_words(interface, suspects)
    steps = [step for word in words for step in _trial(interface, word)]
    states = probe.run(steps, probe.registers)
    if len(states) < 2 * len(words):
        return []
    return list(zip(words, map(str.__add__, states[::2], states[1::2]), strict=True))


def _effects(
    interface: Interface, names: list[str], trials: list[tuple[int, str]]
) -> list[_Effect]:
    """For each input, the effect of its stronger level. A set of trials is a number's bits."""
    if not trials:
        return []
    words, outcomes = zip(*trials, strict=True)
    # The places of the state's bits, by the trials in which they are 1, and 0.
    places: dict[tuple[int, int], list[int]] = {}
    for place, column in enumerate(map("".join, zip(*outcomes, strict=True))):
        key = int(column.translate(_AS_ONES), 2), int(column.translate(_AS_ZEROS), 2)
        places.setdefault(key, []).append(place)
    effects = []
    for name in names:
        high = int("".join(str(word >> interface.offset(name) & 1) for word in words), 2)
        at = [high ^ (2 ** len(trials) - 1), high]
        both = [_effect(name, level, at[level], at[1 - level], places) for level in (0, 1)]
        effects.append(max(both, key=lambda each: (len(each.forced), each.evidence)))
    return effects


def _effect(
    name: str, level: int, held: int, others: int, places: dict[tuple[int, int], list[int]]
) -> _Effect:
    settled, forced, evidence = set[int](), set[int](), 0
    # The fewest exceptions that chance would not put all among the other trials.
    share, total = others.bit_count(), (held | others).bit_count()
    needed = next(n for n in count(1) if math.comb(share, n) < _CHANCE * math.comb(total, n))
    for (ones, zeros), bits in places.items():
        for same in (ones, zeros):
            if same & held == held:
                settled.update(bits)
                # A bit that merely copies the input is settled at both levels.
                if others not in (ones & others, zeros & others):
                    differing = (others & ~same).bit_count()
                    evidence += differing * len(bits)
                    forced.update(bits if differing >= needed else ())
    return _Effect(name, level, settled, forced, evidence)


def _trial_words(interface: Interface, suspects: list[_Effect]) -> list[int]:
    chance, clocks = Random(len(suspects)), interface.mask(*interface.clocks)
    words = [chance.getrandbits(interface.input_bits) & ~clocks for _ in range(_TRIALS)]
    for suspect in suspects:
        bit, active = interface.mask(suspect.name), set(chance.sample(range(_TRIALS), _TRIALS // 4))
        for number, word in enumerate(words):
            words[number] = word & ~bit | bit * (suspect.level == (number in active))
    opened = interface.mask(*(name for name, level in interface.reset_enables.items() if level))
    return [word & ~interface.mask(*interface.reset_enables) | opened for word in words]


def _trial(interface: Interface, word: int) -> list[tuple[int, int]]:
    # Every input then has an edge, which an asynchronous reset needs where a clock is gated off.
    opposite = word ^ interface.mask(*(port.name for port in interface.data if port.width == 1))
    steps = [(opposite & ~interface.mask(*interface.clocks), SCRAMBLE), (word, NOTHING)]
    for cycle in range(_CYCLES):
        for clock in interface.clocks:
            steps += [(word | interface.mask(clock), NOTHING), (word, NOTHING)]
        if cycle in (0, _CYCLES - 1):
            steps[-1] = word, LOOK
    return steps
