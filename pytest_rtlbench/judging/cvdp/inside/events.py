"""Telling the judge what happens in a harness, through a file that no design can write."""

import json
import os

EVENTS = "events.jsonl"


def folder() -> str:
    """The sandbox's folder, which stands for the container's root."""
    return os.environ["RTLBENCH_FOLDER"]


def is_harness(file: str) -> bool:
    return file.startswith(f"{folder()}/")


def tell(kind: str, text: str = "", **facts: object) -> None:
    with open(f"{folder()}/{EVENTS}", "a") as events:
        events.write(json.dumps({"kind": kind, "text": text[:20_000], **facts}) + "\n")
