"""Copies of a module that ignore one of its parameters, as a design that hard-codes it does."""

from collections.abc import Mapping

from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.parameters.declared import parameters_of
from pytest_rtlbench.verilog.parser import nodes_of, parse, span_of
from pytest_rtlbench.verilog.ports import settable_parameters


@elaborates
def with_a_parameter_ignored(
    source: str, top: str, values: Mapping[str, str]
) -> dict[tuple[str, str], str]:
    """Return a text for each parameter that the logic reads, by its name and its value.

    The logic then has that value in any case, and the ports still follow the parameter. `source`
    must be free of macros. Every line stays where it was.
    """
    tree, texts = parse(source), {}
    modules = [
        m for m in nodes_of(tree.root, "ModuleDeclaration") if m.header.name.valueText == top
    ]
    members = [
        each for m in modules[:1] for each in m.members if each.kind.name != "PortDeclaration"
    ]
    names = [n for m in members for n in nodes_of(m, "IdentifierName", "IdentifierSelectName")]
    literals = settable_parameters(source, top, values)
    for parameter in parameters_of(source, top, values):
        name, fixed = parameter.name, f"rtlbench_{parameter.name}"
        uses = [span_of(each.identifier) for each in names if each.identifier.valueText == name]
        value = literals.get(name) if parameter.kind != "type" else parameter.value
        if not uses or value is None:
            continue
        declaration = f"typedef {value} {fixed};"
        if parameter.kind != "type":
            declaration = f"localparam {fixed} = {value};"
        text, start = source, span_of(modules[0].header)[1]
        for first, last in reversed(uses):
            text = text[:first] + fixed + text[last:]
        texts[name, str(parameter.value)] = f"{text[:start]} {declaration}{text[start:]}"
    return texts
