"""What a compiled design shows: whether it could forge its result, or has hidden state."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from pytest_rtlbench.judging.harnesses.cvdp.inside.events import folder, tell
from pytest_rtlbench.sandbox.confinement import hold_back_stop_signals
from pytest_rtlbench.simulators.icarus.vvp.image import OPEN_STRING, Image
from pytest_rtlbench.simulators.icarus.vvp.processes import has_hidden_state
from pytest_rtlbench.simulators.icarus.vvp.writes import write_to

# $readmemh only reads, and vvp is told to dump no waves, so both of those are harmless.
_WRITES_FILES = re.compile(r"\$(fopen\w*|writemem\w|ivlh_file_open)")


def image_at(path: Path) -> Image:
    """A design can claim to be in any file, so no code counts as the testbench's."""
    return Image(path.read_bytes().decode(errors="replace"), "\0")


def shows_its_state(path: Path) -> bool:
    """Whether a design's signals are all that it remembers, leaving delays aside."""
    return not has_hidden_state(image_at(path))


def is_admitted(image: Image, parameters: Mapping[str, object]) -> bool:
    reason = _refusal(image) or _changed_parameter(image, parameters)
    if reason:
        tell("rejected", reason)
    return not reason


def inputs_of(image: Image) -> dict[str, str]:
    """Give the variables that tell a simulation the design's top modules and their inputs."""
    directions = ("input", "inout") if "RTLBENCH_HAS_INOUTS" in os.environ else ("input",)
    tops = [scope for scope in image.scopes if scope.is_design and scope.path == scope.name]
    inputs = [
        f"{scope.name}.{name}"
        for scope in tops
        for name, (direction, _) in scope.ports.items()
        if direction in directions
    ]
    return {"RTLBENCH_TOPS": " ".join(s.name for s in tops), "RTLBENCH_INPUTS": " ".join(inputs)}


def _changed_parameter(image: Image, parameters: Mapping[str, object]) -> str:
    """Many tests read a parameter back, so a design that changes it gets an easier test."""
    own = next((scope.constants for scope in image.scopes if scope.kind == "module"), {})
    read_back = os.environ.get("RTLBENCH_NAMED", "").split()
    for name, value in parameters.items():
        matters = name in read_back or "RTLBENCH_DEEP" in os.environ
        is_a_number = str(value).removeprefix("-").isdecimal()
        if matters and is_a_number and name in own and not own[name].holds(int(str(value))):
            return f"its parameter {name} is {own[name].value}, and the test sets it to {value}"
    return ""


def _refusal(image: Image) -> str:
    if image.has_an_open_string:
        return OPEN_STRING
    for call in image.design_calls:
        if _WRITES_FILES.fullmatch(call.name):
            return f"it uses files, with {call.name} on line {call.line}"
        if call.name == "$system":
            return f"it runs a command, with $system on line {call.line}"
        if call.name == "$deposit":
            return f"it overrides a signal, with $deposit on line {call.line}"
    inputs: dict[str, str] = {}
    for scope in (scope for scope in image.scopes if scope.is_design):
        for name, signal in scope.inputs.items():
            if not signal.is_undriven:
                return f"it drives {name}, which belongs to the testbench"
            if (other := inputs.setdefault(signal.driver, name)) != name:
                return f"it joins {other} to {name}, and both are inputs"
    return write_to(image, inputs)


def main() -> None:
    """Stands in for vvp, and starts the real one if every image that it is given is admitted."""
    for path in map(Path, sys.argv[1:]):
        if os.path.isfile(path) and not is_admitted(image_at(path), {}):
            sys.exit(1)
        os.environ.update(inputs_of(image_at(path)) if os.path.isfile(path) else {})
    os.environ.setdefault("COCOTB_RANDOM_SEED", os.environ["RTLBENCH_SEED"])
    hold_back_stop_signals()
    os.execv(f"{folder()}/bin/vvp", ["vvp", *sys.argv[1:], "-none"])
