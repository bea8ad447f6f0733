"""Gathering the files that a module needs, into the first draft of its problem."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from pytest_rtlbench.config.catalog import ProblemSettings
from pytest_rtlbench.importing.data_files import with_data_files
from pytest_rtlbench.importing.draft import Draft
from pytest_rtlbench.importing.left_out import SYNTAX_ERROR, LeftOutError
from pytest_rtlbench.importing.repository import Part, Repository


def draft_of(repository: Repository, module: Part, interfaces: Sequence[Part] = ()) -> Draft:
    """The module alone is the answer. All that it uses is given, and these interfaces too."""
    if not re.fullmatch(r"[A-Za-z]\w*", module.name, re.ASCII):
        raise LeftOutError("its name cannot be that of a problem's folder: rename it")
    needed = repository.needed_by(module)
    for interface in interfaces:
        needed = list(dict.fromkeys([*needed, interface, *repository.needed_by(interface)]))
    paths = [module.path, *(part.path for part in needed)]
    repository.require_decoded(paths)
    if error := repository.syntax_error(module.path):
        raise LeftOutError(SYNTAX_ERROR, error)
    answer = f"{module.name}{module.path.suffix.lower()}"
    # An import outside any module goes with each part of its file.
    imports = [part for part in needed if not part.member.names]
    verilog = {answer: repository.text_of(module.path, [module, *imports])}
    # The folders are compiled in the order of their names.
    given = add_files(verilog, "defines", _preludes(repository, paths))
    homes = dict.fromkeys(part.path for part in needed if part.member.names)
    given += add_files(verilog, "given", {path: repository.text_of(path, needed) for path in homes})
    has_includes = add_includes(verilog, repository, paths)
    settings = ProblemSettings(
        top=module.name,
        answer=(answer,),
        given=tuple(given),
        include=("include",) if has_includes else (),
        defines=dict(defines_for(repository, verilog)) or (),
    )
    draft = Draft(verilog, settings, {}, missing=repository.missing_for([module, *needed]))
    return with_data_files(repository, draft, paths)


def defines_for(repository: Repository, verilog: dict[str, str]) -> dict[str, str]:
    """A manifest's defines are for a whole project, and most would only clutter the prompt."""
    listing = repository.sources.listing
    words = set(re.findall(r"\w+", "\n".join([*verilog.values(), *listing.defines.values()])))
    unused = listing.implied - words
    return {name: value for name, value in listing.defines.items() if name not in unused}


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
            raise LeftOutError("it includes a file outside the repository: give --include", spelt)
        parts = PurePosixPath(posixpath.normpath(spelt)).parts
        inside = parts[-1:] if spelt.startswith("/") else [part for part in parts if part != ".."]
        verilog["/".join(["include", *inside])] = repository.text(path)
    return bool(includes)
