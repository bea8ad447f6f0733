"""Finding the code in a model's reply. Text is chosen and cut, never changed or completed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pytest_rtlbench.records import Answer
from pytest_rtlbench.verilog.text import blanked

# Only the end of a longer reply is read.
_MOST_CHARACTERS = 2 << 20
_THINKING = "think|thinking|thought|reasoning|seed:think"
_THOUGHT_ENDS = re.compile(rf"</(?:{_THINKING})>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.I)
_THOUGHT_STARTS = re.compile(rf"<(?:{_THINKING})>|\[THINK\]|<\|channel\|>analysis", re.I)
_SPECIAL_TOKEN = (
    r"<[|\uff5c][\w\u2581 -]{1,40}[|\uff5c]>|</?s>|<eos>|<end_of_turn>|<EOT>|<file_sep>"
)
_LEADING_TOKENS = re.compile(rf"\A(?:\s*+(?:{_SPECIAL_TOKEN})(?:assistant\n)?)+")
_MARKED = re.compile(r"\[BEGIN\]|<(?:code|answer|verilog)>", re.I)
_MARK_ENDS = re.compile(r"\[(?:DONE|END)\](?!\s*[;=\[])|</(?:code|answer|verilog)>", re.I)
# With its language, unless code follows on the same line.
_FENCE = re.compile(
    r"(?:`{3,}+|^[ \t]*+(?:~{3,}+|'{3}(?=\w*[ \t]*$)))"
    r"(?:[ \t]*+(?!endmodule\b)[\w+#.{}-]*+(?:[ \t]++title=\S++)?[ \t]*+\r?$"
    r"|(?i:(?:system)?verilog)\b)?",
    re.MULTILINE,
)
# A word "module" in prose is not followed by a name and then ports, parameters or a semicolon.
_MODULE_EDGE = re.compile(
    r"(?<![\w$`])(?:module\s++(?:automatic\s++)?(?P<name>[A-Za-z_][\w$]*+)\s*+"
    r"(?=;|#\s*\(|import\b|\(\s*(?:[)`.(]|(?:input|output|inout)\b|\w+\s*[,)\[])|\(?\s*\Z)"
    r"|endmodule\b(?:[ \t]*:[ \t]*\w+(?=[ \t]*\r?$))?)",
    re.MULTILINE,
)
_DECLARATION = re.compile(
    r"^[ \t]*+(?:`(?:define|undef|ifdef|ifndef|elsif|else|endif|include|timescale"
    r"|default_nettype)\b(?:\\\r?\n|.)*"
    r"|(?P<block>package|function|task|interface|primitive)\b[^;\n]*;"
    r"[\s\S]{0,20000}?\bend(?P=block)\b"
    r"|(?:typedef|localparam|parameter|import)\b(?:[^;{}]|\{[^{}]{0,20000}+\}){0,2000}+;)",
    re.MULTILINE,
)
_STATEMENT = re.compile(
    r"^[ \t]*+(?:assign\b[^;]{0,2000}=|always(?:_\w+)?\s*(?:@|begin\b|if\b|case)|initial\s+begin\b"
    r"|(?:wire|reg|logic|integer|localparam|parameter|genvar|typedef)\b[^;]{0,2000};)",
    re.MULTILINE,
)
_INSTANCE = re.compile(r"^[ \t]*+\w+[ \t]++(?:#|\w+\s*+\()", re.MULTILINE)
_SENTENCE = re.compile(r"[ \t]*(?:#+ .*|\*\*.*|[A-Z][\w']*[,!.:]?(?: [^;]*)?[:.!?])[ \t\r*]*")


class _Module(NamedTuple):
    # None for a body, whose header is not in the reply.
    name: str | None
    block: str
    start: int
    end: int
    # The text without comments and strings.
    code: str

    @property
    def text(self) -> str:
        return self.block[self.start : self.end]

    @property
    def closed(self) -> bool:
        return "endmodule" in self.code[-100:]

    @property
    def has_logic(self) -> bool:
        return self.code.count(";") > (self.name is not None)


def final_text(reply: str) -> str:
    """The reply without its reasoning, and without what follows an end-of-text token."""
    reply = _THOUGHT_ENDS.split(reply)[-1]
    reply = _THOUGHT_STARTS.split(reply, 1)[0]
    return re.split(_SPECIAL_TOKEN, _LEADING_TOKENS.sub("", reply), maxsplit=1)[0]


class Design(NamedTuple):
    answer: Answer
    # Whether the top module has logic, and it and its helpers have their `endmodule`.
    closed: bool = False
    # Whether the reply starts with this code, as a base model's does.
    opens_reply: bool = False


def extract_design(reply: str, module: str, header: str) -> Answer:
    return find_design(reply, module, header).answer


def find_design(reply: str, module: str, header: str) -> Design:
    """`header` is the start of `module` that the prompt gave, if it gave one."""
    reply = final_text(reply[-_MOST_CHARACTERS:])
    blocks = list(dict.fromkeys(_blocks(reply)))
    found = {block: list(_modules(block)) for block in blocks}
    parts = [part for block in blocks for part in found[block]]
    if not parts:
        return Design(Answer.of(""))

    def rank(part: _Module) -> tuple[bool, ...]:
        is_answer = part.name == module or (part.name is None and bool(header))
        whole = is_answer and part.has_logic and part.closed
        # A base model goes straight on from the header, and may then invent a next problem.
        goes_on = (
            whole
            and reply.startswith(part.text)
            and bool(_STATEMENT.search(part.code) or _INSTANCE.search(part.code))
        )
        return whole, goes_on, part.name == module, is_answer

    # The first of equals, as upstream takes: what follows is a variant or a new problem.
    top = max(parts, key=rank)
    used = [top]
    others = {part.name: part for part in reversed(parts) if part.name not in (None, module)}
    for user in used:
        words = dict.fromkeys(re.findall(r"[\w$]+", user.code))
        used += [others.pop(word) for word in words if word in others and word != top.name]
    whole, goes_on, named, _ = rank(top)
    closed = whole and all(part.closed for part in used)
    starts_as_module = re.match(r"\s*(?:\[BEGIN\]\s*)?(?:module\b|`\w)", blanked(reply))
    opens_reply = goes_on or (named and bool(starts_as_module))
    if top.name is None:
        code = "\n".join(part.text for part in used) + "\n"
        return Design(Answer.of(code, header), closed, opens_reply)
    # A package or macros may have a block of their own.
    shared = [
        declaration
        for block in blocks
        if not found[block]
        for declaration in _declarations(block, 0, len(block))
        if (name := re.match(r"\s*(?:package|`define)\s+(\w+)", declaration))
        and name[1] in top.code
    ]
    kept = set(used)
    pieces = [piece for block in blocks for piece in _with_declarations(found[block], kept)]
    return Design(Answer.of("\n".join(shared + pieces) + "\n"), closed, opens_reply)


def extract_line(reply: str) -> str:
    """RTL-Repo's rule: the first line that is not blank or a comment, else the last comment."""
    lines = [line for line in final_text(reply).split("\n") if line.strip()]
    for start in (0, 1):
        introduced = start == 0 or (len(lines) > 1 and _SENTENCE.fullmatch(lines[0]))
        if introduced and lines and lines[start].lstrip().startswith("```"):
            inside = _FENCE.split("\n".join(lines[start:]))[1]
            lines = [line for line in inside.split("\n") if line.strip()]
            break
    code = (line for line in lines if not line.strip().startswith("//"))
    return next(code, lines[-1] if lines else "")


