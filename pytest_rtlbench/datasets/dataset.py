"""Writing samples as parquet, in the official data set's columns and file names."""

import re
from pathlib import Path

import yaml
from arro3.core import DataType, Field, Schema
from arro3.io import read_json

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.support.files import Row, read_jsonl, replacing, write_jsonl
from pytest_rtlbench.support.parquet import ROWS_IN_A_BATCH, write_parquet

_INDEX = "__index_level_0__"


def _texts(*names: str) -> list[Field]:
    return [Field(name, DataType.string()) for name in names]


_SCHEMA = Schema(
    [
        *_texts("repo_name", "file_path", "next_line"),
        Field(
            "context", DataType.list(Field("element", DataType.struct(_texts("path", "snippet"))))
        ),
        *_texts("created_at", "all_code", "cropped_code", "level"),
        Field(_INDEX, DataType.int64()),
    ]
)


class DatasetWriter:
    """A writer of the test and train splits of a built suite."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        if folder.is_file() or any(folder.glob("data/*.parquet")):
            raise RtlbenchError(f"{folder} already holds data. Choose another folder.")

    @staticmethod
    def spool(rows: list[Row], path: Path) -> Path:
        """One repository's rows wait on disk, since the split is known only after the last."""
        write_jsonl(path, rows)
        return path

    def write(self, parts: dict[str, list[Path]], scratch: Path) -> str:
        """Returns the suites' entries for benchmarks.yaml."""
        name = re.sub(r"^(?![A-Za-z])", "rtl_", re.sub(r"[^\w-]", "_", self._folder.resolve().name))
        entries = {}
        for part, spooled in parts.items():
            path, joined = self._folder / "data" / f"{part}-00000-of-00001.parquet", scratch / part
            rows = (row for each in spooled for _, row in read_jsonl(each))
            write_jsonl(joined, (row | {_INDEX: number} for number, row in enumerate(rows)))
            with replacing(path) as partial:
                write_parquet(read_json(joined, _SCHEMA, batch_size=ROWS_IN_A_BATCH), partial)
            entries[name if part == "test" else f"{name}_train"] = {
                "kind": "rtl_repo",
                "path": str(path),
            }
        return yaml.safe_dump({"suites": entries})
