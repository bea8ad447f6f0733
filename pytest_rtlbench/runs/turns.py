"""--rtlbench-turns: asking again with the compiler's messages, until a design compiles."""

from collections.abc import Callable

from msgspec.structs import replace

from pytest_rtlbench.models.base import Profile, Request
from pytest_rtlbench.records import Reply, Turn, Verdict

_FEEDBACK = "That does not compile:\n\n{}\n\nReply with the whole corrected code, in the same form."
# Room for the chat template around each message.
_TOKENS_FOR_A_MESSAGE = 16


def converse(
    ask: Callable[[Request], Reply],
    profile: Profile,
    request: Request,
    turns: int,
    compiled: Callable[[Reply], Verdict],
) -> Reply:
    """The last reply, with the turns before it. `compiled` must know nothing of the testbench."""
    replies = [ask(request)]
    while len(replies) < turns and not (verdict := compiled(replies[-1])).passed:
        turn = Turn(replies[-1].text, _FEEDBACK.format(verdict.message))
        longer = request._replace(earlier=(*request.earlier, turn), seed=request.seed + 1)
        if not _fits(profile, longer):
            break
        request = longer
        replies.append(ask(request))
    if len(replies) == 1:
        return replies[0]
    return replace(
        replies[-1],
        earlier=request.earlier,
        prompt_tokens=sum(reply.prompt_tokens or 0 for reply in replies) or None,
        completion_tokens=sum(reply.completion_tokens or 0 for reply in replies) or None,
    )


def _fits(profile: Profile, request: Request) -> bool:
    context, tokenizer = profile.context, profile.tokenizer
    if not context or not tokenizer:
        return True
    tokens = tokenizer.count(request.text) + _TOKENS_FOR_A_MESSAGE * len(request.messages)
    return tokens + request.sampling.max_tokens <= context
