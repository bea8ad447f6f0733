"""Finding where a design's procedural code writes to a signal that is not its own.

CVDP's own Python imports this too, so it uses nothing but the standard library.
"""

import re
from collections.abc import Iterator, Mapping

from pytest_rtlbench.simulators.icarus.vvp.image import LABEL, Image

_WRITE = re.compile(r"%(force|release|cassign|deassign|store|assign)\S* (v\w+)")
# These write to arguments through VPI, which can reach a part of a net.
_WRITES_FIRST_ARGUMENT = re.compile(
    r"\$(swrite\w?|sformat|u?random|mti_\w+|dist_\w+|ivl_string_method\$\w+toa)"
)
_WRITES_ANY_ARGUMENT = re.compile(
    r"\$([fs]scanf|q_\w+|countdrivers|value\$plusargs|fgets|fread|ferror|readmem[hb]|ivlh_\w+)"
)


def write_to(image: Image, protected: Mapping[str, str]) -> str:
    """Say how the design writes to an input, or to one of these signals, given by their drivers."""
    own = (scope for scope in image.scopes if scope.kind == "module" and not scope.in_testbench)
    # A write to an input can reach its source even through a cast.
    inputs = {signal.label: name for scope in own for name, signal in scope.inputs.items()}
    # Both sides have code outside modules, and each can name only its own variables there.
    unit = (scope for scope in image.scopes if scope.path == "$unit")
    named = {signal.label for scope in unit for signal in scope.signals.values()}
    for verb, label in _writes(image):
        if label in named:
            continue
        if name := protected.get(image.driver_of_net.get(label, label)):
            return f"it {verb} {name}, which belongs to the testbench"
        if label in inputs:
            return f"it {verb} {inputs[label]}, which is an input"
    return ""


def _writes(image: Image) -> Iterator[tuple[str, str]]:
    theirs = {scope.label for scope in image.scopes if scope.in_testbench}
    for scope, code in image.code():
        if scope not in theirs:
            # Icarus lets a process assign to an `input var`, and so to what is connected to it.
            for operation, label in _WRITE.findall(code):
                yield "sets" if operation in ("store", "assign") else "forces", label
    for call in image.design_calls:
        if _WRITES_FIRST_ARGUMENT.fullmatch(call.name):
            yield from (("forces", label) for label in LABEL.findall(call.arguments)[:1])
        elif _WRITES_ANY_ARGUMENT.fullmatch(call.name):
            yield from (("forces", label) for label in LABEL.findall(call.arguments))
