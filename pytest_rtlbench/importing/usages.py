"""The values that a repository itself gives a module's parameters, in RTL, tests and Makefiles."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.importing.draft import Draft
from pytest_rtlbench.verilog.parameters.declared import Values, instantiations, parameters_of
from pytest_rtlbench.verilog.parameters.search import ParameterSearch
from pytest_rtlbench.verilog.preprocessor import expanded
from pytest_rtlbench.verilog.signals import WrapperError

_MOST_USAGES = 6
# A variable, or a simulator's option such as -GWIDTH=8 or -Ptop.WIDTH=8.
_NUMBER_IN_A_MAKEFILE = re.compile(
    r"(?:^(?:export\s+)?|\s-(?:G|g|P\s*\S+\.|pvalue\+\S+\.))(\w+)\s*[:?]*=\s*(\d+)(?=\s|$)", re.M
)


class User(NamedTuple):
    """A module, with what its tests say of its parameters and the modules that instantiate it."""

    draft: Draft
    # The numbers that its Makefile and its cocotb tests have, by their names there.
    numbers: dict[str, int]
    users: tuple["User", ...] = ()


def numbers_in(path: Path, text: str) -> dict[str, int]:
    """Give the plain numbers that a Makefile or a Python test has under a name. Nothing is run."""
    if path.suffix != ".py":
        return {name: int(value) for name, value in _NUMBER_IN_A_MAKEFILE.findall(text)}
    pairs: list[tuple[ast.expr | None, ast.expr]] = []
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Dict):
                pairs += zip(node.keys, node.values, strict=True)
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
                pairs.append((node.targets[0].slice, node.value))
    constants = [(getattr(key, "value", None), getattr(own, "value", None)) for key, own in pairs]
    return {key: own for key, own in constants if isinstance(key, str) and type(own) is int}


def search_for(module: User) -> ParameterSearch:
    """Give a search that tries the repository's values before it invents any."""
    source, top = _text_and_top(module.draft)
    try:
        names = [each.name for each in parameters_of(source, top, {})]
    except WrapperError:
        # One of its ports takes any interface, and only a user can tell which.
        names = [""]
    usages = [_stated(module, names), *islice(_from_users(module), _MOST_USAGES)] if names else []
    return ParameterSearch(source, top, usages)


def with_named_files(draft: Draft, users: tuple[User, ...], search: ParameterSearch) -> Draft:
    """A user may give a ROM the name of its data file, which that user's draft then has."""
    known = {name: data for user in users for name, data in user.draft.data.items()}
    values = {value for each in search.sets() for value in each.values()} if known else set()
    new = {n: data for n, data in known.items() if f'"{n}"' in values and n not in draft.data}
    return draft.with_settings(given=(*draft.settings.given, *new))._replace(data=draft.data | new)


def _from_users(module: User) -> Iterator[Values]:
    for user in module.users:
        try:
            source, top = _text_and_top(user.draft)
            search = ParameterSearch(source, top)
            if not search.is_usable({}):
                search = search_for(user)
            stated = _stated(user, [each.name for each in parameters_of(source, top, {})])
            if stated and search.is_usable(stated):
                sets = [stated]
            else:
                # Where its values had to be invented, a second set gives second types.
                sets = search.sets()[:2] if search.first else [{}]
            for values in sets:
                as_text = {name: str(value) for name, value in values.items()}
                yield from instantiations(source, top, as_text, module.draft.settings.top or "")
        except FatalError:
            raise
        except RtlbenchError:
            # A user that cannot be read only has no values to give.
            continue


def _stated(module: User, names: list[str]) -> Values:
    """A Makefile's variable has the parameter's name, mostly after a prefix such as PARAM_."""
    found: Values = {}
    for key, number in module.numbers.items():
        if fitting := [name for name in names if name in (key, key.partition("_")[2])]:
            found[max(fitting, key=len)] = number
    return found


def _text_and_top(draft: Draft) -> tuple[str, str]:
    problem = draft.problem()
    return expanded(problem.required_reference()).text, problem.module
