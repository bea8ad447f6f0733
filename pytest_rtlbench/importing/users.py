"""Finding the modules and tests that use a module, since they show what its parameters can be."""

from contextlib import suppress
from functools import cache

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.importing.decoding import rough_text
from pytest_rtlbench.importing.gathering import draft_of
from pytest_rtlbench.importing.own_tests import OwnTests
from pytest_rtlbench.importing.repository import Part, Repository
from pytest_rtlbench.importing.usages import User, numbers_in

_MOST_USERS, _MOST_LEVELS = 3, 2


class Users:
    """The users of each module of a repository."""

    def __init__(self, repository: Repository, tests: OwnTests) -> None:
        self._repository, self._tests = repository, tests
        self._users: dict[Part, list[Part]] = {}
        for module in repository.modules():
            for used in repository.used_by(module):
                self._users.setdefault(used, []).append(module)
        self._user = cache(self._new_user)

    def numbers_of(self, module: Part) -> dict[str, int]:
        """Give the numbers that the scripts of its tests have, by name."""
        found: dict[str, int] = {}
        for path in self._tests.scripts_of(module):
            with suppress(RtlbenchError):
                found |= numbers_in(path, rough_text(path))
        return found

    def interfaces_for(self, module: Part) -> list[Part]:
        """Give those that its users may connect to a port that takes any interface."""
        users = self._users.get(module, []) if module.member.takes_any_interface else []
        used = (part for user in users for part in self._repository.used_by(user))
        return [part for part in dict.fromkeys(used) if part.member.kind == "Interface"]

    def of(self, module: Part, levels: int = _MOST_LEVELS) -> tuple[User, ...]:
        """Give a few. Tests come first, since they set every value, and then the small ones."""
        parts = sorted(
            self._users.get(module, ()), key=lambda p: (p.member.has_ports, len(p.member.words))
        )
        users = (self._user(part, levels - 1) for part in parts[:_MOST_USERS]) if levels else ()
        return tuple(filter(None, users))

    def _new_user(self, module: Part, levels: int) -> User | None:
        try:
            draft = draft_of(self._repository, module)
        except FatalError:
            raise
        except RtlbenchError:
            return None
        return User(draft, self.numbers_of(module), self.of(module, levels))
