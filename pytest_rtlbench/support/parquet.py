"""Parquet files, a few rows at a time. arro3 is a quarter of the size of pyarrow."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.support.files import Row, reading
from pytest_rtlbench.support.text import clip

ROWS_IN_A_BATCH = 32
_ROWS_IN_A_GROUP = 1024
_ENDING = b"PAR1"


def is_parquet(path: Path) -> bool:
    """False also for a file whose download was cut short."""
    with reading(path), path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - len(_ENDING), 0))
        return file.read() == _ENDING


@contextmanager
def _faults_as(message: str) -> Iterator[None]:
    # arro3 raises plain Exceptions, and Rust's panics, which are only BaseExceptions.
    try:
        yield
    except (KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        raise RtlbenchError(f"{message}: {clip(str(error), 200)}") from None


def _batches(path: Path) -> Any:
    from arro3.io import read_parquet

    if not is_parquet(path):
        raise RtlbenchError(f"{path} is not a readable parquet file: it does not end as one does")
    with _faults_as(f"{path} is not a readable parquet file"):
        return read_parquet(path, batch_size=ROWS_IN_A_BATCH)


def parquet_columns(path: Path) -> list[str]:
    return list(_batches(path).schema.names)


def parquet_rows(path: Path, columns: list[str] | None = None) -> Iterator[Row]:
    batches = _batches(path)
    with _faults_as(f"{path} is not a readable parquet file"):
        for batch in batches:
            yield from batch.select(columns or batch.column_names).to_struct_array().to_pylist()


def write_parquet(batches: Any, path: Path) -> None:
    import arro3.io

    with path.open("wb") as file, _faults_as(f"cannot write in {path.parent}"):
        arro3.io.write_parquet(
            batches, file, compression="zstd(3)", max_row_group_size=_ROWS_IN_A_GROUP
        )


def copy_parquet_without(path: Path, rows: set[int], out: Path) -> None:
    """The copy has the same types and metadata."""
    from arro3 import compute, core

    masks, start = [], 0
    for batch in _batches(path):
        kept = [start + number not in rows for number in range(batch.num_rows)]
        masks.append(core.Array(kept, core.DataType.bool()))
        start += batch.num_rows
    write_parquet(compute.filter(_batches(path), core.ChunkedArray(masks)), out)
