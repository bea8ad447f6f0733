"""Whether a design has the ports of the header that its prompt shows."""

from pytest_rtlbench.records import Verdict
from pytest_rtlbench.simulators.base import DesignError, Ports
from pytest_rtlbench.support.text import plural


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
        message = f"its ports are not the header's: {difference}"
        raise DesignError(Verdict("compile_error", message, "other error", "ports do not match"))
