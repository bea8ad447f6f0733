"""A short trace of a reference for its prompt, from which its timing can be known."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from random import Random

from pytest_rtlbench.importing.episodes import Episode, Episodes, Row, outputs_in
from pytest_rtlbench.judging.comparisons import recording_of
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.recording import Recording
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.support.text import some
from pytest_rtlbench.verilog.ports import Port

# No test has this seed, so the trace is of other stimulus.
_SEED = 7919
_EPISODES, _CYCLES, _CYCLES_OF_A_SLOW_MODULE, _FEWEST_CYCLES = 12, 24, 64, 8
_MOST_CHARACTERS, _MOST_FURTHER_CHARACTERS, _MOST_MEMBERS = 4000, 1500, 32


def trace_of(judge: Judge, testbenches: list[Testbench]) -> str:
    """Give the text for the prompt, with a table for each comparison's set of parameters."""
    parts: list[str] = []
    for testbench in map(judge.pinned, testbenches):
        if not (recording := recording_of(judge, testbench)):
            continue
        interface, chance = recording.interface, Random(_SEED)
        source = Episodes(judge, testbench, interface)
        variety = partial(Episode.variety, interface=interface)
        episodes = source.drawn(chance, _EPISODES, _CYCLES)
        if (
            interface.clocks
            and not parts
            and max(map(variety, episodes))[0] < len(interface.outputs)
        ):
            episodes += source.drawn(chance, _EPISODES, _CYCLES_OF_A_SLOW_MODULE)
        # Of two that have as many outputs move, the shorter one will do.
        best = max(
            episodes,
            key=lambda each: (variety(each)[0], -len(each.words) // _CYCLES, variety(each)),
        )
        if interface.clocks:
            # A register with no reset must not show what an earlier episode has left in it.
            (best,) = source.played([best])
        if not (rows := [cycle[0] for cycle in best.cycles]):
            continue
        values = _values(testbench.parameters, testbenches)
        if parts and interface.clocks and not variety(best)[0]:
            # No output moves, so it would show nothing.
            continue
        if parts:
            parts += [f"With {values}:", _table(interface, rows, _MOST_FURTHER_CHARACTERS)]
            continue
        parts = [_heading(interface, values), _table(interface, rows, _MOST_CHARACTERS)]
        parts.append(" ".join([*_resets(interface, episodes), *_first_values(recording)]))
    return "\n\n".join(filter(None, parts)) + "\n" if parts else ""


def _values(parameters: dict[str, str], testbenches: list[Testbench]) -> str:
    """The prompt lists the types already, which are long."""
    words = []
    for name, value in parameters.items():
        listed = list(
            dict.fromkeys(t.parameters[name] for t in testbenches if name in t.parameters)
        )
        is_long = "{" in value
        words.append(f"value {listed.index(value) + 1} of {name}" if is_long else f"{name}={value}")
    return ", ".join(words) or "the default parameters"


def _heading(interface: Interface, values: str) -> str:
    text = f"This is a trace of a right design, with {values}. "
    if interface.clocks:
        text += (
            f"Each column is one cycle of {' and then of '.join(interface.clocks)}. The inputs "
            "change after the falling edge, and the outputs are read before any rising edge. "
        )
    else:
        text += "Each column is one step. "
    return text + "Values are in hexadecimal. An x is not checked, and = repeats the value before."


def _table(interface: Interface, rows: list[Row], most_characters: int) -> str:
    ports = [p for p in (*interface.inputs, *interface.outputs) if p.name not in interface.clocks]
    signals = [(port.name, *part) for port in ports for part in _lines_of(port)]
    while True:
        lines = {"cycle" if interface.clocks else "step": list(map(str, range(len(rows))))}
        for port, name, place in signals:
            lines[name] = _cells([_hexadecimal(row[port][place]) for row in rows])
        text = "\n".join(f"{name}: {' '.join(cells)}" for name, cells in lines.items())
        if len(text) <= most_characters or len(rows) <= _FEWEST_CYCLES:
            return f"```text\n{text}\n```"
        rows = rows[:-1]


def _lines_of(port: Port) -> list[tuple[str, slice]]:
    """Each member of a struct has a line of its own, unless there are too many."""
    leaves = list(port.layout.leaves())
    if len(leaves) > _MOST_MEMBERS:
        return [(port.name, slice(None))]
    return [(port.name + path, slice(at, at + leaf.width)) for path, at, leaf in leaves]


def _cells(values: list[str]) -> list[str]:
    if len(set(values)) == 1:
        return [values[0], "throughout"]
    return [values[0], *("=" if a == b and len(b) > 2 else b for a, b in pairwise(values))]


def _hexadecimal(bits: str) -> str:
    bits = bits.rjust(-(-len(bits) // 4) * 4, "0")
    groups = (bits[at : at + 4] for at in range(0, len(bits), 4))
    digits = "".join(
        f"{int(g, 2):x}" if g.isdecimal() else "x" if "x" in g else "z" for g in groups
    )
    return (
        digits[0] if not digits.strip("x") or not digits.strip("z") else digits.lstrip("0") or "0"
    )


def _resets(interface: Interface, episodes: list[Episode]) -> Iterator[str]:
    """Say what the test checks, and one column for each cycle hardly shows."""
    for name, level in interface.resets.items() if interface.clocks else ():
        ends = [each.cycles[-2:] for each in episodes if each.ends_with == name and each.cycles[1:]]
        at_once = _changed(interface, [(before[-1], last[0]) for before, last in ends])
        later = _changed(interface, [(last[0], last[-1]) for _, last in ends])
        kind = "an asynchronous" if name in interface.asynchronous else "a"
        yield f"{name} is {kind} reset, and active at {level}."
        if at_once:
            yield f"These follow {name} at once, with no clock edge: {some(at_once, 12)}."
        if later := [each for each in later if each not in at_once]:
            yield f"These follow {name} only at the clock's edge: {some(later, 12)}."


def _changed(interface: Interface, pairs: list[tuple[Row, Row]]) -> list[str]:
    return [
        port.name
        for port in interface.outputs
        if any(
            {a, b} == {"0", "1"}
            for x, y in pairs
            for a, b in zip(x[port.name], y[port.name], strict=True)
        )
    ]


def _first_values(recording: Recording) -> Iterator[str]:
    interface, width = recording.interface, recording.interface.output_bits
    for bits in (recording.first_values[:width], recording.at_power_up):
        values = outputs_in(interface, bits) if len(bits) == width else {}
        # A design may start at x, or at the value that a reset gives, and 0 surprises no one.
        wanted = "01" if bits is not recording.at_power_up else "1"
        if known := [f"{n}={_hexadecimal(v)}" for n, v in values.items() if set(v) & set(wanted)]:
            yield f"At power-up, before any reset, it has {some(known, 12)}."
            return