def _blocks(text: str) -> Iterator[str]:
    """Stretches of the reply, those that it marks as code first."""
    outside, *marked = _MARKED.split(text)
    stretches = [_MARK_ENDS.split(stretch, 1) for stretch in marked]
    unmarked = [*_MARK_ENDS.split(outside), *(parts[1] for parts in stretches if parts[1:])]
    for stretch in [*(parts[0] for parts in stretches), *unmarked]:
        pieces = _FENCE.split(stretch)
        # A base model starts inside the code, so its first fence closes a block or comes too late.
        starts_in_code = _STATEMENT.search(pieces[0]) and re.search(
            r"^[ \t]*endmodule", pieces[0], re.M
        )
        yield from pieces if starts_in_code else pieces[1::2] + pieces[::2]


def _modules(block: str) -> Iterator[_Module]:
    code = blanked(block)
    opened: re.Match[str] | None = None
    first = True
    for edge in _MODULE_EDGE.finditer(code):
        if edge["name"]:
            if opened:
                yield _part(opened["name"], block, code, opened.start(), edge.start())
            opened = edge
        elif opened:
            yield _part(opened["name"], block, code, opened.start(), edge.end())
            opened = None
        elif first and not code[: edge.start()].endswith(("'", "*")):
            yield _part(None, block, code, _after_prose(block, code), edge.end())
        else:
            continue
        first = False
    if opened:
        yield _part(opened["name"], block, code, opened.start(), len(block))
    elif first and _STATEMENT.search(code):
        yield _part(None, block, code, _after_prose(block, code), len(block))


def _part(name: str | None, block: str, code: str, start: int, end: int) -> _Module:
    return _Module(name, block, start, end, code[start:end])


def _after_prose(block: str, code: str) -> int:
    start = position = 0
    for line in code.split("\n"):
        end = position + len(line) + 1
        if line.strip():
            if not _SENTENCE.fullmatch(block[position : end - 1]):
                break
            start = end
        position = end
    return start


def _with_declarations(parts: list[_Module], kept: set[_Module]) -> list[str]:
    """The kept modules of one block, with the directives, packages and types around them."""
    last = max((n for n, part in enumerate(parts) if part in kept), default=-1)
    pieces, position = [], 0
    for part in parts[: last + 1]:
        pieces += _declarations(part.block, position, part.start)
        pieces += [part.text] * (part in kept)
        position = part.end
    if pieces:
        unclosed = len(re.findall(r"`ifn?def\b", "".join(pieces))) - "".join(pieces).count("`endif")
        after = _declarations(parts[0].block, position, len(parts[0].block))
        pieces += [piece for piece in after if "`endif" in piece][: max(unclosed, 0)]
    return pieces


def _declarations(block: str, start: int, end: int) -> list[str]:
    text = block[start:end]
    return [text[found.start() : found.end()] for found in _DECLARATION.finditer(blanked(text))]
