"""Adding what manifests name to a listing, with those of their dependencies that are at hand."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.importing.bender import BENDER, TARGETS, checkouts, read_bender
from pytest_rtlbench.importing.file_lists import Listing
from pytest_rtlbench.importing.fusesoc import read_core
from pytest_rtlbench.importing.packages import Package


def is_manifest(path: Path) -> bool:
    return path.name.lower() == BENDER.lower() or path.suffix.lower() == ".core"


class Manifests:
    """The manifests among the sources. Nothing is ever fetched."""

    def __init__(
        self, listing: Listing, everything: list[Path], clones: list[Path], roots: list[Path]
    ) -> None:
        """`listing` must have the user's own defines already. `roots` has each SOURCE's folder."""
        self._listing, self._everything = listing, everything
        self._clones, self._roots = clones, roots
        chosen = (name for name in listing.defines if name.startswith("TARGET_"))
        self._targets = TARGETS | {name.removeprefix("TARGET_").lower() for name in chosen}

    def add_named(self, paths: list[Path]) -> set[Path]:
        """Returns the folders of their dependencies, which give no problems even as a SOURCE."""
        listing, packages = self._listing, [self._read(path, is_top=True) for path in paths]
        used = {path for package in packages for path in self._add_settings(package)}
        tops = [package for package in packages if package.manifest not in used]
        # What is a test for one manifest may be the design of another.
        designs = {path for package in tops for path in package.files}
        for package in tops:
            listing.files += package.files + package.tests
            listing.tests += [path for path in package.tests if path not in designs]
            listing.ignored += package.ignored
        folders = {path.parent if is_manifest(path) else path for path in used}
        return folders - {package.manifest.parent for package in tops}

    def add_settings_in(self, folder: Path) -> None:
        """Of the manifests at its root. Its files are found without them."""
        for path in self._everything:
            if path.parent == folder and is_manifest(path):
                try:
                    self._add_settings(self._read(path, is_top=True))
                except RtlbenchError as error:
                    self._listing.ignored.append(str(error))

    def _add_settings(self, root: Package) -> list[Path]:
        """Returns the manifests and plain folders that stand for its dependencies."""
        listing, packages, seen = self._listing, [root], set(root.names)
        used: list[Path] = []
        for package in packages:
            for name in [name for name in package.needs if name not in seen]:
                seen.add(name)
                if found := next(self._candidates(root, package, name), None):
                    packages.append(self._read(found, is_top=False))
                    used.append(found)
                elif plain := [folder for folder in self._roots if folder.name.lower() == name]:
                    used.append(plain[0])
                else:
                    listing.lacking.append(name)
        macros = {name for package in packages for name in package.macros}
        for package in packages:
            listing.library += package.library + (package.files if package is not root else [])
            listing.include += [x for x in package.include if x not in listing.include]
            passed = {name: value for name, value in package.passed_on.items() if name in macros}
            for name, value in (package.defines | passed).items():
                if name not in listing.defines:
                    listing.defines[name] = value
                    listing.implied.add(name)
        return used

    def _candidates(self, root: Package, user: Package, name: str) -> Iterator[Path]:
        """A SOURCE comes first, since the user has chosen it."""
        known = self._by_name.get(name, [])
        yield from (path for path in known if path.parent in self._roots)
        if root.manifest.suffix.lower() != ".core":
            for path in checkouts(root, name, user.needs[name]):
                if root.may_read(path) and user.may_read(path) and os.path.isfile(path):
                    yield path
        yield from known

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in filter(is_manifest, self._everything):
            # A damaged manifest that nothing may need must not stop the import.
            with suppress(RtlbenchError):
                for name in self._read(path, is_top=False).names:
                    found.setdefault(name, []).append(path)
        return found

    def _read(self, path: Path, *, is_top: bool) -> Package:
        clone = next((folder for folder in self._clones if path.is_relative_to(folder)), None)
        package = Package(manifest=path, within=clone, encoding=self._listing.encoding)
        try:
            if path.suffix.lower() == ".core":
                read_core(package, is_top=is_top)
            else:
                read_bender(package, self._targets)
        except RecursionError:
            raise RtlbenchError(f"{path} is nested too deeply, or contains itself") from None
        return package
