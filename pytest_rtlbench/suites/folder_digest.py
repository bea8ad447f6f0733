"""What a problem folder adds to its suite's digest.

Run folders store that digest, and a benchmarks.yaml may pin it, so this is a stored format and
never changes. It is of the files as they are saved, however a problem comes to be made of them.
"""

import hashlib
from typing import NamedTuple

from pytest_rtlbench.config.catalog import ProblemSettings
from pytest_rtlbench.suites.file_roles import (
    joined,
    roles_of,
    shown_files,
    testbench_text,
    with_only_verilog_given,
)
from pytest_rtlbench.verilog.files import words_of


class FolderFacts(NamedTuple):
    """A folder's parts of the digests."""

    # In the form that `DesignSuite.facts` gives for any other problem.
    texts: list[object]
    shown: list[list[str]]
    # The further data files, which that digest leaves out. They count as stimulus.
    further: dict[str, str]


def folder_facts(
    task_id: str,
    description: str,
    verilog: dict[str, str],
    data: dict[str, bytes],
    further: dict[str, bytes],
    settings: ProblemSettings,
) -> FolderFacts:
    """Checkers count as a part of the design here, and every macro as used."""
    settings = with_only_verilog_given(settings, verilog, data | further)
    roles = roles_of(verilog, data, settings, lambda texts: set().union(*map(words_of, texts)))
    bench, _ = testbench_text(roles, verilog, settings)
    texts = [text.strip() for text in (description, "", bench, joined(roles.written))]
    shown, _ = shown_files(roles, verilog, settings)
    return FolderFacts(
        [task_id, *texts, _hashed(data)], [list(each) for each in shown.items()], _hashed(further)
    )


def _hashed(files: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
