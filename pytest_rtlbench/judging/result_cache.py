"""Results saved across runs, in SQLite. They only save time, so trouble here fails nothing."""

import hashlib
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from pytest_rtlbench.records import Verdict

T = TypeVar("T")
_decode = msgspec.msgpack.Decoder(Verdict).decode


def judge_version() -> bytes:
    """A digest of the code that decides verdicts, so that no one has to remember to raise it."""
    package = Path(__file__).parents[1]
    sources = [
        path
        for part in ("audit", "judging", "sandbox", "verilog")
        for path in (package / part).rglob("*")
        if path.suffix in (".py", ".sv")
    ]
    sources = [*sorted(sources), package / "records.py"]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


class SavedResults:
    """A cache of verdicts and of what was learnt from references. Processes may share it."""

    def __init__(self, path: Path | None) -> None:
        """Without a path, or if the file cannot be used, nothing is read or saved."""
        self._lock = threading.Lock()
        self._path = path
        self._database: sqlite3.Connection | None = None
        if path is not None:
            with self._rebuilt_if_damaged():
                self._open(path)

    def _open(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(path, timeout=30, check_same_thread=False)
        # SQLite does not wait for this lock. Whoever holds it is doing the same thing.
        with suppress(sqlite3.OperationalError):
            self._database.execute("PRAGMA journal_mode = WAL")
        self._database.execute("PRAGMA synchronous = NORMAL")
        self._database.execute(
            "CREATE TABLE IF NOT EXISTS verdicts (key BLOB PRIMARY KEY, verdict BLOB)"
        )
        self._database.execute(
            "CREATE TABLE IF NOT EXISTS lessons (key BLOB PRIMARY KEY, lesson BLOB)"
        )

    @contextmanager
    def _rebuilt_if_damaged(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, msgspec.DecodeError) as error:
            # SQLite's subclasses stand for a full disk, a lock and the like. This one is damage.
            if type(error) is sqlite3.DatabaseError and self._path and self._database:
                self._database.close()
                with suppress(sqlite3.Error, OSError):
                    for ending in ("", "-wal", "-shm"):
                        Path(f"{self._path}{ending}").unlink(missing_ok=True)
                    self._open(self._path)

    def get(self, key: bytes) -> Verdict | None:
        with self._lock, self._rebuilt_if_damaged():
            if self._database:
                query = "SELECT verdict FROM verdicts WHERE key = ?"
                for (saved,) in self._database.execute(query, (key,)).fetchall():
                    return _decode(saved)
        return None

    def put(self, verdicts: dict[bytes, Verdict]) -> None:
        rows = [(key, msgspec.msgpack.encode(verdict)) for key, verdict in verdicts.items()]
        with self._lock, self._rebuilt_if_damaged():
            if self._database and rows:
                with self._database:
                    self._database.executemany("REPLACE INTO verdicts VALUES (?, ?)", rows)

    def lesson(self, key: bytes, kind: type[T], learn: Callable[[], T]) -> T:
        """The saved result of `learn`, which is only called if there is none."""
        with self._lock, self._rebuilt_if_damaged():
            if self._database:
                query = "SELECT lesson FROM lessons WHERE key = ?"
                for (saved,) in self._database.execute(query, (key,)).fetchall():
                    return msgspec.msgpack.decode(saved, type=kind)
        learnt = learn()
        with self._lock, self._rebuilt_if_damaged():
            if self._database:
                with self._database:
                    row = key, msgspec.msgpack.encode(learnt)
                    self._database.execute("REPLACE INTO lessons VALUES (?, ?)", row)
        return learnt

    def close(self) -> None:
        with self._lock:
            if self._database:
                self._database.close()
                self._database = None
