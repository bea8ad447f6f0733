"""Choosing the modules of a repository that are to become problems."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.importing.gathering import draft_of
from pytest_rtlbench.importing.left_out import (
    NOTHING_TO_CHECK,
    LeftOut,
    LeftOutError,
    left_out_lines,
)
from pytest_rtlbench.importing.modules import Job
from pytest_rtlbench.importing.names import modules_by_name
from pytest_rtlbench.importing.own_tests import OwnTests
from pytest_rtlbench.importing.repository import Repository
from pytest_rtlbench.importing.users import Users
from pytest_rtlbench.support.text import suggestion


def jobs_in(
    repository: Repository, patterns: Sequence[str], task: str, seed: int
) -> tuple[dict[str, Job], list[LeftOut]]:
    """By the names of their drafts. Also what is left out already."""
    modules, tests = modules_by_name(repository), OwnTests(repository)
    left_out = repository.files_left_out()
    if not modules:
        lines = ["the sources have no module in a .v or .sv file", *left_out_lines(left_out)]
        raise RtlbenchError("\n".join(lines))
    wanted = set() if patterns else set(modules)
    for pattern in patterns:
        fitting = {
            name
            for name, (module, *_) in modules.items()
            if fnmatchcase(name, pattern) or fnmatchcase(module.name, pattern)
        }
        if not fitting:
            hint = suggestion(pattern, modules)
            raise RtlbenchError(f"--module: no module is named {pattern}.{hint}")
        wanted |= fitting
    users = Users(repository, tests)
    jobs: dict[str, Job] = {}
    for name in sorted(wanted):
        module, copies = modules[name][0], modules[name]
        if any(map(tests.is_testbench, copies)):
            continue
        try:
            if not module.member.has_ports:
                raise LeftOutError(NOTHING_TO_CHECK)
            draft = draft_of(repository, module, users.interfaces_for(module))
            draft = draft._replace(suffix=name.removeprefix(module.name))
            own = {str(path): each for copy in copies for path, each in tests.drafts(copy, draft)}
            jobs[name] = Job(draft, own, task, seed, users.numbers_of(module), users.of(module))
        except FatalError:
            raise
        except RtlbenchError as error:
            left_out.append(LeftOut.of(name, error))
    return jobs, left_out
