"""The problems that a row's module may solve, looked up by its ports."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from rapidfuzz import fuzz, process

from pytest_rtlbench.datasets.row_modules import (
    NAME,
    RowModule,
    Signature,
    could_be,
    modules_in,
    plain_signature,
    without_comments,
)
from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Answer
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.support.text import digest
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.ports import Port, ports_of
from pytest_rtlbench.verilog.preprocessor import expanded

# A suite of rows may have thousands of problems with the same ports. A module is tried on this
# many of them.
MOST_PROBLEMS_OF_ROWS = 20
_MOST_OUTLINE_CHARACTERS = 2000


class Target:
    """A problem, with its reference's top module as the patterns see it."""

    def __init__(self, suite: Suite, problem: DesignProblem, module: RowModule) -> None:
        self.suite, self.module = suite, module
        self.key = suite.name, problem.task_id
        self._unprepared = problem

    @cached_property
    def problem(self) -> DesignProblem | None:
        """The problem, ready to be run. None if it is broken, so that nothing can solve it."""
        try:
            return self.suite.prepared_design(self.key[1])
        except FatalError:
            raise
        except RtlbenchError:
            return None

    @cached_property
    def test(self) -> str:
        """A digest that is the same for problems that differ only in their descriptions."""
        owner = self.suite.name if self.suite.is_users_own else ""
        return digest(owner, self.key[1], self._unprepared.testbench.verilog)

    @cached_property
    def used_ports(self) -> frozenset[str]:
        """The ports that the reference's own body names."""
        used = self.module.ports.keys() & set(NAME.findall(self.module.body))
        return frozenset(used or self.module.ports)

    @cached_property
    def outline(self) -> str:
        return _outline(self.module)

    def signature(self) -> Signature:
        if plain := plain_signature(self.module.ports):
            return plain
        # The code of a row that has not been prepared may have prose around it.
        reference = self._unprepared.required_reference()
        design = reference if self._unprepared.module else Answer.of(self.module.text)
        return signature_of(exact_ports(design, self.module.name))


class Matches(NamedTuple):
    """The problems to try a module on."""

    targets: list[Target]
    # The suites that have more such problems than are tried.
    crowded_suites: list[str]


class Targets:
    """The design problems of some suites. Threads may share it."""

    def __init__(self, suites: Iterable[Suite]) -> None:
        self.with_headers: list[Target] = []
        self._by_names: dict[frozenset[str], list[Target]] = defaultdict(list)
        self._by_count: dict[int, list[Target]] = defaultdict(list)
        # It is filled for a number of ports when a module first has that many.
        self._by_signature: dict[int, dict[Signature, list[Target]]] = {}
        self._lock = threading.Lock()
        for suite in suites:
            for problem in suite.designs():
                if not (module := _top_module(problem)):
                    continue
                target = Target(suite, problem, module)
                self._by_names[frozenset(module.ports)].append(target)
                self._by_count[len(module.ports)].append(target)
                if problem.header:
                    self.with_headers.append(target)

    def __bool__(self) -> bool:
        return bool(self._by_count)

    def may_match(self, module: RowModule) -> bool:
        """Return whether a module is worth a closer look, going by its header alone."""
        if frozenset(module.ports) in self._by_names:
            return True
        if plain := plain_signature(module.ports):
            return bool(self._with_signature(plain))
        # Macros can add ports or take them away.
        return len(module.ports) in self._by_count or "`" in module.text.removesuffix(module.body)

    def by_names(self, module: RowModule) -> Matches:
        """Return the problems whose ports have the names of the module's."""
        named = self._by_names.get(frozenset(module.ports), [])
        return _bounded([t for t in named if could_be(module.ports, t.module.ports)], module)

    def by_signature(self, module: RowModule, ports: list[Port]) -> Matches:
        """Return the problems whose ports have the directions and widths of the module's."""
        return _bounded(self._with_signature(signature_of(ports)), module)

    def _with_signature(self, signature: Signature) -> list[Target]:
        count = len(signature)
        with self._lock:
            if count not in self._by_signature:
                index = defaultdict(list)
                for target in self._by_count.get(count, ()):
                    index[target.signature()].append(target)
                self._by_signature[count] = index
        return self._by_signature[count].get(signature, []) if signature else []


def exact_ports(design: Answer, top: str) -> list[Port]:
    """Return a module's ports as slang reads them, or none unless all are plain ins and outs."""
    try:
        return ports_of(without_macros(design), top, {})
    except FatalError:
        raise
    except RtlbenchError:
        return []


def without_macros(design: Answer) -> str:
    return expanded(design).text if "`" in design.source else design.source


def signature_of(ports: Iterable[Port]) -> Signature:
    return tuple(sorted(("input" if port.is_input else "output", port.width) for port in ports))


def _top_module(problem: DesignProblem) -> RowModule | None:
    """Find a reference's top module. No row is prepared for it, since there may be a million."""
    if not (reference := problem.reference):
        return None
    if problem.module:
        found = modules_in(blanked(f"{reference.header}\n{reference.code}"))
        return next((module for module in found if module.name == problem.module), None)
    # A module with no ports is a testbench.
    modules = [each for each in modules_in(without_comments(reference.code)) if each.ports]
    used = {name for each in modules for name in NAME.findall(each.body) if name != each.name}
    return next((module for module in modules if module.name not in used), None)


def _bounded(targets: list[Target], module: RowModule) -> Matches:
    """Keep, of each suite of rows, the problems whose code looks most like the module's."""
    matches = Matches([], [])
    for suite, own in _by_suite(targets):
        if suite.has_rows and len(own) > MOST_PROBLEMS_OF_ROWS:
            outlines = [target.outline for target in own]
            best = process.extract(
                _outline(module), outlines, scorer=fuzz.ratio, limit=MOST_PROBLEMS_OF_ROWS
            )
            own = [own[place] for _, _, place in best]
            matches.crowded_suites.append(suite.name)
        matches.targets.extend(own)
    return matches


def _by_suite(targets: list[Target]) -> Iterator[tuple[Suite, list[Target]]]:
    groups = defaultdict(list)
    for target in targets:
        groups[target.suite].append(target)
    yield from groups.items()


def _outline(module: RowModule) -> str:
    """Return the start of a module's body, without its names and its layout."""
    return "".join(NAME.sub("n", module.body[:_MOST_OUTLINE_CHARACTERS]).split())
