"""The code of one module that can reach an output, with its places in the user's own text."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.dataflow import Dataflow, Write, tested_by
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.lines import numbered_lines
from pytest_rtlbench.verilog.parser import span_of
from pytest_rtlbench.verilog.values import NamedSignal, symbol_of


class Fault(NamedTuple):
    """The text that takes the place of a span of the user's file."""

    start: int
    end: int
    text: str
    kind: str
    # Whether it breaks a pattern that a reader could see. It is for modules that have no other.
    stands_out: bool = False


class Original(NamedTuple):
    """A module as its user wrote it."""

    top: str
    # The name of its file in the marks of the preprocessed text, and the text of that file.
    file: str
    code: str
    # None if they are not known.
    resets: tuple[str, ...] | None = None


class Site(NamedTuple):
    """An expression that is assigned or tested, and the writes that it decides."""

    expression: Any
    writes: list[Write]
    # All its live parts, itself included.
    parts: list[Any]


class Name(NamedTuple):
    """One mention of a signal, a member or a constant, such as `bus.valid`."""

    start: int
    end: int
    text: str
    node: Any
    # The signal or constant. For a member, that of its struct.
    symbol: Any


class LiveCode:
    """What the makers of faults share. Every span here is one of the user's own text."""

    def __init__(self, source: str, original: Original, top: Any, design: Any) -> None:
        self.code, self.bare, self.design = original.code, blanked(original.code), design
        self.flow = flow = Dataflow(top)
        self._source = blanked(source)
        self._places = _places(source, self._source, original.file, self.bare)
        live = [w for w in flow.writes if w.targets & flow.observable - flow.loop_counters]
        # A constant that a declaration gives is a first value, which reset usually hides.
        self.writes = [w for w in live if w.left or not self._is_first_value(w)]
        decided: dict[int, tuple[Any, list[Write]]] = {}
        for write in self.writes:
            for control in write.controls:
                decided.setdefault(id(control), (control, []))[1].append(write)
        # Each `if`, case, loop and event, with the writes below it.
        self.controls = list(decided.values())
        self.resets = set(self._found_resets() if original.resets is None else original.resets)
        self.all_sites = list(self._sites())
        # A changed reset stands out among its neighbours.
        self.sites = [site for site in self.all_sites if not self._is_of_a_reset(site)]

    def span(self, node: Any) -> tuple[int, int] | None:
        """Return the place of a node or token. None if a macro or another file gave it."""
        return self._own(*span_of(node))

    def _own(self, first: int, last: int) -> tuple[int, int] | None:
        start, end = self._places.get(first), self._places.get(last - 1)
        if start is None or end is None or first >= last:
            return None
        is_same = self.bare[start : end + 1].split() == self._source[first:last].split()
        return (start, end + 1) if is_same else None

    def text(self, node: Any) -> str:
        """Return a node's text with no comments or macros."""
        return " ".join(self._source[slice(*span_of(node))].split())

    def replaced(
        self, node: Any, text: str, kind: str, *, stands_out: bool = False
    ) -> Iterator[Fault]:
        """Yield the fault that puts `text` in a node's place, if it has one."""
        if span := self.span(node):
            yield Fault(*span, text, kind, stands_out)

    def names(self, parts: list[Any]) -> Iterator[Name]:
        """Yield those parts that are names, each without the selects after it."""
        for part in map(unconverted, parts):
            root = part
            while root.kind.name == "MemberAccess":
                root = root.value
            if not (symbol := symbol_of(root)):
                continue
            first, last = span_of(part)
            word = symbol.name if root is part else part.member.name
            if part.kind.name == "NamedValue" and self._source.startswith(word, first):
                last = first + len(word)
            elif (at := self._source.rfind(f".{word}", first, last)) >= 0:
                last = at + len(word) + 1
            else:
                continue
            yield Name(*self._own(first, last) or (-1, -1), self._source[first:last], part, symbol)

    def tests_a_reset(self, control: Any) -> bool:
        """Return whether it is an `if` that looks at a reset."""
        if control.kind.name != "Conditional":
            return False
        names = self.names(self.flow.live_parts(control.conditions[0].expr))
        return any(name.text in self.resets for name in names)

    def is_a_reset(self, write: Write) -> bool:
        """Return whether it gives a register its value at reset."""
        tests = [each for each in write.controls if each.kind.name == "Conditional"]
        return bool(tests) and self.tests_a_reset(tests[-1]) and self._is_constant(write)

    def _is_constant(self, write: Write) -> bool:
        return write.node is not None and self.flow.is_literal(write.sources[0])

    def _is_first_value(self, write: Write) -> bool:
        is_variable = write.node is not None and write.node.kind.name == "Variable"
        return is_variable and self._is_constant(write)

    def _is_of_a_reset(self, site: Site) -> bool:
        is_tested = any(name.text in self.resets for name in self.names(site.parts))
        return is_tested or all(map(self.is_a_reset, site.writes))

    def _found_resets(self) -> Iterator[str]:
        """The inputs that a clocked process tests first of all, to set nothing but constants."""
        inputs = {port.name for port in self.design.body.portList}
        for control, writes in self.controls:
            controls = writes[0].controls
            is_outermost = len(controls) > 1 and controls[1] is control
            if control.kind.name != "Conditional" or not is_outermost or not is_clocked(writes[0]):
                continue
            first, last = span_of(control.ifTrue)
            arm = [w for w in writes if w.left and first <= span_of(w.left)[0] < last]
            names = {name.text for name in self.names(self.flow.live_parts(tested_by(control)[0]))}
            if len(names) == 1 and arm and all(map(self._is_constant, arm)):
                yield from names & inputs

    def _sites(self) -> Iterator[Site]:
        found = [(each, [write]) for write in self.writes for each in write.sources]
        for control, writes in self.controls:
            if not control.kind.name.startswith(("Event", "SignalEvent")):
                found += [(each, writes) for each in tested_by(control)]
        # A loop in a generate block has the same text in each turn.
        seen = set[tuple[int, int]]()
        for expression, writes in found:
            if isinstance(expression, NamedSignal) or (span := span_of(expression)) in seen:
                continue
            if span[0] in self._places:
                seen.add(span)
                yield Site(expression, writes, self.flow.live_parts(expression))


