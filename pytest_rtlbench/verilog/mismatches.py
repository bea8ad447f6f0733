"""Finding code that synthesis and simulation read differently, of which a proof says nothing."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.dataflow import Dataflow, Write, tested_by
from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.static_variables import remembering_function
from pytest_rtlbench.verilog.values import is_signal, is_type_query, path_of
from pytest_rtlbench.verilog.wrapper import elaborate_standalone

_STEPS = ("Preincrement", "Predecrement", "Postincrement", "Postdecrement")
# By slang's kind of node.
_ONLY_SIMULATED = {
    "StatementKind.Wait": "waits for a condition",
    "StatementKind.ProceduralAssign": "forces a signal",
    "StatementKind.EventTrigger": "triggers an event",
}
_CALLS = {
    "$isunknown": "tests for x or z",
    **dict.fromkeys(("$finish", "$stop", "$fatal"), "can end the simulation"),
}


class _Access(NamedTuple):
    """One use of a signal."""

    path: str
    # "read", "=" or "<=".
    how: str
    # Whether it stands in a function or task that was called, out of sight of `@*`.
    is_in_call: bool = False

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]


@elaborates
def simulation_mismatch(source: str, top: str, parameters: Mapping[str, str]) -> str:
    """Return what rules a proof out, such as "has a delay", or else an empty string.

    `source` comes from `hardware_text`.
    """
    compilation = elaborate_standalone(source, top, parameters)
    nodes = live_nodes(compilation.getRoot())
    if not any(str(node.kind) == "SymbolKind.Instance" for node in nodes):
        return "cannot be elaborated"
    flow = Dataflow(compilation.getRoot().topInstances[0])
    if undriven := flow.undriven():
        return f"reads {min(undriven).rpartition('.')[2]}, which nothing drives"
    return next(chain(mismatches_in(nodes), _doubts(nodes), _races(flow)), "")


@elaborates
def lost_in_translation(
    source: str, top: str, parameters: Mapping[str, str], *, calls_wake: bool = False
) -> str:
    """Return what the design does that its simulated netlist would not, or else an empty string.

    This allows more than `simulation_mismatch`. Such a netlist keeps what nothing drives unknown,
    and its outcome of a race is one that the standard allows. For `calls_wake`, see
    `relies_on_calls_to_wake`.
    """
    compilation = elaborate_standalone(source, top, parameters)
    nodes = live_nodes(compilation.getRoot())
    return next(chain(mismatches_in(nodes, calls_wake=calls_wake), _doubts(nodes)), "")


@elaborates
def relies_on_calls_to_wake(source: str, top: str, parameters: Mapping[str, str]) -> bool:
    """Return whether an `assign` or an `@*` depends on a signal that only a function reads.

    Hardware follows such a signal, and by the standard a simulator does not.
    """
    compilation = elaborate_standalone(source, top, parameters)
    nodes = live_nodes(compilation.getRoot())
    return list(mismatches_in(nodes)) != list(mismatches_in(nodes, calls_wake=True))


def _doubts(nodes: list[Any]) -> Iterator[str]:
    """Yield what may well be hardware, but cannot be shown to be."""
    statements = [
        node.expr for node in nodes if str(node.kind) == "StatementKind.ExpressionStatement"
    ]
    whole = [each.right if each.kind.name == "Assignment" else each for each in statements]
    whole += [each.operand for each in whole if each.kind.name == "Conversion"]
    for node in nodes:
        if str(node.kind) in ("StatementKind.Invalid", "ExpressionKind.Invalid"):
            yield "has code that slang cannot check"
        elif _has_a_side_effect(node) and node not in whole:
            # Tools differ in when they call it, and whether they do.
            yield f"calls a function, {node.subroutineName}, with a side effect in an expression"


def mismatches_in(nodes: list[Any], *, calls_wake: bool = False) -> Iterator[str]:
    """Yield what these nodes do in a simulator, and would not do in a netlist."""
    processes = [node for node in nodes if str(node.kind) == "SymbolKind.ProceduralBlock"]
    writers = Counter(
        path
        for process in processes
        if process.procedureKind.name != "Initial"
        for path in {each.path for each in accesses(process.body) if each.how != "read"}
    )
    shared = {path for path, count in writers.items() if count > 1}
    for node in nodes:
        kind = str(node.kind)
        if kind in _ONLY_SIMULATED:
            yield _ONLY_SIMULATED[kind]
        elif kind.endswith("Assertion") and kind.startswith("Statement") and _writes(node):
            yield "has an assertion with a side effect"
        elif kind == "ExpressionKind.Call" and node.subroutineName in _CALLS:
            yield _CALLS[node.subroutineName]
        elif kind == "SymbolKind.Root" and (remembers := remembering_function(node)):
            yield remembers
        elif _tests_for_unknown(node):
            yield "tests for x or z"
        elif _has_long_delay(node):
            yield "has a delay"
        elif kind == "SymbolKind.ContinuousAssign" and not calls_wake:
            yield from _unseen_reads(accesses(node.assignment), None, set())
        elif kind == "SymbolKind.Net" and node.initializer and not calls_wake:
            yield from _unseen_reads(accesses(node.initializer), None, set())
        elif kind == "SymbolKind.ProceduralBlock":
            yield from _of_process(node, shared, calls_wake)


def _of_process(process: Any, shared: set[str], calls_wake: bool) -> Iterator[str]:
    body, timing, kind = process.body, None, process.procedureKind.name
    while body.kind.name == "Block" and body.body.kind.name in ("Block", "Timed"):
        body = body.body
    if kind in ("Always", "AlwaysFF") and body.kind.name == "Timed":
        body, timing = body.stmt, body.timing
    if any(str(node.kind) == "StatementKind.Timed" for node in live_nodes(body)):
        yield "waits inside a process"
    used = accesses(body)
    if kind in ("Initial", "Final"):
        return
    events = [timing] if timing else []
    if timing and timing.kind.name == "EventList":
        events = list(timing.events)
    if any(event.kind.name not in ("SignalEvent", "ImplicitEvent") for event in events):
        yield "has a delay"
    elif not any(map(tested_by, events)):
        yield from _reads_before_writes(used)
        if timing and timing.kind.name == "ImplicitEvent":
            written = {each.path for each in used if each.how != "read"}
            if written and all(each.path in written - shared for each in used):
                yield "has a process that never wakes"
            if not calls_wake:
                yield from _unseen_reads(used, None, shared)
        elif timing:
            whole = {path_of(event.expr) for event in events if is_signal(event.expr)}
            yield from _unseen_reads(used, whole, shared)


def _unseen_reads(
    accesses: list[_Access], listed: set[str] | None, shared: set[str]
) -> Iterator[str]:
    """With no list, a process wakes for what it reads itself, and not for what its calls read."""
    if listed is None:
        listed = {each.path for each in accesses if not each.is_in_call}
    temporary = {each.path for each in accesses if each.how == "="} - shared
    for each in accesses:
        if each.how == "read" and each.path not in listed and each.path not in temporary:
            yield f"has a sensitivity list that lacks {each.name}"


def _reads_before_writes(accesses: list[_Access]) -> Iterator[str]:
    """Simulation then uses the last run's value, and synthesis the new one."""
    first: dict[str, str] = {}
    for each in accesses:
        if first.setdefault(each.path, each.how) == "read" and each.how == "=":
            yield f"reads {each.name} before it sets it, in a combinational process"


