"""The modules of a Verilog text, their ports and what they instantiate, read with slang."""

from functools import lru_cache
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.isolation import parses
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.parser import parse


class Module(NamedTuple):
    """One module of a text."""

    name: str
    # Positions in the text: of the keyword, after the header's semicolon, and after `endmodule`.
    start: int
    header_end: int
    end: int
    instantiates: frozenset[str]
    # The header without its comments, and the ports and parameters that an old-style module
    # declares after it.
    interface: str


@lru_cache(maxsize=512)
@parses
def modules(source: str) -> tuple[Module, ...]:
    from pyslang.syntax import SyntaxKind

    def module(node: Any) -> Module:
        instantiates: set[str] = set()
        node.visit(
            lookup_table={
                SyntaxKind.HierarchyInstantiation: lambda n: instantiates.add(n.type.valueText)
            }
        )
        start, end = node.header.moduleKeyword.location.offset, node.sourceRange.end.offset
        header_end = node.header.sourceRange.end.offset
        spans = [(start, header_end)]
        if node.header.ports and node.header.ports.kind == SyntaxKind.NonAnsiPortList:
            outward = (member for member in node.members if _is_port_or_parameter(member))
            spans += [
                (each.sourceRange.start.offset, each.sourceRange.end.offset) for each in outward
            ]
        text = "\n  ".join(blanked(source[first:last]) for first, last in spans)
        interface = "\n".join(line.rstrip(" ") for line in text.split("\n"))
        name = node.header.name.valueText
        return Module(name, start, header_end, end, frozenset(instantiates), interface)

    tree = parse(source)
    declared = [n for n in tree.root.members if n.kind == SyntaxKind.ModuleDeclaration]
    return tuple(module(node) for node in declared if node.header.name.valueText)


def _is_port_or_parameter(member: Any) -> bool:
    if member.kind.name == "ParameterDeclarationStatement":
        return bool(member.parameter.keyword.valueText == "parameter")
    return bool(member.kind.name == "PortDeclaration")


def emptied(source: str, name: str, instead: str = "") -> str:
    """The text with one module's logic taken out."""
    module = find_module(source, name)
    if not module:
        return ""
    return f"{source[: module.start]}{module.interface}\n{instead}endmodule{source[module.end :]}"


@parses
def has_delays(source: str) -> bool:
    from pyslang.syntax import SyntaxKind

    tree, found = parse(source), list[Any]()
    kinds = SyntaxKind.DelayControl, SyntaxKind.Delay3
    tree.root.visit(lookup_table=dict.fromkeys(kinds, found.append))
    return bool(found)


@parses
def with_constant_values(source: str, span: tuple[int, int], value: str) -> str:
    """The text with `value` on the right of each assignment in a span, outside loops' headers."""
    from pyslang.syntax import SyntaxKind

    tree, found = parse(source), list[Any]()
    kinds = SyntaxKind.AssignmentExpression, SyntaxKind.NonblockingAssignmentExpression
    tree.root.visit(lookup_table=dict.fromkeys(kinds, found.append))
    own = (each.right.sourceRange for each in found if each.parent.kind.name != "ForLoopStatement")
    for start, end in sorted({(r.start.offset, r.end.offset) for r in own}, reverse=True):
        if span[0] <= start < end <= span[1]:
            source = source[:start] + value + source[end:]
    return source


def module_names(source: str) -> list[str]:
    return [module.name for module in modules(source)]


def find_module(source: str, name: str) -> Module | None:
    return next((module for module in modules(source) if module.name == name), None)


def top_module(source: str) -> str:
    """The first module that no other in the text instantiates. There must be a module."""
    found = modules(source)
    used = {name for module in found for name in module.instantiates - {module.name}}
    return next((module.name for module in found if module.name not in used), found[0].name)
