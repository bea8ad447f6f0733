"""RTL-Repo's parquet files: the official ones, and those that `rtlbench build` writes."""

import re
import threading
import weakref
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import msgspec

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.problems import LineProblem
from pytest_rtlbench.suites.lines import LineSuite, Place, question
from pytest_rtlbench.suites.sources import file_digest
from pytest_rtlbench.support.parquet import parquet_columns, parquet_rows
from pytest_rtlbench.support.spool import Span, Spool

_ONE_AT_A_TIME = threading.Lock()


class RtlRepo(LineSuite):
    """A suite in RTL-Repo's parquet files. A row's task id is its number in the file."""

    def read(self) -> Iterator[LineProblem]:
        names = ["repo_name", "next_line", "cropped_code", "level", "file_path"]
        if missing := {*names, *Place._fields}.difference(parquet_columns(self.path)):
            raise RtlbenchError(f"{self.path} lacks RTL-Repo's column {min(missing)!r}")
        for number, row in enumerate(parquet_rows(self.path, names)):
            for name in names[:3]:
                if not isinstance(row[name], str):
                    raise RtlbenchError(f"{self.path}: row {number} has no text in {name}")
            yield LineProblem(
                f"{number:04d}",
                question(row["cropped_code"]),
                target=row["next_line"],
                level=level_name(row["level"]),
                repo=row["repo_name"],
                file=row["file_path"],
            )

    def identify(self) -> str:
        return file_digest(self.path)

    def place(self, problem: LineProblem) -> Place:
        with _ONE_AT_A_TIME:
            spool, spans = self._places
        row = msgspec.msgpack.decode(spool.read(spans[int(problem.task_id)]))
        return Place(**row | {"context": row["context"] or []})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_places"}

    @cached_property
    def _places(self) -> tuple[Spool, list[Span]]:
        """Only prompts need the repositories' files, which are too many to keep in memory."""
        spool = Spool()
        weakref.finalize(self, spool.close)
        rows = parquet_rows(self.path, list(Place._fields))
        return spool, [spool.add(msgspec.msgpack.encode(row)) for row in rows]


def level_name(level: object) -> str | None:
    """ctx_64k, from 64k, 64, 64000 or 65536."""
    size = re.fullmatch(r"(\d+)(?:\.0)?\s*(k?)", str(level).strip().lower())
    if not size:
        return None if level is None else "ctx_" + re.sub(r"\W", "_", str(level))
    number = int(size[1])
    if not size[2] and number >= 1000:
        number //= 1024 if number % 1024 == 0 and number % 1000 else 1000
    return f"ctx_{number}k"


SUITE = RtlRepo
