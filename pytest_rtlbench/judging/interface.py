"""A problem's ports, sorted by what a generated testbench or a proof must do with them."""

from functools import cache
from typing import Any, NamedTuple

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.records import Testbench
from pytest_rtlbench.verilog.ports import Port, clocks_and_resets, ports_of


class Interface(NamedTuple):
    """Every port is in exactly one of these."""

    clocks: list[str]
    # Each with its active level.
    resets: dict[str, int]
    # The other inputs.
    inputs: list[Port]
    outputs: list[Port]


def interface_of(testbench: Testbench, reference: str) -> Interface:
    """`reference` is its preprocessed text. What the problem states comes before what is found."""
    ports = ports_of(reference, testbench.design_top, testbench.parameters)
    clocks, resets = clocks_and_resets(reference, ports)
    stated = testbench.stimulus
    if stated.clocks is not None:
        clocks = list(stated.clocks)
    if stated.resets is not None:
        resets = stated.resets
    clocks = [name for name in clocks if name not in resets]
    bits = [port.name for port in ports if port.is_input and port.width == 1]
    for name in (*clocks, *resets):
        if name not in bits:
            raise RtlbenchError(
                f"the clock or reset {name} is no 1-bit input of {testbench.design_top}"
            )
    inputs = [port for port in ports if port.is_input and port.name not in (*clocks, *resets)]
    return Interface(clocks, resets, inputs, [port for port in ports if not port.is_input])


def render(template: str, testbench: Testbench, interface: Interface, **values: Any) -> str:
    """Verilog from a file in judging/templates."""
    found = _environment().get_template(template)
    return str(
        found.render(
            testbench=testbench, stimulus=testbench.stimulus, **interface._asdict(), **values
        )
    )


@cache
def _environment() -> Any:
    import jinja2

    loader = jinja2.PackageLoader("pytest_rtlbench.judging", "templates")
    return jinja2.Environment(loader=loader, trim_blocks=True, lstrip_blocks=True)
