"""The modules of a Verilog text: finding them, and taking out their logic."""

from pytest_rtlbench.verilog.definitions import Module as Module
from pytest_rtlbench.verilog.definitions import top_level
from pytest_rtlbench.verilog.isolation import parses
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.parser import assignments_in, nodes_of, parse, span_of


def modules(source: str) -> tuple[Module, ...]:
    """Return the named modules at the text's top level, in order."""
    return top_level(source).modules


def emptied(source: str, name: str, instead: str = "") -> str:
    """Return the text with `instead` as one module's logic, or nothing if it lacks the module."""
    module = find_module(source, name)
    if not module:
        return ""
    return f"{source[: module.start]}{module.interface}\n{instead}endmodule{source[module.end :]}"


@parses
def has_delays(source: str) -> bool:
    """Return whether a statement, an assignment, a net or a gate of the text has a delay."""
    tree = parse(source)
    return bool(nodes_of(tree.root, "DelayControl", "Delay3"))


@parses
def with_constant_values(source: str, span: tuple[int, int], value: str) -> str:
    """Return the text with each assignment in a span set to `value`, except in loops' headers."""
    tree = parse(source)
    values = {span_of(each.right) for each in assignments_in(tree.root)}
    for start, end in sorted(values, reverse=True):
        if span[0] <= start < end <= span[1]:
            source = source[:start] + value + source[end:]
    return source


@parses
def parameters_in_the_body(source: str, name: str) -> dict[str, str]:
    """Return the declaration of each parameter that can be set, and that `interface` lacks."""
    tree, found = parse(source), dict[str, str]()
    for module in nodes_of(tree.root, "ModuleDeclaration"):
        header = module.header
        is_old = header.ports and header.ports.kind.name == "NonAnsiPortList"
        # Beside a list in the header, those in the body are local.
        if header.name.valueText != name or header.parameters or is_old:
            continue
        for member in module.members:
            own = getattr(member, "parameter", None)
            if own and own.keyword.rawText == "parameter":
                text = " ".join(blanked(source[slice(*span_of(member))]).split())
                found |= {d.name.valueText: text for d in own.declarators if hasattr(d, "name")}
    return found


@parses
def assignment_texts(source: str) -> list[str]:
    """Return each assignment of the text, without comments and without its semicolon."""
    tree, code = parse(source), blanked(source)
    return [code[slice(*span_of(each))] for each in assignments_in(tree.root)]


@parses
def function_names(source: str) -> set[str]:
    """Return the names of all functions of the text, wherever they stand."""
    tree = parse(source)
    return {str(each.prototype.name).strip() for each in nodes_of(tree.root, "FunctionDeclaration")}


@parses
def imports_outside_modules(source: str) -> list[str]:
    """Return the imports of packages that stand at the text's top level."""
    tree = parse(source)
    found = (each for each in tree.root.members if each.kind.name == "PackageImportDeclaration")
    return list(
        dict.fromkeys(" ".join(blanked(source[slice(*span_of(each))]).split()) for each in found)
    )


def module_names(source: str) -> list[str]:
    """Return the names of the text's modules, in order."""
    return [module.name for module in modules(source)]


def find_module(source: str, name: str) -> Module | None:
    """Return the first module of this name, or None."""
    return next((module for module in modules(source) if module.name == name), None)


def top_module(source: str) -> str:
    """Return the name of the first module that no other instantiates. There must be a module."""
    found = modules(source)
    used = {name for module in found for name in module.instantiates - {module.name}}
    return next((module.name for module in found if module.name not in used), found[0].name)
