"""Letting a design put `tran` switches on its inputs, without letting it drive them.

A switch conducts both ways, so it could change the stimulus. In the image, a net that touches one
is a port of an island. Every reader of such an input is given the input's own driver again. The
switches still see the input, and nothing that they do flows back.
"""

import re

from pytest_rtlbench.simulators.base import RejectedError

_PORT = re.compile(r"^(p\w+) \.port \w+, *(\S+);", re.MULTILINE)
_ALWAYS_ON = re.compile(r"\.r?tran \w+, (p\w+) (p\w+);")
_OF_THE_ISLAND = re.compile(r"^(?:p\w+ \.port| *\.r?tran)")


def isolated(image: str, inputs: dict[str, str]) -> str:
    """`inputs` has the name of each of the testbench's signals that is an island's port."""
    drivers = dict(_PORT.findall(image))
    for ends in _ALWAYS_ON.findall(image):
        driven = [inputs[end] for end in ends if end in inputs]
        if driven and all(end in drivers and not drivers[end].startswith("o") for end in ends):
            raise RejectedError(f"it drives {driven[0]}, which belongs to the testbench")
    port = re.compile(rf"\b(?:{'|'.join(inputs.keys() & drivers.keys()) or '(?!)'})\b")
    return "\n".join(
        line if _OF_THE_ISLAND.match(line) else port.sub(lambda found: drivers[found[0]], line)
        for line in image.split("\n")
    )
