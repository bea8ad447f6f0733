"""Reading a FuseSoC core file, in the format CAPI2."""

import os
import re
from collections.abc import Iterator, Set
from typing import Any

from msgspec import Struct

from pytest_rtlbench.config.catalog import Scalar, as_text, checked, read_yaml
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.importing.packages import Package
from pytest_rtlbench.support.files import read_text

_CONDITIONAL = re.compile(r"(!?)\s*([^\s?()!]+)\s*\?\s*\(([^()]*)\)")


class _File(Struct):
    file_type: str = ""
    is_include_file: bool = False
    include_path: str = ""
    define: dict[str, Scalar] = {}


class _Fileset(Struct):
    """FuseSoC has a twin of each list, which adds to what a YAML anchor has brought."""

    file_type: str = ""
    files: list[str | dict[str, _File | None]] | None = None
    files_append: list[str | dict[str, _File | None]] = []
    depend: list[str] | None = None
    depend_append: list[str] = []


class _Target(Struct):
    filesets: list[str] = []
    filesets_append: list[str] = []
    parameters: list[str] | None = None
    parameters_append: list[str] = []
    flags: dict[str, Any] = {}


class _Parameter(Struct):
    datatype: str = ""
    paramtype: str = ""
    default: Any = None


class _Core(Struct):
    name: str
    virtual: list[str] = []
    filesets: dict[str, _Fileset] = {}
    targets: dict[str, _Target | None] = {}
    parameters: dict[str, _Parameter] | None = None


def read_core(package: Package, *, is_top: bool) -> None:
    """Fill in the package from its default target. What only other targets have is for tests."""
    path = package.manifest
    if "CAPI=2" not in read_text(path):
        raise RtlbenchError(f"{path} does not start with CAPI=2:, and no other format is read")
    core = checked(read_yaml(path), _Core, path, "")
    package.names = [_without_version(name) for name in (core.name, *core.virtual)]
    targets = {name: target or _Target() for name, target in core.targets.items()}
    default = targets.pop("default", None) or _in_common(core, list(targets.values()))
    _add_target(package, core, default, _flags("default", default, is_top))
    for name, target in targets.items() if is_top else ():
        other = Package(manifest=path, within=package.within)
        _add_target(other, core, target, _flags(name, target, is_top))
        package.add_tests(other)


def _in_common(core: _Core, targets: list[_Target]) -> _Target:
    """With no default target, the design is what all targets share, or else everything."""
    used = [target.filesets + target.filesets_append for target in targets]
    shared = [name for name in core.filesets if all(name in each for each in used)]
    return _Target(filesets=shared or list(core.filesets))


def _flags(name: str, target: _Target, is_top: bool) -> set[str]:
    stated = {"tool": "icarus", "target": name, "is_toplevel": is_top} | target.flags
    return {key if value is True else f"{key}_{value}" for key, value in stated.items() if value}


def _add_target(package: Package, core: _Core, target: _Target, flags: Set[str]) -> None:
    def chosen(entries: list[str]) -> Iterator[str]:
        for entry in entries:
            yield from _chosen(entry, flags, package).split()

    for name in chosen(target.filesets + target.filesets_append):
        if name not in core.filesets:
            raise RtlbenchError(f"{package.manifest}: there is no fileset named {name}")
        fileset = core.filesets[name]
        for entry in (*(fileset.files or ()), *fileset.files_append):
            for spelt, file in ({entry: None} if isinstance(entry, str) else entry).items():
                if spelt := os.path.expandvars(_chosen(spelt, flags, package)):
                    _add_file(package, spelt, file or _File(), fileset.file_type)
        needed = chosen([*(fileset.depend or ()), *fileset.depend_append])
        package.needs |= dict.fromkeys(map(_without_version, needed))
    parameters = core.parameters or {}
    package.macros = {name for name, each in parameters.items() if each.paramtype == "vlogdefine"}
    for entry in (*(target.parameters or ()), *target.parameters_append):
        name, equals, value = _chosen(entry, flags, package).partition("=")
        parameter = parameters.get(name, _Parameter())
        value = value if equals else as_text(parameter.default)
        if parameter.datatype != "str":
            value = {"true": "1", "false": "0"}.get(value.lower(), value)
        # One with no value is only an option of FuseSoC's command.
        if value and name in package.macros:
            package.define(f"{name}={value}", str(package.manifest))
        elif value and name not in parameters:
            package.passed_on[name] = value


def _add_file(package: Package, name: str, file: _File, usual_type: str) -> None:
    file_type = file.file_type or usual_type
    if file_type and not file_type.startswith(("verilogSource", "systemVerilogSource")):
        return
    for macro, value in file.define.items():
        package.define(f"{macro}={as_text(value)}", str(package.manifest))
    if file.is_include_file:
        package.add_include(file.include_path or os.path.dirname(name) or ".")
    package.add_file(name, package.library if file.is_include_file else package.files)


def _chosen(entry: str, flags: Set[str], package: Package) -> str:
    """What is left of an entry such as `tool_icarus ? (a.v)`, which may be nothing."""

    def value(found: re.Match[str]) -> str:
        return found[3] if (found[2] in flags) != bool(found[1]) else ""

    text = entry
    while _CONDITIONAL.search(text):
        text = _CONDITIONAL.sub(value, text)
    if "?" in text:
        raise RtlbenchError(f"{package.manifest}: expected FLAG ? (VALUE), not {entry!r}")
    return text.strip()


def _without_version(name: str) -> str:
    """From a name such as >=vendor:library:core:1.2, or an old one such as core-1.2."""
    parts = name.lstrip("<>=^~").split(":")
    if len(parts) == 1:
        parts = ["", "", re.sub(r"(-\d[^-]*)?(-r\d+)?$", "", parts[0], count=1)]
    return ":".join(parts[:3]).lower()
