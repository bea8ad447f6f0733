"""Choosing sets of parameters: one that makes sense, and others that show what each one does."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from pytest_rtlbench.verilog.modules import parameters_in_the_body
from pytest_rtlbench.verilog.parameters.candidates import (
    DEEPEST,
    excess_bits,
    shortening_values,
    smaller,
)
from pytest_rtlbench.verilog.parameters.changes import higher
from pytest_rtlbench.verilog.parameters.declared import Parameter, Values
from pytest_rtlbench.verilog.parameters.first_set import first_set
from pytest_rtlbench.verilog.parameters.second_values import other_changes, twins_of
from pytest_rtlbench.verilog.parameters.space import Merit, ParameterSpace
from pytest_rtlbench.verilog.parameters.survey import Survey
from pytest_rtlbench.verilog.parameters.uses import parameter_uses

# Up to three sets, any new branch is worth one. After that it takes a generate block.
_SETS_FOR_A_BRANCH, _MOST_SETS = 3, 5
_COST_OF_A_LOSS, _MOST_PARTING_SETS = 3, 2


class ParameterSearch:
    """A search that changes one parameter at a time, and asks slang what that does."""

    def __init__(self, source: str, top: str, usages: Sequence[Values] = ()) -> None:
        """`usages` are the values that the module's own repository gives it, the best first."""
        self._space, self._uses = ParameterSpace(source, top, usages), parameter_uses(source, top)
        self._survey = self._space.survey

    def is_usable(self, values: Values) -> bool:
        found = self._survey(values)
        return not found.errors and not found.empty_ranges

    @cached_property
    def first(self) -> Values:
        return first_set(self._space)

    @cached_property
    def small(self) -> Values:
        """The first set, with memories that stimulus can fill and counts that it can wait for."""
        small = self._space.improved(self.first, smaller, lambda s: (-max(s.depth, DEEPEST),))
        return self.with_short_counts(small, fixed=())

    def sets(self) -> list[Values]:
        """Give the first set, and others that run more code or give parameters second values."""
        sets, tried = [self.first], [self.first]
        fixed = {name for name, value in self.small.items() if value != self.first.get(name)}
        while len(sets) < _MOST_SETS:
            start = self._with_a_new_block(tried, fixed) if len(tried) > 1 else self.small
            chosen = self._space.improved(start, self._changes, self._merit(tried), fixed)
            if chosen not in sets and (len(sets) == 1 or self._is_worth_a_run(sets, chosen)):
                sets.append(chosen)
            elif len(tried) > 1:
                # Only the second try has a rule of its own, which may have kept it from any change.
                break
            tried.append(chosen)
        # A design could work such a type out by itself, where the repository gives it another.
        for name, parameter in self._space.free(self.first).items():
            is_left = parameter.follows and not any(name in each for each in sets)
            if is_left and len(sets) < _MOST_SETS:
                sets += islice(self.second_values(name, self.small), 1)
        if 1 < len(sets) < _MOST_SETS and (last := self._with_the_rest_varied(sets)) not in sets:
            sets.append(last)
        return sets

    def _with_the_rest_varied(self, sets: list[Values]) -> Values:
        """A count of banks, say, may have room to grow only beside the second set's widths."""
        chosen = sets[1]
        for name in self.unvaried(sets):
            if name in self._space.free(chosen) and name not in chosen:
                chosen = next(self.second_values(name, chosen), chosen)
        return chosen

    def second_values(self, name: str, start: Values) -> Iterator[Values]:
        """Yield sets that make sense, and in which this parameter is not as in `start`."""
        parameter, changes = self._space.parameters(start)[name], list[Values]()
        if parameter.kind == "number" and isinstance(parameter.value, int) and parameter.value > 1:
            # A design that hard-codes a size is mostly right for a smaller one.
            changes += [dict(each) for each in higher({name: parameter.value})]
        old = self._survey(start)
        for change in changes if name not in self._uses.labels else ():
            new = self._survey(start | change)
            if new.is_as_sound_as(old) and new.fits_as_well_as(old):
                yield start | change
        for change in self._changes(parameter, start):
            if self._survey(start | change).errors <= old.errors:
                yield start | change

    def varying(self, name: str, sets: list[Values]) -> list[Values]:
        """Give the sets in which a parameter is not as in the first of them."""

        def value(values: Values) -> object:
            # The survey also tells values apart that cannot be written down.
            return self._space.parameters(values)[name].value, self._survey(values).values.get(name)

        return [each for each in sets if value(each) != value(sets[0])]

    def unvaried(self, sets: list[Values]) -> list[str]:
        """Give the parameters that the code reads, and that have one value in all these sets."""
        read = [n for n in self._space.parameters(sets[0]) if n.split(".")[-1] in self._uses.names]
        return [name for name in read if not self.varying(name, sets)]

    def never_set(self, sets: list[Values]) -> list[str]:
        """Give the parameters that the code reads, and that always keep or follow their defaults.

        The code of a state that is declared in the body is the design's own affair.
        """
        states = (
            self._uses.labels & parameters_in_the_body(self._space.source, self._space.top).keys()
        )
        read = [n for n in self._space.parameters(sets[0]) if n.split(".")[-1] in self._uses.names]
        return [n for n in read if n not in states and len({each.get(n) for each in sets}) == 1]

    def parted(self, sets: list[Values]) -> list[Values]:
        """Give further sets that tell apart the parameters that are equal in all of these."""
        more: list[Values] = []
        while len(more) < _MOST_PARTING_SETS and (groups := self._equal_throughout([*sets, *more])):
            start = max([*sets, *more], key=lambda each: sum(g[0] in each for g in groups))
            chosen = start
            for name in (name for group in groups for name in group[1::2]):
                twins = twins_of(name, start)
                fewer = {key: value for key, value in chosen.items() if key not in twins}
                fewer |= {key: self.first[key] for key in twins if key in self.first}
                if self._survey(fewer).is_as_sound_as(self._survey(chosen)):
                    chosen = fewer
            if chosen in [*sets, *more]:
                break
            more.append(chosen)
        return more

    def _equal_throughout(self, sets: list[Values]) -> list[list[str]]:
        """Of an interface's parameter, one port's stands for all."""
        groups: dict[tuple[object, ...], list[str]] = {}
        for name in self._space.free(sets[0]):
            values = tuple(self._space.parameters(each)[name].value for each in sets)
            is_first = twins_of(name, self._space.free(sets[0]))[0] == name
            if is_first and len(set(values)) > 1 and name.split(".")[-1] in self._uses.names:
                groups.setdefault(values, []).append(name)
        return [group for group in groups.values() if len(group) > 1]

    def is_meant_to_be_set(self, name: str, sets: list[Values]) -> bool:
        """One that follows from others mostly is not, and neither is the code of a state."""
        is_free = name in self._space.free(sets[0]) and name not in self._uses.labels
        return is_free or any(name in each for each in sets)

    def in_need_of_values(self) -> list[str]:
        """Give the types and the parameters with no default that no value was found for."""
        lacking, found = self._survey({}).lacking, self._space.parameters({}).values()
        needy = (p for p in found if p.kind == "type" or (p.name in lacking and not p.follows))
        return [each.name for each in needy if not self._space.used(each)]

    def smallest(self, start: Values) -> Values:
        """For counters that are too long to run through: all that can shrink at no loss of code."""
        chosen, wanted = start, self._survey(start)
        for parameter in self._space.free(start).values():
            for change in list(smaller(parameter, chosen))[::-1]:
                if self._survey(chosen | change).keeps_all_of(wanted):
                    chosen = chosen | change
                    break
        return chosen

    def with_short_counts(self, start: Values, fixed: Iterable[str]) -> Values:
        """Stimulus does not wait for the end of a baud divider's count, or of a time-out."""
        chosen = start
        for name, parameter in self._space.free(start).items():
            old = self._survey(chosen)
            for value in shortening_values(parameter, old.counts) if name not in fixed else ():
                new = self._survey(chosen | {name: value})
                if new.keeps_all_of(old) and excess_bits(new) < excess_bits(old):
                    chosen = chosen | {name: value}
                    break
        return chosen

    def _with_a_new_block(self, sets: list[Values], fixed: set[str]) -> Values:
        """Give the small set with the one change that builds most blocks that these sets do not.

        Small gains on the way could otherwise lead the search past such a block.
        """
        built = frozenset().union(*(self._survey(each).blocks for each in sets))
        free = [p for name, p in self._space.free(self.small).items() if name not in fixed]
        near = [self.small | change for p in free for change in self._changes(p, self.small)]
        sound = [x for x in near if self._survey(x).errors <= self._survey(self.small).errors]
        return max([self.small, *sound], key=lambda each: len(self._survey(each).blocks - built))

    def _changes(self, parameter: Parameter, chosen: Values) -> Iterator[Values]:
        # Changing a state's code alone can make it another's.
        if parameter.name not in self._uses.labels:
            yield from other_changes(self._space, self.first, parameter, chosen)

    def _merit(self, sets: list[Values]) -> Merit:
        """Give a measure of what a further set reaches, and these do not."""
        surveys = [self._survey(each) for each in sets]
        seen = frozenset().union(*(each.reached(surveys[0]) for each in surveys))
        decided = frozenset().union(*(each.decided for each in surveys))
        built = frozenset().union(*(each.blocks for each in surveys))
        # The second set stays with the code that the first one runs, which matters most.
        kept = surveys[0] if len(sets) == 1 else Survey()

        def merit(found: Survey) -> tuple[int, ...]:
            gain = len(found.reached(surveys[0]) - seen)
            gain -= _COST_OF_A_LOSS * len(kept.features - found.features)
            blocks = -len(kept.blocks - found.blocks) if kept.blocks else len(found.blocks - built)
            return blocks, gain, len(found.decided - decided)

        return merit

    def _is_worth_a_run(self, sets: list[Values], more: Values) -> bool:
        """Whether it gives a parameter its second value, or runs enough code that no other does."""
        if self.unvaried([*sets, more]) != self.unvaried(sets):
            return True
        surveys, own = [self._survey(each) for each in sets], self._survey(more)
        if len(sets) < _SETS_FOR_A_BRANCH:
            return bool(own.features.difference(*(each.features for each in surveys)))
        return bool(own.blocks.difference(*(each.blocks for each in surveys)))
