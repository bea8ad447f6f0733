"""Other values for a module's parameters, near enough to its own that they should still work."""

from collections.abc import Callable, Iterator

Values = dict[str, int]
_MOST_DOUBLED, _WIDEST = 256, 16
# A parameter whose value is one of these of another's may be meant to stay so, as a depth does
# beside the width of its address.
_RELATIONS: list[Callable[[int], int]] = [
    lambda value: value,
    lambda value: 2 ** min(value, _WIDEST + 1),
    lambda value: 2 ** min(value, _WIDEST + 1) - 1,
    lambda value: value + 1,
    lambda value: 2 * value,
]


def related_groups(values: Values) -> list[Values]:
    """Group the parameters that must change together. Each group starts with its smallest."""
    groups: list[Values] = []
    for name in sorted(values, key=values.__getitem__):
        value = values[name]
        leads = (group for group in groups if any(_relation(v, value) for v in group.values()))
        if group := next(leads, None):
            group[name] = value
        else:
            groups.append({name: value})
    return groups


def lower(group: Values) -> Iterator[Values]:
    """Give smaller values. A design may rely on a power of two, or on more than one bit."""
    value = next(iter(group.values()))
    choice = value // 2 if value.bit_count() == 1 else value - _step(value)
    if choice >= 2:
        yield _following(group, choice)


def higher(group: Values) -> Iterator[Values]:
    """Give larger values to try in turn, or the other position of a switch."""
    value = next(iter(group.values()))
    if value <= 1:
        choices = [0, 2] if value else [1]
    elif value.bit_count() == 1:
        choices = [2 * value] if value <= _MOST_DOUBLED else []
    else:
        choices = [value + _step(value)]
    for choice in choices:
        changed = _following(group, choice)
        if max(changed.values()) <= max(2**_WIDEST, 2 * max(group.values())):
            yield changed


def _step(value: int) -> int:
    """Give a step that leaves a value odd, even, or a whole number of bytes, as it was."""
    return max(2, min(value & -value, 8))


def keeps_room(values: Values, changes: Values) -> bool:
    """Whether each number still fits into the widths that it fitted into, as a count must."""
    after = values | changes
    return all(
        after[count].bit_length() <= after[width]
        for count in values
        for width in values
        if values[count].bit_length() <= values[width] < values[count] and values[width] > 1
    )


def _relation(leader: int, follower: int) -> Callable[[int], int] | None:
    # Switches are often equal by chance.
    fitting = (each for each in _RELATIONS if leader > 1 and each(leader) == follower)
    return next(fitting, None)


def _following(group: Values, first: int) -> Values:
    """Each parameter follows the one before it to which its relation is the closest."""
    changed: Values = {}
    for name, value in group.items():
        followed = (
            follow(changed[leader])
            for follow in _RELATIONS
            for leader in changed
            if follow(group[leader]) == value
        )
        changed[name] = next(followed, first)
    return changed


def stand_ins(value: int) -> tuple[set[int], set[int]]:
    """Give the numbers that could be written in a parameter's place, and the bounds of a range."""
    numbers = {value - 1, value, value + 1, 2 * value - 1}
    if value <= 64:
        numbers |= {2**value - 1, 2**value, 2**value // 2, 2**value // 2 - 1}
    bits = (value - 1).bit_length()
    bounds = {bits - 1, bits, value - 1} if value > 1 else set()
    # Every design has 0 and 1, and most have 2.
    return {each for each in numbers if each > 2}, bounds - {0}
