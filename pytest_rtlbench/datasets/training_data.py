"""Reading training data of any shape as rows of text, and writing it again without some rows."""

import gzip
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.support.files import is_json_array, open_text, read_records, reading, replacing
from pytest_rtlbench.support.parquet import copy_parquet_without, parquet_rows

_VERILOG = (".v", ".sv", ".vh", ".svh")
_TABLES = (".jsonl", ".json", ".parquet", ".gz")
MOST_ROW_CHARACTERS = 8 << 20


class TrainingRow(NamedTuple):
    """One row of training data."""

    file: str
    # From 0. A Verilog file is one row.
    number: int
    # All the texts in the row, whatever its columns are called.
    parts: list[str]
    text: str


def data_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    visible = (
        each
        for each in path.rglob("*")
        if not any(part[0] == "." for part in each.relative_to(path).parts)
    )
    files = sorted(
        each for each in visible if each.is_file() and each.suffix.lower() in _VERILOG + _TABLES
    )
    if not files:
        raise RtlbenchError(f"{path} holds no Verilog, JSON or parquet file")
    # Beside Verilog, JSON files are the settings of tools.
    verilog = [each for each in files if each.suffix.lower() in _VERILOG]
    return [each for each in files if each.suffix.lower() != ".json"] if verilog else files


def training_rows(path: Path) -> Iterator[TrainingRow]:
    for file in data_files(path):
        has_text = False
        for number, record in enumerate(_records(file)):
            parts = list(_texts(record))
            text = "\n".join(parts)
            if len(text) > MOST_ROW_CHARACTERS:
                raise RtlbenchError(
                    f"{file}: row {number} is above the limit of {MOST_ROW_CHARACTERS:,} characters"
                )
            has_text = has_text or bool(text)
            yield TrainingRow(str(file), number, parts, text)
        if not has_text and file == path:
            # Token ids, say. Finding nothing in them would be false comfort.
            raise RtlbenchError(f"{file} holds no text to look in")


def _records(file: Path) -> Iterator[Any]:
    if file.suffix.lower() in _VERILOG:
        with reading(file), file.open(encoding="utf-8-sig", errors="replace") as text:
            yield text.read(MOST_ROW_CHARACTERS + 1)
    elif file.suffix.lower() == ".parquet":
        yield from parquet_rows(file)
    else:
        yield from (record for _, record in read_records(file))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        # A message's role would come between a prompt's header and its reply's body.
        for key, inner in value.items():
            if key not in ("role", "from"):
                yield from _texts(inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _texts(inner)


def write_without(file: Path, rows: set[int], out: Path) -> None:
    """A copy of one file in its own format, without these rows."""
    if file.suffix.lower() in _VERILOG and rows:
        return
    with replacing(out) as partial:
        if not rows:
            shutil.copyfile(file, partial)
        elif file.suffix.lower() == ".parquet":
            copy_parquet_without(file, rows, partial)
        else:
            opener = gzip.open if out.suffix.lower() == ".gz" else open
            with opener(partial, "wt", encoding="utf-8") as stream:
                stream.writelines(_kept_json(file, rows))


def _kept_json(file: Path, rows: set[int]) -> Iterator[str]:
    if is_json_array(file):
        yield json.dumps(
            [record for n, record in enumerate(_records(file)) if n not in rows], indent=1
        )
        return
    with open_text(file) as lines:
        written = (line for line in lines if line.lstrip("\ufeff").strip())
        yield from (line for number, line in enumerate(written) if number not in rows)
