"""The modules, declarations and directives in a reply, found by Verilog's tokens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from pytest_rtlbench.replies.blocks import Block, blocks
from pytest_rtlbench.replies.markers import ReplyText
from pytest_rtlbench.verilog.parser import syntax_errors
from pytest_rtlbench.verilog.tokens import Token, tokens

# The word "module" in prose is not followed by a name and then ports, parameters or a semicolon.
_MODULE_HEADER = re.compile(
    r"module\s++(?:automatic\s++)?([A-Za-z_][\w$]*+)\s*+"
    r"(?=;|#\s*\(|import\b|\(\s*(?:[)`.(]|(?:input|output|inout)\b|[\w.:]+\s*[,)\[]"
    r"|[\w.:]+ +\w+\s*[,)])|\(?\s*\Z)"
)
STATEMENT = re.compile(
    r"^[ \t]*+(?:assign\b[^;]{0,2000}=|always(?:_\w+)?\s*(?:@|begin\b|if\b|case)|initial\s+begin\b"
    r"|(?:wire|reg|logic|integer|localparam|parameter|genvar|typedef)\b[^;]{0,2000};"
    r"|[a-zA-Z_]\w*+[ \t]++(?:#\s*\(|\w+\s*+\([^;]{0,2000}\)\s*;))",
    re.MULTILINE,
)
SENTENCE = re.compile(r"[ \t]*(?:#+ .*|\*\*.*|[A-Z][\w']*[,!.:]?(?: [^;]*)?[:.!?])[ \t\r*]*")
_WITH_AN_END = ("package", "interface", "function", "task", "class", "primitive")
_WITH_A_SEMICOLON = ("typedef", "localparam", "parameter", "import", "timeunit", "timeprecision")
_DIRECTIVE_LINE = re.compile(r"`(?:define|include|timescale)\b(?:\\\r?\n|[^\r\n])*")
_DIRECTIVE = re.compile(
    r"`(?:(?:ifn?def|elsif|undef|default_nettype)[ \t]+\w+|(?:else|endif|resetall)\b)"
)
_LABEL = re.compile(r"[ \t]*:[ \t]*\w+(?=[ \t]*\r?$)", re.MULTILINE)


@dataclass(eq=False)
class CodeItem:
    """A piece of Verilog at the top level of a reply. Its positions are in the whole reply."""

    # "module", "body" for a module whose header is not in the reply, "directive", "condition",
    # or the keyword of a declaration.
    kind: str
    # The names that it defines. A macro's has its backtick.
    names: tuple[str, ...]
    start: int
    end: int
    block: Block
    text: str
    masked: str
    closed: bool = True
    # The start of the outermost `ifdef that it is in.
    condition: int | None = None

    @property
    def has_logic(self) -> bool:
        return self.masked.count(";") > (1 if self.kind == "module" else 0)


def find_items(text: ReplyText) -> list[CodeItem]:
    items: list[CodeItem] = []
    for block in blocks(text):
        reader = _BlockReader(text, block)
        if reader.starts_with_endmodule and items and not items[-1].closed:
            # The fence was closed a line too early.
            items[-1].text += "\n" + reader.take_endmodule()
            items[-1].closed = True
        items += reader.items()
    return items


class _BlockReader:
    """A reader that walks once through the tokens of a block."""

    def __init__(self, text: ReplyText, block: Block) -> None:
        self._block, self._text = block, text.cut(block.start, block.end)
        self._tokens = _unglued(tokens(self._text.masked)) if self._text.masked.strip() else []
        # Where the last item ended, and the index of the next token.
        self._position = self._next = 0

    @property
    def starts_with_endmodule(self) -> bool:
        return bool(self._tokens) and self._tokens[0].text == "endmodule"

    def take_endmodule(self) -> str:
        self._position, self._next = self._tokens[0].end, 1
        return self._tokens[0].text

    def items(self) -> Iterator[CodeItem]:
        if body := self._body():
            yield body
        conditions: list[int] = []
        while self._next < len(self._tokens):
            token = self._tokens[self._next]
            self._next += 1
            if token.start < self._position or not (item := self._item_at(token)):
                continue
            if item.text.startswith("`if"):
                conditions.append(item.start)
            item.condition = conditions[0] if conditions else None
            if item.text.startswith("`endif") and conditions:
                conditions.pop()
            yield item

    def _body(self) -> CodeItem | None:
        """The code before an `endmodule` that has no `module`, or else loose statements."""
        if self._next:
            return None
        masked = self._text.masked
        for index, token in enumerate(self._tokens):
            if self._module_name(token):
                return None
            if self._ends_module(index):
                return self._item("body", (), self._after_prose(), self._after_label(token))
        statement = STATEMENT.search(masked)
        only_declares = not re.search(r"\b(?:assign|always\w*|initial|wire|reg)\b|\)\s*;", masked)
        starts_with = self._tokens[0].text if self._tokens else ""
        if statement and not only_declares and starts_with not in _WITH_AN_END:
            return self._item("body", (), self._after_prose(), len(masked), closed=False)
        return None

    def _item_at(self, token: Token) -> CodeItem | None:
        masked = self._text.masked
        if name := self._module_name(token):
            return self._module(name, token)
        if masked[max(self._position, masked.rfind("\n", 0, token.start)) : token.start].strip():
            return None
        if found := _DIRECTIVE.match(masked, token.start):
            kind = "condition" if re.match("`(if|els|endif)", found[0]) else "directive"
            return self._item(kind, (), *found.span())
        if found := _DIRECTIVE_LINE.match(self._text.raw, token.start):
            macro = re.match(r"`define\s+(\w+)", found[0])
            return self._item("directive", (f"`{macro[1]}",) if macro else (), *found.span())
        if token.text in _WITH_AN_END + _WITH_A_SEMICOLON:
            return self._declaration(token)
        return None

    def _module(self, name: str, first: Token) -> CodeItem:
        for index in range(self._next, len(self._tokens)):
            token = self._tokens[index]
            if token.text == "endmodule":
                return self._item("module", (name,), first.start, self._after_label(token))
            if self._module_name(token):
                return self._item("module", (name,), first.start, token.start, closed=False)
        return self._item("module", (name,), first.start, len(self._text.raw), closed=False)

    def _declaration(self, first: Token) -> CodeItem | None:
        last = f"end{first.text}" if first.text in _WITH_AN_END else ";"
        depth, inside = 0, []
        for token in self._tokens[self._next : self._next + 20_000]:
            depth += {"{": 1, "'{": 1, "}": -1}.get(token.text, 0)
            if token.text in ("module", "endmodule"):
                return None
            inside.append(token)
            if token.text == last and depth <= 0:
                end = self._after_label(token)
                # Prose can start with one of these keywords too, but it does not parse.
                if syntax_errors(self._text.raw[first.start : end]):
                    return None
                return self._item(first.text, _defined_names(first.text, inside), first.start, end)
        return None

    def _item(
        self, kind: str, names: tuple[str, ...], start: int, end: int, closed: bool = True
    ) -> CodeItem:
        self._position, offset = end, self._block.start
        text = self._text.cut(start, end)
        return CodeItem(kind, names, offset + start, offset + end, self._block, *text, closed)

    def _module_name(self, token: Token) -> str | None:
        found = token.text == "module" and _MODULE_HEADER.match(self._text.masked, token.start)
        return found[1] if found else None

    def _ends_module(self, index: int) -> bool:
        """Prose speaks of `endmodule` too, but not at the start of a line or after a statement."""
        token = self._tokens[index]
        if token.text != "endmodule":
            return False
        before = self._tokens[index - 1] if index else None
        if not before or "\n" in self._text.masked[before.end : token.start]:
            return True
        return (
            before.text in (";", ")")
            or before.text.startswith("end")
            or ";" in self._text.masked[: token.start]
        )

    def _after_label(self, token: Token) -> int:
        label = _LABEL.match(self._text.masked, token.end)
        return label.end() if label else token.end

    def _after_prose(self) -> int:
        start = position = 0
        for line in self._text.masked.split("\n"):
            end = position + len(line) + 1
            if line.strip():
                if not SENTENCE.fullmatch(self._text.raw[position : end - 1]):
                    break
                start = end
            position = end
        return start


def _unglued(found: list[Token]) -> list[Token]:
    """A base model that runs on can write `endmodulemodule`."""
    split: list[Token] = []
    for token in found:
        after_statement = bool(split) and (
            split[-1].text == ";" or split[-1].text.startswith("end")
        )
        rest = token.text.removeprefix("endmodule")
        if rest != token.text and (
            rest == "module" or (after_statement and rest[:1].isalpha() and len(rest) > 1)
        ):
            split.append(Token("EndModuleKeyword", "endmodule", token.start))
            token = Token("Identifier", rest, token.start + len("endmodule"))
        split.append(token)
    return split


def _defined_names(keyword: str, inside: list[Token]) -> tuple[str, ...]:
    pairs = [
        (token.text, after.text) for token, after in pairwise(inside) if token.kind == "Identifier"
    ]
    if keyword in _WITH_AN_END:
        return tuple(name for name, after in pairs if after in ("(", ";", "#", "extends"))[:1]
    return tuple(name for name, after in pairs if after in ("=", ";", ",", "}", "["))
