"""The modules and packages that a text defines, and which of them need which."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.isolation import parses
from pytest_rtlbench.verilog.parser import parse
from pytest_rtlbench.verilog.tokens import tokens

_KINDS = ("Module", "Interface", "Program", "Package", "Udp")


class Definition(NamedTuple):
    """Something whose name all files share, such as a module or a package, and its place."""

    name: str
    is_package: bool
    start: int
    end: int


@parses
def definitions(source: str) -> list[Definition]:
    tree, found = parse(source), []
    for member in tree.root.members:
        kind = member.kind.name.removesuffix("Declaration")
        if kind in _KINDS:
            name = (member if kind == "Udp" else member.header).name.valueText
            span = member.sourceRange
            found.append(Definition(name, kind == "Package", span.start.offset, span.end.offset))
    return found


@parses
def names_outside_modules(source: str) -> set[str]:
    """The functions, types, variables and constants of the text itself and of its packages."""
    tree, names = parse(source), set()
    packages = [each for each in tree.root.members if each.kind.name == "PackageDeclaration"]
    for member in (member for scope in (tree.root, *packages) for member in scope.members):
        if member.kind.name in ("FunctionDeclaration", "TaskDeclaration"):
            names.add(str(member.prototype.name).strip())
        elif member.kind.name in ("TypedefDeclaration", "ClassDeclaration"):
            names.add(member.name.valueText)
        declared = [*getattr(getattr(member, "parameter", member), "declarators", ())]
        if getattr(member, "type", None) and member.type.kind.name == "EnumType":
            declared += member.type.members
        names |= {each.name.valueText for each in declared if hasattr(each, "name")}
    return names


@parses
def instance_names(source: str, modules: set[str]) -> set[str]:
    """The names that the text gives to its instances of these modules."""
    from pyslang.syntax import SyntaxKind

    tree, found = parse(source), list[Any]()
    tree.root.visit(lookup_table={SyntaxKind.HierarchyInstantiation: found.append})
    instances = [
        each for node in found if node.type.valueText in modules for each in node.instances
    ]
    return {each.decl.name.valueText for each in instances if getattr(each, "decl", None)}


def only_what_is_used(source: str, user: str, without: str, cut_at: str) -> tuple[str, str]:
    """What `user` needs of a text, apart from one module. It is cut in two at `cut_at`."""
    found = definitions(source) if user else []
    texts = {each.name: source[each.start : each.end] for each in found}
    used, cut = reached(user, texts, stop_at={without}), source.index(cut_at)
    edges = [0, *(edge for each in found for edge in (each.start, each.end)), len(source)]
    spans = [(each.start, each.end) for each in found if each.name in used]
    between = list(zip(edges[::2], edges[1::2], strict=True))
    outside = "".join(source[start:end] for start, end in between)
    words = {token.text for text in (user, *map(texts.get, used)) for token in tokens(text or "")}
    if user and names_outside_modules(outside) & words:
        spans += between
    spans.sort()
    before = (source[start : min(end, cut)] for start, end in spans)
    after = (source[max(start, cut) : end] for start, end in spans)
    return "\n".join(before), "\n".join(after)


def reached(start: str, texts: dict[str, str], stop_at: Iterable[str] = ()) -> set[str]:
    """The names of `texts` that `start` mentions, itself or through others of them."""
    found: set[str] = set()
    pending, known = [start], texts.keys() - set(stop_at)
    while pending:
        new = {token.text for token in tokens(pending.pop())} & known - found
        found |= new
        pending += [texts[name] for name in new]
    return found
