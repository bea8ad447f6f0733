"""Faults as people make them, which nothing but the logic shows. `mutants.py` has the audit's."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from random import Random
from typing import Any

from pytest_rtlbench.verilog.constants import unshown_constants
from pytest_rtlbench.verilog.faults.expressions import in_expressions
from pytest_rtlbench.verilog.faults.live_code import Fault, LiveCode, Name, Original
from pytest_rtlbench.verilog.faults.marks import unmarked
from pytest_rtlbench.verilog.faults.signals import Confusions, wrong_widths
from pytest_rtlbench.verilog.faults.statements import in_statements
from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.tokens import tokens
from pytest_rtlbench.verilog.wrapper import design_in, elaborate_standalone

# The other kinds leave every number in the text.
_LOSE_NUMBERS = ("off by one", "forgotten term", "missing case", "missing reset")


@elaborates
def possible_faults(source: str, original: Original, parameters: Mapping[str, str]) -> set[Fault]:
    """Return the faults in the code that is live with these parameters.

    `source` is the module with all that it uses, free of macros, and with marks of its lines.
    """
    compilation = elaborate_standalone(source, original.top, parameters)
    top = compilation.getRoot().topInstances[0]
    live = LiveCode(source, original, top, design_in(compilation))
    confusions = Confusions(live)
    found = {*confusions.wrong_signals(), *confusions.crossed_signals(), *wrong_widths(live)}
    found.update(in_expressions(live), in_statements(live))
    # The module's user reads its outputs.
    ports = [port for port in live.design.body.portList if port.kind.name == "Port"]
    outputs = {port.name for port in ports if port.direction.name == "Out"}
    read = [name for site in live.all_sites for name in live.names(site.parts)]
    targets = [part for each in live.writes if each.left for part in _whole_signals(each.left)]
    needed = _places([name for name in read if name.text not in outputs])
    needed += _places(list(live.names(targets)))
    return {fault for fault in found if not any(_takes_all(fault, *each) for each in needed)}


def _whole_signals(target: Any) -> Iterator[Any]:
    while target.kind.name in ("ElementSelect", "RangeSelect"):
        target = target.value
    yield target
    for operand in getattr(target, "operands", ()):
        yield from _whole_signals(operand)


def _places(names: list[Name]) -> list[tuple[str, int, int]]:
    """Each name, with the first and the last place at which it stands."""
    found: dict[tuple[str, int], list[int]] = {}
    for name in names:
        found.setdefault((name.text, name.symbol.location.offset), []).append(name.start)
    return [(text, min(starts), max(starts)) for (text, _), starts in found.items()]


def _takes_all(fault: Fault, name: str, first: int, last: int) -> bool:
    """Whether it leaves a signal that is never read, or never set, which any linter would say."""
    if first < fault.start or last >= fault.end:
        return False
    words = " ".join(token.text for token in tokens(name))
    return f" {words} " not in f" {' '.join(token.text for token in tokens(fault.text))} "


def faulty_versions(
    code: str, faults: set[Fault], given: Sequence[str], chance: Random
) -> Iterator[tuple[Fault, str]]:
    """Yield the faults that are fair and leave no mark, each with its text. The kinds take turns.

    `given` are the other files that the reader has.
    """

    def usable(kind: str, stands_out: bool) -> Iterator[tuple[Fault, str]]:
        for fault in (f for f in shuffled if (f.kind, f.stands_out) == (kind, stands_out)):
            if kind in _LOSE_NUMBERS and unshown_constants(code, fault.start, fault.end, given):
                continue
            if text := unmarked(code, fault):
                yield fault, text

    shuffled, kinds = sorted(faults), sorted({fault.kind for fault in faults})
    chance.shuffle(shuffled)
    chance.shuffle(kinds)
    lines = set[int]()
    for stands_out in (False, True):
        # A second fault in one line makes a problem that is much like the first.
        later = []
        for turn in zip_longest(*(usable(kind, stands_out) for kind in kinds)):
            for fault, text in filter(None, turn):
                line = code.count("\n", 0, fault.start)
                if line in lines:
                    later.append((fault, text))
                else:
                    lines.add(line)
                    yield fault, text
        yield from later
