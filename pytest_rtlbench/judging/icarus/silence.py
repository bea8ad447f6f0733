"""Taking a design's voice out of an image, so that all that is printed is the testbench's."""

import re

from pytest_rtlbench.judging.icarus.guard import ENDS_SIMULATION
from pytest_rtlbench.judging.icarus.image import Image

# These print, or change how others print.
_PRINTS = re.compile(
    r"\$(f?(display|write|strobe|monitor)[bho]?|info|warning|error|monitor(on|off)"
    r"|timeformat|printtimescale|dump\w+)"
)
_POPS = re.compile(r"\{\d+ \d+ \d+\}")


def silenced(image: Image, ends_with: str | None = "") -> str:
    """The design prints only `ends_with`, as it ends the simulation. With None it cannot end it."""
    parts, position = [], 0
    for call in image.design_calls:
        ends = ENDS_SIMULATION.fullmatch(call.name)
        if not ends and not _PRINTS.fullmatch(call.name):
            continue
        # The call must still take its arguments off the stack.
        pops = _POPS.findall(call.arguments)[-1]
        if ends and ends_with is not None:
            instead = f'$display", "{ends_with}" {pops};\n    %vpi_call 0 0 "$finish" {{0 0 0}};'
        else:
            # Channel 0 is no file at all.
            instead = f"$fwrite\", 32'b0 {pops};"
        parts += [image.text[position : call.start], instead]
        position = call.start + len(call.name) + 1 + len(call.arguments)
    return "".join(parts) + image.text[position:]
