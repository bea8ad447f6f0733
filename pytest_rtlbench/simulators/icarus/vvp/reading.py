"""Letting a design read the files that it is given, and no others.

A design may work out a file's name, or guess the number of a file that the testbench has opened,
while it runs. So its calls are changed: each name gets a secret ending, which only the copies of
the given files have, and a number that it has not opened itself stands for no file.
"""

import posixpath
import re

from pytest_rtlbench.simulators.icarus.vvp.image import Call, Image

_LOADS = ("$readmemh", "$readmemb")
_READ_MODES = ('"r"', '"rb"')
# The other calls that read, with the place of the file's number among their arguments.
_TAKES_A_NUMBER = {
    **dict.fromkeys(("$fscanf", "$fgetc", "$feof", "$ferror", "$fclose"), 0),
    **dict.fromkeys(("$fseek", "$ftell", "$rewind"), 0),
    **dict.fromkeys(("$fgets", "$fread", "$ungetc"), 1),
}
# `vopened` has a bit for each of the simulator's first 128 files.
_VARIABLES = [
    'vname .var/str "name";',
    'vnumber .var/2u "number", 31 0;',
    'vopened .var/2u "opened", 127 0;',
]
_BIT_OF_THE_FILE = ["%pushi/vec4 2, 0, 128;", "%load/vec4 vnumber;", "%parti/u 10, 0, 1;"]
_BIT_OF_THE_FILE += ["%pad/u 128;", "%pow;", "%load/vec4 vopened;"]
_AFTER_OPENING = ["%dup/vec4;", "%store/vec4 vnumber, 0, 32;", *_BIT_OF_THE_FILE, "%or;"]
_AFTER_CLOSING = [*_BIT_OF_THE_FILE, "%and;", "%load/vec4 vopened;", "%xor;"]
_KEEP = "%store/vec4 vopened, 0, 128;"
# This takes a number off the stack, and leaves it in `vnumber` if it is the design's, or else 0.
_CHECK_THE_NUMBER = [
    *("%pushi/vec4 1023, 0, 32;", "%and;", "%pushi/vec4 2147483648, 0, 32;", "%or;"),
    *("%store/vec4 vnumber, 0, 32;", *_BIT_OF_THE_FILE, "%and;", "%or/r;", "%replicate 32;"),
    *("%load/vec4 vnumber;", "%and;", "%store/vec4 vnumber, 0, 32;"),
]


def only_reads(call: Call) -> bool:
    """Whether it is a call that `confined` keeps to the given files, and that writes none."""
    if not call.is_procedural or len(call.values) <= _TAKES_A_NUMBER.get(call.name, 0):
        return False
    if call.name == "$fopen":
        return len(call.values) == 2 and call.values[1] in _READ_MODES
    return call.name in _LOADS or call.name in _TAKES_A_NUMBER


def fixed_name(image: Image, call: Call) -> str:
    """Give the name of the file that such a call opens, if that is known before the run."""
    if call.name in _TAKES_A_NUMBER:
        return ""
    value = call.values[0]
    if parameter := re.search(rf'\n{re.escape(value)} \.param/str .*, (".*");', image.text):
        value = parameter[1]
    if not value.startswith('"'):
        return ""
    escaped = value[1:-1].encode().decode("unicode_escape")
    name = escaped.encode("latin-1").decode(errors="replace").lstrip("\0")
    return name and posixpath.normpath(name)


def confined(image: Image, secret: str) -> tuple[Image, dict[str, bytes]]:
    """Give a copy whose design finds only its `given_files`, and what its folder must hold."""
    if image.given_files is None:
        return image, {}
    parts, position = [], 0
    for call in filter(only_reads, image.design_calls):
        start, end = image.text.rfind("%vpi_", 0, call.start), image.text.index("\n", call.start)
        parts += [image.text[position:start], _changed(call, image.text[start:end], secret)]
        position = end
    changed = image.with_text("".join(parts) + image.text[position:])
    files = {f"{name}{secret}0": content for name, content in image.given_files.items()}
    return changed.with_scope("reading", _VARIABLES), files


def _changed(call: Call, line: str, secret: str) -> str:
    values = call.values
    if (place := _TAKES_A_NUMBER.get(call.name)) is not None:
        before = [f'%vpi_func 0 0 "$rtoi" 32, {values[place]} {{0 0 0}};', *_CHECK_THE_NUMBER]
        values[place] = "vnumber"
    else:
        # The ending is wrong once it holds too many files, so that the testbench still gets its.
        name = f'"%0s{secret}%0d", {values[0]}, &PV<vopened, 64, 64>'
        before = [f'%vpi_call 0 0 "$sformat", vname, {name} {{0 0 0}};']
        values[0] = "vname"
    after = {"$fopen": [*_AFTER_OPENING, _KEEP], "$fclose": [*_AFTER_CLOSING, _KEEP]}
    line = f"{line.partition(',')[0]}, {', '.join(values)} {line[line.rindex('{') :]}"
    return "\n    ".join([*before, line, *after.get(call.name, [])])
