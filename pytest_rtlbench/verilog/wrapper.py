"""A generated top module, for a design that no tool can take as a top by itself.

That is one with interface ports, or one that is given a type. The wrapper instantiates the
interfaces and the design, and has a plain port for each signal that goes in or out.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from pytest_rtlbench.support.text import suggestion
from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.parser import elaborate, syntax_errors
from pytest_rtlbench.verilog.signals import Signal, WrapperError, signals_of, wire_name
from pytest_rtlbench.verilog.types import width_of

# The wrapper's name, and that of the design's instance in it.
WRAPPER, INSTANCE = "rtlbench_wrapper", "rtlbench_design"
_LITERAL = re.compile(r'[-+]?[\d\'][\w\'+.-]*|"[^"]*"')


class Design(NamedTuple):
    """A text that is free of macros, its top module, and the values of that one's parameters."""

    source: str
    top: str
    parameters: Mapping[str, str]


class InterfacePort(NamedTuple):
    """A port such as `bus_if.sink inputs [0:3]`."""

    name: str
    interface: str
    modport: str
    # The left and right bound of each dimension.
    ranges: tuple[tuple[int, int], ...]

    def __str__(self) -> str:
        kind = ".".join(filter(None, (self.interface, self.modport)))
        return f"{kind} {self.name}" + "".join(f"[{left}:{right}]" for left, right in self.ranges)


def literal_parameters(parameters: Mapping[str, str]) -> dict[str, str]:
    """Return those that any tool can set: the module's own, with a number or a string."""
    return {k: v for k, v in parameters.items() if "." not in k and _LITERAL.fullmatch(v)}


def needs_a_wrapper(source: str, top: str, parameters: Mapping[str, str]) -> bool:
    """Return whether the design cannot be a top by itself. `source` must be free of macros."""
    is_plain = literal_parameters(parameters) == parameters
    return not is_plain or bool(interface_ports(source, top, parameters))


def standalone(source: str, top: str, parameters: Mapping[str, str]) -> Design:
    """Return the design with a wrapper after its text, or as it is if it needs none."""
    if not needs_a_wrapper(source, top, parameters):
        return Design(source, top, parameters)
    return Design(source + _wrapper(source, top, tuple(parameters.items())), WRAPPER, {})


def elaborate_standalone(source: str, top: str, parameters: Mapping[str, str]) -> Any:
    """Return a compilation whose top has plain ports: the design itself, or its wrapper."""
    design = standalone(source, top, parameters)
    return elaborate(design.source, design.parameters, design.top, lenient=True)


def design_in(compilation: Any) -> Any:
    """Return the design's own instance, with or without a wrapper. None if there is none."""
    for top in compilation.getRoot().topInstances:
        found = top.body.find(INSTANCE) if top.name == WRAPPER else top
        return found if found is not None and found.kind.name == "Instance" else None
    return None


def interface_ports(
    source: str, top: str, parameters: Mapping[str, str]
) -> tuple[InterfacePort, ...]:
    """Return the top module's ports that are interfaces."""
    if "endinterface" not in source:
        return ()
    return _interface_ports(source, top, tuple(parameters.items()))


@lru_cache(maxsize=128)
@elaborates
def _interface_ports(
    source: str, top: str, items: tuple[tuple[str, str], ...]
) -> tuple[InterfacePort, ...]:
    parameters = dict(items)
    compilation = elaborate(source + _module(top, parameters, (), []), {}, WRAPPER, lenient=True)
    design, found = design_in(compilation), []
    for port in design.body.portList if design else ():
        if port.kind.name == "InterfacePort":
            # A port of the generic kind, `interface bus`, is told its interface like a parameter.
            name = port.interfaceDef.name if port.interfaceDef else parameters.get(port.name, "")
            ranges = tuple((each.left, each.right) for each in port.declaredRange or ())
            found.append(InterfacePort(port.name, name, port.modport, ranges))
    return tuple(found)


