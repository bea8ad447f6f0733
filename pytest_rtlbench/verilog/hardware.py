"""A design's text as synthesis should read it: the code that was simulated, less its debugging."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from pytest_rtlbench.verilog.isolation import parses
from pytest_rtlbench.verilog.parser import nodes_of, parse, span_of
from pytest_rtlbench.verilog.tokens import tokens

# The system tasks that change no signal.
_ONLY_REPORTS = re.compile(
    r"\$(f?(display|write|strobe|monitor)[bho]?|monitor(on|off)|info|warning|error|dump\w+"
    r"|timeformat|printtimescale|fflush)"
)
_ENDS = ("$finish", "$stop", "$fatal")
_NOT_BITS = ("RealType", "RealTimeType", "ShortRealType", "StringType")
_PROCESSES = ("Initial", "Final", "Always", "AlwaysComb", "AlwaysFF", "AlwaysLatch")
_FORCES = ("ProceduralForceStatement", "ProceduralAssignStatement")
_BRANCHES = ("ConditionalStatement", "CaseStatement", "ForLoopStatement", "ForeachLoopStatement")
_INERT = (*_BRANCHES, "EmptyStatement", "SequentialBlockStatement")
_CHECKS = (
    *(f"Immediate{kind}Statement" for kind in ("Assert", "Assume", "Cover")),
    *(f"{kind}PropertyStatement" for kind in ("Assert", "Assume", "Cover", "Restrict")),
    *("CoverSequenceStatement", "PropertyDeclaration", "SequenceDeclaration"),
)

Span = tuple[int, int]


@parses
def hardware_text(source: str, *, keeps_unique: bool, keeps_checks: bool = True) -> str:
    """Return the text without what only a simulator acts on. Every line stays where it was.

    Comments and attributes go, since they can hide code from synthesis or change its meaning. So do
    `unique` and `priority`, and the design's checks of itself, unless they are to be kept. `source`
    must be free of macros.
    """
    text = _readable(_without_comments(re.sub(r"`pragma\b.*", "", source)), keeps_unique)
    hardware = _without_debugging(text, keeps_checks)
    # A log line may be all that calls a function which sets a signal.
    setters = _functions_with_side_effects(text)
    if setters and _mentions(hardware, setters) != _mentions(text, setters):
        return text
    return hardware


def _functions_with_side_effects(text: str) -> set[str]:
    """Those that set a name which they do not declare, and those that call such a one."""
    if "endfunction" not in text:
        return set()
    tree, bodies, found = parse(text), {}, set[str]()
    for function in nodes_of(tree.root, "FunctionDeclaration"):
        name = str(function.prototype.name).strip()
        bodies[name] = text[slice(*span_of(function))]
        own = {name, *(each.name.valueText for each in nodes_of(function, "Declarator"))}
        for each in _assignments(function):
            target = each.left if hasattr(each, "left") else each.operand
            if target.getFirstToken().valueText not in own:
                found.add(name)
    while callers := {name for name in bodies.keys() - found if _mentions(bodies[name], found)}:
        found |= callers
    return found


def _mentions(text: str, names: set[str]) -> int:
    return sum(token.text in names for token in tokens(text)) if names else 0


def _readable(text: str, keeps_unique: bool) -> str:
    """The text without what synthesis would refuse or take as an order."""
    tree = parse(text)
    edits = {span_of(node): "" for node in nodes_of(tree.root, "AttributeInstance")}
    edits |= dict.fromkeys(_for_testbenches(tree.root, text), "")
    for node in nodes_of(tree.root, "ElabSystemTask"):
        if node.name.rawText in ("$info", "$warning"):
            edits[span_of(node)] = ";"
    for token in tokens(text):
        if token.text in ("unique", "unique0", "priority") and not keeps_unique:
            edits[token.start, token.end] = ""
    initial = nodes_of(tree.root, "InitialBlock")
    mentions = Counter(token.text for process in initial for token in tokens(str(process)))
    for process in initial:
        for node in nodes_of(process, "NonblockingAssignmentExpression"):
            # Where a signal is set or read again at the start, the two kinds of assignment differ.
            if mentions[node.left.getFirstToken().rawText] == 1:
                edits[span_of(node.operatorToken)] = "="
    return _edited(text, edits)


def _without_debugging(text: str, keeps_checks: bool) -> str:
    tree, edits = parse(text), dict[Span, str]()
    for process in nodes_of(tree.root, "InitialBlock"):
        # The design has passed, so such a check of its parameters did not end the simulation.
        if not _waits(process):
            edits |= {span_of(node): ";" for node in _calls(process) if _task(node) in _ENDS}
    for node in _calls(tree.root):
        if _ONLY_REPORTS.fullmatch(_task(node)) and not _assigns(node):
            edits[span_of(node)] = ";"
    if not keeps_checks:
        edits |= {span_of(node): ";" for node in _calls(tree.root) if _task(node) in _ENDS}
        edits |= {
            span_of(node): ";" for node in nodes_of(tree.root, *_CHECKS) if not _assigns(node)
        }
        processes = nodes_of(tree.root, *(f"{kind}Block" for kind in _PROCESSES))
        edits |= {span_of(each): ";" for each in processes if _only_checks(each)}
    if "$" not in text and not edits and not nodes_of(tree.root, *_NOT_BITS):
        return _without_idle_processes(text)
    text = _without_unused_variables(_without_idle_statements(_edited(text, edits)))
    return _without_idle_processes(_without_idle_statements(text))


def _for_testbenches(root: Any, text: str) -> Iterator[Span]:
    """An interface's clocking blocks with their modports, and its tasks that nothing calls."""
    for interface in nodes_of(root, "InterfaceDeclaration"):
        modports = nodes_of(interface, "ModportDeclaration")
        tasks = {
            str(each.prototype.name).strip(): each
            for each in nodes_of(interface, "TaskDeclaration")
        }
        own = [*modports, *tasks.values()]
        outside = _edited(text, {span_of(each): "" for each in own})
        if tasks and not _mentions(outside, set(tasks)):
            yield from map(span_of, tasks.values())
            lists = nodes_of(interface, "ModportSubroutinePortList")
            for each in (each for each in lists if _mentions(str(each), set(tasks))):
                # With the comma before it.
                yield text.rfind(",", 0, span_of(each)[0]), span_of(each)[1]
        yield from map(span_of, nodes_of(interface, "ClockingDeclaration"))
        yield from (span_of(each) for each in modports if nodes_of(each, "ModportClockingPort"))


