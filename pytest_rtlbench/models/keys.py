"""Which API key a server may be sent."""

import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple
from urllib.parse import urlsplit

from pytest_rtlbench.config.catalog import ModelEntry

_OPENAI = "https://api.openai.com"
_OPENAI_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class Credentials(NamedTuple):
    """A key, the headers that go with it, and what to say if the server refuses it."""

    key: str
    headers: Mapping[str, str] = MappingProxyType({})
    advice: str = ""


def credentials_for(entry: ModelEntry) -> Credentials:
    """OPENAI_API_KEY is often set for other programs, so only the host that it is for gets it."""
    owners = [_OPENAI, os.environ.get("OPENAI_BASE_URL") or _OPENAI]
    origin = _origin(entry.endpoint or "")
    is_openai = origin is not None and origin in map(_origin, owners)
    names = ["RTLBENCH_API_KEY", "OPENAI_API_KEY"] if is_openai else ["RTLBENCH_API_KEY"]
    if entry.api_key_env:
        names = [entry.api_key_env]
    advice = f"Check the API key in {' or '.join(names)}."
    if os.environ.get("OPENAI_API_KEY") and not is_openai and not entry.api_key_env:
        advice += " OPENAI_API_KEY goes only to OpenAI's host, or to the one in OPENAI_BASE_URL."
    headers = {
        header: os.environ[name]
        for header, name in _OPENAI_HEADERS.items()
        if is_openai and os.environ.get(name)
    }
    key = next(filter(None, map(os.environ.get, names)), "")
    return Credentials(key.strip(), headers, advice)


def _origin(address: str) -> tuple[str, str | None, int] | None:
    """The scheme, host and port. None if the address is no URL."""
    try:
        url = urlsplit(address.strip())
        return url.scheme, url.hostname, url.port or (443 if url.scheme == "https" else 80)
    except ValueError:
        return None
