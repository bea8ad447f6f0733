"""Verdicts saved across runs, in SQLite. They only save time, so trouble here fails nothing."""

import hashlib
import sqlite3
import threading
from contextlib import suppress
from pathlib import Path

import msgspec

from pytest_rtlbench.records import Verdict

_decode = msgspec.msgpack.Decoder(Verdict).decode


def checker_version() -> bytes:
    """A digest of the code that decides verdicts, so that no one has to remember to raise it."""
    here = Path(__file__).parent
    sources = [
        *sorted(here.glob("*.py")),
        here.parent / "records.py",
        here.parent / "verilog/__init__.py",
    ]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


class SavedVerdicts:
    def __init__(self, path: Path | None) -> None:
        """Without a path, or if the file cannot be used, nothing is read or saved."""
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None
        if path is not None:
            with suppress(sqlite3.Error, OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                self._database = sqlite3.connect(path, timeout=30, check_same_thread=False)
                # SQLite does not wait for this lock. Whoever holds it is doing the same thing.
                with suppress(sqlite3.OperationalError):
                    self._database.execute("PRAGMA journal_mode = WAL")
                self._database.execute("PRAGMA synchronous = NORMAL")
                self._database.execute(
                    "CREATE TABLE IF NOT EXISTS verdicts (key BLOB PRIMARY KEY, verdict BLOB)"
                )

    def get(self, key: bytes) -> Verdict | None:
        with self._lock, suppress(sqlite3.Error, msgspec.DecodeError):
            if self._database:
                query = "SELECT verdict FROM verdicts WHERE key = ?"
                for (saved,) in self._database.execute(query, (key,)).fetchall():
                    return _decode(saved)
        return None

    def put(self, verdicts: dict[bytes, Verdict]) -> None:
        rows = [(key, msgspec.msgpack.encode(verdict)) for key, verdict in verdicts.items()]
        with self._lock, suppress(sqlite3.Error):
            if self._database and rows:
                with self._database:
                    self._database.executemany("REPLACE INTO verdicts VALUES (?, ?)", rows)

    def close(self) -> None:
        with self._lock:
            if self._database:
                self._database.close()
                self._database = None
