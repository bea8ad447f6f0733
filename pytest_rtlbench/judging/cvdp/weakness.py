"""Whether a CVDP harness passes a design that has earned nothing. No reference is needed."""

import ast
from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from pytest_rtlbench.records import Answer, Assessment, File, Testbench, Verdict
from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.modules import emptied

_UNCHANGED_PASSES = "the code that the problem gives passes unchanged, so leave the problem out"
_EMPTY_PASSES = "a module with only ports passes, so leave the problem out"
# These designs often keep a test waiting for ever, and no verdict depends on them.
_SHORT_WAITS = {"RTLBENCH_WAIT_SECONDS": "2"}
_TAKE_ONE_BIT = ("Clock", "RisingEdge", "FallingEdge", "ClockCycles")


def assess_harness(
    testbench: Testbench, passing: Answer | None, judged: Callable[[Testbench, Answer], Verdict]
) -> Assessment:
    """`passing` is a sample that has passed, and so shows what the ports are."""
    impatient = replace(testbench, environment=_SHORT_WAITS)

    def passes(answer: Answer) -> bool:
        return judged(impatient, answer).passed

    given = [path for path in testbench.paths_to_write if f"code/{path}" in testbench.files]
    unchanged = Answer(tuple(File(p, testbench.files[f"code/{p}"].decode()) for p in given))
    if any(map(passes, _with_only_ports(testbench, unchanged, passing))):
        return Assessment(_EMPTY_PASSES, empty_passes=True)
    return Assessment(_UNCHANGED_PASSES if given and passes(unchanged) else "")


def _with_only_ports(
    testbench: Testbench, unchanged: Answer, passing: Answer | None
) -> Iterator[Answer]:
    if empty := _emptied(unchanged, testbench.design_top):
        yield empty
        return
    first, *others = testbench.paths_to_write
    if not unchanged.written:
        yield Answer((File(first, _guessed_ports(testbench)), *(File(p, "") for p in others)))
    if passing and (empty := _emptied(passing, testbench.design_top)):
        yield empty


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
    keys = {
        ast.unparse(key)[1:-1] for n in nodes if isinstance(n, ast.Dict) for key in n.keys if key
    }
    parameters = [name for name in names if name in keys and name.isupper()]
    ports = [f"input {'' if n in bits else '[255:0] '}{n}" for n in names if n not in parameters]
    body = "".join(f"  parameter {name} = 8;\n" for name in parameters)
    return f"module {testbench.design_top}({', '.join(ports)});\n{body}endmodule\n"


def name_in_the_design(node: ast.AST) -> str:
    if not isinstance(node, ast.Attribute) or node.attr.startswith("_"):
        return ""
    owner = getattr(node.value, "id", None) or getattr(node.value, "attr", None)
    return node.attr if owner == "dut" else ""
