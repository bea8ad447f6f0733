"""Which names a design uses without defining them, found with the slang parser."""

from typing import Any, NamedTuple

from pytest_rtlbench.verilog.isolation import parses
from pytest_rtlbench.verilog.parser import parse


class UndefinedNames(NamedTuple):
    """Names that a text uses and does not define."""

    modules: set[str]
    # Functions, types, packages, parameters and signals.
    others: set[str]


@parses
def undefined_names(source: str) -> UndefinedNames:
    """Return the names that the text uses and defines nowhere. Scopes are not followed."""
    from pyslang.parsing import Token, TokenKind
    from pyslang.syntax import ModuleHeaderSyntax, SyntaxKind, UdpDeclarationSyntax

    found = UndefinedNames(set(), set())
    # A module's name is not hidden by an instance or a signal that has it too.
    defined, modules = set[str](), set[str]()
    # The places of identifiers that do not define a name.
    mentions: set[int] = set()

    def mention(token: Any, names: set[str]) -> None:
        if token.location.offset not in mentions and not token.isMissing:
            mentions.add(token.location.offset)
            names.add(token.valueText)

    def visit(node: Any) -> None:
        if isinstance(node, Token):
            if node.kind == TokenKind.Identifier and node.location.offset not in mentions:
                defined.add(node.valueText)
        elif isinstance(node, ModuleHeaderSyntax | UdpDeclarationSyntax):
            modules.add(node.name.valueText)
        elif node.kind == SyntaxKind.HierarchyInstantiation:
            mention(node.type, found.modules)
        elif node.kind == SyntaxKind.PackageImportItem:
            mention(node.package, found.others)
        elif node.kind in (SyntaxKind.IdentifierName, SyntaxKind.IdentifierSelectName):
            mention(node.identifier, found.others)

    tree = parse(source)
    tree.root.visit(visit)
    return UndefinedNames(found.modules - modules, found.others - defined)
