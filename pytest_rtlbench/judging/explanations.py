"""Making a verdict's message one for a person: with the design's line, and the user's own files."""

import re

from msgspec.structs import replace

from pytest_rtlbench.judging.causes import with_cause
from pytest_rtlbench.judging.harnesses.base import Testbench, VerilogTestbench
from pytest_rtlbench.records import TRUNCATED, Answer, Origin, Verdict
from pytest_rtlbench.support.text import clip

_RESET_EDGE = re.compile(r"(pos|neg)edge reset|posedge r\)")
_CUT = "the token limit cut the reply before its design was whole: raise --rtlbench-max-tokens"


def explained(verdict: Verdict, answer: Answer) -> Verdict:
    """Add the cause, upstream's class of a mismatch, and the line that a message points at."""
    if answer.truncated and not verdict.passed:
        return replace(verdict, cause=TRUNCATED, message=_CUT)
    verdict = with_cause(verdict, answer)
    if verdict.verdict == "mismatch":
        kind = "with an edge on reset" if _RESET_EDGE.search(answer.code) else None
        return replace(verdict, kind=kind)
    return replace(verdict, message=_with_source_line(verdict.message, answer))


def in_users_terms(verdict: Verdict, testbench: Testbench) -> Verdict:
    """Name the testbench's lines by the user's files, and say which parameters were set."""
    message = verdict.message
    if isinstance(testbench, VerilogTestbench) and testbench.origins:
        message = _with_origins(message, testbench.origins)
    if testbench.parameters and not verdict.passed:
        message = with_parameters(testbench.parameters) + message
    return replace(verdict, message=message)


def with_parameters(parameters: dict[str, str]) -> str:
    """Give the start of a message about one set of parameters."""
    return f"with {', '.join(f'{key}={value}' for key, value in parameters.items())}: "


def _with_source_line(message: str, answer: Answer) -> str:
    """Quote the design's line under the first message that points at one."""
    texts = {file.name: file.text for file in answer.written}
    for found in re.finditer(r"^(.+?):(\d{1,9}):.*", message, re.MULTILINE):
        number, lines = int(found[2]), texts.get(found[1], "").split("\n")
        if 0 < number <= len(lines) and (line := lines[number - 1].strip()):
            quote = f"\n    {number} | {clip(line, 200)}"
            return message[: found.end()] + quote + message[found.end() :]
    return message


def _with_origins(message: str, origins: tuple[Origin, ...]) -> str:
    """The message, with each place in the testbench as the user's own file and line."""

    def place(found: re.Match[str]) -> str:
        number = int(found[1])
        origin = next((each for each in reversed(origins) if each.start <= number), None)
        return f"{origin.name}:{origin.line + number - origin.start}" if origin else found[0]

    return re.sub(r"\btestbench\.sv:(\d{1,9})", place, message)
