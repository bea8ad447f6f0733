"""Finding code that a simulator runs and that no tool can make hardware of."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from pytest_rtlbench.verilog.dataflow import reached, tested_by
from pytest_rtlbench.verilog.isolation import elaborates, parses
from pytest_rtlbench.verilog.mismatches import accesses, live_nodes, mismatches_in
from pytest_rtlbench.verilog.parser import nodes_of, parse, span_of
from pytest_rtlbench.verilog.types import is_made_of_bits
from pytest_rtlbench.verilog.wrapper import elaborate_standalone

_OF_A_SIMULATION = re.compile(r"\$(?:s?time|realtime|u?random\w*|dist_\w+|\w+\$plusargs)")
_OF_CONSTANTS = ("$clog2", "$sformat", "$swrite", "$sscanf")
_SKIPPED_BY_SYNTHESIS = re.compile(
    r"(?://|/\*)\s*\w+\s+(?:translate|synthesis)[_ ]off\b.*?"
    r"(?:(?://|/\*)\s*\w+\s+(?:translate|synthesis)[_ ]on\b(?:\s*\*/)?|\Z)",
    re.DOTALL | re.IGNORECASE,
)


def as_synthesis_is_given(code: str) -> str:
    """Return the code with the macros of synthesis, and without what it is told to skip."""
    defined = "`define SYNTHESIS\n" if re.search(r"`(?:ifn?def|elsif)\s+SYNTHESIS\b", code) else ""
    # Only the simulator defines this macro.
    code = re.sub(r"\b__ICARUS__\b", "__NO_SUCH_TOOL__", code)
    return defined + _SKIPPED_BY_SYNTHESIS.sub("", code)


@parses
def without_delays(source: str) -> str:
    """Return the text with spaces in place of its delays, which synthesis ignores."""
    tree = parse(source)
    for start, end in map(span_of, nodes_of(tree.root, "DelayControl", "Delay3")):
        source = source[:start] + re.sub(r"[^\n]", " ", source[start:end]) + source[end:]
    return source


@elaborates
def simulation_only(source: str, top: str, parameters: Mapping[str, str]) -> str:
    """Return what only a simulator can do, such as "forces a signal", or else an empty string.

    `source` comes from `hardware_text`, and has no delays.
    """
    compilation = elaborate_standalone(source, top, parameters)
    nodes = live_nodes(compilation.getRoot())
    found = [*mismatches_in(nodes), *_of_processes(nodes)]
    for node in nodes:
        if str(node.kind) == "ExpressionKind.Call" and _OF_A_SIMULATION.match(node.subroutineName):
            found.append(f"calls {node.subroutineName}")
    return next(iter(found), "")


def _of_processes(nodes: list[Any]) -> Iterator[str]:
    """An `initial` block may work out a table in any way, since that is done before synthesis."""
    blocks = [node for node in nodes if str(node.kind) == "SymbolKind.ProceduralBlock"]
    processes = [live_nodes(each.body) for each in blocks if each.procedureKind.name != "Initial"]
    assigns = [live_nodes(n) for n in nodes if str(n.kind) == "SymbolKind.ContinuousAssign"]
    writers = Counter(target for process in processes for target in _registers(process))
    if any(count > 1 for count in writers.values()):
        yield "has a register that two processes set"
    for logic in (*processes, *assigns):
        yield from _of_logic(logic)


def _of_logic(nodes: list[Any]) -> Iterator[str]:
    for node in nodes:
        kind = str(node.kind)
        if kind.startswith("ExpressionKind") and _is_no_bits(node):
            yield "works with a value that is not made of bits"
        elif kind == "ExpressionKind.Call" and _is_no_logic(node):
            yield f"calls {node.subroutineName} with a signal"
        elif kind == "StatementKind.Block" and node.blockKind.name != "Sequential":
            yield "forks"
        elif kind == "TimingControlKind.SignalEvent" and node.edge.name == "BothEdges":
            yield "waits for both edges of a clock"
        elif kind == "TimingControlKind.EventList" and _is_no_register(node, nodes):
            yield "waits for more than one clock edge, or for an edge and a level"
        elif kind.endswith("Loop") and not _is_bounded(node, nodes):
            yield "has a loop with no fixed end"


def _registers(process: list[Any]) -> set[tuple[str, str]]:
    """Give what it sets with <=, where that is a whole signal or has only numbers as indices."""
    found = set()
    for node in process:
        if str(node.kind) == "ExpressionKind.Assignment" and node.isNonBlocking:
            parts = live_nodes(node.left)
            names = [each.symbol for each in parts if str(each.kind) == "ExpressionKind.NamedValue"]
            if len(names) == 1:
                spelling = "".join(str(node.left.syntax).rpartition(names[0].name)[2].split())
                found.add((names[0].hierarchicalPath, spelling))
    return found


def _is_no_bits(expression: Any) -> bool:
    """A constant may be a real number, since synthesis works it out beforehand."""
    kind = expression.type
    if is_made_of_bits(kind) or kind.isVoid or kind.isError:
        return False
    return bool(accesses(expression))


def _is_no_logic(call: Any) -> bool:
    """Whether it may be given only constants, or is a recursion that a signal ends."""
    with_signals = [bool(accesses(each)) for each in call.arguments]
    if call.isSystemCall:
        return bool(call.subroutineName.startswith(_OF_CONSTANTS)) and any(with_signals)
    inner = (n for n in live_nodes(call.subroutine.body) if str(n.kind) == "ExpressionKind.Call")
    return all(with_signals) and any(n.subroutineName == call.subroutineName for n in inner)


def _is_no_register(events: Any, process: list[Any]) -> bool:
    """A register has one clock. Its other edges are resets, which its process must test."""
    waits = [each for each in events.events if each.kind.name == "SignalEvent"]
    edges = {str(each.expr.syntax).strip(): each for each in waits if each.edge.name != "None_"}
    if edges and len(edges) < len(waits):
        return True
    tests = [each.expr for node in process for each in getattr(node, "conditions", ())]
    tests += [test for node in process if node.kind.name == "Case" for test in tested_by(node)]
    tested = {each.path for test in tests for each in accesses(test)}
    clocks = [w for w in edges.values() if tested.isdisjoint(x.path for x in accesses(w.expr))]
    return len(clocks) > 1


def _depends_on_inputs(process: list[Any]) -> set[str]:
    """Give the signals that a process reads, and the variables that it works out from them."""
    own: dict[str, set[str]] = {}
    for node in process:
        if str(node.kind) == "ExpressionKind.Assignment" and not node.isNonBlocking:
            reads = {each.path for each in accesses(node.right)}
            for each in accesses(node.left)[:1]:
                own.setdefault(each.path, set()).update(reads)
        elif str(node.kind) == "StatementKind.VariableDeclaration":
            start = node.symbol.initializer
            reads = {each.path for each in accesses(start)} if start else set()
            own.setdefault(node.symbol.hierarchicalPath, set()).update(reads)
        elif str(node.kind) == "StatementKind.ForeachLoop":
            own |= {each.loopVar.hierarchicalPath: set() for each in node.loopDims if each.loopVar}
    outside = {each.path for each in accesses(process[0])} - own.keys()
    return outside | {path for path in own if reached({path}, own) & outside}


def _is_bounded(loop: Any, process: list[Any]) -> bool:
    """Whether its count, or some part of its condition, is decided by constants and counters."""
    if loop.kind.name == "ForeachLoop":
        return True
    found = (getattr(loop, name, None) for name in ("stopExpr", "cond", "count"))
    conditions = [part for each in found if each for part in _conjuncts(each)]
    variable = _depends_on_inputs(process)
    return any(variable.isdisjoint(each.path for each in accesses(c)) for c in conditions)


def _conjuncts(condition: Any) -> list[Any]:
    while condition.kind.name == "Conversion":
        condition = condition.operand
    if condition.kind.name == "BinaryOp" and condition.op.name in ("LogicalAnd", "BinaryAnd"):
        return _conjuncts(condition.left) + _conjuncts(condition.right)
    return [condition]
