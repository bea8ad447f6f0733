"""The values that are worth a try for one parameter."""

from collections.abc import Iterable, Iterator

from pytest_rtlbench.verilog.parameters.changes import higher, lower
from pytest_rtlbench.verilog.parameters.declared import Parameter, Values
from pytest_rtlbench.verilog.parameters.survey import Survey

# Stimulus can fill a memory of this many words, and wait for a count of this many cycles.
DEEPEST = 64
SMALL, _SHORT_COUNT, _WIDEST_DOUBLED, _WIDEST = 4, 6, 32, 64
# An odd width, which a design does not have by chance.
_SOME_TYPE = "logic [4:0]"


def excess_bits(found: Survey) -> int:
    return sum((count // DEEPEST).bit_length() for count in found.counts)


def shortening_values(parameter: Parameter, counts: tuple[int, ...]) -> list[int]:
    """A count may grow with the parameter, fall with it, or have that many bits."""
    value = parameter.value
    if not isinstance(value, int) or value <= SMALL:
        return []
    factors = [(count + 1) // _SHORT_COUNT for count in sorted(counts) if count >= DEEPEST]
    smaller = [value // factor for factor in factors if value // factor >= SMALL]
    larger = [value * factor for factor in factors if value * factor < 2**31]
    return [*smaller, *larger, SMALL] if factors else []


def other_values(parameter: Parameter, used: Iterable[int | str] = ()) -> list[int | str]:
    """Give values near enough to its own that the module should still work, the best first.

    `used` are those that its repository gives it.
    """
    value = parameter.value
    if parameter.kind == "type":
        return [_SOME_TYPE if value != _SOME_TYPE else "logic [6:0]"]
    if isinstance(value, str) and (wide := value.partition("'h"))[2]:
        return [f"{wide[0]}'h{int(wide[2], 16) ^ 0x10:x}"]
    if value is None and parameter.kind == "switch":
        return [0, 1]
    if not isinstance(value, int):
        return [each for each in parameter.choices if each != value]
    if parameter.kind == "switch":
        return [1 - value]
    # A design that hard-codes a width is wrong only for a larger one.
    moved = (each[""] for each in (higher if value <= _WIDEST_DOUBLED else lower)({"": value}))
    others = [1 - value, SMALL] if value in (0, 1) else [next(moved, last_resort(value))]
    larger = sorted(each for each in used if isinstance(each, int) and value < each <= _WIDEST)
    others = [*larger[:1], *others, *near_values(parameter)]
    return [each for each in dict.fromkeys(others) if each != value]


def near_values(parameter: Parameter) -> list[int]:
    """A mode that is compared with 1 has a branch for 0 or for 2."""
    literals = [each for each in parameter.choices if isinstance(each, int)]
    beside = [each + step for each in literals if each < SMALL for step in (1, -1)]
    return [each for each in (*literals, *beside) if 0 <= each <= DEEPEST]


def last_resort(value: int) -> int:
    return next(lower({"": value}), {"": value - 1 if value > 1 else value + 1})[""]


def smaller(parameter: Parameter, _: Values) -> Iterator[Values]:
    """A depth, and then a number of address bits."""
    for each in (16, SMALL):
        if isinstance(parameter.value, int) and parameter.value > each:
            yield {parameter.name: each}
