"""The ways to give one parameter another value, so that its module still makes sense."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from pytest_rtlbench.verilog.parameters.candidates import (
    DEEPEST,
    excess_bits,
    last_resort,
    near_values,
    other_values,
)
from pytest_rtlbench.verilog.parameters.declared import Parameter, Values
from pytest_rtlbench.verilog.parameters.space import ParameterSpace
from pytest_rtlbench.verilog.parameters.survey import Survey

_MOST_PARTNERS = 12
# A second value may lead to so many instances, or to as many as there were.
_MOST_INSTANCES, _MOST_INSTANCES_OF_A_BRANCH = 8, 16


def other_changes(
    space: ParameterSpace, needed: Collection[str], parameter: Parameter, chosen: Values
) -> Iterator[Values]:
    """Yield changes to `chosen`. `needed` are the parameters whose defaults make no sense."""
    name = parameter.name
    if space.free(chosen).get(name, parameter).value != parameter.value:
        return
    for usage in space.usages if parameter.kind in ("type", "choice") else ():
        # A string that was passed down has become a number.
        if isinstance(used := usage.get(name), str) and used not in (parameter.value, "logic"):
            # The values that the module cannot do without belong together.
            yield {key: value for key, value in usage.items() if key == name or key in needed}
    if parameter.kind == "type" and name in needed:
        return
    values = other_values(parameter, space.used(parameter))
    found = [_ways_to_set(space, parameter, value, chosen) for value in values]
    if not any(found[:2]) and isinstance(parameter.value, int) and parameter.kind == "number":
        found.append(_ways_to_set(space, parameter, last_resort(parameter.value), chosen))
    yield from (change for changes in found for change in changes)


def _ways_to_set(
    space: ParameterSpace, parameter: Parameter, value: int | str, chosen: Values
) -> list[Values]:
    """Where a value fails alone, other parameters may have to agree with it."""
    old, now = space.survey(chosen), space.free(chosen)
    may_be_a_switch = parameter.value in (0, 1)

    def is_sound(change: Values) -> bool:
        new = space.survey(chosen | change)
        if value in parameter.choices and new.blocks - old.blocks:
            # The author wrote a block for this very value.
            return new.errors <= old.errors
        is_a_third_value = may_be_a_switch and value not in (0, 1, *near_values(parameter))
        if is_a_third_value and new.size == space.survey(chosen | dict.fromkeys(change, 1)).size:
            # It is no size, and so may well be a switch.
            return False
        if not (may_be_a_switch and value in (0, 1)) and not new.fits_as_well_as(old):
            return False
        return new.is_as_sound_as(old) and (value in (1, 2) or _is_as_easy(new, old))

    together = dict.fromkeys(twins_of(parameter.name, now), value)
    if is_sound(together):
        alone = [] if may_be_a_switch else [{twin: value} for twin in together]
        return [together, *filter(is_sound, alone)]
    if space.survey(chosen | together).is_as_sound_as(old):
        return []
    equals = [n for n, p in now.items() if p.kind == parameter.kind and p.value == parameter.value]
    groups = list(dict.fromkeys(twins_of(name, now) for name in equals if name not in together))
    changes = [together | dict.fromkeys(group, value) for group in groups[:_MOST_PARTNERS]]
    if not may_be_a_switch:
        changes.append(dict.fromkeys(equals, value))
    return list(islice(filter(is_sound, changes), 1))


def twins_of(name: str, parameters: Iterable[str]) -> tuple[str, ...]:
    """A parameter of one interface port mostly has to agree with that of the others."""
    if "." not in name:
        return (name,)
    return tuple(each for each in parameters if each.endswith(name[name.index(".") :]))


def _is_as_easy(new: Survey, old: Survey) -> bool:
    """Whether stimulus gets through it as well, and about as soon."""
    is_another_branch = new.blocks - old.blocks and old.blocks - new.blocks
    most = _MOST_INSTANCES_OF_A_BRANCH if is_another_branch else _MOST_INSTANCES
    if new.depth > max(old.depth, DEEPEST) or new.instances > max(old.instances, most):
        return False
    return excess_bits(new) <= excess_bits(old)
