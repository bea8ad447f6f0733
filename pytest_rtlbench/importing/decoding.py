"""Reading a source as UTF-8, or else in the encoding that the user has named."""

from pathlib import Path

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.importing.left_out import LeftOutError
from pytest_rtlbench.support.files import reading

MOST_FILE_BYTES = 2 << 20


def require_encoding(name: str) -> None:
    try:
        # Unlike a look-up of the name, this also refuses codecs such as base64.
        "module".encode(name)
    except (LookupError, ValueError):
        raise RtlbenchError(
            f"--encoding: {name!r} is no known encoding. Try one such as gbk, shift_jis or latin-1."
        ) from None


def exact_text(path: Path, encoding: str | None) -> str:
    """The text for a problem's copy of the file."""
    with reading(path):
        _require_small(path)
        for each in ("utf-8-sig", encoding) if encoding else ("utf-8-sig",):
            try:
                return path.read_text(encoding=each)
            except UnicodeError:
                continue
    if encoding:
        raise LeftOutError(f"a file is neither UTF-8 nor {encoding}: check --encoding", str(path))
    raise LeftOutError("a file is not UTF-8: give --encoding", str(path))


def rough_text(path: Path) -> str:
    """A text that is only to be searched, since what is not UTF-8 is garbled in it."""
    with reading(path):
        _require_small(path)
        return path.read_text(encoding="utf-8-sig", errors="replace")


def _require_small(path: Path) -> None:
    if path.stat().st_size > MOST_FILE_BYTES:
        raise RtlbenchError(f"{path} is larger than the limit of {MOST_FILE_BYTES >> 20} MiB")
