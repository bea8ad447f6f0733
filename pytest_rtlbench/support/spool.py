"""A temporary file for data that would otherwise make memory grow with the run."""

import os
import tempfile
from contextlib import suppress

from pytest_rtlbench.errors import FatalError

# Where a piece starts, and its length.
Span = tuple[int, int]


class Spool:
    """A temporary file to which bytes are added at the end, and read back in any order."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def add(self, content: bytes) -> Span:
        try:
            span = self._file.tell(), self._file.write(content)
            self._file.flush()
        except OSError as error:
            raise FatalError(f"cannot write in {tempfile.gettempdir()}: {error.strerror}") from None
        return span

    def read(self, span: Span) -> bytes:
        return os.pread(self._file.fileno(), span[1], span[0])

    def close(self) -> None:
        # On a full disk this fails as the write did, and that has been reported.
        with suppress(OSError):
            self._file.close()
