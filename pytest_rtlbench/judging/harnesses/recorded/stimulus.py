"""Seeded stimulus. It is a row of phases, in each of which every input keeps one style."""

from random import Random
from typing import NamedTuple

from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.verilog.activity import Field
from pytest_rtlbench.verilog.ports import Port

# A design with no clock and at most this many input bits is given every input.
_EXHAUSTIVE_BITS = 12
_SHORT_PHASE, _LONG_PHASE = 64, 320
_RESET_CYCLES = 4


class Style(NamedTuple):
    """How one input behaves during a phase."""

    # random, slow, low, high, corners, or constants for those that the reference tests for.
    # Or with `value`: held, or rare if it seldom leaves it.
    kind: str
    value: int = 0


class Phase(NamedTuple):
    """A stretch of stimulus. Its words follow from these fields alone."""

    steps: int
    seed: int
    # By input. The clocks have none.
    styles: dict[str, Style]
    # With several clocks, how often each one moves. Empty: they take turns.
    clock_rates: tuple[int, ...] = ()


def reset_phase(interface: Interface, seed: int = 0) -> Phase:
    """All resets, held through a few cycles of every clock."""
    held = interface.resets | interface.reset_enables
    styles = {port.name: Style("random") for port in interface.data}
    styles |= {name: Style("held", level) for name, level in held.items()}
    return Phase(2 * _RESET_CYCLES * max(len(interface.clocks), 1), seed, styles)


def is_exhaustive(interface: Interface) -> bool:
    """Whether `random_stimulus` gives it every input."""
    has_controls = interface.clocks or interface.resets
    return not has_controls and interface.input_bits <= _EXHAUSTIVE_BITS


