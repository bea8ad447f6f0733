"""A problem folder in memory, as the import builds it up."""

import posixpath
import re
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import msgspec
import yaml
from msgspec.structs import replace

from pytest_rtlbench.config.catalog import ProblemSettings
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.importing.repository import Part, Repository
from pytest_rtlbench.importing.sources import source_text
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.simulators.installed import OWN_VERSIONS
from pytest_rtlbench.suites.own import own_problem

_WHY = {
    "top": "The module, the file of its right answer, and what that uses.",
    "testbench": "The repository's own test. Without it, a design is compared with the reference.",
    "env": "From the Makefile beside the cocotb test.",
    "parameters": "A design must pass with each set. They switch on code, or make memories small.",
    "clocks": "Found by running the reference. A reset has its active level.",
    "valid_when": "Taken from the ports' names: each output counts only while its signal is high.",
}


class Draft(NamedTuple):
    """A module with its files, by their paths in the folder, and what is known of its test."""

    verilog: dict[str, str]
    settings: ProblemSettings
    data: dict[str, bytes]

    @property
    def code(self) -> str:
        return self.verilog[self.settings.answer[0]]

    def with_settings(self, **changes: Any) -> "Draft":
        return self._replace(settings=replace(self.settings, **changes))

    def problem(self) -> DesignProblem:
        return own_problem(self.settings.top or "", "", self.verilog, self.data, self.settings)

    def testbench(self) -> Testbench:
        """As a run will have it, so that the run finds what was learnt in the cache."""
        testbench = self.problem().testbench
        assert testbench
        return replace(testbench, translates=True, simulators=OWN_VERSIONS)

    def files(self, description: str, code: str | None = None) -> dict[str, bytes]:
        """`code` takes the place of the reference's text."""
        texts = self.verilog | {self.settings.answer[0]: code or self.code}
        texts |= {"description.md": description, "problem.yaml": _as_yaml(self.settings)}
        return self.data | {name: text.encode() for name, text in texts.items()}


def draft_of(repository: Repository, module: Part) -> Draft:
    """The module alone is the answer. All that it uses is given."""
    if not re.fullmatch(r"[A-Za-z]\w*", module.name, re.ASCII):
        raise RtlbenchError("its name cannot be that of a problem's folder")
    if error := repository.syntax_error(module.path):
        raise RtlbenchError(error)
    if not module.member.has_ports:
        raise RtlbenchError("it has no ports, and so nothing to check")
    needed = repository.needed_by(module)
    answer = f"{module.name}{module.path.suffix.lower()}"
    # An import outside any module goes with each part of its file.
    imports = [part for part in needed if not part.member.names]
    verilog = {answer: repository.text_of(module.path, [module, *imports])}
    paths = [module.path, *(part.path for part in needed)]
    # The folders are compiled in the order of their names.
    given = add_files(verilog, "defines", _preludes(repository, paths))
    homes = dict.fromkeys(part.path for part in needed if part.member.names)
    given += add_files(verilog, "given", {path: repository.text_of(path, needed) for path in homes})
    has_includes = add_includes(verilog, repository, paths)
    defines = repository.sources.listing.defines
    settings = ProblemSettings(
        top=module.name,
        answer=(answer,),
        given=tuple(given),
        include=("include",) if has_includes else (),
        defines=dict(defines) or (),
    )
    return Draft(verilog, settings, {})


def _preludes(repository: Repository, paths: list[Path]) -> dict[Path, str]:
    return {path: repository.texts[path] for path in repository.preludes_of(paths)}


def add_files(verilog: dict[str, str], folder: str, texts: dict[Path, str]) -> list[str]:
    """Returns their names. Files of one name, from different folders, are numbered."""
    names = []
    for path, text in texts.items():
        name, number = f"{folder}/{path.stem}{path.suffix.lower()}", 1
        while name in verilog:
            number += 1
            name = f"{folder}/{path.stem}_{number}{path.suffix.lower()}"
        verilog[name] = text
        names.append(name)
    return names


def add_includes(verilog: dict[str, str], repository: Repository, paths: list[Path]) -> bool:
    includes = repository.includes_of(paths)
    for spelt, path in includes.items():
        if not repository.may_copy(path):
            raise RtlbenchError(f"it includes {spelt}, which is outside the repository")
        parts = PurePosixPath(posixpath.normpath(spelt)).parts
        inside = parts[-1:] if spelt.startswith("/") else [part for part in parts if part != ".."]
        verilog["/".join(["include", *inside])] = source_text(path)
    return bool(includes)


def _as_yaml(settings: ProblemSettings) -> str:
    stated, unset = msgspec.to_builtins(settings), msgspec.to_builtins(ProblemSettings())
    order = ["top", "answer", "given", "include", "defines", "tags", "testbench", "env"]
    text = ""
    for key in (key for key in dict.fromkeys([*order, *stated]) if stated[key] != unset[key]):
        value = list(stated[key]) if isinstance(stated[key], tuple) else stated[key]
        is_long = key in ("valid_when", "given", "top")
        text += f"\n# {_WHY[key]}\n" if key in _WHY else ""
        text += yaml.safe_dump(
            {key: value}, default_flow_style=False if is_long else None, sort_keys=False, width=100
        )
    return text.lstrip()
