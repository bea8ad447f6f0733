"""Reading a Bender.yml, and finding the dependencies that Bender has checked out."""

import glob
import os
import re
from collections.abc import Callable, Set
from pathlib import Path
from typing import Any

from msgspec import Struct

from pytest_rtlbench.config.catalog import Scalar, as_text, checked, read_yaml
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.importing.file_lists import read_file_list
from pytest_rtlbench.importing.packages import Package

BENDER = "Bender.yml"
TARGETS = frozenset({"rtl", "simulation"})
# Bender suggests `test`. Packages also use `tb`, and such names as `fifo_test`.
_TEST_TARGET = re.compile(r"(.*[_.-])?(tests?|tb|testbench)([_.-].*)?")


class _Conditional(Struct):
    """A define's value, an include folder or a dependency, for some targets alone."""

    target: str = "*"
    value: Scalar = None
    dir: str = ""
    path: str = ""


class _Group(Struct):
    """Files with their settings, or else one file with its language."""

    target: str = "*"
    files: "list[str | _Group | None] | None" = None
    include_dirs: list[str | _Conditional] | None = None
    defines: dict[str, Scalar | _Conditional] | None = None
    external_flists: list[str] | None = None
    sv: str | None = None
    v: str | None = None


class _About(Struct):
    name: str


class _Manifest(Struct):
    package: _About
    dependencies: dict[str, str | _Conditional] | None = None
    sources: list[str | _Group | None] | _Group | None = None
    export_include_dirs: list[str | _Conditional] | None = None


def read_bender(package: Package, targets: Set[str]) -> None:
    """Fill in the package from its manifest, for these targets."""
    path = package.manifest
    manifest = checked(read_yaml(path), _Manifest, path, "")
    package.names = [manifest.package.name.lower()]
    sources = manifest.sources
    whole = _Group(
        files=[sources] if isinstance(sources, _Group) else sources,
        include_dirs=manifest.export_include_dirs,
    )

    def is_design(target: str) -> bool:
        return _holds(target, targets.__contains__, path)

    def is_test(target: str) -> bool:
        return _holds(target, lambda x: x in targets or bool(_TEST_TARGET.fullmatch(x)), path)

    _add_group(package, whole, is_design)
    with_tests = Package(manifest=path, within=package.within, encoding=package.encoding)
    _add_group(with_tests, whole, is_test)
    package.add_tests(with_tests)
    package.defines |= {f"TARGET_{re.sub(r'[.-]', '_', x).upper()}": "1" for x in sorted(targets)}
    for name, stated in (manifest.dependencies or {}).items():
        dependency = stated if isinstance(stated, _Conditional) else _Conditional()
        if is_design(dependency.target) or is_test(dependency.target):
            package.needs[name.lower()] = (
                package.place(dependency.path) if dependency.path else None
            )


def checkouts(root: Package, name: str, stated: Path | None) -> list[Path]:
    """Where a dependency's manifest may be, in the order of Bender's own choice."""
    local, lock = root.place("Bender.local"), root.place("Bender.lock")
    named = [
        _setting(root, local, "overrides", name, "path"),
        _setting(root, lock, "packages", name, "source", "path"),
    ]
    folders = [*(root.place(each) for each in named if each), *filter(None, [stated])]
    if workspace := _setting(root, root.manifest, "workspace", "checkout_dir"):
        folders.append(root.place(workspace) / name)
    database = root.place(_setting(root, local, "database") or ".bender") / "git/checkouts"
    # A folder is named for the package and a digest. Those of earlier URLs stay behind.
    found = [x for x in database.glob("*/") if x.name.lower().rpartition("-")[0] == name]
    folders += sorted(found, key=os.path.getmtime, reverse=True)
    return [folder / BENDER for folder in folders]


def _setting(root: Package, path: Path, *keys: str) -> str:
    """Bender's names have no case, and its versions write the lock file's keys in either."""
    value: Any = read_yaml(path) if root.may_read(path) and os.path.isfile(path) else {}
    for key in keys:
        entries = value.items() if isinstance(value, dict) else ()
        value = next((each for name, each in entries if str(name).lower() == key), None)
    return value if isinstance(value, str) else ""


def _add_group(package: Package, group: _Group, holds: Callable[[str], bool]) -> None:
    if not holds(group.target):
        return
    for folder in group.include_dirs or ():
        if isinstance(folder, str):
            package.add_include(os.path.expandvars(folder))
        elif holds(folder.target):
            package.add_include(os.path.expandvars(folder.dir or folder.path))
    for name, stated in (group.defines or {}).items():
        define = stated if isinstance(stated, _Conditional) else _Conditional(value=stated)
        if holds(define.target):
            text = name if define.value is None else f"{name}={as_text(define.value)}"
            package.define(text, str(package.manifest))
    for name in group.external_flists or ():
        _add_file_list(package, os.path.expandvars(name))
    for entry in filter(None, [group.sv, group.v, *(group.files or ())]):
        if isinstance(entry, _Group):
            _add_group(package, entry, holds)
            continue
        spelt, matches = os.path.expandvars(entry), []
        if package.may_read(package.place(spelt)):
            matches = glob.glob(spelt, root_dir=package.manifest.parent, recursive=True)
        for each in sorted(matches) or [spelt]:
            package.add_file(each, package.files)


def _add_file_list(package: Package, name: str) -> None:
    if path := package.existing(name, os.path.isfile):
        try:
            read_file_list(path, package)
        except RtlbenchError as error:
            package.ignored.append(f"the rest of {name} ({error})")
        for paths in (package.files, package.library, package.include):
            paths[:] = filter(package.may_read, paths)


def _holds(expression: str, is_set: Callable[[str], bool], path: Path) -> bool:
    """Work out a target expression, such as all(rtl, not(fpga))."""
    words = re.findall(r"[\w.-]+|\S", expression.lower())[::-1]
    fault = RtlbenchError(
        f"{path}: the target {expression!r} is not a name, all(...), any(...) or not(...)"
    )

    def takes(word: str) -> bool:
        return words[-1:] == [word] and bool(words.pop())

    def term() -> bool:
        if takes("*"):
            return True
        name = words.pop() if words and re.match(r"[\w.]", words[-1]) else ""
        if name and name not in ("all", "any", "not"):
            return is_set(name)
        if not takes("("):
            raise fault
        values = []
        while not takes(")"):
            values.append(term())
            if not takes(",") and words[-1:] != [")"]:
                raise fault
        if name in ("", "not") and len(values) != 1:
            raise fault
        if name == "not":
            return not values[0]
        return any(values) if name == "any" else all(values)

    value = term()
    if words:
        raise fault
    return value
