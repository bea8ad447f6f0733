"""Results saved across runs, in SQLite. They only save time, so trouble here fails nothing."""

import hashlib
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from pytest_rtlbench.records import Verdict
from pytest_rtlbench.sandbox import evidence
from pytest_rtlbench.simulators.base import DesignError

T = TypeVar("T")


def judge_version() -> bytes:
    """A digest of the code that decides verdicts, so that no one has to remember to raise it."""
    package = Path(__file__).parents[1]
    sources = [
        path
        for part in ("audit", "judging", "sandbox", "simulators", "verilog")
        for path in (package / part).rglob("*")
        if path.suffix in (".py", ".sv", ".v")
    ]
    sources = [*sorted(sources), package / "records.py"]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


class Cache:
    """Verdicts, and what was learnt from references. Processes may share the file."""

    def __init__(self, path: Path | None, setup: object) -> None:
        """Only results of this code with the same `setup` are read. With no path, none are."""
        self._lock, self._path = threading.Lock(), path
        self._version = judge_version() + msgspec.msgpack.encode(setup)
        self._database: sqlite3.Connection | None = None
        if path is not None:
            with self._rebuilt_if_damaged():
                self._open(path)

    def key(self, *about: object) -> bytes:
        return hashlib.sha256(self._version + msgspec.msgpack.encode(about)).digest()

    def get(self, key: bytes, kind: type[T]) -> T | None:
        with self._lock, self._rebuilt_if_damaged():
            if self._database:
                query = "SELECT value FROM results WHERE key = ? AND kind = ?"
                for (saved,) in self._database.execute(query, (key, kind.__name__)).fetchall():
                    return msgspec.msgpack.decode(saved, type=kind)
        return None

    @contextmanager
    def saving(self) -> Iterator[dict[bytes, object]]:
        """Save what the block puts into this, unless a tool fails in it with no explanation."""
        results, before = dict[bytes, object](), evidence.unexplained_failures
        try:
            yield results
        finally:
            if evidence.unexplained_failures == before:
                self._put(dict(results))

    def remember(self, about: object, kind: type[T], learn: Callable[[], T]) -> T:
        """Give the saved result of `learn`, or call it. A DesignError is a result too."""
        key = self.key(kind.__name__, about)
        if (saved := self.get(key, kind)) is not None:
            return saved
        if failure := self.get(key, Verdict):
            raise DesignError(failure)
        with self.saving() as results:
            try:
                results[key] = learnt = learn()
            except DesignError as error:
                results[key] = error.verdict
                raise
        return learnt

    def _put(self, results: Mapping[bytes, object]) -> None:
        rows = [
            (key, type(result).__name__, msgspec.msgpack.encode(result))
            for key, result in results.items()
            # A harness remembers its reference's crash, and gives that verdict later too.
            if not isinstance(result, Verdict) or result.reason != "unexplained"
        ]
        with self._lock, self._rebuilt_if_damaged():
            if self._database and rows:
                with self._database:
                    self._database.executemany("REPLACE INTO results VALUES (?, ?, ?)", rows)

    def _open(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(path, timeout=30, check_same_thread=False)
        # SQLite does not wait for this lock. Whoever holds it is doing the same thing.
        with suppress(sqlite3.OperationalError):
            self._database.execute("PRAGMA journal_mode = WAL")
        self._database.execute("PRAGMA synchronous = NORMAL")
        self._database.execute(
            "CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, kind TEXT, value BLOB)"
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

    def close(self) -> None:
        with self._lock:
            if self._database:
                self._database.close()
                self._database = None
