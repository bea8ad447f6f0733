"""Where the sandboxes' folders are made, and whether there is room to write in them."""

import os
import shutil
import tempfile

from pytest_rtlbench.errors import ToolError

_IN_MEMORY = "/dev/shm"
_LEAST_FREE_BYTES = 16 << 20
_ADVICE = "Make room there, or set TMPDIR to another folder"


def new_folder() -> str:
    """Make one in memory where there is room: files on a disk are a tenth of a design's cost."""
    usable = "TMPDIR" not in os.environ and os.access(_IN_MEMORY, os.W_OK)
    parent = _IN_MEMORY if usable and shutil.disk_usage(_IN_MEMORY).free > 4 << 30 else None
    return os.path.realpath(tempfile.mkdtemp(prefix="rtlbench-", dir=parent))


def require_room(folder: str) -> None:
    """Raise ToolError if a program's writes in this folder may have been lost.

    Icarus carries on in silence when a write fails. The margin is for another job that has filled
    the disk and left it again. Only a write shows a quota, or that no more files can be made.
    """
    disk, probe = shutil.disk_usage(folder), f"{folder}/rtlbench-room"
    place = f"the temporary folder {os.path.dirname(folder)}"
    if disk.total and disk.free < min(_LEAST_FREE_BYTES, disk.total // 4):
        raise ToolError(f"{place} is nearly full. {_ADVICE}")
    try:
        with open(probe, "wb", buffering=0) as file:
            file.write(b"\n")
        os.unlink(probe)
    except OSError as error:
        raise ToolError(f"cannot write in {place}: {error.strerror}. {_ADVICE}") from None
