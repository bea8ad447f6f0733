"""RTL-Repo's parquet files: the official ones, and those that `rtlbench build` writes."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.records import Problem
from pytest_rtlbench.suites.lines import LineSuite, Place, question
from pytest_rtlbench.suites.sources import file_digest
from pytest_rtlbench.support.files import reading


class RtlRepo(LineSuite):
    """A row's task id is its number in the file."""

    def read(self) -> Iterator[Problem]:
        names = ["repo_name", "next_line", "cropped_code", "level", "file_path"]
        batches = self._columns(names).to_batches(max_chunksize=100)
        for number, row in enumerate(row for batch in batches for row in batch.to_pylist()):
            for name in names[:3]:
                if not isinstance(row[name], str):
                    raise RtlbenchError(f"{self.path}: row {number} has no text in {name}")
            yield Problem(
                f"{number:04d}",
                question(row["cropped_code"]),
                target=row["next_line"],
                level=level_name(row["level"]),
                repo=row["repo_name"],
                file=row["file_path"],
            )

    def identify(self) -> str:
        return file_digest(self.path)

    def place(self, problem: Problem) -> Place:
        (row,) = self._places.slice(int(problem.task_id), 1).to_pylist()
        return Place(**row | {"context": row["context"] or []})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_places"}

    @cached_property
    def _places(self) -> Any:
        # Nearly all of the file, and needed only for prompts. all_code is never read.
        return self._columns(list(Place._fields))

    def _columns(self, names: list[str]) -> Any:
        import pyarrow.parquet

        try:
            with reading(self.path), self.path.open("rb") as file:
                parquet = pyarrow.parquet.ParquetFile(file)
                for name in {*names, *Place._fields} - set(parquet.schema_arrow.names):
                    raise RtlbenchError(f"{self.path} lacks RTL-Repo's column {name!r}")
                return parquet.read(names, use_threads=False)
        except pyarrow.ArrowException as error:
            raise RtlbenchError(f"{self.path} is not a readable parquet file: {error}") from None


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
