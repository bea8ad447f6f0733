"""Cutting a decoded rollout into its turns, by the markers that chat templates write."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pytest_rtlbench.conversations.calls import calls_in
from pytest_rtlbench.conversations.messages import Role, role_named
from pytest_rtlbench.replies.markers import ReplyText
from pytest_rtlbench.replies.reasoning import THOUGHT_ENDS

_BAR = "[|\uff5c]"
# Each of these starts a turn, and its one group names the role.
_STARTS = re.compile(
    r"(?:<\|im_start\|>|<start_of_turn>|<\|turn>)(\w+)(?:\n|<\|im_sep\|>)?"
    r"|<\|(?:start_header_id|start_of_role)\|>(\w+)<\|(?:end_header_id|end_of_role)\|>\n{0,2}"
    rf"|<{_BAR}((?i:system|user|assistant|observation|tool)){_BAR}>\n?"
    r"|<\|(USER|CHATBOT|SYSTEM)_TOKEN\|>|<\|message_(user|model|tool|system)\|>"
    r"|(?m:^)<(system|user|assistant)>\n?"
)
# Mistral's. In `memory[INST]` it is an index.
_INSTRUCTION = re.compile(r"(?<![\w\]])\[INST\](?!\s*[;,)}=<>&|^?+\[])|\[/INST\]")
_ANSWER_STARTS = (
    r"(?:<tool_response>|<\|tool_response>|<tool_result>|\[TOOL_RESULTS\]"
    rf"|<information>|<observation>|<{_BAR}tool\u2581output\u2581begin{_BAR}>)"
)
_ANSWER_ENDS = (
    r"(?:</tool_response>|<tool_response\|>|</tool_result>|\[/TOOL_RESULTS\]"
    rf"|</information>|</observation>|<{_BAR}tool\u2581output\u2581end{_BAR}>)"
)
# A tool can print the marker that ends its answer, so the last one before the next answer counts.
_TOOLS_ANSWER = re.compile(
    rf"{_ANSWER_STARTS}(.*?)(?:{_ANSWER_ENDS}(?!(?:(?!{_ANSWER_STARTS}).)*?{_ANSWER_ENDS})|\Z)",
    re.DOTALL,
)
# Agents that need no template put a tool's answer into a fence, or after ReAct's word for it.
_PLAIN_ANSWER = re.compile(
    r"^```output\n(?P<fenced>.*?)(?:^```$|\Z)"
    r"|^Observation:(?P<observed>.*?)(?=^(?:Thought|Action|Final Answer):|\Z)",
    re.MULTILINE | re.DOTALL,
)
_ENDS = re.compile(
    r"<\|(?:im_end|eot_id|eom_id|end|eot|eom|call|return|endoftext|end_of_text|END_OF_TURN_TOKEN"
    r"|end_message|content_model_end_sampling)\|>|</s>|<eos>|<end_of_\w+>|<turn\|>|<\|EOT\|>"
    rf"|<{_BAR}end\u2581of\u2581sentence{_BAR}>|</assistant>"
)
_ANY_TOKEN = re.compile(rf"{_ENDS.pattern}|<{_BAR}(?!\w+_of_box)[\w\u2581 -]{{1,40}}{_BAR}>")
# gpt-oss starts each message with its sender, its channel and its recipient.
_HARMONY = re.compile(
    r"(?:<\|start\|>(?P<role>\w+)|\A)(?P<header>(?:[\w .=-]|<\|(?:channel|constrain)\|>){0,200})"
    r"<\|message\|>"
)
_TO_A_TOOL = r"(?:analysis|commentary)? ?to=[\w.-]+?(?: ?commentary)?(?: ?json)? ?(?=\{)"
_STRIPPED_HARMONY = re.compile(
    rf"(?:\A\s*|assistant)(?P<header>{_TO_A_TOOL}|analysis|commentary|final)"
    r"|(?P<role>functions)\.[\w-]+ to=assistant(?:commentary|analysis)?"
)
_IS_STRIPPED_HARMONY = re.compile(rf"assistant(?:analysis|commentary|final| to=)|\A\s*{_TO_A_TOOL}")
# Once special tokens are stripped, ChatML, Llama and Gemma have only the names of the roles left.
_STRIPPED_ASSISTANT = re.compile(r"(?<![ \t])assistant\n\n?|^model\n", re.MULTILINE)
_STRIPPED_OTHER = re.compile(r"(?:user|tool|ipython|system|environment)\n")
_STRIPPED_LAST = re.compile(
    rf"(?:(?<=endmodule)|(?<=```)|(?<=[\n.?!}}>])){_STRIPPED_OTHER.pattern}"
)
_MODULE_EDGE = re.compile(r"\bmodule\s+\w+\s*(?:[#(;]|import\b)|(endmodule)")
_ANY_MARKER = re.compile(
    r"<[|\uff5c]|<\w+_of_\w+>|</s>|<eos>|</assistant>|<tool_res|<information>|<observation>|INST\]|\[TOOL_RESULTS"
)
_ANY_ROLE = re.compile(rf"assistant|to=|\nmodel\n|{_STRIPPED_OTHER.pattern}")
# A model that is caught in a loop can write thousands.
_MOST_TOKENS_TRIED = 64


class WrittenTurn(NamedTuple):
    """A part of a rollout, without its markers."""

    role: Role
    text: str
    # gpt-oss says these in a message's header.
    is_thought: bool = False
    recipient: str = ""


def turns_in(text: str) -> list[WrittenTurn]:
    """Cut a text that begins where the model began to write."""
    if not _ANY_MARKER.search(text) and not _ANY_ROLE.search(text):
        return [WrittenTurn("assistant", text)]
    if "<|message|>" in text:
        turns = _harmony_turns(text, _markers(_HARMONY, text))
    elif markers := _markers(_STARTS, text) or _markers(_INSTRUCTION, text):
        turns = _marked_turns(text, markers)
    elif _IS_STRIPPED_HARMONY.search(text):
        turns = _stripped_harmony_turns(text)
    else:
        turns = _stripped_turns(text)
    parts = (part for turn in turns for part in _with_tools_apart(turn))
    turns = [each for part in parts for each in _up_to_its_end(part)]
    # A tool that says nothing has still had its turn.
    return [turn for turn in turns if turn.text.strip() or turn.role == "tool"]


def with_plain_answers_marked(text: str) -> str:
    """Give a text in which the tools' answers have the markers of a template."""
    # A reply that has named no action may use ReAct's word in its own prose.
    action = re.search(r"^Action:", text, re.MULTILINE)

    def marked(found: re.Match[str]) -> str:
        if found["fenced"] is None and not (action and action.start() < found.start()):
            return found[0]
        return f"<tool_response>{found['fenced'] or found['observed'] or ''}</tool_response>"

    return _PLAIN_ANSWER.sub(marked, text)


