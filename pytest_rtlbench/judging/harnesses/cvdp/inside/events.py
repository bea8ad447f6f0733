"""Telling the judge what happens in a harness, through a file that no design can write."""

import ast
import json
import os
from functools import cache
from pathlib import Path

EVENTS = "events.jsonl"
# A harness meets these where the machine is out of space, file handles or processes.
OF_THE_MACHINE = (OSError, BlockingIOError)


def folder() -> str:
    """The sandbox's folder, which stands for the container's root."""
    return os.environ["RTLBENCH_FOLDER"]


def is_harness(file: str) -> bool:
    return file.startswith(f"{folder()}/")


@cache
def tree_of(file: str) -> ast.Module:
    return ast.parse(Path(file).read_bytes())


def tell(kind: str, text: str = "", **facts: object) -> None:
    with open(f"{folder()}/{EVENTS}", "a") as events:
        events.write(json.dumps({"kind": kind, "text": text[:20_000], **facts}) + "\n")
