"""Why a design failed, as a short fixed phrase. A cause never changes a verdict."""

import re

from msgspec.structs import replace

from pytest_rtlbench.judging.waveform import matches
from pytest_rtlbench.records import SIMULATOR_LIMIT, ZERO_DELAY_LOOP, Answer, Verdict, Waveform
from pytest_rtlbench.verilog.parser import is_legal, syntax_errors
from pytest_rtlbench.verilog.tokens import tokens

_UNFINISHED, _DECLARED_TWICE = "ends before endmodule", "name declared twice"
# Icarus's first message that one of these matches decides.
_BY_MESSAGE = {
    "has already been declared": _DECLARED_TWICE,
    "is not a valid l-value|Unable to assign to unresolved": "wire assigned as a reg",
    (
        "cannot be driven by primitives|multiple drivers|coerced to inout"
    ): "signal with conflicting drivers",
    "Unable to bind wire/reg/memory `clk'": "no clk",
    r"^testbench\S* error: Unable to bind \S+ `[^']*\.": "testbench looks inside the design",
    r"Unable to bind|register ``.*'' unknown|Could not find variable|implicit definition of wire"
    "|No function named|Enable of unknown task|Unknown package": "undeclared name",
    r"(?m:^testbench\S*) error: Unknown module type": "top module has another name",
    "Unable to find the root module": "top module has another name",
    "Unknown module type": "unknown module",
    "is not a port of|Wrong number of ports|not found in `|Port .* expects": "ports do not match",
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
    "does not have any delay|infinite loop": ZERO_DELAY_LOOP,
    "warning:": "compiler warning",
}
# By slang's first diagnostic, and the token that it expected.
_BY_DIAGNOSTIC = {
    "ExpectedToken end(module|package|interface)": _UNFINISHED,
    "ExpectedToken end|UnexpectedEndDelim|UnmatchedEnd": "unbalanced begin and end",
    "ExpectedToken ;": "missing semicolon",
    r"ExpectedToken [][(){}]": "unbalanced brackets or a malformed replication",
    "ExpectedStatement|DeclarationsAtStart": "declaration or module item inside a block",
    "ExpectedMember|NotAllowedInModule": "statement outside a block",
    "ExpectedDeclarator|ExpectedIdentifier": "keyword or symbol where a name belongs",
    "Bad.*Digit|ExpectedVectorDigits|.*Literal": "malformed constant",
    "TypoKeyword": "misspelt keyword",
    "ExpectedExpression|ExpectedToken :|AssignmentRequiresParens": "malformed expression",
    "NonPrintableChar|UTF8Char|MisplacedDirectiveChar": "text that is not Verilog",
}
_RESET = re.compile(r"a?r(e?se?t)?(?P<low>_?n)?")
# The testbenches compare on both edges of the clock.
_SAMPLES_IN_A_CYCLE = 2


def with_cause(verdict: Verdict, answer: Answer) -> Verdict:
    if verdict.cause:
        return verdict
    if verdict.verdict in ("syntax_error", "compile_error"):
        cause = _compile_cause(verdict, answer)
        if cause and verdict.verdict == "syntax_error":
            # Icarus reads on into the testbench, and blames that too.
            own = re.split(r"(?m)^testbench\.sv:", verdict.message)[0].rstrip()
            return replace(verdict, cause=cause, message=own or f"design.sv: syntax error: {cause}")
        return replace(verdict, cause=cause)
    if verdict.waveform:
        return replace(verdict, cause=_mismatch_cause(verdict.waveform))
    return verdict


def _compile_cause(verdict: Verdict, answer: Answer) -> str | None:
    said = verdict.message
    is_syntax = verdict.verdict == "syntax_error"
    if is_syntax and (cause := _syntax_cause(answer)):
        return cause
    may_be_legal = (
        is_syntax or verdict.reason == "unexplained" or re.search("sorry:|explicit cast", said)
    )
    if may_be_legal and is_legal(answer.source):
        return SIMULATOR_LIMIT
    for line in said.split("\n"):
        for pattern, cause in _BY_MESSAGE.items():
            if re.search(pattern, line):
                redeclares_port = cause == _DECLARED_TWICE and "header.sv" in said
                return "port declared again" if redeclares_port else cause
    if "Errors in port declarations" in said or "Invalid module instantiation" in said:
        return "malformed declaration"
    return None


def _syntax_cause(answer: Answer) -> str | None:
    words = [token.text for token in tokens(answer.code)]
    edges = [word for word in words if word in ("module", "endmodule")]
    if answer.header and edges[:1] == ["module"]:
        return "repeats the module header"
    if "```" in answer.code:
        return "text that is not Verilog"
    if edges.count("endmodule") < edges.count("module") + bool(answer.header):
        return _UNFINISHED
    if edges.count("endmodule") > edges.count("module") + bool(answer.header):
        return "endmodule without a module"
    for error in syntax_errors(answer.source)[:1]:
        for pattern, cause in _BY_DIAGNOSTIC.items():
            if re.match(pattern, error):
                return cause
    return None


def _mismatch_cause(waveform: Waveform) -> str | None:
    """Only what the few samples around the first mismatch show plainly."""
    signals, now = waveform.signals, waveform.failed_at
    outputs = [
        (signals[name], signals[f"{name[:-4]}_dut"])
        for name in signals
        if name.endswith("_ref") and f"{name[:-4]}_dut" in signals
    ]
    wrong = [(ref, dut) for ref, dut in outputs if not matches(ref[now], dut[now])]
    if not wrong:
        return None
    expected, actual = wrong[0]
    if all("z" in value for value in actual[now:]):
        return "output stuck at z"
    if all("x" in value for value in actual[now:]):
        return "output stuck at x"
    known = [(e, a) for e, a in zip(expected, actual, strict=True) if not e.strip("01")]
    varies = len(expected[now]) > 1 or len({e for e, _ in known}) > 1
    if varies and all(a == e.translate(str.maketrans("01", "10")) for e, a in known):
        return "output inverted"
    if _is_around_reset(signals, now):
        return "wrong around reset"
    if any(name in ("clk", "clock") for name in signals):
        if _follows(actual, expected):
            return "one cycle late"
        if _follows(expected, actual):
            return "one cycle early"
    return None


def _follows(late: list[str], early: list[str]) -> bool:
    """Whether one signal is the other delayed by a cycle, over at least one change."""
    pairs = list(zip(early, late[_SAMPLES_IN_A_CYCLE:], strict=False))
    known = [(first, then) for first, then in pairs if not (first + then).strip("01")]
    return len({first for first, _ in known}) > 1 and all(first == then for first, then in known)


def _is_around_reset(signals: dict[str, list[str]], now: int) -> bool:
    for name, values in signals.items():
        if found := _RESET.fullmatch(name):
            active = "0" if found["low"] else "1"
            if active in values[max(now - 1, 0) : now + 1]:
                return True
    return False
