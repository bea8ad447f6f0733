"""What the assistant wrote in a conversation, as trainers pass one to a reward."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pytest_rtlbench.records import Reply
from pytest_rtlbench.replies.reasoning import ThoughtFormat, with_thought_apart
from pytest_rtlbench.support.text import encodable

Completion = str | Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
_THOUGHT_KEYS = ("reasoning_content", "reasoning", "thinking")


def assistants_texts(completion: Completion, thought: ThoughtFormat) -> list[str]:
    """In their order and without thoughts. An agent may hand its code to a tool, so that counts."""
    if completion is None or isinstance(completion, str):
        completion = {"content": completion}
    texts = []
    for message in [completion] if isinstance(completion, Mapping) else completion:
        if message.get("role", "assistant") != "assistant":
            continue
        content = message.get("content")
        parts = content if isinstance(content, list | tuple) else [content]
        is_parsed = any(message.get(key) for key in _THOUGHT_KEYS) or any(map(_is_thought, parts))
        reply = Reply(text_of(content), reasoning="" if is_parsed else None)
        texts.append(with_thought_apart(reply, thought).text)
        for call in message.get("tool_calls") or ():
            texts += _strings_in(_arguments(call))
    return [encodable(text) for text in texts]


def text_of(content: object) -> str:
    """Of a message whose content may be in parts."""
    if isinstance(content, Mapping):
        return "" if _is_thought(content) else text_of(content.get("text"))
    if isinstance(content, list | tuple):
        return "".join(map(text_of, content))
    return content if isinstance(content, str) else ""


def _is_thought(part: object) -> bool:
    return isinstance(part, Mapping) and part.get("type") in _THOUGHT_KEYS


def _arguments(call: Mapping[str, Any]) -> object:
    arguments: Any = (call.get("function") or call).get("arguments")
    with suppress(ValueError, TypeError, RecursionError):
        return json.loads(arguments)
    return arguments


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _strings_in(inner)
