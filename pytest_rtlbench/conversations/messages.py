"""The one form that every conversation is read into."""

from typing import Any, Literal

from msgspec import Struct

from pytest_rtlbench.errors import RtlbenchError

# "unknown" is for a part of a text where nothing shows who wrote it.
Role = Literal["system", "user", "assistant", "tool", "unknown"]

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "model", "gpt", "chatbot", "ai", "function_call"), "assistant"),
    **dict.fromkeys(("tool", "function", "functions", "ipython"), "tool"),
    **dict.fromkeys(("observation", "environment"), "tool"),
}


def role_named(name: str) -> Role:
    """Give our word for a role, as a template or a data set names it."""
    return _ROLES.get(name.strip().lower(), "unknown")


class UnclearError(RtlbenchError):
    """A conversation does not show which design is the model's last. The message says why."""

    def __init__(self, verdict: Literal["unclear_turns", "unclear_edit"], message: str) -> None:
        super().__init__(message)
        self.verdict = verdict


class ToolCall(Struct, frozen=True):
    """A call of a tool, with its arguments by their names."""

    name: str
    arguments: dict[str, Any]
    id: str = ""


class Message(Struct, frozen=True):
    """One message. Its calls come after its words."""

    role: Role
    content: str = ""
    # The model's thought, where that is known to be apart from its words.
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    # For a tool's answer: the tool, and the call that it answers.
    name: str = ""
    tool_call_id: str = ""

    def as_row(self) -> dict[str, Any]:
        """Give it in the form that chat templates and TRL take."""
        calls = [
            {"type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            | ({"id": call.id} if call.id else {})
            for call in self.tool_calls
        ]
        optional = {
            "reasoning_content": self.reasoning,
            "tool_calls": calls,
            "name": self.name,
            "tool_call_id": self.tool_call_id,
        }
        row = {"role": self.role, "content": self.content}
        return row | {key: value for key, value in optional.items() if value}


Conversation = list[Message]
