"""How a design uses its parameters, and which numbers it has in their place."""

from collections import Counter
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.isolation import parses
from pytest_rtlbench.verilog.parser import nodes_of, parse, span_of


class ParameterUses(NamedTuple):
    """What one module's text has, apart from the defaults of its parameters."""

    # The names that it reads, and how often it does outside the declarations of its ports.
    names: frozenset[str]
    in_logic: Counter[str]
    # Its parameters that are no plain numbers, but strings or of a named type such as an enum.
    choices: frozenset[str]
    # Those that stand for a state or an opcode. Changing one alone can make it equal to another.
    labels: frozenset[str]
    # How often each number stands in it, and how often as the first bound of a range.
    numbers: Counter[int]
    bounds: Counter[int]


@parses
def parameter_uses(source: str, top: str) -> ParameterUses:
    """Return what the module `top` has. `source` must be free of macros."""
    tree = parse(source)
    found = [m for m in nodes_of(tree.root, "ModuleDeclaration") if m.header.name.valueText == top]
    if not found:
        return ParameterUses(frozenset(), Counter(), frozenset(), frozenset(), Counter(), Counter())
    module = found[0]
    settable = nodes_of(module.header, "ParameterDeclaration")
    settable += [
        n for n in nodes_of(module, "ParameterDeclaration") if n.keyword.rawText == "parameter"
    ]
    defaults = [span_of(each) for each in settable if each.keyword.rawText != "localparam"]
    literals = [
        node
        for node in nodes_of(module, "IntegerLiteralExpression", "IntegerVectorExpression")
        if not any(start <= span_of(node)[0] < end for start, end in defaults)
    ]
    bounds = [each.left for each in nodes_of(module, "SimpleRangeSelect")]
    logic = [each for each in module.members if each.kind.name != "PortDeclaration"]
    choices = frozenset(
        each.name.valueText
        for declaration in nodes_of(module.header, "ParameterDeclaration")
        for each in nodes_of(declaration, "Declarator")
        if declaration.keyword.rawText != "localparam"
        if declaration.type.kind.name == "NamedType" or nodes_of(each, "StringLiteralExpression")
    )
    names, numbers = frozenset(_names_in([module])), _counted(literals)
    return ParameterUses(
        names, _names_in(logic), choices, _labels(module), numbers, _counted(bounds)
    )


def _names_in(parts: list[Any]) -> Counter[str]:
    found = (n for part in parts for n in nodes_of(part, "IdentifierName", "IdentifierSelectName"))
    return Counter(each.identifier.valueText for each in found)


def _counted(nodes: list[Any]) -> Counter[int]:
    return Counter(value for value in map(_value, nodes) if value is not None)


def _value(node: Any) -> int | None:
    """Give the value of a number, or of a bound such as 16-1."""
    if node.kind.name == "IntegerLiteralExpression":
        return int(node.literal.value)
    if node.kind.name == "IntegerVectorExpression" and not node.value.value.hasUnknown:
        return int(node.value.value)
    if node.kind.name == "SubtractExpression":
        left, right = _value(node.left), _value(node.right)
        return None if left is None or right is None else left - right
    return None


def _labels(module: Any) -> frozenset[str]:
    """The names that label the items of a case, or that one signal is compared with in turn."""
    sums = nodes_of(module, "AddExpression", "SubtractExpression", "AddAssignmentExpression")
    steps = nodes_of(module, "PostincrementExpression", "PostdecrementExpression")
    # What a counter is compared with is a count.
    counters = {_name(each.left) for each in sums} | {_name(each.operand) for each in steps}
    labels = {
        _name(each)
        for case in nodes_of(module, "CaseStatement")
        for item in nodes_of(case, "StandardCaseItem")
        for each in item.expressions
        if _name(case.expr) not in counters - {""}
    }
    compared: dict[str, set[str]] = {}
    for node in nodes_of(module, "EqualityExpression", "InequalityExpression"):
        if _name(node.left) not in counters | {""} and _name(node.right):
            compared.setdefault(_name(node.left), set()).add(_name(node.right))
    assigned = {
        (_name(node.left), _name(node.right))
        for node in nodes_of(module, "AssignmentExpression", "NonblockingAssignmentExpression")
    }
    for signal, values in compared.items():
        if len(values) > 1 or any((signal, value) in assigned for value in values):
            labels |= values | {value for target, value in assigned if target == signal}
    return frozenset(labels - {""})


def _name(node: Any) -> str:
    return str(node.identifier.valueText) if node.kind.name == "IdentifierName" else ""