def _without_comments(source: str) -> str:
    pieces, position = [], 0
    for token in tokens(source):
        pieces += [_blank(source[position : token.start]), token.text]
        position = token.end
    return "".join(pieces) + "\n"


def _without_unused_variables(text: str) -> str:
    """Reals, strings and results of system calls that no logic reads, with what sets them."""
    tree = parse(text)
    statements = [
        node
        for node in nodes_of(tree.root, "ExpressionStatement")
        if node.expr.kind.name.endswith("AssignmentExpression") and not _assigns(node.expr.right)
    ]
    assignments = {span_of(node): node.expr.left.getFirstToken().rawText for node in statements}
    unused = {assignments[span_of(node)] for node in statements if nodes_of(node, "SystemName")}
    declarations = {}
    for node in nodes_of(tree.root, "DataDeclaration"):
        names = {each.name.valueText for each in node.declarators if hasattr(each, "name")}
        declarations[span_of(node)] = names
        unused |= names if node.type.kind.name in _NOT_BITS else set()
    while True:
        edits = {span: "" for span, names in declarations.items() if names <= unused}
        edits |= {span: ";" for span, name in assignments.items() if name in unused}
        shorter = _edited(text, edits)
        if not (used := unused & {token.text for token in tokens(shorter)}):
            return shorter
        unused -= used


