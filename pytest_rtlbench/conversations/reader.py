"""The one reader of conversations, for evaluation, rewards and export."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from pytest_rtlbench.conversations.calls import (
    UNREADABLE_CALL,
    arguments_of,
    calls_in,
    words_between,
)
from pytest_rtlbench.conversations.messages import (
    Conversation,
    Message,
    Role,
    ToolCall,
    UnclearError,
    role_named,
)
from pytest_rtlbench.conversations.turns import WrittenTurn, turns_in, with_plain_answers_marked
from pytest_rtlbench.records import Reply
from pytest_rtlbench.replies.design import MOST_REPLY_CHARACTERS
from pytest_rtlbench.replies.markers import without_reasoning
from pytest_rtlbench.replies.reasoning import ThoughtFormat, with_thought_apart
from pytest_rtlbench.support.text import encodable

# What a trainer passes as a completion: a decoded text, one message, or several.
Completion = str | Mapping[str, Any] | Sequence[Any] | None
_THOUGHT_KEYS = ("reasoning_content", "reasoning", "thinking")
_CALL_TYPES = ("tool_use", "function_call", "custom_tool_call")
_ANSWER_TYPES = ("tool_result", "function_call_output", "custom_tool_call_output")


def read_rollout(given: Completion, thought: ThoughtFormat, turns: int | None) -> Conversation:
    """Read a trainer's sample. `turns` is how often the model had the word, if that is known."""
    conversation = read_completion(given, thought, is_one_turn=turns == 1)
    if turns and turns > 1 and (found := models_turns(conversation)) != turns:
        raise UnclearError(
            "unclear_turns",
            f"the model had {turns} turns, and the text shows {found}, so its own words cannot be "
            "told from the others. Pass it as messages, or with its special tokens",
        )
    return conversation


def read_completion(
    given: Completion, thought: ThoughtFormat, *, is_one_turn: bool = False
) -> Conversation:
    """Read all that came after a prompt, with the calls and the turns that are written out."""
    items = [given] if given is None or isinstance(given, str | Mapping) else given
    messages = messages_in(items)
    read: Conversation = []
    for message in messages:
        if message.role != "assistant":
            read.append(message)
            continue
        # Once a thought is in a field of its own, the words are no part of it.
        own = ThoughtFormat() if message.reasoning else thought
        # Only a single message can be a whole rollout that was decoded in one piece.
        parts = _read_text(message.content, own, is_one_turn=is_one_turn or len(messages) > 1)
        if message.tool_calls or message.reasoning:
            if len(parts) == 1 and parts[0].role == "assistant":
                calls = parts[0].tool_calls + message.tool_calls
                reasoning = message.reasoning or parts[0].reasoning
                parts = [replace(parts[0], reasoning=reasoning, tool_calls=calls)]
            else:
                parts.append(replace(message, content=""))
        read += parts
    return read


def read_reply(reply: Reply) -> Conversation:
    """Read an evaluated reply: the messages of its transcript, and then its own text."""
    before = read_transcript(reply.transcript)
    given = messages_in(reply.transcript) if before else []
    said = [message.content for message in given if message.role == "assistant"]
    if said and said[-1].strip() == reply.text.strip():
        return before
    # A reply that says how it ended came from one request, so the model wrote all of it.
    return before + _read_text(reply.text, ThoughtFormat(), is_one_turn=bool(reply.finish_reason))


def read_transcript(transcript: object) -> Conversation:
    """Read what an agent says that it did. Nothing is read unless it is a list of messages."""
    if not are_messages(transcript):
        return []
    assert isinstance(transcript, Sequence)
    return read_completion(transcript, ThoughtFormat())


def are_messages(given: object) -> bool:
    """Whether this is a list in which each item says who wrote it."""
    if not isinstance(given, list | tuple) or not given:
        return False
    return all(isinstance(each, Mapping) and _stated_role(each) for each in given)


def as_reply_fields(messages: Sequence[Any]) -> dict[str, Any]:
    """Give the `text` and `transcript` of a reply that was given as a list of messages."""
    said = [each.content for each in messages_in(messages) if each.role == "assistant"]
    return {"text": said[-1] if said else "", "transcript": list(messages)}


def models_turns(conversation: Conversation) -> int:
    """Count how often the model had the word."""
    sides = groupby(conversation, lambda message: message.role in ("assistant", "unknown"))
    return sum(is_the_model for is_the_model, _ in sides)


def messages_in(items: Sequence[Any]) -> Conversation:
    """Read messages in the forms of OpenAI, Anthropic and ShareGPT. Their text is left whole."""
    given = (each if isinstance(each, Mapping) else {"content": each} for each in items)
    messages: Conversation = []
    for message in (message for each in given for message in _messages(each)):
        last = messages[-1] if messages else None
        if last and last.role == message.role == "assistant" and _only_thinks(last):
            messages[-1] = replace(message, reasoning=last.reasoning + message.reasoning)
        else:
            messages.append(message)
    return messages


def _only_thinks(message: Message) -> bool:
    return bool(message.reasoning) and not message.content and not message.tool_calls


def _stated_role(given: Mapping[str, Any]) -> Role | None:
    if name := given.get("role") or given.get("from"):
        return role_named(str(name))
    if given.get("type") in (*_CALL_TYPES, "reasoning"):
        return "assistant"
    return "tool" if given.get("type") in _ANSWER_TYPES else None


