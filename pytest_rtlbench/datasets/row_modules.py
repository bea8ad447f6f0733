"""Picking the modules out of a row's text, and a first look at their ports.

slang is exact, but too slow for every row. The patterns here only choose what it is to read.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pytest_rtlbench.support.text import digest

_MODULE = re.compile(
    r"\bmodule\s+(?P<name>\w+)\s*(?:#\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*+\)\s*)?"
    r"\((?P<ports>[^;]*)\)\s*;(?:(?!\bmodule\b(?![^\n]*\bendmodule))[\s\S])*?\bendmodule\b"
)
# A pattern of files in prose, such as src/*.v, starts no comment.
_COMMENT = re.compile(r"//[^\n]*|/\*(?![.*]\w|\*/\*).{0,20000}?\*/", re.DOTALL)
_KEYWORD = re.compile(r"\bmodule\b")
_RANGE = re.compile(r"\[[^\]]*\]")
_NUMBERS = re.compile(r"\[\s*(\d{1,9})\s*:\s*(\d{1,9})\s*\]")
_DIRECTION = re.compile(r"\b(input|output|inout)\b")
_PORT_NAME = re.compile(r"(\w+)\s*(?:=.*)?$", re.DOTALL)
_MACRO = re.compile(r"^[ \t]*`define\b.*", re.MULTILINE)
NAME = re.compile(r"(?<!['\w])[A-Za-z_]\w*")
# No answer to a benchmark's problem is longer.
MOST_CHARACTERS = 64 << 10

# By name, a port's direction and width. None stands for what the header does not show.
HeaderPorts = dict[str, tuple[str | None, int | None]]
# The direction and width of each port, sorted. Neither renaming nor reordering changes it.
Signature = tuple[tuple[str, int], ...]


class RowModule(NamedTuple):
    """One module of a text."""

    name: str
    ports: HeaderPorts
    text: str
    # What follows its header.
    body: str


class RowDesign(NamedTuple):
    """A module, with the macros of its row and the other modules there that it may use."""

    top: RowModule
    others: list[RowModule]
    macros: list[str]

    def used_modules(self, leaving_out: Iterable[str] = ()) -> list[RowModule]:
        """Return the top module, and those that it uses directly or through others."""
        used, taken = [self.top], {self.top.name, *leaving_out}
        for module in used:
            names = set(NAME.findall(module.body)) if len(self.others) > 1 else set()
            for other in self.others:
                if other.name in names and other.name not in taken:
                    taken.add(other.name)
                    used.append(other)
        return used

    def with_macros(self, texts: list[str]) -> str:
        """Return the texts as one, after the row's macros if they use any."""
        macros = self.macros if any("`" in text for text in texts) else []
        return "\n".join([*macros, *texts]) + "\n"

    @property
    def code(self) -> str:
        return self.with_macros([module.text for module in self.used_modules()])

    def identity(self) -> str:
        """Return a digest that depends on neither the layout nor the top module's name."""
        texts = [module.text for module in self.used_modules()]
        texts[0] = with_name(texts[0], "top")
        return digest(self.with_macros(texts).split())


def without_comments(text: str) -> str:
    """Return a text without Verilog's comments. It may have prose around its code."""
    return _COMMENT.sub(" ", text)


def with_name(module: str, name: str) -> str:
    """Return a module's text with another name in its header."""
    return re.sub(r"\s+\w+", f" {name}", module, count=1)


def designs_in(code: str) -> list[RowDesign]:
    """Return each module of a text that has no comments, as a design of its own."""
    found = [each for each in modules_in(code) if len(each.text) < MOST_CHARACTERS]
    macros = _MACRO.findall(code)
    return [RowDesign(module, found, macros) for module in found]


def modules_in(code: str) -> Iterator[RowModule]:
    """Yield the modules of a text that has no comments."""
    start = 0
    while found := _MODULE.search(code, start):
        # Prose can read like a header, as "the module adder (below)" does, up to the real one.
        inner = list(_KEYWORD.finditer(code, found.start("name"), found.end("ports")))
        if inner:
            start = inner[-1].start()
            continue
        start = found.end()
        body = code[found.end("ports") : found.end()]
        yield RowModule(found["name"], _header_ports(found["ports"]), found[0], body)


def _header_ports(header: str) -> HeaderPorts:
    ports: HeaderPorts = {}
    direction, width = None, None
    for part in header.split(","):
        if stated := _DIRECTION.search(part):
            direction, ranges = stated[1], _RANGE.findall(part)
            numbers = _NUMBERS.fullmatch(ranges[0]) if len(ranges) == 1 else None
            is_plain = set(part.split()[:-1]) <= {direction, "wire", "reg", "logic"}
            width = abs(int(numbers[1]) - int(numbers[2])) + 1 if numbers else None
            width = 1 if is_plain and not ranges else width
        if name := _PORT_NAME.search(_RANGE.sub(" ", part).strip()[-200:]):
            ports[name[1]] = direction, width
    return ports


def could_be(ports: HeaderPorts, wanted: HeaderPorts) -> bool:
    """Return whether two headers with the same names agree in all that both of them show."""
    facts = (pair for name in wanted for pair in zip(ports[name], wanted[name], strict=True))
    return all(own is None or other is None or own == other for own, other in facts)


def plain_signature(ports: HeaderPorts) -> Signature | None:
    """Return the signature of a header that shows every direction and width, or else None."""
    shown = [(direction, width) for direction, width in ports.values() if direction and width]
    return tuple(sorted(shown)) if len(shown) == len(ports) else None
