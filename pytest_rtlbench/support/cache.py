"""The folder for downloads, the simulator and saved verdicts."""

import os
import tempfile
from pathlib import Path

import platformdirs

from pytest_rtlbench.errors import FatalError


def cache_dir() -> Path:
    chosen = os.environ.get("RTLBENCH_CACHE") or platformdirs.user_cache_dir("rtlbench")
    return Path(chosen).expanduser().absolute()


def writable_cache_dir() -> Path:
    folder = cache_dir()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise FatalError(
            f"cannot write in {folder}: {error.strerror}. Set RTLBENCH_CACHE to another folder."
        ) from None
    return folder
