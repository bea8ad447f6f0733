"""Reading a repository's Verilog files, from a folder or a git URL."""

import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from pytest_rtlbench.datasets.recipe import Repository, SkippedError
from pytest_rtlbench.errors import RtlbenchError

_MOST_FILE_BYTES = 2 << 20
_URL = re.compile(r"(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")


class Source(NamedTuple):
    """Where a repository is, and what its samples call it."""

    name: str
    location: str
    created_at: str = ""
    # One of many that a search found: if it cannot be cloned, the others go on.
    optional: bool = False


def name_sources(locations: list[str]) -> list[Source]:
    """A URL is named owner/repository. A folder has its own name, with its parent's if shared."""
    parts = {}
    for location in locations:
        if _URL.match(location):
            parts[location] = re.split(r"[/:]", location.rstrip("/").removesuffix(".git"))[-2:]
        elif Path(location).is_dir():
            parts[str(Path(location).resolve())] = list(Path(location).resolve().parts[-2:])
        else:
            raise RtlbenchError(f"{location} is neither a folder nor a git URL")
    uses = Counter(names[-1] for names in parts.values())
    sources: list[Source] = []
    for location, names in parts.items():
        short = not _URL.match(location) and uses[names[-1]] == 1
        # What stands before an @ may be a token.
        name = names[-1] if short else "/".join(names).rpartition("@")[2]
        if any(source.name == name for source in sources):
            raise RtlbenchError(f"two repositories are named {name}")
        sources.append(Source(name, location))
    return sources


def read_repository(
    source: Source, extensions: tuple[str, ...], warn: Callable[[str], None]
) -> Repository:
    if not _URL.match(source.location):
        return Repository(
            source.name, source.created_at, _files(Path(source.location), extensions, warn)
        )
    with cloned(source) as folder:
        return Repository(source.name, source.created_at, _files(folder, extensions, warn))


def is_url(location: str) -> bool:
    return bool(_URL.match(location))


@contextmanager
def cloned(source: Source) -> Iterator[Path]:
    """A temporary folder with the newest commit of a git URL."""
    with tempfile.TemporaryDirectory(prefix="rtlbench-") as folder:
        command = [
            "git",
            "-c",
            "core.autocrlf=false",
            "clone",
            "-q",
            "--depth=1",
            "--",
            source.location,
            folder,
        ]
        environment = os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1"}
        try:
            subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        except FileNotFoundError:
            raise RtlbenchError("reading a URL needs git, which is not installed") from None
        except subprocess.CalledProcessError as error:
            kind = SkippedError if source.optional else RtlbenchError
            raise kind(f"cannot clone {source.name}: {' '.join(error.stderr.split())}") from None
        yield Path(folder)


def _files(root: Path, extensions: tuple[str, ...], warn: Callable[[str], None]) -> dict[str, str]:
    files = {}
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if (
                path.is_symlink()
                or not path.is_file()
                or not path.name.lower().endswith(extensions)
            ):
                continue
            name = path.relative_to(root).as_posix()
            try:
                if path.stat().st_size > _MOST_FILE_BYTES:
                    warn(f"{name} is left out: it is larger than {_MOST_FILE_BYTES >> 20} MiB")
                else:
                    # From bytes, so that CRLF stays, as it does in the official data.
                    files[name.encode().decode()] = path.read_bytes().decode("utf-8-sig")
            except UnicodeError:
                warn(f"{name} is left out: it cannot be decoded as UTF-8")
            except OSError as error:
                warn(f"{name} is left out: {error.strerror}")
    return files
