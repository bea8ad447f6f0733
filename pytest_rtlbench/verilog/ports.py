"""A module's ports and parameters, with the widths and values that elaboration gives them."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.parser import elaborate
from pytest_rtlbench.verilog.signals import instances_in, signals_of, wire_name
from pytest_rtlbench.verilog.types import Layout, layout_of, width_of
from pytest_rtlbench.verilog.wrapper import design_in, elaborate_design


class Port(NamedTuple):
    """An input or an output, with its width in bits. It may be a signal of an interface."""

    # As a user writes it, such as `s[0].valid`.
    name: str
    is_input: bool
    width: int
    # Its place in the module's header.
    position: int
    layout: Layout = Layout()

    @property
    def wire(self) -> str:
        """Its name in a wrapper, in a translation and in our own Verilog."""
        return wire_name(self.name)


@elaborates
def ports_of(source: str, top: str, parameters: Mapping[str, str]) -> list[Port]:
    """Return the top module's ports, or raise for one that cannot be driven or compared.

    `source` must be free of macros.
    """
    compilation = elaborate_design(source, top, parameters)
    if not (design := design_in(compilation)):
        raise RtlbenchError(f"the reference's module {top} cannot be elaborated")
    return [
        Port(each.name, each.is_input, width_of(each.kind), number, layout_of(each.kind))
        for number, each in enumerate(signals_of(design))
    ]


@elaborates
def constants_of(source: str, top: str, parameters: Mapping[str, str]) -> dict[str, str]:
    """Return the top module's parameters that are integers, each as a binary literal."""
    from pyslang import LiteralBase

    compilation = elaborate_design(source, top, parameters)
    return {
        each.name: each.value.value.toString(LiteralBase.Binary, True)
        for each in design_in(compilation).body.parameters
        if each.kind.name == "Parameter" and each.type.isIntegral and each.name.isidentifier()
    }


@elaborates
def parameters_given(
    source: str, top: str, parameters: Mapping[str, str], module: str
) -> list[dict[str, str]]:
    """Return, for each instance of `module` below `top`, the parameters that it is given."""
    compilation = elaborate(source, parameters, top, lenient=True)
    return [
        {name: _literal(each) for name, each in own.items() if _literal(each)}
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
        names.update(inner, (name for name, each in own.items() if not _literal(each)))
    return sorted(names)


def _set_from_outside(compilation: Any, module: str) -> Iterator[tuple[dict[str, Any], list[str]]]:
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
        own = {p.name: p for p in instance.body.parameters if p.isOverridden or p.name in names}
        yield own | _of_interfaces(instance), sorted(names - own.keys())


def _of_interfaces(instance: Any) -> dict[str, Any]:
    """The parameters that the interfaces at its ports were given, by names such as `bus.WIDTH`."""
    ports = [each for each in instance.body.portList if each.kind.name == "InterfacePort"]
    return {
        f"{port.name}.{each.name}": each
        for port in ports
        if port.connection[0] is not None
        for interface in instances_in(port).values()
        for each in interface.body.parameters
        if each.isOverridden
    }


@elaborates
def port_names(source: str, top: str, parameters: Mapping[str, str]) -> list[str]:
    """Return the names of the top module's ports, of whatever kind, in order."""
    compilation = elaborate(source, parameters, top, lenient=True)
    return [port.name for each in compilation.getRoot().topInstances for port in each.body.portList]


@lru_cache(maxsize=256)
@elaborates
def has_array_ports(source: str, top: str) -> bool:
    """Return whether a port of the top module is an unpacked array or struct of bits."""
    compilation = elaborate(source, {}, top, lenient=True)
    ports = [port for each in compilation.getRoot().topInstances for port in each.body.portList]
    kinds = [port.type for port in ports if port.kind.name == "Port"]
    return any(width_of(kind) and not kind.isIntegral for kind in kinds)


@elaborates
def settable_parameters(source: str, top: str, parameters: Mapping[str, str]) -> dict[str, str]:
    """Return the numbers and strings that an instance can set, each as a literal."""
    compilation = elaborate_design(source, top, parameters)
    design = design_in(compilation)
    values = {
        each.name: _literal(each)
        for each in (design.body.parameters if design else ())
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
