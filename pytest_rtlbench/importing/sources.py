"""The files that the command's SOURCE arguments stand for."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from pytest_rtlbench.datasets.repositories import cloned, is_url, name_sources
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.importing.decoding import require_encoding
from pytest_rtlbench.importing.file_lists import VERILOG, Listing, read_file_list, verilog_in
from pytest_rtlbench.importing.manifests import Manifests, is_manifest
from pytest_rtlbench.importing.output import MANIFEST

_MOST_FILES = 20_000


class Sources(NamedTuple):
    """What was named, and all that was seen beside it."""

    listing: Listing
    # Every file in the named folders, among which includes and tests are looked for.
    everything: list[Path]
    # For a clone's folder, the repository's name, to be used in messages.
    clones: dict[Path, str]
    # The folder of each SOURCE.
    roots: list[Path]

    def readable(self, message: str) -> str:
        """With paths as the user knows them."""
        for folder, name in self.clones.items():
            message = message.replace(str(folder), name)
        return message.replace(os.path.join(Path.cwd(), ""), "") if Path.cwd().name else message


def find_sources(
    names: Sequence[str],
    defines: Sequence[str],
    include: Sequence[Path],
    stack: ExitStack,
    encoding: str | None = None,
) -> Sources:
    """A clone lasts as long as `stack`."""
    if encoding is not None:
        require_encoding(encoding)
    listing, everything, clones = Listing(encoding=encoding), list[Path](), {}
    roots, named_manifests, folders = list[Path](), list[Path](), dict[Path, list[Path]]()
    for name in names:
        path = Path(os.path.abspath(Path(name).expanduser()))
        if is_url(name):
            (source,) = name_sources([name])
            path = stack.enter_context(cloned(source))
            clones[path] = source.name
        roots.append(path if path.is_dir() else path.parent)
        if path.is_dir():
            # A link in someone else's repository could lead to any file of this machine.
            found = [file for file in _walk(path) if path not in clones or not file.is_symlink()]
            folders[path] = [file for file in found if file.suffix.lower() in VERILOG]
            everything += found
        elif not path.is_file():
            raise RtlbenchError(f"{name} is no folder, file or git URL")
        elif path.suffix.lower() in VERILOG:
            listing.files.append(path)
            listing.library += verilog_in(path.parent)
        elif path.suffix.lower() in (".f", ".flist", ".lst"):
            read_file_list(path, listing)
        elif is_manifest(path):
            named_manifests.append(path)
            everything += _walk(path.parent)
        else:
            raise RtlbenchError(
                f"{name} is neither Verilog (.v, .sv), a file list (.f), a .core nor a Bender.yml"
            )
    for define in defines:
        listing.define(define, "--define")
    for folder in include:
        if not folder.is_dir():
            raise RtlbenchError(f"--include: {folder} is no folder")
    listing.include[:0] = [Path(os.path.abspath(folder)) for folder in include]
    everything = list(dict.fromkeys(everything))
    manifests = Manifests(listing, everything, list(clones), roots)
    dependencies = manifests.add_named(named_manifests)
    for folder, files in folders.items():
        if folder in dependencies:
            listing.library += files
        else:
            listing.files += files
            manifests.add_settings_in(folder)
    listing.files = list(dict.fromkeys(listing.files))
    named = set(listing.files)
    listing.library = [path for path in dict.fromkeys(listing.library) if path not in named]
    if len(listing.files) > _MOST_FILES:
        raise RtlbenchError(f"the sources have more than the limit of {_MOST_FILES:,} files")
    return Sources(listing, list(dict.fromkeys([*everything, *listing.files])), clones, roots)


def _walk(root: Path) -> Iterator[Path]:
    """Hidden folders are left out, and so are Python's and those that an import has written."""
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if MANIFEST in names or "pyvenv.cfg" in names:
            folders.clear()
        else:
            paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
            yield from (path for path in paths if path.is_file())
