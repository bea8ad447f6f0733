"""What a problem folder adds to its suite's digest.

Run folders store that digest, and a benchmarks.yaml may pin it, so this is a stored format and
never changes. It is of the files as they are saved, however a problem comes to be made of them.
"""

import hashlib
from typing import NamedTuple

from pytest_rtlbench.config.catalog import ProblemSettings
from pytest_rtlbench.suites.file_roles import joined, roles_of, shown_files, testbench_text
from pytest_rtlbench.verilog.files import words_of


class FolderFacts(NamedTuple):
    """A folder's two parts of the digest."""

    # In the form that `DesignSuite.facts` gives for any other problem.
    texts: list[object]
    shown: list[list[str]]


def folder_facts(
    task_id: str,
    description: str,
    verilog: dict[str, str],
    data: dict[str, bytes],
    settings: ProblemSettings,
) -> FolderFacts:
    """Checkers count as a part of the design here, and every macro as used."""
    roles = roles_of(verilog, data, settings, lambda texts: set().union(*map(words_of, texts)))
    bench, _ = testbench_text(roles, verilog, settings)
    texts = [text.strip() for text in (description, "", bench, joined(roles.written))]
    files = {name: hashlib.sha256(content).hexdigest() for name, content in data.items()}
    shown, _ = shown_files(roles, verilog, settings)
    return FolderFacts([task_id, *texts, files], [list(each) for each in shown.items()])
