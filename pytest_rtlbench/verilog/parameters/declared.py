"""The parameters that an instance of a module can set, and the values that instances give them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.parser import nodes_of
from pytest_rtlbench.verilog.signals import instances_in
from pytest_rtlbench.verilog.types import packed_text
from pytest_rtlbench.verilog.wrapper import design_in, elaborate_design

# A set of parameters, as problem.yaml has it.
Values = dict[str, int | str]
_ORDERS = ("LessThan", "GreaterThan", "LessThanEqual", "GreaterThanEqual")
_COMPARISONS = [f"{name}Expression" for name in ("Equality", "Inequality", *_ORDERS)]


class Parameter(NamedTuple):
    """A parameter of a module, or of an interface at one of its ports, such as `bus.WIDTH`."""

    name: str
    kind: Literal["number", "switch", "choice", "type"]
    # None if it has none, or none that can be written down.
    value: int | str | None
    # The values that the code compares it with, or those of its enum.
    choices: tuple[int | str, ...] = ()
    # Whether its default follows from another parameter.
    follows: bool = False


@elaborates
def parameters_of(source: str, top: str, values: Mapping[str, str]) -> list[Parameter]:
    """Return the parameters as these values leave them. `source` must be free of macros."""
    compilation = elaborate_design(source, top, values)
    if not (design := design_in(compilation)):
        return []
    # A parameter that is passed down mostly keeps its name.
    compared = list(_comparisons(compilation.getSyntaxTrees()[0].root))
    return [
        _parameter(name, symbol, [value for own, value in compared if own == symbol.name])
        for name, symbol in _settable(design).items()
    ]


def free_parameters(source: str, top: str) -> list[Parameter]:
    """Return the module's parameters whose defaults follow from no other."""
    return [each for each in parameters_of(source, top, {}) if not each.follows]


@elaborates
def instantiations(source: str, top: str, values: Mapping[str, str], module: str) -> list[Values]:
    """Return the values that each instance of `module` below `top` is given, with types."""
    from pyslang.ast import SymbolKind

    compilation, instances = elaborate_design(source, top, values), list[Any]()
    compilation.getRoot().visit(lookup_table={SymbolKind.Instance: instances.append})
    found: list[Values] = []
    for instance in (each for each in instances if each.definition.name == module):
        given = {n: _written(each) for n, each in _settable(instance).items() if each.isOverridden}
        # A port that takes any interface is told which one, as if that were a parameter.
        for port in (each for each in _connected(instance) if each.isGeneric):
            given[port.name] = next(iter(instances_in(port).values())).definition.name
        if (known := {n: v for n, v in given.items() if v is not None}) not in found:
            found.append(known)
    return found


def _connected(instance: Any) -> list[Any]:
    ports = (each for each in instance.body.portList if each.kind.name == "InterfacePort")
    return [port for port in ports if port.connection[0] is not None]


def _settable(instance: Any) -> dict[str, Any]:
    found = {each.name: each for each in instance.body.parameters}
    for port in _connected(instance):
        interface = next(iter(instances_in(port).values()))
        found |= {f"{port.name}.{each.name}": each for each in interface.body.parameters}
    return {
        n: each for n, each in found.items() if not each.isLocalParam and each.name.isidentifier()
    }


def _parameter(name: str, symbol: Any, literals: list[int | str]) -> Parameter:
    value, follows = _written(symbol), _follows(symbol)
    if symbol.kind.name == "TypeParameter":
        return Parameter(name, "type", value, (), follows)
    if symbol.type.isEnum:
        names = (_enum_name(each) for each in symbol.type.canonicalType)
        return Parameter(name, "choice", value, tuple(filter(None, names)), follows)
    alike = tuple(dict.fromkeys(each for each in literals if type(each) is type(value)))
    if isinstance(value, str):
        return Parameter(name, "choice", value, alike, follows)
    return Parameter(
        name, "switch" if symbol.type.bitWidth == 1 else "number", value, alike, follows
    )


def _written(symbol: Any) -> int | str | None:
    """Give its value as problem.yaml can have it."""
    if symbol.kind.name == "TypeParameter":
        kind = symbol.targetType.type
        return packed_text(kind) if kind.isIntegral else None
    if symbol.type.isEnum:
        named = (each for each in symbol.type.canonicalType if each.value == symbol.value)
        return next(map(_enum_name, named), None)
    start = symbol.initializer
    while start and start.kind.name == "Conversion":
        start = start.operand
    if start and start.kind.name == "StringLiteral":
        return f'"{start.value}"' if re.fullmatch(r"[\w./+-]*", start.value) else None
    return _constant(symbol.value.value)


def _constant(value: Any) -> int | str | None:
    from pyslang import SVInt

    if isinstance(value, list):
        items = [_constant(each.value) for each in value]
        return None if None in items else f"'{{{', '.join(map(str, items))}}}"
    if isinstance(value, float) and value.is_integer():
        # A frequency is often written as 50e6.
        return int(value)
    if not isinstance(value, SVInt) or value.hasUnknown:
        return None
    number = int(value)
    return number if abs(number) < 2**31 else f"{value.bitWidth}'h{number % 2**value.bitWidth:x}"


def _enum_name(member: Any) -> str | None:
    """Give a name that a wrapper can use, which one inside a module does not have."""
    package, colons, _ = member.lexicalPath.partition("::")
    if colons and package != "$unit":
        return f"{package}::{member.name}"
    return None if member.declaringDefinition else str(member.name)


def _follows(symbol: Any) -> bool:
    syntax = symbol.syntax
    default = getattr(syntax, "initializer", None) or getattr(syntax, "assignment", None)
    names = nodes_of(default, "IdentifierName", "IdentifierSelectName") if default else []
    others = {each.name for each in symbol.parentScope.containingInstance.parameters}
    return any(each.identifier.valueText in others for each in names)


def _comparisons(module: Any) -> Iterator[tuple[str, int | str]]:
    """Yield each name with each literal that it is compared with, also by a case."""
    pairs = [(node.left, node.right) for node in nodes_of(module, *_COMPARISONS)]
    for case in nodes_of(module, "CaseStatement", "CaseGenerate"):
        subject = case.expr if case.kind.name == "CaseStatement" else case.condition
        items = (item for item in case.items if item.kind.name == "StandardCaseItem")
        pairs += [(subject, label) for item in items for label in item.expressions]
    for name, other in pairs:
        if other.kind.name == "StringLiteralExpression" and re.fullmatch(
            r'"\w+"', other.literal.rawText
        ):
            yield name.getFirstToken().rawText, other.literal.rawText
        elif other.kind.name == "IntegerLiteralExpression":
            yield name.getFirstToken().rawText, int(other.literal.value)
        elif other.kind.name == "IntegerVectorExpression" and not other.value.value.hasUnknown:
            yield name.getFirstToken().rawText, int(other.value.value)
