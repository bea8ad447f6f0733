"""Faults in the choice of a signal, and in its width."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from pytest_rtlbench.verilog.dataflow import reached, tested_by
from pytest_rtlbench.verilog.faults.live_code import (
    Fault,
    LiveCode,
    Name,
    Site,
    enclosing,
    is_clocked,
    unconverted,
)
from pytest_rtlbench.verilog.parser import nodes_of, span_of
from pytest_rtlbench.verilog.values import is_signal, path_of

# How much of two names must be the same for a person to mix them up.
_ALIKE = 0.5
_SCOPES = (
    *("ModuleDeclaration", "FunctionDeclaration", "TaskDeclaration"),
    *("GenerateBlock", "LoopGenerate", "BlockStatement", "LoopStatement"),
)
_FARTHEST_CROSSING_IN_LINES = 3
_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}|\d+")


class Confusions:
    """The names of a module, and which of them could stand in the place of which."""

    def __init__(self, live: LiveCode) -> None:
        self._live, flow = live, live.flow
        self._feeds: dict[str, set[str]] = {}
        for write in (each for each in flow.writes if not is_clocked(each)):
            for source in flow.reads(write):
                self._feeds.setdefault(source, set()).update(write.targets)
        events = [control for control, _ in live.controls if "Event" in control.kind.name]
        edges = [each for event in events for each in tested_by(event)]
        self._special = live.resets | {name.text for name in live.names(edges)}
        self._by_type: dict[str, dict[tuple[str, int], Name]] = {}
        for name in (name for site in live.sites for name in self._usable(site)):
            own = self._by_type.setdefault(self._type(name), {})
            own.setdefault((name.text, name.symbol.location.offset), name)
        # Where a process first sets each signal that it sets at once.
        self._first_set: dict[str, tuple[int, int]] = {}
        for write in flow.writes:
            if write.left and write.node and not write.node.isNonBlocking:
                process = enclosing(write.node.syntax, "AlwaysBlock", "AlwaysCombBlock")
                for target in write.targets if process else ():
                    span = span_of(process)[0], span_of(write.node)[1]
                    self._first_set.setdefault(target, span)

    def wrong_signals(self) -> Iterator[Fault]:
        """Yield, for each name that is read, the fault of reading the likeliest other one."""
        for site in self._live.sites:
            banned = self._banned(site)
            for name in self._usable(site):
                others = self._by_type[self._type(name)].values()
                ranked = sorted(others, key=lambda each: -_likeness(name.text, each.text))
                fitting = (each for each in ranked if self._fits(each, name, site, banned))
                if other := next(fitting, None):
                    stands_out = _breaks_a_rhyme(site, name, other)
                    yield Fault(name.start, name.end, other.text, "wrong signal", stands_out)

    def crossed_signals(self) -> Iterator[Fault]:
        """Yield the faults in which two names have changed places, so that both stay in use."""
        code = self._live.code
        uses = [(name, site) for site in self._live.sites for name in self._usable(site)]
        uses.sort(key=lambda use: use[0].start)
        for number, (one, first) in enumerate(uses):
            for other, second in uses[number + 1 :]:
                between = code[one.end : other.start]
                if between.count("\n") > _FARTHEST_CROSSING_IN_LINES:
                    break
                if one.end > other.start or self._type(one) != self._type(other):
                    continue
                fits = self._fits(other, one, first, self._banned(first))
                if fits and self._fits(one, other, second, self._banned(second)):
                    text = other.text + between + one.text
                    yield Fault(one.start, other.end, text, "wrong signal", stands_out=True)

    def _usable(self, site: Site) -> Iterator[Name]:
        live = self._live
        for name in dict.fromkeys(live.names(site.parts)):
            path, kind = name.symbol.hierarchicalPath, name.symbol.kind.name
            if name.start < 0 or name.text in self._special or path in live.flow.loop_counters:
                continue
            if kind in ("Parameter", "EnumValue"):
                # A state is given to a signal as it is. A parameter in a sum is more like a size.
                is_given = unconverted(site.expression) is name.node and site.writes[0].left
                is_local = kind == "EnumValue" or name.symbol.isLocalParam
                if is_given and is_local and site.expression is site.writes[0].sources[0]:
                    yield name
            elif "x" in live.flow.values.get(path, ""):
                yield name

    def _type(self, name: Name) -> str:
        """Equal widths are not enough, since other parameters could make them differ."""
        node, kind = name.node, name.node.type.canonicalType
        symbol = node.member if node.kind.name == "MemberAccess" else name.symbol
        is_constant = symbol.kind.name in ("Parameter", "EnumValue")
        is_vector = kind.isSimpleBitVector and not kind.isEnum
        shape = (kind.bitWidth, kind.isSigned) if is_vector else str(kind).replace("reg", "logic")
        return f"{is_constant} {shape} {_sizes(self._live, symbol)}"

    def _banned(self, site: Site) -> set[str]:
        """The signals that would give `x <= x` or a loop without a register."""
        targets = set().union(*(write.targets for write in site.writes))
        at_once = set().union(*(w.targets for w in site.writes if not is_clocked(w)))
        return targets | reached(at_once, self._feeds)

    def _fits(self, other: Name, name: Name, site: Site, banned: set[str]) -> bool:
        path, at = other.symbol.hierarchicalPath, span_of(name.node)[0]
        if path in banned or _likeness(name.text, other.text) < _ALIKE:
            return False
        # It would give `a && a`.
        if re.search(rf"(?<![\w.]){re.escape(other.text)}\b", self._live.text(site.expression)):
            return False
        first, last = self._first_set.get(path, (0, 0))
        return not first <= at < last and _is_visible(other, at)


def _breaks_a_rhyme(site: Site, name: Name, other: Name) -> bool:
    """Whether it gives a copy such as `full_q <= empty_d`, which the names alone show."""
    write = site.writes[0]
    if site.expression not in write.sources or sum(map(is_signal, site.parts)) > 1:
        return False
    targets = " ".join(each.rpartition(".")[2] for each in write.targets)
    target, old, new = (set(_WORD.findall(each)) for each in (targets, name.text, other.text))
    return bool(target & old - new)


@lru_cache(maxsize=65536)
def _likeness(one: str, other: str) -> float:
    # Names of a letter or two are all alike.
    return max(SequenceMatcher(None, one, other).ratio(), _ALIKE * (len(one + other) <= 4))


def _is_visible(name: Name, at: int) -> bool:
    is_declared_here = name.node.kind.name != "HierarchicalValue" and "[" not in name.text
    if name.symbol.kind.name == "EnumValue":
        return True
    # An index may be a loop's variable, so such a name is known only where it was seen.
    syntax = name.symbol.syntax if is_declared_here else name.node.syntax
    if not is_declared_here and "[" not in name.text:
        return True
    if not (scope := enclosing(syntax, *_SCOPES)):
        return False
    first, last = span_of(scope)
    return first <= at < last and (not is_declared_here or name.symbol.location.offset < at)


def _sizes(live: LiveCode, symbol: Any) -> str:
    """The ranges and the type's name in a declaration, as they are written."""
    syntax = symbol.declaredType.typeSyntax
    found = nodes_of(syntax, "VariableDimension", "NamedType") if syntax else []
    return "".join(map(live.text, found)).replace(" ", "")


