"""Verilog's logic gates."""

from functools import reduce
from operator import and_, or_, xor
from typing import Any

from pytest_rtlbench.verilog.evaluator.signals import Signals, UnsupportedError, converted
from pytest_rtlbench.verilog.evaluator.statements import Action

# Each one's operator, and whether it inverts.
_GATES = {
    "and": (and_, False),
    "nand": (and_, True),
    "or": (or_, False),
    "nor": (or_, True),
    "xor": (xor, False),
    "xnor": (xor, True),
    "buf": (and_, False),
    "not": (and_, True),
}


def gate_action(gate: Any, signals: Signals) -> Action:
    """Make the action that sets a gate's outputs from its inputs."""
    from pyslang import ConstantValue

    pins, name = list(gate.portConnections), gate.primitiveType.name
    outputs = [pin for pin in pins if pin.kind.name == "Assignment"]
    inputs = [pin for pin in pins if pin.kind.name != "Assignment"]
    if name not in _GATES or any(pin.bad or pin.type.bitWidth != 1 for pin in pins):
        raise UnsupportedError(f"it has a gate of the type {name}, or with a wide pin")
    operator, inverts = _GATES[name]

    def run() -> None:
        # Inverting turns z into x, as every gate does.
        inverse = ~reduce(operator, (signals.value_of(pin).value for pin in inputs))
        value = ConstantValue(inverse if inverts else ~inverse)
        for pin in outputs:
            signals.place_of(pin.left).store(converted(value, pin.right))

    return run