def elaborate_design(source: str, top: str, parameters: Mapping[str, str]) -> Any:
    """Return a compilation for `design_in`. Its wrapper, if it needs one, has no ports."""
    if not needs_a_wrapper(source, top, parameters):
        return elaborate(source, parameters, top, lenient=True)
    ports = interface_ports(source, top, parameters)
    names = [port.name for port in ports]
    for owner, dot, _ in (key.partition(".") for key in parameters):
        if dot and owner not in names:
            raise WrapperError(f"{top} has no interface port {owner}.{suggestion(owner, names)}")
    if generic := [port.name for port in ports if not port.interface]:
        raise WrapperError(
            f"the port {generic[0]} of {top} takes any interface: name one under `parameters`, "
            f"as in {{{generic[0]}: my_interface}}"
        )
    text = _module(top, parameters, ports, [])
    if syntax_errors(text):
        raise WrapperError("each value must be a type, an expression, or a path with no spaces")
    return elaborate(source + text, {}, WRAPPER, lenient=True)


@lru_cache(maxsize=128)
@elaborates
def _wrapper(source: str, top: str, items: tuple[tuple[str, str], ...]) -> str:
    parameters = dict(items)
    compilation = elaborate_design(source, top, parameters)
    if not (design := design_in(compilation)):
        raise WrapperError(f"there is no module {top}")
    return _module(top, parameters, interface_ports(source, top, parameters), signals_of(design))


def _module(
    top: str,
    parameters: Mapping[str, str],
    interfaces: tuple[InterfacePort, ...],
    signals: list[Signal],
) -> str:
    ports = ", ".join(
        f"{'input' if each.is_input else 'output'} wire [{width_of(each.kind) - 1}:0] "
        + wire_name(each.name)
        for each in signals
    )
    lines, connections = [f"module {WRAPPER} ({ports});"], []
    for key, value in parameters.items():
        # A struct cannot be written out where a parameter is set.
        if value.startswith(("struct", "union")) and "{" in value:
            lines.append(f"typedef {value} rtlbench_{wire_name(key)};")
            parameters = {**parameters, key: f"rtlbench_{wire_name(key)}"}
    for port in interfaces:
        bounds = "".join(f"[{left}:{right}]" for left, right in port.ranges)
        values, own = _values(parameters, port.name), _own_connections(port, signals)
        lines.append(f"{port.interface} {values} {port.name} {bounds} ({own});")
        connections.append(f".{port.name}({port.name})")
    for signal in (each for each in signals if not each.of_the_interface):
        wire, is_a_port = wire_name(signal.name), "." not in signal.name
        # A stream of bits can be given to an enum or an array, which a vector cannot.
        stream = "{{>>{{{}}}}}" if signal.kind.isEnum or not signal.kind.isIntegral else "{}"
        if is_a_port and signal.is_input:
            connections.append(f".{wire}({stream.format(wire)})")
        elif is_a_port and signal.kind.isIntegral:
            connections.append(f".{wire}({wire})")
        elif signal.is_input:
            # A variable may also have a first value or a task, which rule an `assign` out.
            driver = "assign" if signal.is_a_net else "always @*"
            lines.append(f"{driver} {signal.name} = {stream.format(wire)};")
        else:
            path = f"{INSTANCE}.{signal.name}" if is_a_port else signal.name
            lines.append(f"assign {wire} = {stream.format(path)};")
    names = {port.name for port in interfaces}
    values = _values({name: value for name, value in parameters.items() if name not in names})
    lines += [f"{top} {values} {INSTANCE} ({', '.join(connections)});", "endmodule"]
    return '\n`line 1 "problem.yaml" 0\n' + " ".join(lines) + "\n"


def _own_connections(port: InterfacePort, signals: list[Signal]) -> str:
    """An array of interfaces takes the wires of all its instances as one vector."""
    wires: dict[str, list[str]] = {}
    for signal in signals:
        if signal.of_the_interface and re.split(r"\W", signal.name)[0] == port.name:
            wires.setdefault(signal.of_the_interface, []).append(wire_name(signal.name))
    return ", ".join(f".{name}({{{', '.join(own)}}})" for name, own in wires.items())


def _values(parameters: Mapping[str, str], interface: str = "") -> str:
    """The `#(...)` of the design's instance, or of one interface's."""
    own = ((key.rpartition("."), value) for key, value in parameters.items())
    values = [f".{name}({value})" for (owner, _, name), value in own if owner == interface]
    return f"#({', '.join(values)})" if values else ""
