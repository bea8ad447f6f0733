"""The signals that go into and out of a design's instance, through plain ports and interfaces."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.verilog.types import Layout, width_of
from pytest_rtlbench.verilog.values import symbol_of


class WrapperError(RtlbenchError):
    """The ports or parameters of a design are such that no wrapper can be made for it."""


class Signal(NamedTuple):
    """A plain port of the design, or a signal of one of its interfaces, such as `s[0].valid`."""

    name: str
    is_input: bool
    # slang's type, which lives only as long as its compilation.
    kind: Any
    # For a port of the interface itself, such as its clock, the name of that port.
    of_the_interface: str = ""
    is_a_net: bool = False


def wire_name(name: str) -> str:
    """Return the plain name that stands for a signal, such as s_0_valid for `s[0].valid`."""
    return re.sub(r"\W+", "_", name)


def signals_of(design: Any) -> list[Signal]:
    """Return what goes into and out of a design's instance, in the order of its header."""
    found: list[Signal] = []
    driven = cache(lambda: _driven_signals(design))
    for port in design.body.portList:
        if port.kind.name == "InterfacePort":
            for name, instance in instances_in(port).items():
                own = driven() | _driven_signals(instance)
                found += _signals_of_an_interface(name, instance, port.modport, own)
        else:
            direction = port.direction.name if port.kind.name == "Port" else ""
            found.append(_signal(port.name, direction, getattr(port, "type", None)))
    wires = Counter(wire_name(each.name) for each in found)
    if alike := [each.name for each in found if wires[wire_name(each.name)] > 1]:
        raise WrapperError(f"the ports {alike[0]} and {alike[1]} are both {wire_name(alike[0])}")
    return found


def instances_in(port: Any) -> dict[str, Any]:
    """Return the interfaces that a port is connected to, by names such as `s[0]`, left to right."""
    connected, _ = port.connection
    if connected is None:
        raise WrapperError(f"the interface port {port.name} cannot be connected")
    found = {port.name: connected}
    for bounds in port.declaredRange or ():
        indices = Layout(bounds=(bounds.left, bounds.right)).indices
        found = {
            f"{name}[{index}]": element
            for name, array in found.items()
            for index, element in zip(indices, _left_to_right(array), strict=True)
        }
    return found


def _left_to_right(array: Any) -> list[Any]:
    elements = list(array.elements)
    return elements[::-1] if array.range.left > array.range.right else elements


def _signals_of_an_interface(
    path: str, instance: Any, modport: str, driven: set[str]
) -> Iterator[Signal]:
    """Where no modport gives the directions, a signal is an output if something drives it."""
    own = [p for p in instance.body.portList if p.kind.name == "Port" and p.direction.name != "Out"]
    for port in own:
        signal = _signal(f"{path}.{port.name}", port.direction.name, port.type)
        yield signal._replace(of_the_interface=port.name)
    members = instance.body.find(modport) if modport else instance.body
    for member in members or ():
        if member.kind.name == "Instance" and member.isInterface:
            inner = _signals_of_an_interface(f"{path}.{member.name}", member, "", driven)
            # The outer interface connects its ports.
            yield from (each for each in inner if not each.of_the_interface)
        is_listed = member.kind.name == "ModportPort"
        if is_listed and member.internalSymbol is None:
            raise WrapperError(f"the modport {modport} has an expression for {member.name}")
        symbol = member.internalSymbol if is_listed else member
        if symbol.kind.name not in ("Variable", "Net") or symbol.name in [p.name for p in own]:
            continue
        is_driven = symbol.hierarchicalPath in driven
        direction = member.direction.name if is_listed else "Out" if is_driven else "In"
        # The interface works out some of a modport's inputs by itself.
        if not (direction == "In" and is_driven) and (is_listed or width_of(symbol.type)):
            signal = _signal(f"{path}.{symbol.name}", direction, symbol.type)
            yield signal._replace(is_a_net=symbol.kind.name == "Net")


def _signal(name: str, direction: str, kind: Any) -> Signal:
    is_named = wire_name(name).isidentifier() and re.fullmatch(r"[\w.\[\]]+", name)
    if direction not in ("In", "Out") or not width_of(kind) or not is_named:
        raise WrapperError(
            f"the port {name} is not a plain input or output of bits, so no check can be "
            "generated for it. Give this problem a testbench."
        )
    return Signal(name, direction == "In", kind)


def _driven_signals(instance: Any) -> set[str]:
    """The paths of those that a module or an interface sets, itself or through its calls.

    An interface's first values, clocking blocks and uncalled tasks are a testbench's.
    """
    from pyslang.ast import ExpressionKind, SymbolKind, VisitAction

    paths, called = set[str](), set[Any]()

    def note(target: Any) -> None:
        while target.kind.name in ("ElementSelect", "RangeSelect", "MemberAccess"):
            target = target.value
        for part in getattr(target, "operands", ()):
            note(part)
        if symbol := symbol_of(target):
            paths.add(symbol.hierarchicalPath)

    def call(node: Any) -> None:
        if not node.isSystemCall and node.subroutine not in called:
            called.add(node.subroutine)
            node.subroutine.body.visit(lookup_table=table)

    def process(block: Any) -> Any:
        is_a_start = instance.isInterface and block.procedureKind.name == "Initial"
        return VisitAction.Skip if is_a_start else VisitAction.Advance

    table = {
        ExpressionKind.Assignment: lambda node: note(node.left),
        ExpressionKind.UnaryOp: lambda n: note(n.operand) if "crement" in n.op.name else None,
        ExpressionKind.Call: call,
        SymbolKind.Net: lambda n: paths.add(n.hierarchicalPath) if n.initializer else None,
        SymbolKind.ProceduralBlock: process,
        SymbolKind.Subroutine: lambda _: VisitAction.Skip,
        SymbolKind.ClockingBlock: lambda _: VisitAction.Skip,
    }
    instance.body.visit(lookup_table=table)
    return paths
