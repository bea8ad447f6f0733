"""The cause of a syntax error. slang's first complaint suggests one, and the text must agree."""

import re
from collections import Counter
from typing import NamedTuple

from pytest_rtlbench.records import Answer
from pytest_rtlbench.verilog.isolation import ParserError, parses
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.parser import parse
from pytest_rtlbench.verilog.tokens import Token, declares_module, tokens

_UNFINISHED, _NOT_VERILOG = "ends before endmodule", "text that is not Verilog"
# These diagnostics of slang's say by themselves what is wrong.
_BY_DIAGNOSTIC = {
    "ExpectedToken end(package|interface)": _UNFINISHED,
    "DeclarationsAtStart": "declaration or module item inside a block",
    "Bad.*Digit|ExpectedVectorDigits|.*Literal": "malformed constant",
    "TypoKeyword": "misspelt keyword",
    "ExpectedExpression|AssignmentRequiresParens": "malformed expression",
    "NonPrintableChar|UTF8Char|MisplacedDirectiveChar": _NOT_VERILOG,
}
_MODULE_ITEM = re.compile(r"always\w*|initial|generate|genvar|wire|function|task|(in|out)put")
_STATEMENT = re.compile(r"if|case[xz]?|for|while|repeat|forever|unique|priority|<?=")


class _Complaint(NamedTuple):
    """One of slang's errors: its name with the token that it expected, and its position."""

    name: str
    place: int


def syntax_cause(answer: Answer) -> str | None:
    """Return the cause that can be seen in the text, if there is one."""
    words = [token.text for token in tokens(answer.code)]
    edges = [word for word in words if word in ("module", "endmodule")]
    if answer.header and edges[:1] == ["module"]:
        is_again = any(
            declares_module(answer.code, token.text) and declares_module(answer.header, token.text)
            for token in tokens(answer.header)
        )
        return "repeats the module header" if is_again else "module inside a module"
    if "```" in blanked(answer.code):
        return _NOT_VERILOG
    if edges.count("endmodule") < edges.count("module") + bool(answer.header):
        return _UNFINISHED
    if edges.count("endmodule") > edges.count("module") + bool(answer.header):
        return "endmodule without a module"
    try:
        return _by_first_complaint(answer.source)
    except ParserError:
        return None


def _by_first_complaint(source: str) -> str | None:
    if not (complaints := _complaints(source)):
        return None
    name, place = complaints[0]
    for pattern, cause in _BY_DIAGNOSTIC.items():
        if re.match(pattern, name):
            return cause
    found = tokens(source)
    counts = Counter(token.text.removeprefix("'") for token in found)
    before = next((token.text for token in reversed(found) if token.start < place), "")
    at = next((token for token in found if token.start >= place), Token("", "", place))
    is_at_an_end = at.text in ("else", "end", "endcase", "endmodule") or "EndDelim" in name
    if (is_at_an_end or name == "ExpectedToken end") and counts["begin"] != counts["end"]:
        return "unbalanced begin and end"
    if name == "ExpectedToken ;" and _is_mended_by_a_semicolon(source, place, at, len(complaints)):
        return "missing semicolon"
    if re.fullmatch(r"ExpectedToken [][(){}]", name):
        is_unbalanced = any(counts[left] != counts[right] for left, right in ("()", "[]", "{}"))
        # As in {24{a}, b}.
        is_replication = name.endswith("}") and before == "}"
        if is_unbalanced or is_replication:
            return "unbalanced brackets or a malformed replication"
    if name == "ExpectedStatement" and _MODULE_ITEM.fullmatch(at.text):
        return "declaration or module item inside a block"
    if name in ("ExpectedMember", "ExpectedDeclarator") and _STATEMENT.fullmatch(at.text):
        return "statement outside a block"
    if name in ("ExpectedDeclarator", "ExpectedIdentifier") and at.kind.endswith("Keyword"):
        return "keyword or symbol where a name belongs"
    return None


def _is_mended_by_a_semicolon(source: str, place: int, after: Token, errors: int) -> bool:
    left = len(_complaints(f"{source[:place]};{source[place:]}"))
    ends_a_line = "\n" in source[place : after.start]
    return not left or (ends_a_line and left < errors)


@parses
def _complaints(source: str) -> list[_Complaint]:
    tree, found = parse(source), []
    for diagnostic in tree.diagnostics:
        if diagnostic.isError():
            name = str(diagnostic.code).removeprefix("DiagCode(").removesuffix(")")
            words = [each for each in diagnostic.args if isinstance(each, str)]
            found.append(_Complaint(" ".join([name, *words[:1]]), diagnostic.location.offset))
    return found
