"""Reading users' files, and writing ours whole or not at all."""

import gzip
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.support.text import encodable, some

Row = dict[str, Any]
# An array is read whole.
MOST_ARRAY_BYTES = 256 << 20


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn what can go wrong with a file into one message that names it."""
    try:
        yield
    except UnicodeDecodeError:
        raise RtlbenchError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise RtlbenchError(f"cannot read {path}: {reason}") from None


def read_text(path: Path) -> str:
    with reading(path):
        return path.read_text(encoding="utf-8-sig")


def open_text(path: Path) -> IO[str]:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig")
    return path.open(encoding="utf-8-sig")


def is_json_array(path: Path) -> bool:
    with reading(path), open_text(path) as text:
        return text.read(4096).lstrip().startswith("[")


def read_records(path: Path) -> Iterator[tuple[str, Any]]:
    """Each element of a JSON array, or each object of a JSON Lines file, with its place."""
    if not is_json_array(path):
        yield from read_jsonl(path)
        return
    with reading(path), open_text(path) as text:
        content = "" if path.stat().st_size > MOST_ARRAY_BYTES else text.read(MOST_ARRAY_BYTES)
        if not content or text.read(1):
            raise RtlbenchError(
                f"{path} is a JSON array above the limit of {MOST_ARRAY_BYTES >> 20} MiB. "
                "Save it as JSON Lines, which can be of any size."
            )
    try:
        records = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise RtlbenchError(f"{path} is not valid JSON: {error}") from None
    for number, record in enumerate(records):
        yield f"{path}, element {number}", record


def read_jsonl(path: Path) -> Iterator[tuple[str, Row]]:
    """Each object of a JSON Lines file, with its place as FILE:LINE."""
    with reading(path), open_text(path) as lines:
        for number, line in enumerate(lines, 1):
            # Files joined with `cat` have a BOM at the start of each part.
            if not (line := line.lstrip("\ufeff").strip()):
                continue
            place = f"{path}:{number}"
            try:
                row = json.loads(line)
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", error)
                raise RtlbenchError(
                    f"{place}: not valid JSON ({reason}). Each line must hold one whole object."
                ) from None
            if not isinstance(row, dict):
                raise RtlbenchError(f"{place}: expected one JSON object on each line")
            yield place, row


def text_field(row: Row, key: str, place: str) -> str:
    if key not in row:
        raise RtlbenchError(
            f"{place}: the row has no {key!r}. It has {some(row, 12) or 'no fields'}."
        )
    if not isinstance(value := row[key], str):
        raise RtlbenchError(f"{place}: {key!r} must be text, not {json.dumps(value)[:40]}")
    return encodable(value)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` only if the block ends well."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise RtlbenchError(f"cannot write {path}: {error.strerror or error}") from None


@contextmanager
def writing(path: Path) -> Iterator[TextIO]:
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as stream:
        yield stream


def write_jsonl(path: Path, rows: Iterable[object]) -> None:
    with writing(path) as stream:
        stream.writelines(json.dumps(row) + "\n" for row in rows)