def _inside_a_module(text: str) -> Callable[[int], bool]:
    """Give a test of whether a position is between a module's header and its `endmodule`."""
    edges = list(_MODULE_EDGE.finditer(text))
    starts = [edge.start() for edge in edges]

    def is_inside(position: int) -> bool:
        after = bisect_right(starts, position)
        return 0 < after < len(edges) and not edges[after - 1][1] and bool(edges[after][1])

    return is_inside


def _markers(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """Give the matches, without those in the comments and strings of a whole module."""
    found, is_inside = list(pattern.finditer(text)), _inside_a_module(text)
    if not any(is_inside(each.start()) for each in found):
        return found
    masked = ReplyText.of(text).masked
    return [m for m in found if not is_inside(m.start()) or masked[m.start() : m.end()].strip()]


def _bodies(text: str, markers: list[re.Match[str]]) -> list[str]:
    """Give the text before the first marker, and that after each."""
    starts = [0, *(each.end() for each in markers)]
    ends = [*(each.start() for each in markers), len(text)]
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]


def _marked_turns(text: str, markers: list[re.Match[str]]) -> list[WrittenTurn]:
    names = {"[INST]": "user", "[/INST]": "assistant"}
    roles = [role_named(names.get(each[0]) or each[each.lastindex or 0]) for each in markers]
    # What comes before the model's own marker may be an echo of the prompt.
    first: Role = "unknown" if roles[0] == "assistant" else "assistant"
    return list(map(WrittenTurn, [first, *roles], _bodies(text, markers)))