def wrong_widths(live: LiveCode) -> Iterator[Fault]:
    """Yield the faults that declare an inner signal with too few bits."""
    ports = {port.name for port in live.design.body.portList}
    signals = {
        name.symbol.hierarchicalPath: name.symbol
        for site in live.all_sites
        for name in live.names(site.parts)
        if name.symbol.kind.name in ("Variable", "Net") and name.symbol.type.isSimpleBitVector
    }
    ranges = {path: found for path, each in signals.items() if (found := _range(live, each))}
    telling = {_declaration(signals[path]) for path in _of_evident_width(live) & ranges.keys()}
    for path, top in ranges.items():
        symbol, text = signals[path], live.text(top)
        is_constant = "x" not in live.flow.values.get(path, "")
        if symbol.name in ports or is_constant or _declaration(symbol) in telling:
            continue
        width = symbol.type.bitWidth
        fewest = max(width // 2, 2) if text.isdigit() else 2
        narrower = [other for other in ranges if fewest <= signals[other].type.bitWidth < width]
        # A range that no other signal has would stand out, and so would a number among names.
        alike = [
            other
            for other in narrower
            if live.text(ranges[other]).isdigit() == text.isdigit()
            and span_of(ranges[other]) < span_of(top)
        ]
        if alike:
            nearest = max(alike, key=lambda other: signals[other].type.bitWidth)
            yield from live.replaced(top, live.text(ranges[nearest]), "wrong width")
        elif text.isdigit() and 2 < width < 8:
            yield from live.replaced(top, str(width - 2), "wrong width")
        elif top.kind.name == "IdentifierName" and width > 1:
            yield from live.replaced(top, text + minus_one(live), "wrong width")


def minus_one(live: LiveCode) -> str:
    """Return "-1", spaced as the file mostly has it."""
    return " - 1" if live.bare.count(" - ") > live.bare.count("-1") else "-1"


def _declaration(symbol: Any) -> tuple[int, int]:
    return span_of(symbol.declaredType.typeSyntax)


def _range(live: LiveCode, symbol: Any) -> Any:
    """The syntax of the upper bound in a declaration such as `[7:0]`, if it is in this file."""
    syntax = symbol.declaredType.typeSyntax
    found = nodes_of(syntax, "SimpleRangeSelect") if syntax else []
    if len(found) == 1 and live.text(found[0].right) == "0" and live.span(found[0]):
        return found[0].left
    return None


def _of_evident_width(live: LiveCode) -> set[str]:
    """The signals with a select or a sized constant that would not match a narrower range."""
    found = set[str]()
    for write in live.flow.writes:
        is_sized = any(_is_sized(live, each) for each in write.sources[:1] if write.node)
        if is_sized or (write.left and not is_signal(write.left)):
            found |= write.targets
    for part in (part for site in live.all_sites for part in site.parts):
        if part.kind.name in ("ElementSelect", "RangeSelect") and is_signal(part.value):
            found.add(path_of(part.value))
        elif part.kind.name == "BinaryOp":
            sides = unconverted(part.left), unconverted(part.right)
            if any(_is_sized(live, side) for side in sides):
                found.update(path_of(side) for side in sides if is_signal(side))
    return found


def _is_sized(live: LiveCode, expression: Any) -> bool:
    inner = unconverted(expression)
    if inner.kind.name == "IntegerLiteral":
        return not inner.isDeclaredUnsized and inner.type.bitWidth > 1
    return bool(inner.kind.name == "Replication")
