"""A module's ports."""

from collections.abc import Mapping
from typing import NamedTuple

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
        ports.append(Port(port.name, port.direction.name == "In", port.type.bitWidth, len(ports)))
    return ports
