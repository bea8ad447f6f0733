"""Connecting a testbench's interfaces to a design's translation, which has only plain ports."""

from collections.abc import Mapping
from typing import Any

from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.parser import elaborate, span_of
from pytest_rtlbench.verilog.signals import WrapperError, instances_in, signals_of, wire_name


@elaborates
def with_plain_connections(
    testbench: str, design: str, top: str, parameters: Mapping[str, str], module: str
) -> str:
    """Return the testbench with each signal of an interface connected to `module` by itself.

    `design` must be free of macros. Every line stays where it was.
    """
    from pyslang.ast import SymbolKind

    compilation = elaborate(f"{testbench}\n{design}", parameters, top, lenient=True)
    instances = list[Any]()
    compilation.getRoot().visit(lookup_table={SymbolKind.Instance: instances.append})
    edits: dict[tuple[int, int], str] = {}
    for instance in (each for each in instances if each.definition.name == module):
        syntax = instance.syntax
        span = span_of(syntax.openParen)[1], span_of(syntax.closeParen)[0]
        text = _connections(instance, testbench)
        if span[1] <= len(testbench) and edits.setdefault(span, text) != text:
            raise WrapperError(f"its testbench connects interfaces to {module} in a loop")
    for (start, end), text in sorted(edits.items(), reverse=True):
        lost = testbench.count("\n", start, end) - text.count("\n")
        testbench = testbench[:start] + text + "\n" * lost + testbench[end:]
    return testbench


def _connections(instance: Any, text: str) -> str:
    ports = list(instance.body.portList)
    interfaces = {port.name: port for port in ports if port.kind.name == "InterfacePort"}
    written = [each for each in instance.syntax.connections if hasattr(each, "sourceRange")]
    kept = []
    for port, connection in zip(ports, written, strict=False):
        kind, own = connection.kind.name, text[slice(*span_of(connection))]
        if kind == "OrderedPortConnection" and port.name not in interfaces:
            kept.append(f".{port.name}({own})")
        elif kind == "NamedPortConnection" and connection.name.valueText not in interfaces:
            kept.append(own)
    wildcard = [".*" for each in written if each.kind.name == "WildcardPortConnection"]
    paths = {
        name: each.hierarchicalPath
        for port in interfaces.values()
        for name, each in instances_in(port).items()
    }
    for signal in signals_of(instance):
        owner, _, name = signal.name.rpartition(".")
        if owner:
            kept.append(f".{wire_name(signal.name)}({paths[owner]}.{name})")
    return ", ".join(kept + wildcard)
