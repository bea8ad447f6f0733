"""What a server says of the model that answers: in its list of models, and on pages of its own."""

import json
import re
from collections.abc import Callable
from typing import Any

from pytest_rtlbench.models.partial_reply import read_count
from pytest_rtlbench.records import Served
from pytest_rtlbench.support.text import digest, some

# An entry of /v1/models.
Listing = dict[str, Any]

# LiteLLM gives every model this time of creation.
_NO_REAL_TIME = 1677610602
_PROCESS_START = re.compile(r"^process_start_time_seconds (\S+)", re.MULTILINE)


def served_model(listed: list[Listing], name: str) -> Listing:
    """The entry of the model that will answer for this name. Empty if that is not known."""
    for model in listed:
        with_its_base = f"{model.get('parent')}:{model.get('id')}"
        if model.get("id") in (name, f"{name}:latest") or name == with_its_base:
            return model
    # llama.cpp lists its file's name, and SGLang its path. Both answer to any name.
    return listed[0] if len(listed) == 1 else {}


def described(served: Listing, page: Callable[[str], str]) -> Served:
    """`page` gives the text at a path of the server's, or nothing."""
    path, process, created = served.get("root"), None, read_count(served.get("created"))
    if served.get("owned_by") == "vllm":
        started = _PROCESS_START.search(page("/metrics"))
        process = started and started[1]
    elif served.get("owned_by") == "llamacpp":
        properties = _json_object(page("/props"))
        # It makes up this marker whenever it starts.
        path, process = properties.get("model_path"), properties.get("media_marker")
        if process == "<__media__>":
            process = None
    return Served(
        name=str(served.get("id") or ""),
        path=str(path or ""),
        created=created if created and created != _NO_REAL_TIME else 0,
        process=digest(process)[:16] if process else "",
    )


def _json_object(text: str) -> dict[str, Any]:
    try:
        content = json.loads(text)
    except ValueError:
        return {}
    return content if isinstance(content, dict) else {}


def unlisted(name: str, listed: list[Listing]) -> str:
    """A warning, since many servers answer any name with the model that they have."""
    names = [str(model.get("id")) for model in listed]
    own = name.rstrip("/").rpartition("/")[2].rpartition(":")[2].lower()
    if not names or any(own in each.lower() for each in names):
        return ""
    return f"the server answered for {name!r}, but lists only {some(names, 3)}"


def name_to_ask_for(name: str, served: Listing) -> str:
    """SGLang applies a LoRA adapter only when it is asked for as base:adapter."""
    if served.get("owned_by") == "sglang" and served.get("parent"):
        return f"{served['parent']}:{served['id']}"
    return name


def context_length(served: Listing, listed: list[Listing]) -> int | None:
    """vLLM gives a LoRA adapter's only in the entry of its parent."""
    parents = [model for model in listed if model.get("id") == served.get("parent")]
    for model in (served, *parents):
        meta = model.get("meta")
        in_llama_cpp = meta.get("n_ctx") if isinstance(meta, dict) else None
        if limit := read_count(model.get("max_model_len") or in_llama_cpp):
            return limit
    return None
