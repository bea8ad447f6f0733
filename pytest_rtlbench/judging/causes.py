"""Why a design failed, as a short fixed phrase. A cause never changes a verdict."""

import re

from msgspec.structs import replace

from pytest_rtlbench.judging.syntax_causes import syntax_cause
from pytest_rtlbench.judging.waveform import differing
from pytest_rtlbench.records import (
    LOOKS_INSIDE,
    SIMULATOR_LIMIT,
    ZERO_DELAY_LOOP,
    Answer,
    Verdict,
    Waveform,
)
from pytest_rtlbench.simulators.messages import DECISIVE
from pytest_rtlbench.verilog.parser import is_legal
from pytest_rtlbench.verilog.tokens import tokens

_DECLARED_TWICE, _ANOTHER_NAME = "name declared twice", "top module has another name"
# Icarus's first message that one of these matches decides.
_BY_MESSAGE = {
    "has already been declared": _DECLARED_TWICE,
    "is not a valid l-value": "wire assigned as a reg",
    (
        "cannot be driven by primitives|multiple drivers|coerced to inout"
        "|Unable to assign to unresolved|must have a single driver"
    ): "signal with conflicting drivers",
    "Unable to bind wire/reg/memory `clk'": "no clk",
    r"^testbench\S* error: Unable to bind \S+ `[^']*\.": LOOKS_INSIDE,
    # Icarus cannot bind a "parameter" where a variable stands in a constant expression, either.
    r"Unable to bind (?!parameter)|register ``.*'' unknown|Could not find variable|Unknown package"
    "|implicit definition of wire|No function named|Enable of unknown task": "undeclared name",
    r"(?m:^testbench\S*) error: Unknown module type": _ANOTHER_NAME,
    "Unable to find the root module": _ANOTHER_NAME,
    "Unknown module type": "unknown module",
    "is not a port of|Wrong number of ports|Port .* expects": "ports do not match",
    "parameter .* not found in": "unknown parameter",
    "Gates do not have port names": "gate with named ports",
    "requires an explicit cast": "enum needs a cast",
    (
        "size greater than zero|Extra digits|indefinite width|Numeric constant truncated"
    ): "malformed constant",
    "no sensitivities": "process with no sensitivities",
    "out of range|out of order|indices reversed|select part of scalar|(before|after) "
    "vector|needs an array index"
    "|[Ss]elect.* (before|after|out of)": "bad bit or part select",
    "constant expression|must be constant|not allowed in a constant": "not a constant expression",
    "Static variable initialization": "variable initialized inside a block",
    r"not a supported system task|System function \S+ not defined": "unknown system task",
    "Assignment to an entire array": "whole array assigned",
    "does not have any delay": ZERO_DELAY_LOOP,
    "warning:": "compiler warning",
}


def with_cause(verdict: Verdict, answer: Answer) -> Verdict:
    """Add the cause, unless the harness has seen one in the whole run."""
    if verdict.cause:
        return verdict
    if verdict.verdict in ("syntax_error", "compile_error"):
        cause = _compile_cause(verdict, answer)
        if cause and verdict.verdict == "syntax_error":
            # Icarus reads on into the testbench, and blames that too.
            own = re.split(r"(?m)^testbench\.sv:", verdict.message)[0].rstrip()
            return replace(verdict, cause=cause, message=own or f"design.sv: syntax error: {cause}")
        return replace(verdict, cause=cause)
    if verdict.waveform and _is_unknown(verdict.waveform):
        return replace(verdict, cause="output is x or z")
    return verdict


def _compile_cause(verdict: Verdict, answer: Answer) -> str | None:
    said = verdict.message
    is_syntax = verdict.verdict == "syntax_error"
    if is_syntax and (cause := syntax_cause(answer)):
        return cause
    may_be_legal = (
        is_syntax or verdict.reason == "unexplained" or re.search("sorry:|explicit cast", said)
    )
    if may_be_legal and is_legal(answer.source):
        return SIMULATOR_LIMIT
    messages = re.split(r"\n(?!\S+:\d+: +: )", said)
    # A warning is the cause only if nothing worse was said.
    errors = [each for each in messages if "warning:" not in each or DECISIVE.search(each)]
    has_errors = any(re.search("error|sorry:", each) or DECISIVE.search(each) for each in errors)
    for message in errors if has_errors else messages:
        if cause := _message_cause(message, answer):
            return cause
    if "Errors in port declarations" in said or "Invalid module instantiation" in said:
        return "malformed declaration"
    return None


def _message_cause(message: str, answer: Answer) -> str | None:
    """`message` is one of the compiler's, with the lines that go on with it."""
    cause = next((x for pattern, x in _BY_MESSAGE.items() if re.search(pattern, message)), None)
    if cause == _DECLARED_TWICE and "header.sv" in message:
        return "port declared again"
    if cause == _ANOTHER_NAME and all(each.text != "module" for each in tokens(answer.code)):
        return None
    return cause


def _is_unknown(waveform: Waveform) -> bool:
    """Whether the first wrong output has an x or a z where the reference has a 0 or a 1."""
    for name in differing(waveform)[:1]:
        pair = (waveform.signals[name + end][waveform.failed_at] for end in ("_ref", "_dut"))
        return any(wanted in "01" and given in "xz" for wanted, given in zip(*pair, strict=False))
    return False
