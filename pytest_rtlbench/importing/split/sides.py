"""Choosing the modules of the test suite, given which modules show which."""

import hashlib
from collections import Counter
from collections.abc import Mapping

from pytest_rtlbench.importing.output import Side

# By module, the other modules whose problems show its code or a near copy of it.
ShownBy = Mapping[str, set[str]]
MOST_SLACK = 0.1


def modules_to_test(
    sides: Mapping[str, Side], shown_by: ShownBy, sizes: Counter[str], share: float
) -> set[str]:
    """Return the old test modules, and those that join them of the modules with no side yet.

    `sizes` counts each module's problems, and about `share` of these are left for training.
    """
    test = {module for module, side in sides.items() if side == "test"}
    groups = {module: _group(module, test, shown_by) for module in sides if not sides[module]}
    groups = {
        module: group
        for module, group in groups.items()
        if not any(sides[each] == "train" for each in group)
    }
    # A module that shows a test module cannot be trained on.
    for module in {each for old in test for each in shown_by[old]} & groups.keys():
        test |= groups[module]

    def part(modules: set[str]) -> float:
        return sum(sizes[each] for each in modules) / max(sizes.total(), 1)

    wanted = 1 - share
    slack = min(MOST_SLACK, wanted / 3, share / 3)
    most_modules = max(3, wanted * len(sizes) / 2)
    # Near copies have one group, which is drawn once so that it is no likelier than a lone module.
    first = {frozenset(groups[module]): module for module in sorted(groups, reverse=True)}
    # A large group, such as a library cell with its users, comes last and is never drawn.
    order = sorted(first.values(), key=lambda m: (max(len(groups[m]), most_modules), -_draw(m)))
    for module in order:
        is_drawn = _draw(module) >= share and len(groups[module]) <= most_modules
        is_needed = part(test) < wanted - slack
        if (is_drawn or is_needed) and part(test | groups[module]) <= wanted + slack:
            test |= groups[module]
    # In a small repository, every group may be more than its share.
    possible = [groups[module] for module in order if 0 < part(groups[module]) < 1]
    if not part(test) and possible:
        test |= min(possible, key=part)
    return test


def _group(module: str, test: set[str], shown_by: ShownBy) -> set[str]:
    """Return a module with all that would have to follow it into the test suite."""
    group, pending = {module}, [module]
    while pending:
        more = shown_by[pending.pop()] - group - test
        group |= more
        pending += more
    return group


def _draw(module: str) -> float:
    """Return a number from 0 to 1 that depends on the name alone, and so on no other module."""
    return int.from_bytes(hashlib.sha256(module.encode()).digest()[:6]) / (1 << 48)
