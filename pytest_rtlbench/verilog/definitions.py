"""What a Verilog text defines at its top level, and which of its definitions need which."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.isolation import parses
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.parser import nodes_of, parse, span_of
from pytest_rtlbench.verilog.tokens import tokens

_DEFINITIONS = ("Module", "Interface", "Program", "Package", "Udp")
# What one file can offer to another. Variables and programs are left out.
_OFFERED = {"Module", "Interface", "Package", "Udp", "Function", "Task", "Typedef", "Class"}
_OFFERED |= {"ParameterDeclarationStatement"}
# Most replies have only these in a module, which then need not be searched for instances.
_HOLDS_NO_INSTANCE = re.compile("Always|ContinuousAssign|(Data|Net|Port|Parameter)Declaration")


class Definition(NamedTuple):
    """Something whose name all files share, such as a module or a package, and its place."""

    name: str
    is_package: bool
    start: int
    end: int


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


class TopLevel(NamedTuple):
    """All that a text defines at its top level. Each field has a function of its name."""

    definitions: tuple[Definition, ...]
    modules: tuple[Module, ...]
    defined_names: frozenset[str]
    names_outside_modules: frozenset[str]


@lru_cache(maxsize=512)
@parses
def top_level(source: str) -> TopLevel:
    """Return what the text defines, from one walk over the top level of its syntax tree."""
    tree, found, modules, offered, outside = parse(source), [], [], set[str](), set[str]()
    for member in tree.root.members:
        kind = member.kind.name.removesuffix("Declaration")
        names = _declared_by(member, kind)
        if kind in _OFFERED:
            offered.update(names)
        if kind not in _DEFINITIONS:
            outside.update(names)
            continue
        found.append(Definition(names[0], kind == "Package", *span_of(member)))
        if kind == "Module" and names[0]:
            modules.append(_module(member, found[-1], source))
        elif kind == "Package":
            for each in member.members:
                if (inner := each.kind.name.removesuffix("Declaration")) not in _DEFINITIONS:
                    outside.update(_declared_by(each, inner))
    return TopLevel(tuple(found), tuple(modules), frozenset(offered - {""}), frozenset(outside))


def names_of_member(member: Any) -> set[str]:
    """Return the names that one node at the top level of a syntax tree offers to other files."""
    kind = member.kind.name.removesuffix("Declaration")
    return set(_declared_by(member, kind)) - {""} if kind in _OFFERED else set()


def _declared_by(member: Any, kind: str) -> list[str]:
    if kind in ("Udp", "Class"):
        return [member.name.valueText]
    if kind in _DEFINITIONS:
        return [member.header.name.valueText]
    if kind in ("Function", "Task"):
        return [str(member.prototype.name).strip()]
    declared = [member] if kind == "Typedef" else []
    declared += getattr(getattr(member, "parameter", member), "declarators", ())
    if (its_type := getattr(member, "type", None)) and its_type.kind.name == "EnumType":
        declared += its_type.members
    return [each.name.valueText for each in declared if hasattr(each, "name")]


def _module(node: Any, definition: Definition, source: str) -> Module:
    header = node.header
    spans = [(header.moduleKeyword.location.offset, header.sourceRange.end.offset)]
    if (ports := header.ports) and ports.kind.name == "NonAnsiPortList":
        spans += map(span_of, filter(_is_port_or_parameter, node.members))
    text = "\n  ".join(blanked(source[first:last]) for first, last in spans)
    interface = "\n".join(line.rstrip(" ") for line in text.split("\n"))
    is_plain = all(_HOLDS_NO_INSTANCE.match(member.kind.name) for member in node.members)
    instances = [] if is_plain else nodes_of(node, "HierarchyInstantiation")
    used = frozenset(each.type.valueText for each in instances)
    return Module(definition.name, *spans[0], definition.end, used, interface)


def _is_port_or_parameter(member: Any) -> bool:
    if (kind := member.kind.name) == "ParameterDeclarationStatement":
        return bool(member.parameter.keyword.valueText == "parameter")
    return bool(kind == "PortDeclaration")


def definitions(source: str) -> list[Definition]:
    """Return the text's modules, interfaces, programs, packages and primitives, in order."""
    return list(top_level(source).definitions)


def names_outside_modules(source: str) -> set[str]:
    """Return the functions, types, variables and constants of the text and of its packages."""
    return set(top_level(source).names_outside_modules)


@parses
def instance_names(source: str, modules: set[str]) -> set[str]:
    """Return the names that the text gives to its instances of these modules."""
    tree = parse(source)
    found = nodes_of(tree.root, "HierarchyInstantiation")
    instances = [
        each for node in found if node.type.valueText in modules for each in node.instances
    ]
    return {each.decl.name.valueText for each in instances if getattr(each, "decl", None)}


def only_what_is_used(source: str, user: str, without: str, cut_at: str) -> tuple[str, str]:
    """Return what `user` needs of a text, apart from the module `without`, split at `cut_at`."""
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
    """Return the names of `texts` that `start` mentions, itself or through others of them."""
    found: set[str] = set()
    pending, known = [start], texts.keys() - set(stop_at)
    while pending:
        new = {token.text for token in tokens(pending.pop())} & known - found
        found |= new
        pending += [texts[name] for name in new]
    return found
