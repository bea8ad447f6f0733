"""How reasoning models mark their thoughts, and taking a thought out of a reply."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from pytest_rtlbench.records import Reply

_TAGS = ("think", "thinking", "thought", "reasoning", "seed:think", "mm:think", "longcat_think")
# The start and the end of a thought.
_MARKERS = [
    *((f"<{tag}>", f"</{tag}>") for tag in _TAGS),
    ("[THINK]", "[/THINK]"),  # Mistral
    ("<|channel>thought", "<channel|>"),  # Gemma 4
    ("<|channel|>analysis", "<|channel|>final<|message|>"),  # gpt-oss
    ("to=self<|message|>", "to=user<|message|>"),  # Muse
    ("<|content_thinking|>", "<|content_text|>"),  # Inkling
    ("\u25c1think\u25b7", "\u25c1/think\u25b7"),  # Kimi
    ("<|START_THINKING|>", "<|END_THINKING|>"),  # Command
    ("<|inner_prefix|>", "<|inner_suffix|>"),  # Apertus
    ("<|begin_of_thought|>", "<|end_of_thought|>"),  # OpenThinker
]
# Apriel's prompt ends with the first of these. Any other model may just say that.
_IN_WORDS = "Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]"
# What is left of gpt-oss's and Muse's markers once their special tokens are stripped.
_STRIPPED_STARTS = r"\A\s*(?:analysis(?=(?-i:[A-Z])|\*\*\w|```)|to=self)"
_STRIPPED_ENDS = r"assistantfinal|assistant to=user(?:<\|message\|>)?"
# Gemma 4's thought then starts with this, and nothing shows where it ends.
STRIPPED_WITH_NO_END = "thought\n"

THOUGHT_STARTS = re.compile(
    "|".join([*(re.escape(start) for start, _ in _MARKERS), _STRIPPED_STARTS]), re.IGNORECASE
)
THOUGHT_ENDS = re.compile(
    "|".join([*(re.escape(end) for _, end in [*_MARKERS, _IN_WORDS]), _STRIPPED_ENDS]),
    re.IGNORECASE,
)


class ThoughtFormat(NamedTuple):
    """What a model's own prompt and chat template say about its reasoning."""

    # Whether the prompt has started the thought, so that the reply begins inside it.
    is_opened: bool = False
    # Its own markers, where the template shows them.
    start: str = ""
    end: str = ""


def opens_a_thought(prompt: str) -> bool:
    return prompt.rstrip().endswith(tuple(start for start, _ in [*_MARKERS, _IN_WORDS]))


def with_thought_apart(reply: Reply, thought: ThoughtFormat) -> Reply:
    """A thought that never ends leaves no answer. A server may have taken it out already."""
    text = reply.text
    starts_one = bool(thought.start) and text.lstrip().startswith(thought.start)
    if not reply.raw or reply.reasoning is not None or not (thought.is_opened or starts_one):
        return reply
    own_end = re.search(re.escape(thought.end), text) if thought.end else None
    if end := own_end or THOUGHT_ENDS.search(text):
        return replace(reply, text=text[end.end() :].lstrip("\n"), reasoning=text[: end.start()])
    return replace(reply, text="", reasoning=text, finish_reason=reply.finish_reason or "length")
