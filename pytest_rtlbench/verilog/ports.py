"""A module's ports and parameters."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.parser import elaborate


class Port(NamedTuple):
    """An input or an output, with its width in bits."""

    name: str
    is_input: bool
    width: int
    # Its place in the module's header.
    position: int
    # Its sign and ranges, such as "signed [4:1]".
    shape: str


@elaborates
def ports_of(source: str, top: str, parameters: Mapping[str, str]) -> list[Port]:
    """`source` must be free of macros. Raises for a port that cannot be driven or compared."""
    overrides = [f"{name}={value}" for name, value in parameters.items()]
    compilation = elaborate(source, overrides, top, lenient=True)
    instances = compilation.getRoot().topInstances
    if not instances:
        raise RtlbenchError(f"the reference's module {top} cannot be elaborated")
    ports: list[Port] = []
    for port in instances[0].body.portList:
        is_plain = port.kind.name == "Port" and port.direction.name in ("In", "Out")
        if not is_plain or not port.type.isIntegral or not port.name.isidentifier():
            raise RtlbenchError(
                f"the port {port.name} of {top} is not a plain input or output of bits, so no "
                "check can be generated for it. Give this problem a testbench."
            )
        ports.append(
            Port(
                port.name,
                port.direction.name == "In",
                port.type.bitWidth,
                len(ports),
                _shape(port.type),
            )
        )
    return ports


@elaborates
def constants_of(source: str, top: str, parameters: Mapping[str, str]) -> dict[str, str]:
    """The top module's parameters that are numbers, each with its value as a literal."""
    from pyslang import LiteralBase

    overrides = [f"{name}={value}" for name, value in parameters.items()]
    compilation = elaborate(source, overrides, top, lenient=True)
    return {
        each.name: each.value.value.toString(LiteralBase.Binary, True)
        for each in compilation.getRoot().topInstances[0].body.parameters
        if each.kind.name == "Parameter" and each.type.isIntegral and each.name.isidentifier()
    }


@elaborates
def parameters_given(
    source: str, top: str, parameters: Mapping[str, str], module: str
) -> list[dict[str, str]]:
    """For each instance of `module` below `top`, the numbers that it is given as parameters."""
    from pyslang import LiteralBase
    from pyslang.ast import SymbolKind

    overrides = [f"{name}={value}" for name, value in parameters.items()]
    compilation, instances = elaborate(source, overrides, top, lenient=True), list[Any]()
    compilation.getRoot().visit(lookup_table={SymbolKind.Instance: instances.append})
    return [
        {
            each.name: each.value.value.toString(LiteralBase.Decimal, True)
            for each in instance.body.parameters
            if each.kind.name == "Parameter" and each.isOverridden and each.type.isIntegral
        }
        for instance in instances
        if instance.definition.name == module
    ]


def _shape(kind: Any) -> str:
    sign, ranges = "signed " if kind.isSigned else "", ""
    inner = kind.canonicalType
    while inner.isPackedArray:
        ranges += f"[{inner.range.left}:{inner.range.right}]"
        inner = inner.elementType.canonicalType
    return sign + ranges + (f"[{inner.bitWidth - 1}:0]" if inner.bitWidth > 1 else "")
