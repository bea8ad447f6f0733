"""One module under any set of parameters, and a search among those sets, one step at a time."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.parameters.declared import Parameter, Values, parameters_of
from pytest_rtlbench.verilog.parameters.survey import Survey, survey
from pytest_rtlbench.verilog.signals import WrapperError

_MOST_PARAMETERS = 64
_NONSENSE = Survey(errors=1_000_000)

# It gives the changes to try for one parameter, beside the values that are chosen so far.
Changes = Callable[[Parameter, Values], Iterable[Values]]
Merit = Callable[[Survey], tuple[int, ...]]
_Key = tuple[tuple[str, str], ...]


class ParameterSpace:
    """What slang makes of a module with each set of parameters. It is asked once for each."""

    def __init__(self, source: str, top: str, usages: Sequence[Values]) -> None:
        """`usages` are the values that the module's own repository gives it, the best first."""
        self.source, self.top, self.usages = source, top, [each for each in usages if each]
        self._surveys, self._parameters = cache(self._new_survey), cache(self._new_parameters)

    def survey(self, values: Values) -> Survey:
        return self._surveys(_key(values))

    def parameters(self, values: Values) -> dict[str, Parameter]:
        return self._parameters(_key(values))

    def free(self, values: Values) -> dict[str, Parameter]:
        """Give those that follow from no other, and the types that the repository sets anyway."""
        found = self.parameters(values).items()
        free = [(n, p) for n, p in found if not p.follows or (p.kind == "type" and self.used(p))]
        return dict(free[:_MOST_PARAMETERS])

    def used(self, parameter: Parameter) -> list[int | str]:
        """Give the values that the repository has for it."""
        return [each[parameter.name] for each in self.usages if parameter.name in each]

    def improved(
        self, start: Values, changes: Changes, merit: Merit, fixed: Iterable[str] = ()
    ) -> Values:
        """Change each parameter in turn where that is a gain, and is as sound.

        One that made no difference is tried once more, if a later one has changed.
        """
        chosen, pending = start, [p for name, p in self.free(start).items() if name not in fixed]
        for _ in range(2):
            before, last = chosen, 0
            for number, parameter in enumerate(pending):
                for tried in [chosen | change for change in changes(parameter, chosen)]:
                    old, new = self.survey(chosen), self.survey(tried)
                    if new.is_as_sound_as(old) and merit(new) > merit(old):
                        chosen, last = tried, number
            pending = [p for p in pending[:last] if chosen.get(p.name) == before.get(p.name)]
        return chosen

    def _new_parameters(self, key: _Key) -> dict[str, Parameter]:
        try:
            return {each.name: each for each in parameters_of(self.source, self.top, dict(key))}
        except (ParserError, WrapperError):
            return {}

    def _new_survey(self, key: _Key) -> Survey:
        try:
            return survey(self.source, self.top, dict(key))
        except (ParserError, WrapperError):
            return _NONSENSE


def _key(values: Values) -> _Key:
    return tuple(sorted((name, str(value)) for name, value in values.items()))
