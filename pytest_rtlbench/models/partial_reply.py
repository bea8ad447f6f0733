"""Reading a server's answer, whole or streamed, into a reply. Servers differ in every field."""

import json
from collections.abc import Callable
from typing import Any

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.models.endings import ending_of, stated_ending
from pytest_rtlbench.models.faults import PromptError, RecitationError, TransientError, fault_of
from pytest_rtlbench.models.partial_calls import PartialCalls
from pytest_rtlbench.records import Reply
from pytest_rtlbench.support.text import encodable

_WORTH_A_RETRY = ("error", "network_error", "insufficient_system_resource")


class PartialReply:
    """One reply, as far as the server has sent it."""

    def __init__(
        self, place: str, censor: Callable[[str], str] = str, *, has_tools: bool = False
    ) -> None:
        """`place` names the server in messages, and `censor` makes its words fit for them."""
        self._has_tools, self._calls = has_tools, PartialCalls()
        self.reasoning_field = ""
        self._place, self._censor = place, censor
        self.text = self._reasoning = ""
        self.finish_reason: str | None = None
        self.prompt_tokens: int | None = None
        self.completion_tokens: int | None = None
        self.fingerprint = ""
        self._has_choice = self._promised_calls = False
        # A base model often ends a plain completion at once, so only that may be empty.
        self._is_a_completion = False
        self._prompt_read: object = None
        # A stream has ended properly only if it gave a finish reason.
        self.ended = False

    def add(self, piece: Any) -> None:
        """`piece` is a whole answer or a chunk of a stream. None says that the answer was whole."""
        self.ended = self.ended or piece is None
        piece = _mapping(piece)
        choices = piece.get("choices")
        choice = _mapping(choices[0]) if isinstance(choices, list) and choices else {}
        is_an_error = "error" in (piece.get("object"), piece.get("type"))
        if error := piece.get("error") or choice.get("error") or (is_an_error and piece):
            raise fault_of(f"{self._place} gave up on the reply: {self._quote(error)}", error)
        message = choice.get("delta") or choice.get("message")
        if message is not None or "text" in choice or "delta" in choice:
            self._has_choice = True
            self._add_message(_mapping(message) or {"content": choice.get("text")})
        if self._has_tools:
            self._calls.add(_mapping(message).get("tool_calls"), is_whole=not choice.get("delta"))
        self._is_a_completion |= isinstance(choice.get("text"), str)
        self._add_ending(_real_ending(choice))
        self._add_counts(_mapping(piece.get("usage")), _mapping(piece.get("timings")))
        if progress := _mapping(piece.get("prompt_progress")):
            self._prompt_read = progress.get("processed")
        self.fingerprint = str(piece.get("system_fingerprint") or self.fingerprint)

    @property
    def length(self) -> int:
        return len(self.text) + len(self._reasoning) + self._calls.length

    @property
    def work(self) -> tuple[int, object]:
        """It changes when the server writes, or has read more of a long prompt."""
        return self.length, self._prompt_read

    def reply(self, seed: int = 0) -> Reply:
        if not self.ended and not self.finish_reason:
            raise TransientError(f"{self._place} broke off in the middle of a reply")
        if not self._has_choice:
            raise RtlbenchError(f"{self._place} returned no usable choice, where one was asked for")
        if not self.finish_reason and not self.length:
            raise TransientError(f"{self._place} returned neither text nor a finish reason")
        has_answered = self.length or self.completion_tokens or self._is_a_completion
        if not has_answered and self.finish_reason != "length" and not self._promised_calls:
            raise TransientError(f"{self._place} returned no content, and counted no token")
        if self._promised_calls and not self._calls.length:
            raise TransientError(f"{self._place} says that the model called a tool, and not which")
        # Some servers give 0 for a count that they do not have.
        is_uncounted = self.length and not self.completion_tokens
        return Reply(
            encodable(self.text),
            finish_reason=self.finish_reason,
            reasoning=encodable(self._reasoning) or None,
            prompt_tokens=self.prompt_tokens,
            completion_tokens=None if is_uncounted else self.completion_tokens,
            calls=self._calls.calls(seed),
        )

    def _add_message(self, message: dict[str, Any]) -> None:
        if field := next(filter(message.get, ("reasoning", "reasoning_content")), None):
            self._reasoning += _text(message[field])
            self.reasoning_field = field
        content = message.get("content") or message.get("refusal") or ""
        for part in content if isinstance(content, list) else [content]:
            if not isinstance(part, str | dict):
                raise RtlbenchError(
                    f"{self._place} returned no usable choice: "
                    f"its content is {self._quote(content)}"
                )
            if isinstance(part, dict) and part.get("type") in ("thinking", "reasoning"):
                self._reasoning += _text(part.get("thinking") or part)
            else:
                self.text += _text(part)

    def _add_ending(self, reason: str | None) -> None:
        if not reason:
            return
        self.finish_reason = ending_of(reason, has_calls=self._has_tools)
        self._promised_calls = not ending_of(reason)
        if not self.finish_reason:
            fault: type[RtlbenchError] = RtlbenchError
            if "recitation" in reason.lower():
                fault = RecitationError
            elif reason.lower() in _WORTH_A_RETRY:
                fault = TransientError
            elif reason.lower().startswith("content_filter"):
                fault = PromptError
            raise fault(f"{self._place} gave up on the reply: {self._quote(reason)}")

    def _add_counts(self, usage: dict[str, Any], timings: dict[str, Any]) -> None:
        prompt, completion = (
            read_count(usage.get("prompt_tokens")),
            read_count(usage.get("completion_tokens")),
        )
        if not usage and (predicted := read_count(timings.get("predicted_n"))):
            # llama.cpp gives these with each token, and its usage only at the end.
            prompt = sum(read_count(timings.get(key)) or 0 for key in ("cache_n", "prompt_n"))
            completion = predicted
        if prompt and (total := read_count(usage.get("total_tokens"))):
            # Gemini counts a thought only in the total.
            completion = max(completion or 0, total - prompt)
        self.prompt_tokens = prompt or self.prompt_tokens
        if completion is not None:
            self.completion_tokens = completion

    def _quote(self, value: object) -> str:
        return self._censor(value if isinstance(value, str) else json.dumps(value))


def _real_ending(choice: dict[str, Any]) -> str | None:
    """OpenRouter gives the provider's own reason beside a general one, which may hide a fault."""
    general = stated_ending(choice)
    native = stated_ending({"finish_reason": choice.get("native_finish_reason")})
    if not native or ending_of(native, has_calls=True) == "stop":
        return general
    is_an_answer = not general or ending_of(general, has_calls=True) == "stop"
    return native if is_an_answer or "recitation" in native.lower() else general


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    """The text of a string, of a part such as {"type": "text", "text": ...}, or of a list."""
    if isinstance(value, list):
        return "".join(map(_text, value))
    if isinstance(value, dict):
        return _text(value.get("text"))
    return value if isinstance(value, str) else ""


def read_count(value: Any) -> int | None:
    """A number of tokens, also from 7.0 or "7". Anything else is ignored."""
    try:
        count = int(float(value))
    except (TypeError, ValueError, OverflowError):
        return None
    return count if 0 <= count < 2**31 else None
