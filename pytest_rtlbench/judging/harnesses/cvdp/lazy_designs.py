"""Designs that have earned nothing, for trying a CVDP harness. No reference is needed for them."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from pytest_rtlbench.judging.harnesses.base import LazyDesign, Testbench
from pytest_rtlbench.records import Answer, File
from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.modules import emptied

_UNCHANGED_PASSES = "the code that the problem gives passes unchanged, so leave the problem out"
_EMPTY_PASSES = "a module with only ports passes, so leave the problem out"
_TAKE_ONE_BIT = ("Clock", "RisingEdge", "FallingEdge", "ClockCycles")


def lazy_designs(
    testbench: Testbench, paths: tuple[str, ...], passing: Answer | None
) -> Iterator[LazyDesign]:
    """A sample that is `passing` shows what the ports are. With one, only they are tried."""
    given = [path for path in paths if f"code/{path}" in testbench.files]
    unchanged = Answer(tuple(File(p, testbench.files[f"code/{p}"].decode()) for p in given))
    empty = _emptied(unchanged, testbench.design_top)
    if passing:
        empty = None if empty else _emptied(passing, testbench.design_top)
    elif not given:
        empty = Answer(
            (File(paths[0], _guessed_ports(testbench)), *(File(p, "") for p in paths[1:]))
        )
    if empty:
        yield LazyDesign(testbench, empty, _EMPTY_PASSES, is_empty=True)
    if given and not passing:
        yield LazyDesign(testbench, unchanged, _UNCHANGED_PASSES)


def _emptied(answer: Answer, top: str) -> Answer | None:
    for file in answer.written:
        with suppress(ParserError):
            if text := emptied(file.text, top):
                files = (File(file.name, text) if f is file else f for f in answer.written)
                return replace(answer, written=tuple(files))
    return None


def _guessed_ports(testbench: Testbench) -> str:
    """A module with the names that the tests use. A wrong guess only fails, as most designs do."""
    nodes: list[ast.AST] = []
    for name, text in testbench.files.items():
        with suppress(SyntaxError, ValueError):
            nodes += ast.walk(ast.parse(text)) if name.endswith(".py") else []
    names = sorted(set(filter(None, map(name_in_the_design, nodes))))
    calls = [node for node in nodes if isinstance(node, ast.Call) and node.args]
    clocked = [call for call in calls if getattr(call.func, "id", "") in _TAKE_ONE_BIT]
    bits = {name_in_the_design(call.args[0]) for call in clocked}
    keys = [key for n in nodes if isinstance(n, ast.Dict) for key in n.keys if key]
    words = {key.value for key in keys if isinstance(key, ast.Constant)}
    parameters = sorted(w for w in words if isinstance(w, str) and w.isidentifier() and w.isupper())
    ports = [f"input {'' if n in bits else '[255:0] '}{n}" for n in names if n not in parameters]
    body = "".join(f"  parameter {name} = 8;\n" for name in parameters)
    return f"module {testbench.design_top}({', '.join(ports)});\n{body}endmodule\n"


def name_in_the_design(node: ast.AST) -> str:
    if not isinstance(node, ast.Attribute) or node.attr.startswith("_"):
        return ""
    owner = getattr(node.value, "id", None) or getattr(node.value, "attr", None)
    return node.attr if owner == "dut" else ""
