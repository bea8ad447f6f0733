"""Reading a small repository as the import does, without simulating it."""

from contextlib import ExitStack
from typing import NamedTuple

import pytest

from pytest_rtlbench.importing.jobs import jobs_in
from pytest_rtlbench.importing.repository import Repository
from pytest_rtlbench.importing.sources import find_sources


class Found(NamedTuple):
    jobs: dict
    left_out: dict
    listing: object

    def draft(self, name):
        return self.jobs[name].draft


@pytest.fixture
def find(tmp_path):
    """Writes the files, and finds the jobs in the sources, which are paths among them or URLs."""

    def found(files, *names, defines=(), encoding=None, modules=()):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        paths = [name if "://" in name else str(tmp_path / name) for name in names or ["."]]
        with ExitStack() as stack:
            sources = find_sources(paths, defines, [], stack, encoding)
            jobs, left_out = jobs_in(Repository(sources), modules, "write", 0)
        return Found(jobs, {each.name: each for each in left_out}, sources.listing)

    return found
