"""Cutting off what a model wrote after its answer, only because it did not stop."""

import re
from collections.abc import Callable
from itertools import islice

from pytest_rtlbench.replies.reasoning import THOUGHT_ENDS

# The end of a module, of a fence or of the code that the prompt asked for, or a made-up question.
_AN_END = re.compile(
    r"(?:\bendmodule\b(?: *: *\w+)?|\[DONE\]|`endif|^[ \t]*```(?![ \t]*\w))"
    r"(?:\s*(?:```(?![ \t]*\w)|\[DONE\]))*\n?|(?=^Question:)|\Z",
    re.MULTILINE,
)
_A_MADE_UP_TURN = re.compile(
    r"^\W*(?:question|instruction|problem|task|human|user|assistant|response|answer)\b\W*(?::|$)",
    re.MULTILINE | re.IGNORECASE,
)
_MOST_ENDS_TRIED = 64


def without_run_on(reply: str, has_the_answer: Callable[[str], bool], *, has_ended: bool) -> str:
    """Give the start of a reply that holds its answer.

    A chat model's closing words stay, if it `has_ended` its turn by itself after a fence.
    """
    after_the_thought = max((found.end() for found in THOUGHT_ENDS.finditer(reply)), default=0)
    for found in islice(_AN_END.finditer(reply, after_the_thought), _MOST_ENDS_TRIED):
        start, rest = reply[: found.end()], reply[found.end() :]
        # A fence that the model went on to close stays whole.
        if start.count("```", after_the_thought) % 2 and "```" in rest:
            continue
        if has_the_answer(start):
            explains = has_ended and start.rstrip().endswith("```")
            return reply if explains and not _runs_on(rest) else start
    return reply


def _runs_on(rest: str) -> bool:
    """Whether the words after an answer start another exchange, or go round in a loop."""
    sentences = [each.strip() for each in re.split(r"[.\n]", rest) if each.strip()]
    return bool(_A_MADE_UP_TURN.search(rest)) or len(sentences) > 2 * len(set(sentences))
