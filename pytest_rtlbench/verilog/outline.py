"""What a user's file defines, needs and includes, read with slang's own preprocessor."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.definitions import names_of_member
from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.keywords import keywords_among
from pytest_rtlbench.verilog.legality import Violation, described_errors, preprocessor_options
from pytest_rtlbench.verilog.tokens import one_byte_each


class Member(NamedTuple):
    """Something at the top level of a file: a module, a package, a type and so on."""

    # slang's kind without "Declaration", such as Module.
    kind: str
    names: frozenset[str]
    # Its place in the file's own text. None if an include or a macro brought it.
    span: tuple[int, int] | None
    # The modules, interfaces and packages that it names, and all its other identifiers.
    needs: frozenset[str]
    words: frozenset[str]
    has_ports: bool = False
    # Whether it has a port such as `interface bus`.
    takes_any_interface: bool = False


class Outline(NamedTuple):
    """One file, with its includes and macros expanded."""

    members: list[Member]
    # By the name that it is included under, the path of each included file.
    includes: dict[str, str]
    errors: list[Violation]
    # The keywords of SystemVerilog that it uses as names.
    keywords: frozenset[str] = frozenset()


@elaborates
def outline_of(
    text: str,
    path: str,
    before: Sequence[str],
    include: Sequence[str],
    defines: Mapping[str, str],
    texts: Mapping[str, str] | None = None,
    *,
    verilog: bool = False,
) -> Outline:
    """Return the outline of the file at `path`, whose content is `text`.

    `before` has the paths of files with macros that it relies on, and `include` the folders in
    which its includes are sought. `texts` take the place of the files at their paths. With
    `verilog`, only the keywords of Verilog-2005 are keywords.
    """
    from pyslang import Bag, LanguageVersion, SourceManager
    from pyslang.syntax import SyntaxTree

    sources, options = SourceManager(), preprocessor_options(defines)
    sources.setDisableProximatePaths(True)
    options.additionalIncludePaths = list(include)
    if verilog:
        options.languageVersion = LanguageVersion.v1364_2005
    own = sources.assignText(path, one_byte_each(text))
    for name, other in (texts or {}).items():
        if name != path:
            sources.assignText(name, one_byte_each(other))
    buffers = [sources.readSource(each) for each in before]
    tree: Any = SyntaxTree.fromBuffers([*buffers, own], sources, Bag([options]))
    spellings: set[str] = set()
    nodes = (node for node in tree.root.members if node.kind.name != "EmptyMember")
    members = [_member(node, own.id, spellings) for node in nodes]
    includes = {
        each.path: str(sources.getFullPath(each.buffer.id))
        for each in tree.getIncludeDirectives()
        if each.buffer
    }
    errors = described_errors(tree.diagnostics, sources, is_syntax=True)
    return Outline(members, includes, errors, keywords_among(spellings))


def _member(node: Any, own: Any, spellings: set[str]) -> Member:
    """Also adds its identifiers to `spellings`, where an escaped one keeps its backslash."""
    from pyslang.parsing import Token, TokenKind
    from pyslang.syntax import SyntaxKind

    needs, words, keywords = set[str](), set[str](), set[Any]()

    def visit(part: Any) -> None:
        if isinstance(part, Token):
            if part.kind == TokenKind.Identifier:
                words.add(part.valueText)
                spellings.add(part.rawText)
        elif part.kind == SyntaxKind.InterfacePortHeader:
            keywords.add(part.nameOrKeyword.kind)
        elif part.kind == SyntaxKind.HierarchyInstantiation:
            needs.add(part.type.valueText)
        elif part.kind == SyntaxKind.PackageImportItem:
            needs.add(part.package.valueText)
        elif part.kind == SyntaxKind.ScopedName and part.separator.rawText == "::":
            needs.add(part.left.getFirstToken().valueText)

    node.visit(visit)
    start, end = node.sourceRange.start, node.sourceRange.end
    span = (start.offset, end.offset) if start.buffer == own == end.buffer else None
    kind, names = node.kind.name.removesuffix("Declaration"), frozenset(names_of_member(node))
    ports = node.header.ports if kind == "Module" else None
    has_ports = bool(ports and len(getattr(ports, "ports", ".*")))
    is_generic = TokenKind.InterfaceKeyword in keywords
    return Member(kind, names, span, frozenset(needs), frozenset(words), has_ports, is_generic)
