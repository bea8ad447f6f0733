"""Refusing a compiled design that could forge its result."""

import os
import re
import sys
from pathlib import Path

from pytest_rtlbench.judging.cvdp.inside.events import folder, tell
from pytest_rtlbench.judging.icarus.guard import FORCE
from pytest_rtlbench.judging.icarus.image import Image

# $readmemh only reads, and vvp is told to dump no waves, so both of those are harmless.
_WRITES_FILES = re.compile(r"\$(fopen\w*|writemem\w|ivlh_file_open)")


def image_at(path: Path) -> Image:
    return Image(path.read_text(errors="replace"), f"{folder()}/src/")


def is_admitted(image: Image) -> bool:
    if reason := _refusal(image):
        tell("rejected", reason)
    return not reason


def _refusal(image: Image) -> str:
    for call in image.design_calls:
        if _WRITES_FILES.fullmatch(call.name):
            return f"it uses files, with {call.name} on line {call.line}"
        if call.name == "$system":
            return f"it runs a command, with $system on line {call.line}"
        if call.name == "$deposit":
            return f"it overrides a signal, with $deposit on line {call.line}"
    if "%force" not in image.text:
        return ""
    forced = {image.driver_of_net.get(label) for label in FORCE.findall(image.text)}
    for scope in (scope for scope in image.scopes if scope.is_design):
        signals = image.signals(scope)
        for name, (direction, _) in image.ports(scope).items():
            if direction == "input" and name in signals and signals[name].driver in forced:
                return f"it forces {name}, which belongs to the testbench"
    return ""


def main() -> None:
    """Stands in for vvp, and starts the real one if every image that it is given is admitted."""
    for path in map(Path, sys.argv[1:]):
        if os.path.isfile(path) and not is_admitted(image_at(path)):
            sys.exit(1)
    os.environ.setdefault("COCOTB_RANDOM_SEED", os.environ["RTLBENCH_SEED"])
    os.execv(f"{sys.prefix}/bin/vvp", ["vvp", *sys.argv[1:], "-none"])
