"""Finding where a testbench reads a name inside the design, which a right design need not have."""

import re
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.isolation import parses
from pytest_rtlbench.verilog.parser import parse
from pytest_rtlbench.verilog.tokens import tokens

_PRINTS = re.compile(
    r"\$(f?(display|write|strobe|monitor)[bho]?|info|warning|error|fatal|dumpvars)"
)
_DECIDES = ("?", "==", "!=", "===", "!==", "<", ">", "<=", ">=")
_SELECT = re.compile(r"\[[^][]*\]")


class InnerName(NamedTuple):
    """A name inside the design, and its place in a testbench's text."""

    # From the design's instance on, without indices, such as dut.core.state.
    name: str
    start: int
    end: int
    # The system task that it is only printed or dumped by, if it is.
    printed_by: str


@parses
def looks_inside(testbench: str, instances: set[str], ports: set[str]) -> list[InnerName]:
    """In the order of the text. `ports` also holds the names of the design's parameters."""
    from pyslang.ast import VisitAction
    from pyslang.syntax import SyntaxKind

    tree, found = parse(testbench), []
    calls: list[tuple[int, int, str]] = []

    def call(node: Any) -> None:
        # A comparison among its values may be the testbench's verdict.
        decides = any(token.text in _DECIDES for token in tokens(str(node)))
        if _PRINTS.fullmatch(task := node.getFirstToken().rawText) and not decides:
            calls.append((node.sourceRange.start.offset, node.sourceRange.end.offset, task))

    def name(node: Any) -> Any:
        start, end = node.sourceRange.start.offset, node.sourceRange.end.offset
        text = "".join(testbench[start:end].split())
        while _SELECT.search(text):
            text = _SELECT.sub("", text)
        parts = text.split(".")
        place = next((n for n, part in enumerate(parts[:-1]) if part in instances), None)
        if place is None or parts[place + 1] in ports:
            return VisitAction.Advance
        task = next((task for first, last, task in calls if first <= start < last), "")
        found.append(InnerName(".".join(parts[place:]), start, end, task))
        return VisitAction.Skip

    tree.root.visit(
        lookup_table={SyntaxKind.InvocationExpression: call, SyntaxKind.ScopedName: name}
    )
    return found


def without_looks(testbench: str, looks: list[InnerName], kept: set[str], stand_in: str) -> str:
    """What is only printed becomes 0. Other names become `stand_in`, unless they are to be kept."""
    for look in reversed(looks):
        if look.printed_by == "$dumpvars":
            instead = look.name.partition(".")[0]
        elif look.printed_by or look.name not in kept:
            instead = "1'b0" if look.printed_by else stand_in
        else:
            continue
        lines = "\n" * testbench.count("\n", look.start, look.end)
        testbench = testbench[: look.start] + instead + lines + testbench[look.end :]
    return testbench
