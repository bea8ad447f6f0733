"""Finding cheaply where a recording cannot be trusted."""

from pytest_rtlbench.judging.harnesses.recorded.coverage import Register
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.ranges import LONG_COUNT, Range
from pytest_rtlbench.judging.harnesses.recorded.recording import columns, moves
from pytest_rtlbench.judging.harnesses.recorded.stimulus import is_exhaustive
from pytest_rtlbench.support.text import some
from pytest_rtlbench.verilog.ports import Port

_LEAST_STATE = 0.75
# Without a long run, a counter with more values only gets to its top by wrapping backwards.
_MOST_SEARCHED_COUNT = 2**13
_MORE = "add `parameters` that make it smaller, stimulus (`audit --strengthen`), or a testbench"


def weakness(
    interface: Interface,
    words: list[int],
    expected: bytes,
    registers: list[Register],
    counters: dict[str, Range],
    finished: set[str],
) -> str:
    """The reason, with what to do about it. Empty if none was found.

    `finished` are the counters that a long run has taken through their ranges.
    """
    if interface.is_uncertain:
        return "its clocks and resets could not be found: state `clocks` and `resets`"
    outputs = {port: columns(interface, expected, port) for port in interface.outputs}
    live = [port for port in outputs if "1" in interface.activity.movable.get(port.wire, "1")]
    if unknown := [port.name for port in live if not b"".join(outputs[port]).strip(b"x")]:
        return (
            f"{some(unknown)} was never known while it counted, so any value passes: give the "
            "reference a reset or a first value, or check `valid_when`"
        )
    if is_exhaustive(interface) and not interface.enables:
        return ""
    still = [port.name for port in live if not any(map(moves, outputs[port]))]
    for port in (port for port in live if port.name not in still):
        movable = interface.activity.movable.get(port.wire, "").ljust(port.width, "0")
        places = [
            place for place in interface.activity.flags.get(port.wire, ()) if place < port.width
        ]
        still += [
            f"bit {port.width - 1 - place} of {port.name}"
            for place in places
            if movable[place] == "1" and not moves(outputs[port][place])
        ]
    if still:
        return f"{some(still)} never moved, so a constant passes: {_MORE}"
    if (
        interface.activity.has_logic
        and live
        and all(_copies(interface, words, p, outputs[p]) for p in live)
    ):
        return f"a design that copies inputs to its outputs passes: {_MORE}"
    registers = [_up_to_its_top(each, counters.get(each.name)) for each in registers]
    # Each register counts alike, so that the top of one wide counter does not outweigh the rest.
    share = (
        sum(each.moved / each.movable for each in registers) / len(registers) if registers else 1
    )
    if share < _LEAST_STATE:
        least = sorted(registers, key=lambda each: (each.moved / each.movable, -each.movable))
        names = some([each.name for each in least if each.moved < each.movable], 3)
        return f"only {share:.0%} of its state ever moved, and not all of {names}: {_MORE}"
    for name, counter in counters.items():
        is_out_of_reach = counter.counts >= _MOST_SEARCHED_COUNT and not counter.is_loaded
        is_short_of_it = not counter.has_moved_its_top or (is_out_of_reach and name not in finished)
        if counter.counts >= LONG_COUNT and is_short_of_it:
            return f"{name} never came to the end of its count: {_MORE}"
    return ""


def _up_to_its_top(register: Register, counter: Range | None) -> Register:
    """The bits of a counter that lie above its top need not move."""
    movable = min(register.movable, counter.top.bit_length()) if counter else register.movable
    return Register(register.name, movable, min(register.moved, movable))


def _copies(interface: Interface, words: list[int], output: Port, bits: list[bytes]) -> bool:
    """Whether an output is one of the inputs, wherever it counts."""

    def agrees(offset: int) -> bool:
        return all(
            level == ord("x") or level - ord("0") == word >> offset + place & 1
            for place, column in enumerate(reversed(bits))
            for word, level in zip(words, column, strict=True)
        )

    alike = (port for port in interface.inputs if port.width == output.width)
    return any(agrees(interface.offset(port.name)) for port in alike)
