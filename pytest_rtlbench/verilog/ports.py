"""A module's ports, and which of them are clocks and resets."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.verilog.parser import elaborate
from pytest_rtlbench.verilog.tokens import tokens

_CLOCK_NAME = re.compile(r"(?i)(?:\w*_|[a-z])?(?:clk|clock)(?:_?(?:i|in|\d|[a-d]))?")
_RESET_NAME = re.compile(r"(?i)(?:\w*_|[a-z]{1,2})?(?:rst|reset)(?:_?(?:n|b|l|i|ni|in))?")


class Port(NamedTuple):
    """An input or an output, with its width in bits."""

    name: str
    is_input: bool
    width: int


def ports_of(source: str, top: str, parameters: Mapping[str, str]) -> list[Port]:
    """`source` must be free of macros. Raises for a port that cannot be driven or compared."""
    overrides = [f"{name}={value}" for name, value in parameters.items()]
    compilation = elaborate(source, overrides, top)
    instances = compilation.getRoot().topInstances
    if not instances:
        raise RtlbenchError(f"the reference's module {top} cannot be elaborated")
    ports = []
    for port in instances[0].body.portList:
        is_plain = port.kind.name == "Port" and port.direction.name in ("In", "Out")
        if not is_plain or not port.type.isIntegral or not port.name.isidentifier():
            raise RtlbenchError(
                f"the port {port.name} of {top} is not a plain input or output of bits, so no "
                "check can be generated for it. Give this problem a testbench."
            )
        ports.append(Port(port.name, port.direction.name == "In", port.type.bitWidth))
    return ports


def clocks_and_resets(source: str, ports: list[Port]) -> tuple[list[str], dict[str, int]]:
    """The clocks, and each reset with its active level, from their use and then their names."""
    code = " ".join(token.text for token in tokens(source))
    clocks, resets = [], {}
    for name in (port.name for port in ports if port.is_input and port.width == 1):
        edge = re.search(rf"\b(pos|neg)edge {name} ", code)
        is_tested = re.search(rf"\bif \( (?:[!~] )?{name} (?:\)|==)", code)
        beside_another = re.search(
            rf"edge \w+ (?:,|or) \w+edge {name} |edge {name} (?:,|or) \w+edge", code
        )
        if _RESET_NAME.fullmatch(name) or (beside_another and is_tested):
            resets[name] = _active_level(name, edge[1] if edge else None, code)
        elif edge or _CLOCK_NAME.fullmatch(name):
            clocks.append(name)
    return clocks, resets if clocks else {}


def _active_level(name: str, edge: str | None, code: str) -> int:
    if edge:
        return int(edge == "pos")
    if re.search(r"(?i)(?:rst|reset)_?(?:n|b|l|ni)$|^n_?(?:rst|reset)", name):
        return 0
    return int(not re.search(rf"\bif \( (?:[!~] {name} \)|{name} == (?:1 'b )?0 \))", code))
