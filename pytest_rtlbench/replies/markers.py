"""A reply's text, with what is a marker in it told from what is Verilog.

Markers are looked for in a masked copy, in which comments and strings are spaces. So nothing inside
a comment or a string is ever taken for one.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pytest_rtlbench.replies.reasoning import THOUGHT_ENDS, THOUGHT_STARTS
from pytest_rtlbench.replies.stray_comments import stray_openings
from pytest_rtlbench.verilog.tokens import tokens

_SPECIAL_TOKEN = re.compile(
    r"<[|\uff5c][\w\u2581 -]{1,40}[|\uff5c]>|</?s>|<eos>|<(?:end|start)_of_turn>|<EOT>|<file_sep>"
    r"|<turn\|>"
)
# In an echoed prompt, these start the user's turn and the model's.
_USERS_TURN = re.compile(
    r"\[INST\]|<\|(?:im_start|start_header_id)\|>(?:system|user)|<[|\uff5c](?:user|system)[|\uff5c]>"
    r"|<start_of_turn>user|^### Instruction",
    re.I | re.M,
)
_MODELS_TURN = re.compile(
    r"\[/INST\]|<\|im_start\|>assistant\n?|<\|start_header_id\|>assistant<\|end_header_id\|>"
    r"|<[|\uff5c]assistant[|\uff5c]>|<start_of_turn>model\n?|^### Response:?",
    re.I | re.M,
)
# Prose has these too, where they would hide the rest of a line or of the reply.
_NOT_A_COMMENT = re.compile(r"(?<=[a-z]{3}:)//(?=\w)|\\(?=[^\r\n])")
_OPERAND_BEFORE = re.compile(r"(?<!endmodule)(?<=[\w\])])")
_ENDMODULE = re.compile(r"\bendmodule")
ENDS_AS_CODE = re.compile(r"(?:[;,({)]|\b(?:begin|else|end\w*))\s*$")


class ReplyText(NamedTuple):
    """A part of a reply."""

    raw: str
    # The same text, position for position, without its comments and strings.
    masked: str

    @classmethod
    def of(cls, raw: str) -> "ReplyText":
        return cls(raw, _masked(raw))

    def cut(self, start: int, end: int | None = None) -> "ReplyText":
        return ReplyText(self.raw[start:end], self.masked[start:end])

    def markers(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        """The matches that are not a part of an expression, as `state[DONE]` and `a<s>b` are."""
        return (found for found in pattern.finditer(self.masked) if not _is_expression(found))

    @property
    def has_module(self) -> bool:
        return bool(_ENDMODULE.search(self.masked))

    def holds_an_answer(self, wants_module: bool) -> bool:
        """A marker that comes after a module, or after a line of code, does not withdraw it."""
        first_line, line_break, _ = self.masked.lstrip().partition("\n")
        has_line = bool(line_break and ENDS_AS_CODE.search(first_line))
        return self.has_module or (has_line and not wants_module)


def final_text(reply: str, *, wants_module: bool = False) -> ReplyText:
    """The model's answer alone: no echoed prompt, no reasoning, nothing after its turn's end."""
    text = _without_reasoning(_without_echo(ReplyText.of(reply), wants_module), wants_module)
    edges = [0, *(edge for found in text.markers(_SPECIAL_TOKEN) for edge in found.span()), None]
    turns = [text.cut(start or 0, end) for start, end in zip(edges[::2], edges[1::2], strict=True)]
    written = [turn for turn in turns if turn.raw.strip()] or turns
    # A turn with no code in it, before one that has some, is what is left of an echoed prompt.
    if wants_module and "assign" not in written[0].masked and "always" not in written[0].masked:
        return next((turn for turn in written if turn.has_module), written[0])
    return written[0]


def without_reasoning(turn: str) -> str:
    """Give one turn's text without its thought, whether that has ended or was cut off."""
    return _without_reasoning(ReplyText.of(turn), wants_module=False).raw


def _without_echo(text: ReplyText, wants_module: bool) -> ReplyText:
    # An echoed prompt may end inside a comment, so the model's turn is looked for in the raw text.
    user = next(text.markers(_USERS_TURN), None)
    if user and not text.cut(0, user.start()).holds_an_answer(wants_module):
        model = _MODELS_TURN.search(text.raw, user.end())
        return ReplyText.of(text.raw[model.end() :]) if model else text
    model = next(text.markers(_MODELS_TURN), None)
    if model and not text.cut(0, model.start()).holds_an_answer(wants_module):
        return text.cut(model.end())
    return text


def _without_reasoning(text: ReplyText, wants_module: bool) -> ReplyText:
    while True:
        opened = next(text.markers(THOUGHT_STARTS), None)
        closed = next(text.markers(THOUGHT_ENDS), None)
        if opened and not (closed and closed.start() < opened.start()):
            before = text.cut(0, opened.start())
            # Reasoning is prose, so what looks like a comment in it can run over its end.
            in_raw = THOUGHT_ENDS.search(text.raw, opened.end())
            if not in_raw or before.holds_an_answer(wants_module):
                return before
            text = ReplyText.of(text.raw[(closed or in_raw).end() :])
        elif closed:
            # The chat template opened the reasoning, or else the tag is a stray one after the code.
            before, after = text.cut(0, closed.start()), text.cut(closed.end())
            may_be_stray = closed[0].startswith(("</", "[/"))
            if wants_module and may_be_stray and before.has_module and not after.has_module:
                return before
            text = after
        else:
            return text


def _masked(raw: str) -> str:
    if not re.search(r'/[/*]|"', raw):
        return raw
    lexed = _NOT_A_COMMENT.sub(lambda found: "?" * len(found[0]), raw) if '\\"' not in raw else raw
    strays = stray_openings(lexed)
    masked = list(re.sub(r"[^\n]", " ", raw))
    for token in tokens(_disarmed(lexed, strays)):
        is_string = token.kind == "StringLiteral" and len(token.text) > 1 and token.text[-1] == '"'
        if not is_string:
            masked[token.start : token.end] = raw[token.start : token.end]
    # The masked text is read as tokens again.
    return _disarmed("".join(masked), strays)


def _disarmed(text: str, openings: list[int]) -> str:
    """The text with `/?` for the `/*` at each of these positions."""
    characters = list(text)
    for start in openings:
        characters[start + 1] = "?"
    return "".join(characters)


def _is_expression(found: re.Match[str]) -> bool:
    text, marker = found.string, found[0]
    if not re.fullmatch(r"[<\[]\w+[>\]]", marker):
        return False
    before = text[max(found.start() - 80, 0) : found.start()]
    if not _OPERAND_BEFORE.match(before.rstrip(), len(before.rstrip())):
        return False
    after = text[found.end() : found.end() + 80]
    if marker[0] == "<":
        return "\n" not in before[len(before.rstrip()) :] and bool(
            re.match(r" *\w+ *[;)&|?,]", after)
        )
    return before == before.rstrip() or bool(re.match(r"\s*[;,)}=<>&|^?+\[]", after))
