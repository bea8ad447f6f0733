"""Telling the plain Verilog-2005 that Icarus has been shown to compute rightly from other code."""

from collections.abc import Mapping
from typing import Any

from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.tokens import tokens
from pytest_rtlbench.verilog.wrapper import elaborate_standalone

_LITERALS = ("StringLiteral", "IntegerLiteral", "IntegerBase", "RealLiteral", "TimeLiteral")
# `logic` is only another name for reg or wire.
_WORDS = """
    { } [ ] ( ) ; : , . ? # @ = + - * / % ** +: -: ~ ! & | ^ ~& ~| ~^ ^~ && ||
    == != === !== < <= > >= << >> <<< >>>
    `line `timescale `default_nettype `resetall logic
    $signed $unsigned $clog2 $display $write $time $finish $readmemh $readmemb
"""


@elaborates
def is_plain_verilog(source: str, top: str, parameters: Mapping[str, str]) -> bool:
    """Return whether a design is plain. `source` must be free of macros."""
    words = set(_WORDS.split())
    for token, as_verilog in zip(tokens(source), tokens(source, verilog=True), strict=True):
        is_word = token.kind == "Identifier" or token.kind.endswith("Keyword")
        is_old = token.kind in _LITERALS or (is_word and token.kind == as_verilog.kind)
        if not is_old and token.text not in words:
            return False
    # These need no new word: an array as one value, and a first value inside a block.
    compilation, nodes = elaborate_standalone(source, top, parameters), list[Any]()
    compilation.getRoot().visit(nodes.append)
    indexed = {node.value for node in nodes if str(node.kind) == "ExpressionKind.ElementSelect"}
    for node in nodes:
        kind = str(node.kind)
        if kind == "StatementKind.VariableDeclaration" and node.symbol.initializer:
            return False
        if kind == "SymbolKind.Instance" and any(map(_widens, node.portConnections)):
            return False
        if kind.startswith("ExpressionKind") or kind == "SymbolKind.Port":
            if node.type.isUnpackedArray and node not in indexed:
                return False
            if _has_several_dimensions(node.type):
                return False
    return True


def _has_several_dimensions(kind: Any) -> bool:
    """Verilog has such memories, but Icarus lets an index of one run on into the next row."""
    if kind.isUnpackedArray:
        return bool(kind.arrayElementType.isUnpackedArray)
    return bool(kind.isPackedArray and kind.arrayElementType.bitWidth > 1)


def _widens(connection: Any) -> bool:
    """Icarus works out a port's value at its own width, and extends it only then."""
    from pyslang.ast import ExpressionKind

    conversions: list[Any] = []
    if connection.expression:
        connection.expression.visit(lookup_table={ExpressionKind.Conversion: conversions.append})
    return any(each.type.bitWidth > each.operand.type.bitWidth for each in conversions)
