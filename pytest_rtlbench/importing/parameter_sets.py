"""Choosing sets of parameters that switch on what the defaults leave off, and make it small."""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial

from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.survey import Parameter, Survey, free_parameters, survey

Values = dict[str, int | str]

_MOST_FURTHER_SETS, _MOST_PARAMETERS = 2, 48
# Stimulus can fill a memory of this many words, and wait for a count of this many cycles.
_DEEPEST = 64
_SMALL, _SHORT_COUNT, _WIDEST_DOUBLED = 4, 6, 16


class ParameterSearch:
    """A search that changes one parameter at a time, and asks slang what that does."""

    def __init__(self, source: str, top: str) -> None:
        self._source, self._top = source, top
        self._parameters = free_parameters(source, top)[:_MOST_PARAMETERS]
        self._cached = cache(self._new_survey)

    def sets(self) -> list[Values]:
        """The first is the defaults, or the nearest set that makes sense if they do not."""
        first = self._improved({}, _larger_first, lambda found: -found.errors)
        if self._survey(first).errors >= self._survey({}).errors:
            first = {}
        small = self._improved(first, _smaller_values, lambda found: -max(found.depth, _DEEPEST))
        small = self._with_short_counts(small)
        sets, covered = [first], set(self._survey(first).features)
        for _ in range(_MOST_FURTHER_SETS):
            chosen = self._improved(small, _other_values, partial(_new_features, covered))
            if chosen in sets or (chosen == small and len(sets) > 1):
                break
            sets.append(chosen)
            covered |= self._survey(chosen).features
        return sets

    def smallest(self, start: Values) -> Values:
        """For counters that are too long to run through: all that can shrink at no loss of code."""
        chosen, wanted = start, self._survey(start)
        for parameter in self._parameters:
            for value in _smaller_values(parameter)[::-1]:
                found = self._survey(chosen | {parameter.name: value})
                if found.errors <= wanted.errors and found.features >= wanted.features:
                    chosen = chosen | {parameter.name: value}
                    break
        return chosen

    def _with_short_counts(self, start: Values) -> Values:
        """Stimulus does not wait for the end of a baud divider's count, or of a time-out."""
        chosen = start
        for parameter in (each for each in self._parameters if each.name not in start):
            old = self._survey(chosen)
            for value in _shortening_values(parameter, old.counts):
                new = self._survey(chosen | {parameter.name: value})
                is_whole = new.errors <= old.errors and new.features >= old.features
                if is_whole and _excess_bits(new) < _excess_bits(old):
                    chosen = chosen | {parameter.name: value}
                    break
        return chosen

    def _improved(
        self,
        start: Values,
        values_of: Callable[[Parameter], Iterable[int | str]],
        merit: Callable[[Survey], int],
    ) -> Values:
        chosen = start
        for parameter in self._parameters:
            for value in values_of(parameter) if parameter.name not in start else ():
                changed = chosen | {parameter.name: value}
                old, new = self._survey(chosen), self._survey(changed)
                if new.errors <= old.errors and merit(new) > merit(old):
                    chosen = changed
        return chosen

    def _survey(self, values: Values) -> Survey:
        return self._cached(tuple((name, str(value)) for name, value in values.items()))

    def _new_survey(self, values: tuple[tuple[str, str], ...]) -> Survey:
        try:
            return survey(self._source, self._top, dict(values))
        except ParserError:
            return Survey(frozenset(), 1_000_000, 0)


def _new_features(covered: set[object], found: Survey) -> int:
    return len(found.features - covered)


def _excess_bits(found: Survey) -> int:
    return sum((count // _DEEPEST).bit_length() for count in found.counts)


def _shortening_values(parameter: Parameter, counts: tuple[int, ...]) -> list[int]:
    """A count may grow with the parameter, fall with it, or have that many bits."""
    value = parameter.value
    if isinstance(value, str) or value <= _SMALL:
        return []
    factors = [(count + 1) // _SHORT_COUNT for count in sorted(counts) if count >= _DEEPEST]
    smaller = [value // factor for factor in factors if value // factor >= _SMALL]
    larger = [value * factor for factor in factors if value * factor < 2**31]
    return [*smaller, *larger, _SMALL] if factors else []


def _other_values(parameter: Parameter) -> list[int | str]:
    value, literals = parameter.value, parameter.compared_with
    if isinstance(value, str):
        # problem.yaml takes only such strings.
        return [each for each in literals if each != value and re.fullmatch(r'"\w+"', str(each))]
    if parameter.is_one_bit:
        return [1 - value]
    near = [each + step for each in literals if isinstance(each, int) for step in (0, 1)]
    others = [1 - value, _SMALL] if value in (0, 1) else [2 * value] * (value <= _WIDEST_DOUBLED)
    small = [each for each in (*others, *near) if each != value and 0 <= each <= _DEEPEST]
    return list(dict.fromkeys(small))


def _larger_first(parameter: Parameter) -> list[int | str]:
    """A default that makes no sense is mostly a count of 0, which is meant to be set."""
    return sorted(_other_values(parameter), key=lambda value: value != _SMALL)


def _smaller_values(parameter: Parameter) -> list[int | str]:
    """A depth, and then a number of address bits."""
    value = parameter.value
    return [each for each in (16, _SMALL) if isinstance(value, int) and value > each]