def random_stimulus(interface: Interface, steps: int, seed: int) -> list[int]:
    """Resets come and go in the first third. After that, the state has time to grow."""
    chance = Random(seed)
    if is_exhaustive(interface):
        every = list(range(2**interface.input_bits))
        # More steps in another order show a latch, or an input that a process does not wait for.
        more = len(every) + (steps if interface.enables else steps // 16)
        return every + [chance.getrandbits(interface.input_bits) for _ in range(more)]
    phases = [reset_phase(interface, seed)]
    while (done := sum(phase.steps for phase in phases)) < steps - _SHORT_PHASE:
        is_long = done > 2 * steps // 3 and chance.random() < 0.3
        length = min(_LONG_PHASE if is_long else _SHORT_PHASE, steps - _SHORT_PHASE - done)
        phase = random_phase(interface, chance, length + length % 2)
        if done < steps // 3:
            for name, level in interface.resets.items():
                phase.styles[name] = _reset_style(chance, level)
        elif done < steps // 2 and len(interface.resets) > 1:
            # One of them may be an ordinary input, which the others would seldom leave alone.
            phase.styles[chance.choice(list(interface.resets))] = Style("random")
        elif done > steps // 2:
            for name, level in interface.partial_resets.items():
                phase.styles[name] = Style("held", 1 - level)
        phases.append(phase)
    # A reset must also undo whatever the long run has built up.
    last = reset_phase(interface, seed + 1)
    phases += [last, random_phase(interface, chance, max(_SHORT_PHASE - last.steps, 2))]
    return words_of(interface, phases)


def random_phase(interface: Interface, chance: Random, steps: int) -> Phase:
    """The resets are inactive."""
    is_plain = chance.random() < 0.25
    styles = {
        port.name: Style("random") if is_plain else random_style(interface, port, chance)
        for port in interface.data
    }
    styles |= {name: Style("held", 1 - level) for name, level in interface.resets.items()}
    rates = [chance.choice((0, 1, 2, 2, 2, 6)) for _ in interface.clocks]
    return Phase(steps, chance.getrandbits(32), styles, tuple(rates) if any(rates) else ())


def random_style(interface: Interface, port: Port, chance: Random) -> Style:
    if port.width == 1:
        kinds = ("random", "random", "slow", "slow", "low", "high", "held", "held")
    else:
        kinds = ("random", "slow", "low", "high", "corners", "corners", "constants", "held")
    kind = chance.choice(kinds)
    if kind == "held":
        return held_style(interface, port, chance)
    return Style("random" if kind == "constants" and not fields_for(interface, port) else kind)


def held_style(interface: Interface, port: Port, chance: Random) -> Style:
    """One value throughout: zero, a small one, a corner, or one that the reference tests for."""
    if port.width == 1:
        return Style("held", chance.getrandbits(1))
    values = [0, chance.getrandbits(min(port.width, 3)), _corner(port.width, chance, 0)]
    if fields := fields_for(interface, port):
        values += [_with_fields(port.width, fields, chance)] * 2
    return Style("held", chance.choice(values))


def fields_for(interface: Interface, port: Port) -> list[Field]:
    """The reference's constants that this input could come to be compared with."""
    return [
        field
        for field in interface.activity.fields
        if field.signal_width == port.width
        or (field.width == field.signal_width and field.value < 2**port.width)
    ]


def _with_fields(width: int, fields: list[Field], chance: Random) -> int:
    value = chance.getrandbits(width)
    chosen = chance.choices(fields, k=chance.choice((1, 2, 4, 6)))
    parts = [field for field in chosen if field.width < field.signal_width]
    if chosen[0] not in parts:
        return (chosen[0].value + chance.choice((0, 0, 0, 0, 1, -1))) % (1 << width)
    # A register of commands or an instruction has several fields that must be right at once.
    for field in parts:
        value = value & ~((2**field.width - 1) << field.offset) | field.value << field.offset
    return value


def _reset_style(chance: Random, level: int) -> Style:
    """Each reset goes its own way, so one that was misjudged is still tested at both levels."""
    styles = [
        Style("held", 1 - level),
        Style("rare", 1 - level),
        Style("random"),
        Style("held", level),
    ]
    return chance.choices(styles, (6, 11, 2, 1))[0]


def words_of(interface: Interface, phases: list[Phase]) -> list[int]:
    offsets = {port.name: interface.offset(port.name) for port in interface.inputs}
    clocks = [interface.mask(name) for name in interface.clocks]
    free = ~sum(clocks)
    all_words = []
    for phase in phases:
        chance = Random(phase.seed)
        levels = _clock_levels(clocks, phase, chance)
        words = [0] * len(levels)
        # The latest values of each width, which a later input may come close to.
        peers: dict[int, list[int]] = {}
        for port in interface.inputs:
            if style := phase.styles.get(port.name):
                if style.kind == "constants":
                    fields = fields_for(interface, port)
                    values = [_with_fields(port.width, fields, chance) for _ in words]
                else:
                    values = _values(style, port.width, len(words), chance, peers.get(port.width))
                peers[port.width], offset = values, offsets[port.name]
                words = [word | value << offset for word, value in zip(words, values, strict=True)]
        all_words += [word & free | level for word, level in zip(words, levels, strict=True)]
    return all_words


def _clock_levels(clocks: list[int], phase: Phase, chance: Random) -> list[int]:
    """Two clocks never move in one step, so that no design has to win a race between them."""
    if len(clocks) < 2:
        return [0, sum(clocks)] * (phase.steps // 2)
    moves = clocks * (phase.steps // len(clocks))
    if phase.clock_rates:
        moves = chance.choices(clocks, phase.clock_rates, k=phase.steps)
    levels = [0]
    for clock in moves:
        levels.append(levels[-1] ^ clock)
    for clock in clocks:
        if levels[-1] & clock:
            levels.append(levels[-1] ^ clock)
    return levels


def _values(
    style: Style, width: int, steps: int, chance: Random, peer: list[int] | None
) -> list[int]:
    bits, each = chance.getrandbits, range(steps)
    if style.kind == "held":
        return [style.value] * steps
    if style.kind == "rare":
        return [style.value if bits(4) else style.value ^ (bits(width) or 1) for _ in each]
    if style.kind == "low":
        return [bits(width) & bits(width) & bits(width) for _ in each]
    if style.kind == "high":
        return [bits(width) | bits(width) | bits(width) for _ in each]
    if style.kind == "corners":
        return [_corner(width, chance, peer[step] if peer else 0) for step in each]
    if style.kind == "slow":
        value = bits(width)
        return [value := value if bits(4) else bits(width) for _ in each]
    return [bits(width) for _ in each]


def _corner(width: int, chance: Random, peer: int) -> int:
    draw = chance.getrandbits(32)
    one_hot, sign = 1 << (draw >> 8) % width, 1 << width - 1
    near_peer = peer + (draw >> 3 & 1) - (draw >> 4 & 1)
    corners = (
        0,
        -1,
        one_hot,
        ~one_hot,
        sign - (draw >> 3 & 1),
        draw >> 4 & 15,
        near_peer,
        near_peer,
    )
    return corners[draw & 7] & (2 * sign - 1)
