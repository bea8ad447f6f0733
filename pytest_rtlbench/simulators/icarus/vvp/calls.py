"""Which system tasks and functions a design may call."""

import re
from collections.abc import Collection

from pytest_rtlbench.records import Verdict
from pytest_rtlbench.simulators.base import DesignError, Program, RejectedError
from pytest_rtlbench.simulators.icarus.vvp.image import (
    ENDS_SIMULATION,
    OPEN_STRING,
    Image,
    image_of,
)
from pytest_rtlbench.simulators.icarus.vvp.reading import fixed_name, only_reads
from pytest_rtlbench.support.text import some

_HARMLESS = re.compile(
    r"""\$( (display|write|strobe|monitor|swrite)[bho]? | monitor(on|off) | fflush | sformatf?
    | sscanf | info | warning | error | s?time | (real|sim|abs)time | timeformat | printtimescale
    | u?random | urandom_range | mti_\w+ | dist_\w+ | q_\w+ | (test|value)\$plusargs
    | a?(sin|cos|tan)h? | atan2 | abs | ceil | clog2 | exp | floor | hypot | ln | log | log10
    | max | min | pow | sqrt | itor | rtoi | bitstoreal | realtobits | (un)?signed | bits
    | count(bits|ones|drivers) | isunknown | onehot0? | (unpacked_)?dimensions | high | low
    | left | right | size | increment | ivl_\w+_method\$\w+ | ivl_to_unsigned )""",
    re.VERBOSE,
)
_USES_FILES = re.compile(
    r"""\$( f(open|close|display|write|strobe|monitor|get|put|read|scanf|seek|tell|eof|error)\w*
    | dump\w+ | s?readmem\w+ | writemem\w | rewind | ungetc | sdf_annotate | table_model
    | ivlh_(file_open|read|write)\w* | system )""",
    re.VERBOSE,
)
# The simulator is started with waves switched off, so these do nothing.
_DUMPS = re.compile(r"\$dump(file|vars|on|off|all|flush|limit)")
_PRINTS_TO_A_FILE = re.compile(r"\$f(display|write|strobe|monitor)[bho]?")
_STANDARD_STREAM = re.compile(r"\D*(32's?b10{29}(01|10)|\d+'s?b0*1)\b")


def files_read(program: Program) -> set[str]:
    """Give the files that a program's design reads by a name that is known before the run."""
    image = image_of(program)
    return {fixed_name(image, call) for call in image.design_calls if only_reads(call)} - {""}


def check_calls(
    image: Image, *, files_are_open: bool, given_files: Collection[str] | None = None
) -> None:
    """Raise DesignError for file access, a deposit, or a call that cannot be run at all.

    With `given_files`, which a user's own problem has, reading those is allowed.
    """
    if image.has_an_open_string:
        raise RejectedError(OPEN_STRING)
    unknown = None
    for call in image.design_calls:
        if given_files is not None and (only_reads(call) or _DUMPS.fullmatch(call.name)):
            name = fixed_name(image, call) if only_reads(call) else ""
            if name and name not in given_files:
                raise RejectedError(
                    f"it reads {name} on line {call.line}, which the problem does not give to a "
                    f"design. It gives {some(sorted(given_files)) if given_files else 'no file'}. "
                    "A problem gives a file by listing it under `given` in problem.yaml"
                )
            continue
        # A design cannot open a file to write, so it can print to one only if the testbench has.
        prints = _PRINTS_TO_A_FILE.fullmatch(call.name)
        if prints and (not files_are_open or _STANDARD_STREAM.match(call.arguments)):
            continue
        if _USES_FILES.fullmatch(call.name):
            raise RejectedError(f"it uses files, with {call.name} on line {call.line}")
        if call.name == "$deposit":
            raise RejectedError(f"it overrides a signal, with $deposit on line {call.line}")
        if not _HARMLESS.fullmatch(call.name) and not ENDS_SIMULATION.fullmatch(call.name):
            unknown = f"{call.file}:{call.line}: error: {call.name} is not a supported system task"
    if unknown:
        raise DesignError(Verdict("compile_error", unknown, "other error"))
