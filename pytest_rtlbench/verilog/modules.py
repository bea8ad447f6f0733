"""The modules of a Verilog text, their ports and what they instantiate, read with slang."""

from functools import lru_cache
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.parser import parse


class Module(NamedTuple):
    name: str
    # Positions in the text: of the keyword, after the header's semicolon, and after `endmodule`.
    start: int
    header_end: int
    end: int
    instantiates: frozenset[str]


@lru_cache(maxsize=512)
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
        return Module(node.header.name.valueText, start, header_end, end, frozenset(instantiates))

    tree = parse(source)
    declared = [n for n in tree.root.members if n.kind == SyntaxKind.ModuleDeclaration]
    return tuple(module(node) for node in declared if node.header.name.valueText)


def module_names(source: str) -> list[str]:
    return [module.name for module in modules(source)]


def find_module(source: str, name: str) -> Module | None:
    return next((module for module in modules(source) if module.name == name), None)


def top_module(source: str) -> str:
    """The first module that no other in the text instantiates. There must be a module."""
    found = modules(source)
    used = {name for module in found for name in module.instantiates - {module.name}}
    return next((module.name for module in found if module.name not in used), found[0].name)
