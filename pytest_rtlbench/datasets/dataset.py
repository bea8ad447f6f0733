"""Writing samples as parquet, in the official data set's columns and file names."""

import re
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.support.files import replacing

_TEXT = pa.string()
_INDEX = "__index_level_0__"
_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("repo_name", "file_path", "next_line"), _TEXT),
        "context": pa.list_(pa.struct({"path": _TEXT, "snippet": _TEXT})),
        **dict.fromkeys(("created_at", "all_code", "cropped_code", "level"), _TEXT),
    }
)


class DatasetWriter:
    """Writes the test and train splits of a built suite."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        if folder.is_file() or any(folder.glob("data/*.parquet")):
            raise RtlbenchError(f"{folder} already holds data. Choose another folder.")

    @staticmethod
    def spool(rows: list[dict[str, Any]], path: Path) -> Path:
        """One repository's rows wait on disk, since the split is known only after the last."""
        pq.write_table(pa.Table.from_pylist(rows, _SCHEMA), path)
        return path

    def write(self, parts: dict[str, list[Path]]) -> str:
        """Returns the suites' entries for benchmarks.yaml."""
        name = re.sub(r"^(?![A-Za-z])", "rtl_", re.sub(r"[^\w-]", "_", self._folder.resolve().name))
        entries = {}
        for part, spooled in parts.items():
            path, start = self._folder / "data" / f"{part}-00000-of-00001.parquet", 0
            schema = _SCHEMA.append(pa.field(_INDEX, pa.int64()))
            with (
                replacing(path) as partial,
                pq.ParquetWriter(partial, schema, compression="zstd") as writer,
            ):
                for table in map(pq.read_table, spooled):
                    writer.write_table(
                        table.append_column(_INDEX, [range(start, start + len(table))])
                    )
                    start += len(table)
            entries[name if part == "test" else f"{name}_train"] = {
                "kind": "rtl_repo",
                "path": str(path),
            }
        return yaml.safe_dump({"suites": entries})