def _races(flow: Dataflow) -> Iterator[str]:
    """Where the order of events within one moment decides what a register takes."""
    clocked = [(write, event) for write in flow.writes if (event := _edge_event(write))]
    logic = [write for write in flow.writes if not _edge_event(write)]
    late = {path for write in flow.writes if _is_nonblocking(write) for path in write.targets}
    early = {
        path: id(event)
        for write, event in clocked
        if not _is_nonblocking(write)
        for path in write.targets
    }
    through_logic = flow.downstream(set(early), logic)
    delayed = late | flow.downstream(late, logic)
    reads: dict[int, set[str]] = {}
    for write, event in clocked:
        others = [each for each in write.controls if each is not event]
        own = flow.reads(write._replace(controls=tuple(others)))
        reads.setdefault(id(event), set()).update(own)
        for path in own:
            if path in through_logic or early.get(path, id(event)) != id(event):
                name = path.rpartition(".")[2]
                yield f"reads {name} at an edge at which it, or its source, is set with ="
    for event in {id(event): event for _, event in clocked}.values():
        if (flow.reads(Write(set(), None, [], (event,))) - reads[id(event)]) & delayed:
            yield "has a clock that comes from a nonblocking assignment"


def _edge_event(write: Write) -> Any:
    events = (each for each in write.controls if each.kind.name in ("SignalEvent", "EventList"))
    return next((event for event in events if tested_by(event)), None)


