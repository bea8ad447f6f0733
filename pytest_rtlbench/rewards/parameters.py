"""Finding a design that is right only for the values that its test gives the parameters."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from msgspec.structs import replace

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.comparisons import interface_of
from pytest_rtlbench.judging.harnesses.base import Once, Testbench
from pytest_rtlbench.judging.harnesses.recorded.harness import GeneratedTestbench
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import SIMULATOR_LIMIT, Answer
from pytest_rtlbench.rewards.copies import copy_of
from pytest_rtlbench.verilog.files import words_of
from pytest_rtlbench.verilog.parameters.changes import (
    Values,
    higher,
    keeps_room,
    lower,
    related_groups,
    stand_ins,
)
from pytest_rtlbench.verilog.parameters.declared import free_parameters
from pytest_rtlbench.verilog.parameters.search import ParameterSearch
from pytest_rtlbench.verilog.parameters.survey import survey
from pytest_rtlbench.verilog.parameters.uses import ParameterUses, parameter_uses
from pytest_rtlbench.verilog.ports import constants_of, ports_of

_STEPS, _WIDE, _LONG_COUNT = 1000, 8, 64
# The numbers of some groups of parameters.
_Choice = tuple[int, ...]


class ParameterCheck:
    """A comparison with the reference under other values of the parameters that the prompt shows.

    A reference may hard-code a parameter itself. Where its text has a number that could stand for
    one, a difference counts only against a design that has more such numbers, or ignores it.
    """

    def __init__(self, judge: Judge, problem: DesignProblem, comparison: Testbench) -> None:
        """`comparison` is the generated one, with one of the test's own sets of parameters."""
        self._judge, self._comparison, self._top = judge, comparison, comparison.design_top
        self._preprocessed = judge.front_end(comparison).preprocessed
        self._source = self._preprocessed(problem.required_reference())
        self._uses = parameter_uses(self._source, self._top)
        self._is_generated = isinstance(problem.testbench, GeneratedTestbench)
        self._in_header = words_of(problem.interface + problem.header)
        self._values = self._numbers(self._in_header | words_of(problem.question))
        groups = [each for each in related_groups(self._values) if each.keys() & self._uses.names]
        self._joint, self._groups = range(len(groups)), groups
        # Two parameters may be equal by chance, so each can also be changed without the other.
        self._groups += [
            {name: value}
            for group in groups
            for name, value in group.items()
            if len(group) > 1 and set(group.values()) == {value}
        ]
        # No other value of these can be made up, so they need only be read.
        self._choices = self._uses.choices & self._in_header & self._uses.in_logic.keys()
        self._choices -= self._uses.labels
        self._errors = Once(lambda: survey(self._source, self._top, comparison.parameters).errors)
        self._sets: dict[_Choice, Once[list[dict[str, str]]]] = {}
        self._tests: dict[_Choice, Once[list[Testbench]]] = {}

    def is_hard_coded(self, answer: Answer) -> bool:
        if not self._groups and not self._choices:
            return False
        source = self._preprocessed(answer)
        uses = parameter_uses(source, self._top)
        if self._choices - uses.names:
            return True
        # A parameter that only the description names need not be one in the design.
        settable = self._in_header | {each.name for each in free_parameters(source, self._top)}
        known = [n for n, group in enumerate(self._groups) if group.keys() <= settable]
        present = tuple(n for n in known if n in self._joint)
        unused = [n for n in present if self._is_unused(self._groups[n], uses)]
        ignored = [n for n in known if self._is_ignored(self._groups[n], uses)]
        if any(min(self._groups[n].values()) > _STEPS for n in ignored):
            # No short run comes to the end of so long a count.
            return True
        if any(self._has_a_fixed_width(self._groups[n], uses) for n in unused):
            return True
        if self._has_other_ports(source, present):
            return True
        chosen = tuple(n for n in present if self._is_answerable(self._groups[n], uses))
        # One change can hide another, so those that are most in doubt are also made alone.
        alone = [*ignored, *(n for n in unused if n in chosen)]
        choices = dict.fromkeys([chosen, *((n,) for n in alone)])
        if all(self._agrees(test, answer) for each in choices for test in self._tests_for(each)):
            return False
        if self._is_generated or self._agrees(self._brief(self._comparison.parameters), answer):
            return True
        # Its testbench allows it to differ from the reference, so only its text can tell.
        return bool(ignored)

    def _numbers(self, shown: frozenset[str]) -> Values:
        """Give the reference's parameters that are counts, sizes or switches."""
        names = [
            each.name
            for each in free_parameters(self._source, self._top)
            if isinstance(each.value, int) and each.value >= 0
            if each.name in shown and each.name not in self._uses.labels
        ]
        stated = self._comparison.parameters
        literals = constants_of(self._source, self._top, stated) if names else {}
        digits = {name: literals.get(name, "").partition("b")[2] for name in names}
        return {name: int(bits, 2) for name, bits in digits.items() if bits.isdecimal()}

    def _is_ignored(self, group: Values, design: ParameterUses) -> bool:
        return design.names.isdisjoint(group) and not self._uses.names.isdisjoint(group)

    def _is_unused(self, group: Values, design: ParameterUses) -> bool:
        """Whether only the reference's logic names these. Its ports may be enough for a design."""
        return not _mentions(group, design) and _mentions(group, self._uses) > 0

    def _has_a_fixed_width(self, group: Values, design: ParameterUses) -> bool:
        """No short run overflows a wide register, so only the text shows that it is too narrow."""
        tops = [value - 1 for value in group.values() if value >= _WIDE]
        return any(design.bounds[top] and not self._uses.bounds[top] for top in tops)

    def _has_other_ports(self, source: str, groups: _Choice) -> bool:
        """The header that the prompt shows says how wide the ports are for any values."""

        def widths(text: str, parameters: dict[str, str]) -> dict[str, int]:
            return {port.name: port.width for port in ports_of(text, self._top, parameters)}

        try:
            sets = self._other_sets(groups) if self._in_header else []
            return any(widths(source, each) != widths(self._source, each) for each in sets)
        except FatalError:
            raise
        except RtlbenchError:
            # As for a port that goes both ways.
            return False

    def _is_answerable(self, group: Values, design: ParameterUses) -> bool:
        """Whether a difference that these parameters make is the design's fault."""

        def count(uses: ParameterUses) -> int:
            found = [stand_ins(value) for value in set(group.values())]
            numbers = sum(uses.numbers[each] for own, _ in found for each in own)
            return numbers + sum(uses.bounds[each] for _, own in found for each in own)

        if count(design) > count(self._uses):
            return True
        # A design that uses them more than the reference does may be the more general one.
        return not count(self._uses) and _mentions(group, design) <= _mentions(group, self._uses)

    def _agrees(self, comparison: Testbench, answer: Answer) -> bool:
        verdict = self._judge.verdict(comparison, answer)
        # Larger values may take more time than the limit, which was not set for them.
        is_too_slow = verdict.reason in ("compile time", "simulation time")
        return verdict.passed or is_too_slow or verdict.cause == SIMULATOR_LIMIT

    def _other_sets(self, groups: _Choice) -> list[dict[str, str]]:
        return self._sets.setdefault(groups, Once(partial(self._new_sets, groups)))()

    def _new_sets(self, groups: _Choice) -> list[dict[str, str]]:
        """The sets lower these parameters, raise them, also turn the switches, and cut counts."""
        raised = self._changes(groups, higher)
        sizes = {name: value for name, value in raised.items() if value > 1}
        changes: list[Mapping[str, object]] = [self._changes(groups, lower), sizes]
        changes += [raised if raised != sizes else {}, self._short_counts(groups)]
        sets = [self._with(each) for each in changes if each]
        # A size may make sense only with a switch turned.
        return [each for each in sets if self._makes_sense(each)]

    def _changes(self, groups: _Choice, step: Callable[[Values], Iterator[Values]]) -> Values:
        """A change is kept if the reference still makes sense with it."""
        changes: Values = {}
        for number in groups:
            for values in step(self._groups[number]):
                tried = changes | values
                if keeps_room(self._values, tried) and self._makes_sense(self._with(tried)):
                    changes |= values
                    break
        return changes

    def _short_counts(self, groups: _Choice) -> dict[str, str]:
        """Give values with which a time-out or a divider comes to its end within a short run."""
        names = {name for n in groups if len(self._groups[n]) == 1 for name in self._groups[n]}
        if all(self._values[name] < _LONG_COUNT for name in names):
            return {}
        stated = self._comparison.parameters
        short = ParameterSearch(self._source, self._top).with_short_counts(dict(stated), stated)
        changes = {name: str(value) for name, value in short.items() if name not in stated}
        return changes if changes.keys() <= names else {}

    def _makes_sense(self, parameters: dict[str, str]) -> bool:
        return survey(self._source, self._top, parameters).errors <= self._errors()

    def _with(self, changes: Mapping[str, object]) -> dict[str, str]:
        return self._comparison.parameters | {name: str(value) for name, value in changes.items()}

    def _tests_for(self, groups: _Choice) -> list[Testbench]:
        return self._tests.setdefault(groups, Once(partial(self._new_tests, groups)))()

    def _new_tests(self, groups: _Choice) -> list[Testbench]:
        tests = []
        for parameters in self._other_sets(groups):
            try:
                test = self._brief(parameters)
                assert test.reference
                # The reference's own checks may refuse these values only once it runs.
                if self._judge.verdict(test, copy_of(test.reference)).passed:
                    tests.append(test)
            except FatalError:
                raise
            except RtlbenchError:
                # No comparison can be generated with these values.
                continue
        return tests

    def _brief(self, parameters: dict[str, str]) -> Testbench:
        stimulus = replace(self._comparison.stimulus, steps=_STEPS, searches=False, stored="")
        interface = interface_of(self._judge, self._comparison) if self._is_generated else None
        if interface and not interface.is_uncertain:
            # They need not be found again by experiment.
            stimulus = replace(stimulus, clocks=interface.clocks, resets=interface.resets)
        return replace(self._comparison, parameters=parameters, stimulus=stimulus)


def _mentions(group: Values, uses: ParameterUses) -> int:
    return sum(uses.in_logic[name] for name in group)
