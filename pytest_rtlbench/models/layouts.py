"""The ways in which other tools leave a model's output, each read into rows of one form."""

import json
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from pytest_rtlbench.conversations.reader import text_of
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.models.endings import stated_ending
from pytest_rtlbench.support.files import Row, read_records, read_text, text_field

PlacedRows = Iterator[tuple[str, Row]]
# What `rtlbench export --batch` puts between a request's suite, task and sample.
BATCH_SEPARATOR = "::"
_ANSWER_KEYS = {"completion", "response", "files"}
# Where agents keep the text in a response.json.
_REPLY_KEYS = ("code", "completion", "response", "content", "text")
# RTLLM's own saved output misspells this design.
_RTLLM_NAMES = {"calender": "calendar"}
_TURTLE_SUITES = {
    "dataset_spec-to-rtl": "verilogeval_v2_spec",
    "dataset_code-complete-iccad2023": "verilogeval_v2_complete",
}


def saved_rows(path: Path) -> PlacedRows:
    """Rows with `task_id` and `completion` or `response`, or with `generated` and `label`."""
    if path.is_dir():
        yield from _folder_rows(path)
        return
    for place, record in read_records(path):
        for row in record if isinstance(record, list) else [record]:
            if not isinstance(row, dict):
                raise RtlbenchError(f"{place}: expected a JSON object for each sample")
            if "test_path" in row and "generation" in row:
                yield place, _turtle_row(row, place)
            elif "custom_id" in row and "task_id" not in row:
                yield place, _batch_row(row, place)
            elif "task_id" not in row and "id" in row and row.keys() & _ANSWER_KEYS:
                # CVDP's name for it.
                yield place, {"task_id": row["id"]} | row
            else:
                yield place, row


def _folder_rows(folder: Path) -> PlacedRows:
    built = [p for p in folder.glob("[!.]*/[!.]*_sample*.sv") if re.search(r"_sample\d+$", p.stem)]
    parts = sorted(path for path in folder.glob("[!.]*") if path.is_dir())
    tries = [path for path in parts if re.match(r"t\d|test_\d", path.name)]
    if built:
        for path in sorted(built, key=lambda path: in_number_order(path.name)):
            yield (
                str(path),
                {"task_id": path.stem.rpartition("_sample")[0], "completion": read_text(path)},
            )
    elif tries:
        yield from _rtllm_rows(sorted(tries, key=lambda path: in_number_order(path.name)))
    elif by_an_agent := [row for part in parts if (row := _agent_row(part))]:
        yield from by_an_agent
    else:
        raise RtlbenchError(
            f"{folder} is not a run folder, since it has no summary.json. Nor does it have "
            "VerilogEval's NAME/NAME_sample01.sv, RTLLM's t1/NAME.v or test_1/NAME.v, or an "
            "agent's NAME/TopModule.v or NAME/response.json."
        )


def _rtllm_rows(tries: list[Path]) -> PlacedRows:
    """A design that one try lacks counts as a sample with no code, or the score would rise."""
    files = [
        {
            _RTLLM_NAMES.get(path.stem, path.stem): path
            for path in folder.glob("[!.]*")
            if path.suffix in (".v", ".sv")
        }
        for folder in tries
    ]
    for name in sorted({name for found in files for name in found}):
        for folder, found in zip(tries, files, strict=True):
            code = read_text(found[name]) if name in found else ""
            yield str(found.get(name, folder / f"{name}.v")), {"task_id": name, "completion": code}


def _agent_row(folder: Path) -> tuple[str, Row] | None:
    """The design that the agent left counts before its last reply."""
    row: Row = {"task_id": folder.name.removeprefix("problem_")}
    for path in (folder / "TopModule.v", folder / "TopModule.sv"):
        if path.is_file():
            return str(path), row | {"completion": read_text(path)}
    path = folder / "response.json"
    if not path.is_file():
        return None
    try:
        saved = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise RtlbenchError(f"{path}: this is not JSON: {error}") from None
    if isinstance(saved, str):
        return str(path), row | {"response": saved}
    is_an_error = isinstance(saved, dict) and "error" in (saved.get("type"), saved.get("object"))
    if isinstance(saved, dict) and ("choices" in saved or saved.get("error") or is_an_error):
        return str(path), row | _of_a_server(saved, f"{path}: the server")
    for key in _REPLY_KEYS:
        if isinstance(saved, dict) and isinstance(saved.get(key), str | list):
            ending = stated_ending(saved) or saved.get("stop_reason")
            return str(path), row | {"response": text_of(saved[key]), "finish_reason": ending}
    raise RtlbenchError(
        f"{path}: expected a server's answer with 'choices', or the reply under one of the keys "
        f"{', '.join(_REPLY_KEYS)}"
    )


def _turtle_row(row: Row, place: str) -> Row:
    test = PurePosixPath(text_field(row, "test_path", place).replace("\\", "/"))
    code = "" if row["generation"] is None else text_field(row, "generation", place)
    # TuRTLe extracts the code itself, and leaves the reply as it is where it cannot.
    key = "response" if "```" in code else "completion"
    if test.name.endswith("_test.sv"):
        suite = _TURTLE_SUITES.get(test.parent.name)
        return {"suite": suite, "task_id": test.name.removesuffix("_test.sv"), key: code}
    return {"suite": "rtllm", "task_id": test.parent.name, key: code}


def _batch_row(row: Row, place: str) -> Row:
    name = text_field(row, "custom_id", place)
    response: Any = row.get("response") if isinstance(row.get("response"), dict) else {}
    body = {"error": row["error"]} if row.get("error") else response.get("body")
    *suite, task_id = name.split(BATCH_SEPARATOR)[:2] if name.count(BATCH_SEPARATOR) > 1 else [name]
    names = {"suite": suite[0] if suite else None, "task_id": task_id, "custom_id": name}
    return names | _of_a_server(body, f"{place}: for {name}, the server")


def _of_a_server(body: Any, server: str) -> Row:
    from pytest_rtlbench.models.partial_reply import PartialReply

    received = PartialReply(server)
    received.add(body)
    received.add(None)
    reply = received.reply()
    return {
        "response": reply.text,
        "reasoning": reply.reasoning,
        "finish_reason": reply.finish_reason,
        "prompt_tokens": reply.prompt_tokens,
        "completion_tokens": reply.completion_tokens,
    }


def in_number_order(name: str) -> list[int | str]:
    """A key that sorts sample 2 before sample 10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d{1,9})", name)]
