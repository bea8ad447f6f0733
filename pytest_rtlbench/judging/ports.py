"""Whether a design has the ports of the header that its prompt shows."""

from pytest_rtlbench.records import Verdict
from pytest_rtlbench.simulators.base import DesignError, Ports
from pytest_rtlbench.support.text import plural
from pytest_rtlbench.verilog.wrapper import InterfacePort

OTHER_PORTS = "ports do not match"


def require_ports(wanted: Ports, found: Ports) -> None:
    """Raise DesignError for the first port that differs."""

    def spelt(port: tuple[str, int]) -> str:
        return f"an {port[0]} of {plural(port[1], 'bit')}"

    for name in wanted | found:
        if name not in found:
            difference = f"the port {name} is missing"
        elif name not in wanted:
            difference = f"the header has no port {name}"
        elif found[name] != wanted[name]:
            difference = f"{name} is {spelt(found[name])}, and must be {spelt(wanted[name])}"
        else:
            continue
        raise DesignError(_other_ports(difference))


def other_interfaces(
    wanted: tuple[InterfacePort, ...], found: tuple[InterfacePort, ...]
) -> Verdict | None:
    """Give the verdict of a design whose interface ports differ, which a translation would hide."""
    if lacking := [port for port in wanted if port not in found]:
        return _other_ports(f"it must have the port `{lacking[0]}`")
    if spare := [port for port in found if port not in wanted]:
        return _other_ports(f"the header has no port `{spare[0]}`")
    return None


def _other_ports(difference: str) -> Verdict:
    message = f"its ports are not the header's: {difference}"
    return Verdict("compile_error", message, "other error", OTHER_PORTS)
