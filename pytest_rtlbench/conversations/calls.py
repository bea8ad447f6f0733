"""Reading the tool calls that a model has written out, in the forms of the common templates."""

import ast
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from pytest_rtlbench.conversations.messages import ToolCall

# A model that is caught in a loop can start thousands of calls, and end none.
_MOST_TRIES = 256
# Models put line breaks into their strings.
_JSON = json.JSONDecoder(strict=False)
_BAR = "[|\uff5c]"
_NAME = r"(?P<name>[\w.-]{1,100})"
# What templates put around and between calls.
_WRAPPING = re.compile(
    r"(?:[\s\[\],]|</?(?:tool_call|function|[\w:]*(?:invoke|function_calls|tool_call))>|TOOL_CALLS"
    rf"|</?{_BAR}[^<>\n]{{1,40}}>|<tool_call\|>|```(?:json\b|(?=\s*(?:<|\Z))))*+"
)
_PARAMETER = re.compile(
    r"\s*(?:<parameter=(?P<a>\w+)>\n?|<arg_key>(?P<b>\w+)</arg_key>\s*<arg_value>"
    r'|<[^<>\n]{0,20}param(?:eter)? name="(?P<c>\w+)"[^<>]{0,40}>)(?:<!\[CDATA\[)?'
    r"(?P<value>.*?)(?:\]\]>)?(?:\n</parameter>|</[^<>\n]{0,20}param(?:eter)?>|</arg_value>)",
    re.DOTALL,
)
_GEMMAS_PARAMETER = re.compile(
    r'(?P<a>\w+):(?:<\|"\|>(?P<value>.*?)<\|"\|>|(?P<word>[\w.-]+))[,}]', re.DOTALL
)


class WrittenCall(NamedTuple):
    """A call, and where it starts and ends in its turn's text."""

    call: ToolCall
    start: int
    end: int


def arguments_of(given: object) -> dict[str, Any]:
    """Give a call's arguments by name. They may be JSON, or one value that has no name."""
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            given = _JSON.decode(given)
    if isinstance(given, Mapping):
        # Arrow gives each call the keys of all others, with None.
        return {str(key): value for key, value in given.items() if value is not None}
    return {} if given is None else {"input": given}


def _json_object(text: str, found: re.Match[str]) -> tuple[ToolCall, int] | None:
    """Hermes, Qwen, Llama and older Mistral: one object with the name and the arguments."""
    value, end = _JSON.raw_decode(text, found.start())
    for key in ("arguments", "parameters", "args", "input"):
        if key in value and "name" in value:
            call = ToolCall(str(value["name"]), arguments_of(value[key]), str(value.get("id", "")))
            return call, end
    if text[: found.start()].rstrip().endswith("<tool_call>"):
        return ToolCall("", arguments_of(value.get("arguments", value))), end
    return None


def _name_then_json(text: str, found: re.Match[str]) -> tuple[ToolCall, int] | None:
    """Mistral, DeepSeek, Kimi and Llama's built-in form, also with their tokens stripped."""
    value, end = _JSON.raw_decode(text, found.end())
    return ToolCall(found["name"].removeprefix("functions."), arguments_of(value)), end


def _tagged(text: str, found: re.Match[str]) -> tuple[ToolCall, int] | None:
    """Qwen3-Coder, GLM, MiniMax and others that put each argument between tags."""
    return _with_parameters(_PARAMETER, text, found)


def _gemma(text: str, found: re.Match[str]) -> tuple[ToolCall, int] | None:
    return _with_parameters(_GEMMAS_PARAMETER, text, found)


def _with_parameters(
    pattern: re.Pattern[str], text: str, found: re.Match[str]
) -> tuple[ToolCall, int] | None:
    arguments, end = {}, found.end()
    while parameter := pattern.match(text, end):
        parts = parameter.groupdict()
        name = parts["a"] or parts["b"] or parts["c"]
        arguments[name], end = parts.get("word") or parts["value"], parameter.end()
    return (ToolCall(found["name"], arguments), end) if arguments else None


def _python(text: str, found: re.Match[str]) -> tuple[ToolCall, int] | None:
    """Llama 3.2 and 4, OLMo and LFM write a call as Python does."""
    start = found.start("name")
    for closing in islice(re.compile(r"\)(?=\s*(?:[\],<\n]|\Z))").finditer(text, start), 64):
        source = text[start : closing.end()]
        # Some templates leave the line breaks in a string as they are.
        for spelling in (source, source.replace("\n", "\\n")):
            with suppress(SyntaxError, MemoryError):
                call = ast.parse(spelling, mode="eval").body
                if isinstance(call, ast.Call):
                    values = {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
                    return ToolCall(found["name"], values), closing.end()
    return None


_Reader = Callable[[str, re.Match[str]], tuple[ToolCall, int] | None]
_STARTS: list[tuple[str, _Reader]] = [
    (r'\{\s*"(?:name|type|id|arguments|parameters)"\s*:', _json_object),
    (r'(?<=<tool_call>\n)\{"', _json_object),
    (rf"\[TOOL_CALLS\]{_NAME}(?:\[CALL_ID\]\w+)?\[ARGS\]", _name_then_json),
    (rf"<function={_NAME}>\s*(?=\{{)", _name_then_json),
    (rf"Action: *{_NAME}\nAction Input:\s*(?=\{{)", _name_then_json),
    (rf"(?:function)?<{_BAR}tool\u2581sep{_BAR}>{_NAME}\n```json\n", _name_then_json),
    (
        rf"(?<![\w.-]){_NAME}(?::\d+)?(?:<{_BAR}tool\W?(?:sep|_call_argument_begin){_BAR}>)?"
        r'(?=\{\s*"\w+"\s*:)',
        _name_then_json,
    ),
    (rf"<(?:function=|tool_call>){_NAME}>?", _tagged),
    (rf'<(?:[^<>\n]{{0,20}}invoke|function) name="{_NAME}">', _tagged),
    (rf"call:{_NAME}\{{", _gemma),
    (rf"""(?:\A|(?<=[\[>])|(?<=\), )|(?<=["']\)\n)){_NAME}\(\w+=["']""", _python),
]
_FORMS = [(re.compile(pattern), read) for pattern, read in _STARTS]
_MAY_HAVE_A_CALL = re.compile(r"""\{\s*"|<(?:function|tool_call)|invoke name|call:|\(\w+=["']""")
# With its tokens stripped, nothing shows where the arguments of Gemma 4's call end.
UNREADABLE_CALL = re.compile(r"call:[\w.-]+\{")


def calls_in(text: str) -> list[WrittenCall]:
    """Give the calls in one turn. One that is malformed or cut short was never made."""
    if not _MAY_HAVE_A_CALL.search(text):
        return []
    starts = [(found, read) for pattern, read in _FORMS for found in pattern.finditer(text)]
    calls: list[WrittenCall] = []
    failures = 0
    for found, read in sorted(starts, key=lambda pair: pair[0].start()):
        if failures >= _MOST_TRIES or (calls and found.start() < calls[-1].end):
            continue
        try:
            result = read(text, found)
        except (ValueError, TypeError, RecursionError):
            result = None
        if result:
            calls.append(WrittenCall(result[0], found.start(), result[1]))
        failures += not result
    return calls


def words_between(text: str) -> str:
    """Give the text before, between or after calls, without the template's own wrapping."""
    if _WRAPPING.fullmatch(text):
        return ""
    return re.sub(r"\A\s*</tool_call>|(?:<tool_call>|\[TOOL_CALLS\] ?\[?)\s*\Z", "", text).strip()
