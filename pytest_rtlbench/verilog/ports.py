"""A module's ports and parameters, with the widths and values that elaboration gives them."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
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
    """Return the top module's ports, or raise for one that cannot be driven or compared.

    `source` must be free of macros.
    """
    compilation = elaborate(source, parameters, top, lenient=True)
    instances = compilation.getRoot().topInstances
    if not instances:
        raise RtlbenchError(f"the reference's module {top} cannot be elaborated")
    ports: list[Port] = []
    for port in instances[0].body.portList:
        is_plain = port.kind.name == "Port" and port.direction.name in ("In", "Out")
        if not is_plain or not _width(port.type) or not port.name.isidentifier():
            raise RtlbenchError(
                f"the port {port.name} of {top} is not a plain input or output of bits, so no "
                "check can be generated for it. Give this problem a testbench."
            )
        ports.append(
            Port(
                port.name,
                port.direction.name == "In",
                _width(port.type),
                len(ports),
                _shape(port.type),
            )
        )
    return ports


@elaborates
def constants_of(source: str, top: str, parameters: Mapping[str, str]) -> dict[str, str]:
    """Return the top module's parameters that are integers, each as a binary literal."""
    from pyslang import LiteralBase

    compilation = elaborate(source, parameters, top, lenient=True)
    return {
        each.name: each.value.value.toString(LiteralBase.Binary, True)
        for each in compilation.getRoot().topInstances[0].body.parameters
        if each.kind.name == "Parameter" and each.type.isIntegral and each.name.isidentifier()
    }


@elaborates
def parameters_given(
    source: str, top: str, parameters: Mapping[str, str], module: str
) -> list[dict[str, str]]:
    """Return, for each instance of `module` below `top`, the parameters that it is given."""
    compilation = elaborate(source, parameters, top, lenient=True)
    return [
        {each.name: _literal(each) for each in own if _literal(each)}
        for own, _ in _set_from_outside(compilation, module)
    ]


@elaborates
def parameters_left_out(
    source: str, top: str, parameters: Mapping[str, str], module: str
) -> list[str]:
    """Return the parameters that are set from outside `module`, and that `parameters_given` lacks.

    They are types, arrays, and those further inside it that a defparam reaches.
    """
    compilation, names = elaborate(source, parameters, top, lenient=True), set[str]()
    for own, inner in _set_from_outside(compilation, module):
        names.update(inner, (each.name for each in own if not _literal(each)))
    return sorted(names)


def _set_from_outside(compilation: Any, module: str) -> Iterator[tuple[list[Any], list[str]]]:
    """For each instance, its own parameters that are set, and the paths of those further inside."""
    from pyslang.ast import SymbolKind

    instances, defparams = list[Any](), list[Any]()
    visitors = {SymbolKind.Instance: instances.append, SymbolKind.DefParam: defparams.append}
    compilation.getRoot().visit(lookup_table=visitors)
    for instance in (each for each in instances if each.definition.name == module):
        inside = f"{instance.hierarchicalPath}."
        # slang does not call a parameter overridden where a defparam sets it.
        paths = [
            each.target.hierarchicalPath
            for each in defparams
            if each.target is not None and not f"{each.hierarchicalPath}.".startswith(inside)
        ]
        names = {path.removeprefix(inside) for path in paths if path.startswith(inside)}
        own = [each for each in instance.body.parameters if each.isOverridden or each.name in names]
        yield own, sorted(names - {each.name for each in own})


@elaborates
def port_names(source: str, top: str) -> list[str]:
    """Return the names of the top module's ports, of whatever kind, in order."""
    compilation = elaborate(source, {}, top, lenient=True)
    return [port.name for each in compilation.getRoot().topInstances for port in each.body.portList]


@lru_cache(maxsize=256)
@elaborates
def has_array_ports(source: str, top: str) -> bool:
    """Return whether a port of the top module is an unpacked array or struct of bits."""
    compilation = elaborate(source, {}, top, lenient=True)
    ports = [port for each in compilation.getRoot().topInstances for port in each.body.portList]
    kinds = [port.type for port in ports if port.kind.name == "Port"]
    return any(_width(kind) and not kind.isIntegral for kind in kinds)


@elaborates
def settable_parameters(source: str, top: str, parameters: Mapping[str, str]) -> dict[str, str]:
    """Return the numbers and strings that an instance can set, each as a literal."""
    compilation = elaborate(source, parameters, top, lenient=True)
    own = [each for one in compilation.getRoot().topInstances for each in one.body.parameters]
    values = {
        each.name: _literal(each)
        for each in own
        if each.kind.name == "Parameter" and not each.isLocalParam and each.name.isidentifier()
    }
    return {name: value for name, value in values.items() if value}


def _literal(parameter: Any) -> str:
    from pyslang import LiteralBase, SVInt

    value = parameter.value.value if parameter.kind.name == "Parameter" else None
    if isinstance(value, SVInt):
        base = LiteralBase.Binary if value.hasUnknown else LiteralBase.Decimal
        return str(value.toString(base, True))
    return json.dumps(value) if isinstance(value, str | float) else ""


def _width(kind: Any) -> int:
    """0 for what is not made of bits."""
    inner = kind.canonicalType
    while inner.isUnpackedArray and inner.isFixedSize:
        inner = inner.elementType.canonicalType
    is_bits = inner.isIntegral or (inner.isUnpackedStruct and inner.isFixedSize)
    return int(kind.bitstreamWidth) if is_bits else 0


def _shape(kind: Any) -> str:
    if not kind.isIntegral:
        return f"[{_width(kind) - 1}:0]"
    sign, ranges = "signed " if kind.isSigned else "", ""
    inner = kind.canonicalType
    while inner.isPackedArray:
        ranges += f"[{inner.range.left}:{inner.range.right}]"
        inner = inner.elementType.canonicalType
    return sign + ranges + (f"[{inner.bitWidth - 1}:0]" if inner.bitWidth > 1 else "")