def _is_nonblocking(write: Write) -> bool:
    return bool(getattr(write.node, "isNonBlocking", False))


def accesses(root: Any, depth: int = 0) -> list[_Access]:
    """Return the uses of signals below a node, in the order in which they happen."""
    from pyslang.ast import VisitAction

    found: list[_Access] = []

    def write(target: Any, how: str) -> None:
        parts = target.operands if target.kind.name == "Concatenation" else [target]
        for part in parts:
            # The signal comes first, and then whatever its indices read.
            used = accesses(part, depth)
            found.extend(used[1:] + [signal._replace(how=how) for signal in used[:1]])

    def visit(node: Any) -> Any:
        kind = str(node.kind)
        if kind == "ExpressionKind.Call" and is_type_query(node):
            return VisitAction.Skip
        if kind == "StatementKind.ForeachLoop":
            # It only takes the array's bounds.
            node.body.visit(visit)
            return VisitAction.Skip
        if kind == "ExpressionKind.Assignment":
            node.right.visit(visit)
            if node.isCompound:
                node.left.visit(visit)
            write(node.left, "<=" if node.isNonBlocking else "=")
            return VisitAction.Skip
        if kind == "ExpressionKind.UnaryOp" and node.op.name in _STEPS:
            node.operand.visit(visit)
            write(node.operand, "=")
            return VisitAction.Skip
        if is_signal(node):
            found.append(_Access(path_of(node), "read"))
        elif kind == "StatementKind.VariableDeclaration":
            if node.symbol.initializer:
                node.symbol.initializer.visit(visit)
            found.append(_Access(node.symbol.hierarchicalPath, "="))
        elif kind == "ExpressionKind.Call" and not node.isSystemCall and depth < 4:
            own = f"{node.subroutine.hierarchicalPath}."
            inside = accesses(node.subroutine.body, depth + 1)
            found.extend(a._replace(is_in_call=True) for a in inside if not a.path.startswith(own))
        return VisitAction.Advance

    root.visit(visit)
    return found


def _writes(node: Any, outside: Any = None) -> bool:
    own = f"{outside.hierarchicalPath}." if outside else None
    used = accesses(outside.body if outside else node)
    return any(a.how != "read" and not (own and a.path.startswith(own)) for a in used)


def _has_a_side_effect(node: Any) -> bool:
    """Whether it is a call of a function that sets a signal outside itself."""
    if str(node.kind) != "ExpressionKind.Call" or node.isSystemCall:
        return False
    return _writes(node.subroutine, outside=node.subroutine)


def _tests_for_unknown(node: Any) -> bool:
    operands = []
    if str(node.kind) == "ExpressionKind.BinaryOp" and node.op.name.startswith("Case"):
        operands = [node.left, node.right]
    elif str(node.kind) == "StatementKind.Case" and node.condition.name == "Normal":
        operands = [expression for item in node.items for expression in item.expressions]
    literals = [
        each for operand in operands for each in live_nodes(operand) if "Literal" in each.kind.name
    ]
    return any(getattr(getattr(each, "value", None), "hasUnknown", False) for each in literals)


def _has_long_delay(node: Any) -> bool:
    """A delay of one unit on a register or a net is a common style, and is soon over."""
    kind = str(node.kind)
    if kind == "ExpressionKind.Assignment" and node.timingControl:
        return not node.isNonBlocking or not _is_short(node.timingControl)
    has_delay = kind in (
        "SymbolKind.ContinuousAssign",
        "SymbolKind.Net",
        "SymbolKind.PrimitiveInstance",
    )
    return bool(has_delay and node.delay and not _is_short(node.delay))


def _is_short(timing: Any) -> bool:
    return timing.kind.name == "Delay" and str(timing.expr.syntax).strip() in ("0", "1")


def live_nodes(root: Any) -> list[Any]:
    """Return all below a node, without the generate blocks and modules that are left out."""
    from pyslang.ast import VisitAction

    found = []

    def visit(node: Any) -> Any:
        if getattr(getattr(node, "body", node), "isUninstantiated", False):
            return VisitAction.Skip
        found.append(node)
        return VisitAction.Advance

    root.visit(visit)
    return found
