"""Designs that have earned nothing, for trying a CVDP harness. No reference is needed for them."""

import ast
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from pytest_rtlbench.judging.harnesses.base import LazyDesign, Testbench
from pytest_rtlbench.judging.harnesses.constant_outputs import with_constant_outputs
from pytest_rtlbench.judging.harnesses.cvdp.names import (
    name_in_the_design,
    named_by_the_tests,
    python_nodes,
)
from pytest_rtlbench.records import Answer, File
from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.modules import emptied

_UNCHANGED_PASSES = "the code that the problem gives passes unchanged, so leave the problem out"
_EMPTY_PASSES = "a module with only ports passes, so leave the problem out"
_CONSTANT_PASSES = "a module whose outputs are constant passes, so leave the problem out"
_TAKE_ONE_BIT = ("Clock", "RisingEdge", "FallingEdge", "ClockCycles")


def lazy_designs(
    testbench: Testbench, paths: tuple[str, ...], passing: Answer | None
) -> Iterator[LazyDesign]:
    """A sample that is `passing` shows what the ports are. With one, only they are tried."""
    given = [path for path in paths if f"code/{path}" in testbench.files]
    unchanged = Answer(tuple(File(p, testbench.files[f"code/{p}"].decode()) for p in given))
    top = testbench.design_top
    if passing:
        if not _changed(unchanged, partial(emptied, name=top)):
            yield from _without_logic(testbench, passing)
    elif given:
        yield from _without_logic(testbench, unchanged)
        yield LazyDesign(testbench, unchanged, _UNCHANGED_PASSES)
    else:
        others = [File(path, "") for path in paths[1:]]
        empty, constant = (Answer((File(paths[0], text), *others)) for text in _guesses(testbench))
        yield LazyDesign(testbench, empty, _EMPTY_PASSES, is_empty=True)
        yield LazyDesign(testbench, constant, _CONSTANT_PASSES)


def _without_logic(testbench: Testbench, answer: Answer) -> Iterator[LazyDesign]:
    """The answer's top module with only its ports, and then with constant outputs."""
    top = testbench.design_top
    if empty := _changed(answer, partial(emptied, name=top)):
        yield LazyDesign(testbench, empty, _EMPTY_PASSES, is_empty=True)
        for bit in "01":
            if constant := _changed(empty, partial(with_constant_outputs, top=top, bit=bit)):
                yield LazyDesign(testbench, constant, _CONSTANT_PASSES)


def _changed(answer: Answer, change: Callable[[str], str]) -> Answer | None:
    """The answer with a change to the first file for which `change` gives a text."""
    for file in answer.written:
        with suppress(ParserError):
            if text := change(file.text):
                files = (File(file.name, text) if f is file else f for f in answer.written)
                return replace(answer, written=tuple(files))
    return None


def _guesses(testbench: Testbench) -> tuple[str, str]:
    """Two modules with the names that the tests use: an empty one, and one whose outputs are 0.

    A name that no test drives is taken for an output. A wrong guess only fails, as most designs do.
    """
    nodes = python_nodes(testbench.files)
    names = sorted(named_by_the_tests(nodes))
    calls = [node for node in nodes if isinstance(node, ast.Call) and node.args]
    clocked = [call for call in calls if getattr(call.func, "id", "") in _TAKE_ONE_BIT]
    bits = {name_in_the_design(call.args[0]) for call in clocked}
    keys = [key for n in nodes if isinstance(n, ast.Dict) for key in n.keys if key]
    words = {key.value for key in keys if isinstance(key, ast.Constant)}
    driven = set(map(_driven_by, nodes))
    # A test may also read back a parameter that follows from those that it sets.
    words |= {name for name in names if "_" in name and name not in driven | bits}
    parameters = sorted(w for w in words if isinstance(w, str) and w.isidentifier() and w.isupper())
    ports = {n: f"{'' if n in bits else '[255:0] '}{n}" for n in names if n not in parameters}
    body = "".join(f"  parameter {name} = 8;\n" for name in parameters)

    def module(outputs: list[str]) -> str:
        header = ", ".join(f"{'output' if n in outputs else 'input'} {ports[n]}" for n in ports)
        ties = "".join(f"  assign {name} = 0;\n" for name in outputs)
        return f"module {testbench.design_top}({header});\n{body}{ties}endmodule\n"

    return module([]), module([name for name in ports if name not in driven])


def _driven_by(node: ast.AST) -> str:
    """The name in the design that this node sets, or gives to a clock."""
    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
        return name_in_the_design(node.value)
    if isinstance(node, ast.Call) and node.args and getattr(node.func, "id", "") == "Clock":
        return name_in_the_design(node.args[0])
    return ""