def _without_idle_statements(text: str) -> str:
    """The branches, loops and tasks that only led to a log line, with whatever they looked at."""
    while True:
        tree = parse(text)
        edits = {span_of(n): ";" for n in nodes_of(tree.root, *_BRANCHES) if _does_nothing(n)}
        routines: dict[str, list[Any]] = {}
        for node in nodes_of(tree.root, "TaskDeclaration", "FunctionDeclaration"):
            routines.setdefault(str(node.prototype.name).strip(), []).append(node)
        for call in nodes_of(tree.root, "ExpressionStatement"):
            called = routines.get(_task(call), [])
            if called and not _assigns(call) and all(map(_is_idle_routine, called)):
                edits[span_of(call)] = ";"
        if not edits:
            return text
        text = _edited(text, edits)


def _is_idle_routine(routine: Any) -> bool:
    gives_back = any(token.text in ("output", "inout", "ref") for token in tokens(str(routine)))
    return not gives_back and all(map(_does_nothing, routine.items))


def _does_nothing(node: Any) -> bool:
    """A loop's own counter is no effect."""
    if nodes_of(node, *(kind for kind in _kinds("Statement$") if kind not in _INERT)):
        return False
    loops = nodes_of(node, "ForLoopStatement")
    steps = {span_of(step) for loop in loops for step in loop.steps if hasattr(step, "sourceRange")}
    own_counters = all(loop.stopExpr and nodes_of(loop, "ForVariableDeclaration") for loop in loops)
    return own_counters and all(span_of(each) in steps for each in _assignments(node))


def _without_idle_processes(text: str) -> str:
    """Those that only printed, whose timing synthesis might not accept."""
    tree = parse(text)
    processes = nodes_of(tree.root, *(f"{kind}Block" for kind in _PROCESSES))
    return _edited(text, {span_of(each): ";" for each in processes if _is_idle(each)})


def _is_idle(process: Any) -> bool:
    """A process with a loop is left alone, since the loop may never end."""
    text = " ".join(token.text for token in tokens(str(process)))
    loops = re.search(r"\b(while|for|repeat|forever(?! (begin )?[#@]))\b", text)
    return not loops and not _assigns(process) and not nodes_of(process, "ExpressionStatement")


def _only_checks(process: Any) -> bool:
    """Whether it sets nothing but the counters of its `for` loops, which are its own."""
    statements = nodes_of(process, "ExpressionStatement")
    loops = nodes_of(process, "ForLoopStatement")
    own_counters = all(nodes_of(loop, "ForVariableDeclaration") for loop in loops)
    does_more = nodes_of(process, "LoopStatement", "DoWhileStatement", "ForeverStatement", *_FORCES)
    only_reports = all(_task(each).startswith("$") and not _assigns(each) for each in statements)
    loads = any(_task(each).startswith("$read") for each in statements)
    return own_counters and only_reports and not does_more and not loads


def _calls(root: Any) -> Iterator[Any]:
    return (node for node in nodes_of(root, "ExpressionStatement") if _task(node).startswith("$"))


def _task(statement: Any) -> str:
    return str(statement.expr.getFirstToken().rawText)


def _waits(process: Any) -> bool:
    return any(token.text in ("#", "@", "wait") for token in tokens(str(process)))


def _assigns(node: Any) -> bool:
    return bool(_assignments(node))


def _assignments(node: Any) -> list[Any]:
    return nodes_of(node, *_kinds("(Assignment|crement)Expr"))


@cache
def _kinds(pattern: str) -> list[str]:
    from pyslang.syntax import SyntaxKind

    return [kind for kind in SyntaxKind.__members__ if re.search(pattern, kind)]


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _edited(text: str, edits: dict[Span, str]) -> str:
    """An edit inside another is dropped. No position moves."""
    pieces, position = [], 0
    for (start, end), new in sorted(edits.items(), key=lambda edit: (edit[0][0], -edit[0][1])):
        if start >= position:
            pieces += [text[position:start], new, _blank(text[start + len(new) : end])]
            position = end
    return "".join(pieces) + text[position:]
