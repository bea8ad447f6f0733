"""What one Bender.yml or FuseSoC core names."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pytest_rtlbench.importing.file_lists import VERILOG, Listing


@dataclass(kw_only=True)
class Package(Listing):
    """The listing of one manifest, without its dependencies."""

    manifest: Path
    # The names by which others may depend on it.
    names: list[str] = field(default_factory=list)
    # Its dependencies, each with its folder if the manifest gives one.
    needs: dict[str, Path | None] = field(default_factory=dict)
    # A core may set a parameter that only a dependency declares to be a macro.
    passed_on: dict[str, str] = field(default_factory=dict)
    macros: set[str] = field(default_factory=set)

    def place(self, name: str) -> Path:
        return Path(os.path.abspath(self.manifest.parent / name))

    def existing(self, name: str, is_there: Callable[[Path], bool]) -> Path | None:
        """A manifest often names what is generated or was not shipped, which is only noted."""
        path = self.place(name)
        if "\0" in name or not self.may_read(path):
            self.ignored.append(f"{name} (outside the repository)")
        elif not is_there(path):
            self.ignored.append(f"{name} (not there)")
        else:
            return path
        return None

    def add_file(self, name: str, files: list[Path]) -> None:
        if not name.lower().endswith(VERILOG):
            self.ignored.append(f"{name} (not Verilog)")
        elif path := self.existing(name, os.path.isfile):
            files.append(path)

    def add_include(self, name: str) -> None:
        if path := self.existing(name, os.path.isdir):
            self.include.append(path)

    def add_tests(self, other: "Package") -> None:
        """From the manifest as read for a test. Its defines are not the design's, and stay out."""
        self.tests += [path for path in other.files if path not in self.files]
        self.library += other.library
        self.include += other.include
        self.ignored += other.ignored
