"""Finding a reference's clocks from what it does, and never from their names."""

from random import Random

from msgspec.structs import replace

from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.probe import LOOK, NOTHING, Probe

_PULSES = 48
_WIDEST_BUS_OF_CLOCKS, _MOST_CANDIDATES = 8, 48


def with_clocks(interface: Interface, probe: Probe) -> Interface:
    """As in synthesis, a process's clock is the one edge in its list that it does not read.

    Where an edge comes through logic, an experiment tells which input makes it.
    """
    clocks, asynchronous, unexplained = set(), set(), set()
    for process in probe.processes:
        unread = process.edges - process.reads if len(process.edges) > 1 else process.edges
        if len(unread) == 1:
            clocks |= unread
            asynchronous |= process.edges - unread
        unexplained |= (unread or process.edges) - probe.inputs.keys()
        if len(unread) != 1:
            unexplained |= process.edges
    found = [name for label, name in probe.inputs.items() if label in clocks]
    found = [name for name in dict.fromkeys(found) if interface.mask(name).bit_count() == 1]
    enables: list[str] = []
    if unexplained or not found:
        known = {*found, *map(probe.inputs.get, asynchronous), *interface.resets}
        candidates = [name for name in _bits(interface, probe) if name not in known]
        for name, levels in _pulses_that_change_the_state(interface, probe, candidates).items():
            # A pulse does nothing to a latch that is open, or to a register that is held in reset.
            (found if len(levels) == 2 else enables).append(name)
    found.sort(key=interface.offset, reverse=True)
    at_once = tuple(dict.fromkeys(n for label, n in probe.inputs.items() if label in asynchronous))
    return replace(
        interface,
        asynchronous=at_once,
        clocks=tuple(found),
        enables=() if found else tuple(enables),
    )


def _bits(interface: Interface, probe: Probe) -> list[str]:
    names = [port.name for port in interface.inputs if port.width == 1]
    for port in interface.inputs if probe.processes else ():
        if 1 < port.width <= _WIDEST_BUS_OF_CLOCKS:
            names += [f"{port.name}[{bit}]" for bit in range(port.width)]
    return names[:_MOST_CANDIDATES]


def _pulses_that_change_the_state(
    interface: Interface, probe: Probe, candidates: list[str]
) -> dict[str, set[int]]:
    """For each input, the levels from which a pulse leaves a trace. In plain logic it has none."""
    chance = Random(0)
    pulses = [(name, number % 2) for number in range(_PULSES) for name in candidates]
    steps, word = [], 0
    for name, level in pulses:
        bit = interface.mask(name)
        # The other inputs change after this one, so that its next edge has something new to take.
        steps.append((word & ~bit | bit * level, NOTHING))
        word = chance.getrandbits(interface.input_bits) & ~bit | bit * level
        steps += [(word, LOOK), (word ^ bit, NOTHING), (word, LOOK)]
    states = probe.run(steps, probe.state) if steps and probe.state else []
    found: dict[str, set[int]] = {}
    for (name, level), before, after in zip(pulses, states[::2], states[1::2], strict=False):
        if before != after:
            found.setdefault(name, set()).add(level)
    return found
