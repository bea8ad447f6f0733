"""How a reply ended. Servers, functions and saved files are all read by this one rule."""

from msgspec.structs import replace

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.records import Reply
from pytest_rtlbench.support.text import clip

# The endings that are an answer. Any other is a fault, and is never scored.
_STOPPED = ("stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "completed")
_AT_THE_LIMIT = ("length", "max_tokens", "max_output_tokens", "model_length", "repetition")


def ending_of(reason: str) -> str | None:
    """It is "stop" or "length", or None for a fault."""
    if reason.lower() in _STOPPED:
        return "stop"
    return "length" if reason.lower() in _AT_THE_LIMIT else None


def with_ending_read(reply: Reply) -> Reply:
    """Raises for a reply that ended in a fault. One that does not say how it ended is whole."""
    if not reply.finish_reason:
        return reply
    if not (ending := ending_of(reply.finish_reason)):
        raise RtlbenchError(
            f"a reply has the finish_reason {clip(reply.finish_reason, 80)!r}. That is neither a "
            "stop nor the token limit, so it is a fault and is not scored."
        )
    return replace(reply, finish_reason=ending)