def _messages(given: Mapping[str, Any]) -> Iterator[Message]:
    content = given.get("content") or given.get("value")
    if given.get("type") in (*_CALL_TYPES, *_ANSWER_TYPES, "reasoning"):
        # OpenAI's Responses API lists these by themselves, where others have them in a message.
        content = [given]
    parts = [part for part in _listed(content) if isinstance(part, Mapping)]
    answers = [part for part in parts if part.get("type") in _ANSWER_TYPES]
    for answer in answers:
        answered = str(answer.get("tool_use_id") or answer.get("call_id") or "")
        text = _answer_text(answer.get("content") or answer.get("output"))
        yield Message("tool", text, tool_call_id=answered)
    role = _stated_role(given) or "assistant"
    if role in ("assistant", "unknown"):
        calls = [*_listed(given.get("tool_calls")), given.get("function_call")]
        calls += [part for part in parts if "input" in part or part.get("type") in _CALL_TYPES]
        thoughts = [given.get(key) for key in _THOUGHT_KEYS]
        thoughts += [_thought_of(part) for part in parts if _is_thought(part)]
        reasoning = text_of(next(filter(None, thoughts), ""))
        yield Message(role, text_of(content), reasoning, tuple(filter(None, map(_call, calls))))
    elif text_of(content) or not answers:
        name, answered = str(given.get("name") or ""), str(given.get("tool_call_id") or "")
        text = _answer_text(content) if role == "tool" else text_of(content)
        yield Message(role, text, name=name, tool_call_id=answered)


def _call(given: object) -> ToolCall | None:
    function = given.get("function") or given if isinstance(given, Mapping) else None
    if not isinstance(given, Mapping) or not isinstance(function, Mapping):
        return None
    arguments = arguments_of(function.get("arguments", function.get("input")))
    number = given.get("call_id") or given.get("id") or ""
    return ToolCall(str(function.get("name") or ""), arguments, str(number))


def text_of(content: object) -> str:
    """Give the words of a message, whose content may be in parts."""
    if isinstance(content, Mapping):
        return "" if _is_thought(content) else text_of(content.get("text"))
    if isinstance(content, list | tuple):
        return "".join(map(text_of, content))
    return encodable(content) if isinstance(content, str) else ""


def _thought_of(part: Mapping[str, Any]) -> str:
    """A thought that is not shown still says that the words are no part of it."""
    return text_of(part.get("thinking") or part.get("text") or part.get("summary")) or " "


def _answer_text(content: object) -> str:
    """A tool may answer with any value, which a template writes as JSON."""
    if content is None or isinstance(content, str) or text_of(content):
        return text_of(content)
    return encodable(json.dumps(content, default=str, ensure_ascii=False))


def _listed(value: object) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else ()


def _is_thought(part: Mapping[str, Any]) -> bool:
    return part.get("type") in _THOUGHT_KEYS


def _read_text(text: str, thought: ThoughtFormat, *, is_one_turn: bool) -> Conversation:
    text = text[-MOST_REPLY_CHARACTERS:]
    if is_one_turn:
        turns = _first_turn(turns_in(text))
    else:
        turns = turns_in(with_plain_answers_marked(text))
    messages = [message for turn in turns for message in _messages_of(turn, thought)]
    if is_one_turn:
        return [replace(each, role="assistant") for each in messages]
    return messages


def _first_turn(turns: list[WrittenTurn]) -> list[WrittenTurn]:
    """Whatever follows the model's first turn is its own invention."""
    for is_own, group in groupby(turns, lambda turn: turn.role == "assistant"):
        if is_own:
            return list(group)
    return []


def _messages_of(turn: WrittenTurn, thought: ThoughtFormat) -> Iterator[Message]:
    if turn.role not in ("assistant", "unknown"):
        yield Message(turn.role, turn.text)
    elif turn.is_thought:
        yield Message(turn.role, reasoning=turn.text)
    elif turn.recipient and not calls_in(turn.text):
        yield Message(turn.role, tool_calls=(ToolCall(turn.recipient, arguments_of(turn.text)),))
    else:
        said = with_thought_apart(Reply(turn.text), thought)
        yield from _words_and_calls(turn.role, said.text, said.reasoning or "")


def _words_and_calls(role: Role, text: str, reasoning: str) -> Iterator[Message]:
    """A call ends the model's turn, so words after one may be a tool's answer with no marker."""
    # A call inside a thought is never made.
    spoken = without_reasoning(text) if calls_in(text) or UNREADABLE_CALL.search(text) else text
    calls = calls_in(spoken)
    if not calls:
        if unreadable := UNREADABLE_CALL.search(spoken):
            yield Message(role, spoken[: unreadable.start()], reasoning)
            yield Message("unknown", spoken[unreadable.start() :])
        else:
            yield Message(role, text, reasoning)
        return
    message, end = Message(role, words_between(spoken[: calls[0].start]), reasoning), calls[0].start
    for written in calls:
        if words := words_between(spoken[end : written.start]):
            yield message
            message = Message("unknown", words)
        message, end = replace(message, tool_calls=(*message.tool_calls, written.call)), written.end
    yield message
    if words := words_between(spoken[end:]):
        yield Message("unknown", words)
