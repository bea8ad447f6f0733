"""What the assistant wrote in a conversation, as trainers pass one to a reward."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pytest_rtlbench.records import Reply
from pytest_rtlbench.replies.markers import final_text
from pytest_rtlbench.replies.reasoning import ThoughtFormat, with_thought_apart
from pytest_rtlbench.support.text import encodable

Completion = str | Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
_THOUGHT_KEYS = ("reasoning_content", "reasoning", "thinking")
# verl and OpenRLHF pass a rollout as one text, with the tools' turns as the template wrote them.
_TOOLS_TURN = re.compile(
    r"(?:<\|im_start\|>)?(?:user\n|tool\n)?<tool_response>.*?(?:</tool_response>|\Z)"
    r"(?:(?:<\|im_end\|>)?\n(?:<\|im_start\|>)?assistant\n)?",
    re.DOTALL,
)
_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)


def assistants_texts(completion: Completion, thought: ThoughtFormat) -> list[str]:
    """In their order and without thoughts. An agent may hand its code to a tool, so that counts."""
    is_one = completion is None or isinstance(completion, str | Mapping)
    texts = []
    for given in [completion] if is_one else completion or ():
        message: Mapping[str, Any] = given if isinstance(given, Mapping) else {"content": given}
        if message.get("role", "assistant") != "assistant":
            continue
        content = message.get("content")
        parts = content if isinstance(content, list | tuple) else [content]
        is_parsed = any(message.get(key) for key in _THOUGHT_KEYS) or any(map(_is_thought, parts))
        for turn in _TOOLS_TURN.split(text_of(content)):
            said = with_thought_apart(Reply(turn, reasoning="" if is_parsed else None), thought)
            texts += _words_and_calls(said.text)
        uses = [part for part in parts if isinstance(part, Mapping) and "input" in part]
        for call in [*(message.get("tool_calls") or ()), *uses]:
            texts += _strings_in(_arguments(call))
    return [encodable(text) for text in texts]


def _words_and_calls(text: str) -> list[str]:
    """A call that a template has written out holds its code as a string of JSON."""
    if "<tool_call>" not in text:
        return [text]
    words, *others = _CALL.split(final_text(text).raw)
    texts = [words]
    for call, after in zip(others[::2], others[1::2], strict=True):
        texts += [*_strings_in(_parsed(call)), after]
    return texts


def text_of(content: object) -> str:
    """Of a message whose content may be in parts."""
    if isinstance(content, Mapping):
        return "" if _is_thought(content) else text_of(content.get("text"))
    if isinstance(content, list | tuple):
        return "".join(map(text_of, content))
    return content if isinstance(content, str) else ""


def _is_thought(part: object) -> bool:
    return isinstance(part, Mapping) and part.get("type") in _THOUGHT_KEYS


def _arguments(call: object) -> object:
    if isinstance(call, Mapping) and "function" in call:
        call = call["function"]
    return _parsed(call.get("arguments", call.get("input"))) if isinstance(call, Mapping) else None


def _parsed(value: Any) -> object:
    with suppress(ValueError, TypeError, RecursionError):
        return json.loads(value)
    return value


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _strings_in(inner)