def _places(source: str, bare_source: str, file: str, bare: str) -> dict[int, int]:
    """For each position in the source, that in the file, as far as no macro has changed a line."""
    lines, starts = bare.split("\n"), [0]
    for line in lines:
        starts.append(starts[-1] + len(line) + 1)
    places, offset = {}, 0
    for (name, number, _), text in zip(
        numbered_lines(source), bare_source.split("\n"), strict=True
    ):
        if name == file and number <= len(lines):
            for column, (one, other) in enumerate(zip(text, lines[number - 1], strict=False)):
                if one.strip() != other.strip():
                    break
                places[offset + column] = starts[number - 1] + column
        offset += len(text) + 1
    return places


def is_clocked(write: Write) -> bool:
    """Return whether a write waits for an edge."""
    events = (each for each in write.controls if each.kind.name in ("SignalEvent", "EventList"))
    return any(map(tested_by, events))


def unconverted(expression: Any) -> Any:
    """Return an expression without the conversions that slang has put around it."""
    while expression.kind.name == "Conversion" and expression.isImplicit:
        expression = expression.operand
    return expression


def unbracketed(syntax: Any) -> Any:
    """Return the syntax inside any parentheses."""
    while syntax and syntax.kind.name == "ParenthesizedExpression":
        syntax = syntax.expression
    return syntax


def enclosing(syntax: Any, *kinds: str) -> Any:
    """Return the nearest syntax above it whose kind ends in one of these. None if there is none."""
    while syntax and not syntax.kind.name.endswith(kinds):
        syntax = syntax.parent
    return syntax
