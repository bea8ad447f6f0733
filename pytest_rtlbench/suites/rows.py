"""Rows of training data as people have them: their files, and the texts in their columns."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pytest_rtlbench.config.catalog import Columns
from pytest_rtlbench.conversations.reader import messages_in
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.replies.files import fences
from pytest_rtlbench.replies.markers import final_text
from pytest_rtlbench.support.files import Row, read_records
from pytest_rtlbench.support.parquet import parquet_rows
from pytest_rtlbench.support.text import encodable, some
from pytest_rtlbench.verilog.files import defined_macros, defined_names
from pytest_rtlbench.verilog.modules import modules

_CONVERSATIONS = ("messages", "conversations")


class RowTexts(NamedTuple):
    """The parts of a problem that one row holds."""

    description: str = ""
    code: str = ""
    testbench: str = ""


def rows_in(path: Path) -> Iterator[tuple[str, Any]]:
    if path.suffix.lower() != ".parquet":
        return read_records(path)
    return ((f"{path}, row {number}", row) for number, row in enumerate(parquet_rows(path)))


def texts_of(row: Row, columns: Columns) -> RowTexts:
    """A row that has no such columns may have a conversation in their place."""
    conversation = next((key for key in _CONVERSATIONS if key in row), None)

    def text(column: str, role: str) -> str:
        if column not in row and not conversation:
            raise RtlbenchError(
                f"the row has no {column!r}. It has {some(row, 12) or 'no fields'}."
            )
        return _text(row[column if column in row else str(conversation)], column, role)

    description, code = text(columns.description, "user"), text(columns.code, "assistant")
    testbench = _text(row.get(columns.testbench or ""), "the testbench", "")
    return RowTexts(description, code, testbench)


def _text(value: object, column: str, role: str) -> str:
    """Of a conversation, the first question or the last answer. Of a list, its first text."""
    if value is None or isinstance(value, str):
        return encodable(value or "")
    if isinstance(value, list) and all(isinstance(each, str | None) for each in value):
        return encodable(next(filter(None, value), ""))
    if not isinstance(value, list) or not all(isinstance(each, Mapping) for each in value):
        raise RtlbenchError(f"{column!r} must be text, or a list of texts or of messages")
    texts = [each.content for each in messages_in(value) if each.role == role]
    if role == "assistant":
        texts = sorted(texts, key=lambda text: "endmodule" in text)[::-1]
    return encodable(next(iter(texts), ""))


def verilog_in(text: str, *, is_a_design: bool) -> str:
    """A row often holds a chat reply, with reasoning, commands or a testbench beside its code."""
    blocks = [fence.code for fence in fences(text)]
    code = [each for each in blocks if defined_names(each) or defined_macros(each)]
    if is_a_design:
        code = [each for each in code if not _is_a_testbench(each)] or code
    if code:
        return "\n".join(code)
    return final_text(text, wants_module=True).raw if "</" in text or "<|" in text else text


def _is_a_testbench(code: str) -> bool:
    found = modules(code)
    return bool(found) and not any(re.search(r"\b(in|out)put\b", m.interface) for m in found)