def _harmony_turns(text: str, markers: list[re.Match[str]]) -> list[WrittenTurn]:
    first, *bodies = _bodies(text, markers)
    turns = [WrittenTurn("assistant", first)]
    for marker, body in zip(markers, bodies, strict=True):
        role, header = role_named(marker["role"] or "assistant"), marker["header"] or ""
        named = re.search(r"to=(?:functions\.)?([\w.-]+?)(?:commentary|json)*(?![\w.-])", header)
        recipient = named[1] if named and role == "assistant" else ""
        is_thought = recipient == "self" or ("analysis" in header and not recipient)
        turns.append(
            WrittenTurn(role, body, is_thought, "" if recipient in ("self", "user") else recipient)
        )
    return turns


def _stripped_harmony_turns(text: str) -> list[WrittenTurn]:
    """The user's marker is only the word `user`, after a message that was meant for them."""
    *earlier, last = _harmony_turns(text, list(_STRIPPED_HARMONY.finditer(text)))
    turns = []
    for turn in earlier:
        is_for_the_user = turn.role == "assistant" and not turn.is_thought and not turn.recipient
        turns += _with_others_apart(turn.text, re.compile("user")) if is_for_the_user else [turn]
    return [*turns, last]


def _with_tools_hidden(text: str) -> str:
    """Blank the tools' answers. They have their own markers, so a role's name in one is none."""
    return _TOOLS_ANSWER.sub(lambda found: "?" * len(found[0]), text)


def _stripped_turns(text: str) -> list[WrittenTurn]:
    plain = _with_tools_hidden(text)
    turns, start, searched = [], 0, 0
    for marker in _STRIPPED_ASSISTANT.finditer(plain):
        if _STRIPPED_OTHER.search(plain, searched, marker.start()):
            turns += _with_others_apart(text[start : marker.start()], _STRIPPED_OTHER)
            start = marker.end()
        searched = marker.end()
    # The limit on tokens may have ended the rollout before the model's next turn.
    return [*turns, *_with_others_apart(text[start:], _STRIPPED_LAST)]


def _with_others_apart(text: str, marker: re.Pattern[str]) -> list[WrittenTurn]:
    """Cut the model's turn from the next one, whose marker is a word that either may also use."""
    is_inside = _inside_a_module(text)
    plain = _with_tools_hidden(text)
    found = [each for each in marker.finditer(plain) if not is_inside(each.start())]
    if not found:
        return [WrittenTurn("assistant", text)]
    first, last = found[0], found[-1]
    return [
        WrittenTurn("assistant", text[: first.start()]),
        WrittenTurn("unknown", text[first.end() : last.start()]),
        WrittenTurn(role_named(last[0].strip()), text[last.end() :]),
    ]


def _with_tools_apart(turn: WrittenTurn) -> Iterator[WrittenTurn]:
    """Some templates put a tool's answer into the user's turn, and others into the model's."""
    answers = [] if turn.is_thought else _markers(_TOOLS_ANSWER, turn.text)
    first, *others = _bodies(turn.text, answers)
    yield turn._replace(text=first)
    for answer, after in zip(answers, others, strict=True):
        yield WrittenTurn("tool", answer[1].strip())
        yield turn._replace(text=after)


def _up_to_its_end(turn: WrittenTurn) -> Iterator[WrittenTurn]:
    """After the model's turn, a template that we do not know may have started another."""
    text = turn.text
    # Calls and thoughts have special tokens of their own, and some templates open the words too.
    tokens = _markers(_ENDS if calls_in(text) else _ANY_TOKEN, text)
    words = max((each.end() for each in THOUGHT_ENDS.finditer(text)), default=0)
    for token in tokens[:_MOST_TOKENS_TRIED] + tokens[-1:]:
        has_words = bool(_ANY_TOKEN.sub("", text[words : token.start()]).strip())
        if has_words or _ENDS.fullmatch(token[0]):
            yield turn._replace(text=text[: token.start()])
            rest = _ANY_TOKEN.sub("", text[token.end() :])
            yield WrittenTurn("unknown" if turn.role == "assistant" else turn.role, rest)
            return
    yield turn
