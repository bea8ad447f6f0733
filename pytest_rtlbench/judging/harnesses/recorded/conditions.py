"""`legal` and `valid_when` as plain Verilog, for a driver or a proof that has only vectors.

A condition may name a signal of an interface, a member of a struct or an element of an array.
Each port or part that it names gets a wire of its own, with its sign and ranges.
`[*]` stands for each index in turn.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.records import Stimulus
from pytest_rtlbench.support.text import suggestion
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.ports import Port
from pytest_rtlbench.verilog.types import Layout

_STEP = r"\.[A-Za-z_]\w*|\[(?:\d+|\*)\]"
_PATH = re.compile(rf"(?<![\w$`'.])[A-Za-z_]\w*(?:{_STEP})*")
_EACH = "[*]"


class Bits(NamedTuple):
    """A port, or a part of one."""

    port: Port
    offset: int
    layout: Layout


class Segment(NamedTuple):
    """Bits of an output that count together. With no conditions they always count."""

    port: Port
    offset: int
    width: int
    conditions: tuple[str, ...]


class Conditions:
    """One problem's conditions, for the ports that it has with one set of parameters."""

    def __init__(self, interface: Interface, stimulus: Stimulus) -> None:
        self._ports = {port.name: port for port in (*interface.inputs, *interface.outputs)}
        # The wires that the conditions read.
        self.members: dict[str, Bits] = {}
        self.legal = self._plain(_for_all(self._for_each(stimulus.legal)))
        rules = [
            (bits, self._plain(condition))
            for key, text in stimulus.valid_when.items()
            for bits, condition in self._rules(key, text)
        ]
        # All bits of the outputs, from the highest to the lowest.
        self.segments = [each for port in interface.outputs for each in _segments(port, rules)]

    def _rules(self, key: str, text: str) -> Iterator[tuple[Bits, str]]:
        conditions = self._for_each(text)
        if _EACH not in key:
            yield self._output(key), _for_all(conditions)
            return
        parts = [self._output(path) for path in self._for_each(key)]
        if len(parts) != len(conditions) and _EACH in text:
            parts = _lanes(self._output(key.removesuffix(_EACH)), len(conditions), key)
        yield from zip(parts, conditions * len(parts), strict=False)

    def _for_each(self, text: str) -> list[str]:
        """Give the text once for each index that `[*]` stands for, from left to right."""
        text = blanked(text)
        choices = {path: self._elements(path) for path in _PATH.findall(text) if _EACH in path}
        if len({len(each) for each in choices.values()}) > 1:
            raise RtlbenchError(f"the arrays in `{text}` differ in size, so [*] cannot pair them")
        rows = zip(*choices.values(), strict=True)
        return [_replaced(text, dict(zip(choices, row, strict=True))) for row in rows] or [text]

    def _elements(self, path: str) -> list[str]:
        array, _, rest = path.partition(_EACH)
        start = re.compile(rf"{re.escape(array)}\[\d+\]")
        if interfaces := [found[0] for name in self._ports if (found := start.match(name))]:
            return [name + rest for name in dict.fromkeys(interfaces)]
        bits, unknown = self._found(array)
        if not bits or unknown:
            raise RtlbenchError(f"{path}: {array} is no array among the ports")
        if not bits.layout.element:
            # With these parameters it has one lane.
            return [array + rest]
        return [f"{array}[{index}]{rest}" for index in bits.layout.indices]

    def _output(self, path: str) -> Bits:
        bits, unknown = self._found(path)
        if not bits or unknown or bits.port.is_input:
            raise RtlbenchError(f"valid_when: {path} is no output.{self._hint(path)}")
        return bits

    def _hint(self, path: str) -> str:
        bits, unknown = self._found(path)
        if not bits:
            return suggestion(path, self._ports)
        start = path.removesuffix(unknown)
        return suggestion(path, [f"{start}.{name}" for name, *_ in bits.layout.members])

    def _found(self, path: str) -> tuple[Bits | None, str]:
        """Follow a path as far as it leads, and give what is left of it too."""
        ends = [found.start() for found in re.finditer(_STEP, path)] + [len(path)]
        end = next((end for end in ends if path[:end] in self._ports), 0)
        if not end:
            return None, path
        port = self._ports[path[:end]]
        bits, rest = Bits(port, 0, port.layout), path[end:]
        while (step := re.match(_STEP, rest)) and (inner := _inside(bits, step[0])):
            bits, rest = inner, rest[step.end() :]
        return bits, rest

    def _plain(self, text: str) -> str:
        def replaced(found: re.Match[str]) -> str:
            bits, rest = self._found(found[0])
            if "." in rest:
                raise RtlbenchError(f"{found[0]} is no port, or part of one.{self._hint(found[0])}")
            if not bits:
                return found[0]
            name = f"rtlbench_member{len(self.members)}"
            self.members[name] = bits
            return name + rest

        return _PATH.sub(replaced, text)


def _replaced(text: str, paths: dict[str, str]) -> str:
    return _PATH.sub(lambda found: paths.get(found[0], found[0]), text)


def _for_all(conditions: list[str]) -> str:
    return conditions[0] if len(conditions) == 1 else " && ".join(f"({c})" for c in conditions)


def _inside(bits: Bits, step: str) -> Bits | None:
    layout = bits.layout
    for name, offset, member in layout.members:
        if step == f".{name}":
            return Bits(bits.port, bits.offset + offset, member)
    if layout.element and step[1:-1].isdecimal() and int(step[1:-1]) in layout.indices:
        below = layout.indices[::-1].index(int(step[1:-1]))
        return Bits(bits.port, bits.offset + below * layout.element.width, layout.element)
    return None


def _lanes(whole: Bits, count: int, key: str) -> list[Bits]:
    """A plain vector that holds several lanes is cut into equal parts."""
    width, spare = divmod(whole.layout.width, count)
    if spare:
        raise RtlbenchError(f"valid_when: {key} cannot be cut into {count} lanes of one width")
    return [Bits(whole.port, whole.offset + n * width, Layout(width)) for n in range(count)][::-1]


def _segments(port: Port, rules: list[tuple[Bits, str]]) -> Iterator[Segment]:
    own = [(b.offset, b.offset + b.layout.width, rule) for b, rule in rules if b.port == port]
    edges = {0, port.width, *(edge for low, high, _ in own for edge in (low, high))}
    for top, bottom in pairwise(sorted(edges, reverse=True)):
        conditions = tuple(rule for low, high, rule in own if low <= bottom < high)
        yield Segment(port, bottom, top - bottom, conditions)
