"""Finding one set of parameters with which a module makes sense."""

from collections.abc import Iterator
from functools import partial

from pytest_rtlbench.verilog.parameters.candidates import SMALL, other_values
from pytest_rtlbench.verilog.parameters.declared import Parameter, Values
from pytest_rtlbench.verilog.parameters.space import ParameterSpace
from pytest_rtlbench.verilog.parameters.survey import Survey


def first_set(space: ParameterSpace) -> Values:
    """Give the defaults if they make sense, or else the repository's values, or invented ones."""
    has_zeros = any(each.kind == "number" and each.value == 0 for each in space.free({}).values())

    def merit(found: Survey) -> tuple[int, ...]:
        # An inner range such as [-1:0] is a fault only where a size was left at 0.
        return -found.errors, -found.empty_ranges * has_zeros, -found.misfits

    def soundness(values: Values) -> tuple[int, ...]:
        return merit(space.survey(values))[:2]

    if soundness({}) == (0, 0):
        return {}
    start = max([{}, *space.usages], key=soundness)
    for name, parameter in space.free(start).items():
        if name in space.survey(start).lacking:
            start = start | next(_changes(space, parameter, start), {})
    invented = space.improved(start, partial(_changes, space), merit)
    return _without_defaults(space, max([start, invented], key=soundness))


def _changes(space: ParameterSpace, parameter: Parameter, chosen: Values) -> Iterator[Values]:
    """A default that makes no sense is mostly a size of 0, which is meant to be set."""
    if "." in parameter.name and not space.survey(chosen).errors:
        return
    values = space.used(parameter)
    if parameter.kind == "number":
        values.append(SMALL)
    if parameter.kind == "number" and not parameter.value:
        # It may have to agree with an interface.
        of_interfaces = (each.value for name, each in space.free(chosen).items() if "." in name)
        values += [*(value for value in of_interfaces if isinstance(value, int)), 8, 32]
    for value in dict.fromkeys([*values, *other_values(parameter)]):
        # Fewer errors for want of any code at all are no gain.
        if value != 0 or parameter.kind != "number" or parameter.value == 1:
            yield {parameter.name: value}


def _without_defaults(space: ParameterSpace, values: Values) -> Values:
    """A test's top passes on every parameter, and most of them as they would be anyway."""
    wanted = space.survey(values)
    for name in list(values):
        fewer = {key: value for key, value in values.items() if key != name}
        if space.survey(fewer).values == wanted.values and space.survey(fewer).keeps_all_of(wanted):
            values = fewer
    return values
