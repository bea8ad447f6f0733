"""Reading what the compiler elaborated: the scopes, nets and system calls of a vvp image.

CVDP's own Python imports this too, so it uses nothing but the standard library.
"""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

# A design chooses the text of its strings, so no pattern here may match inside one.
_NAME = r'"((?:\\.|[^"\\\n])*)"'
# The rest of a line after a semicolon is a comment.
_WHOLE_STRINGS = re.compile(r'(?:[^";]++|"(?:\\.|[^"\\\n])*+"|;.*+)*+')
_SCOPE = re.compile(
    rf"\n(S_\w+) \.scope ([^,]+), {_NAME} {_NAME} (\d+) \d+(?:, (\d+) \d+ \d+, (S_\w+))?;"
)
# A task's code follows its scope's definition, and a process names its scope.
_CODE_OF_A_SCOPE = re.compile(r"\n(?:    \.scope (S_\w+);|(S_\w+) \.scope .*)")
_PORT = re.compile(rf"\n +\.port_info \d+ /(\w+) (\d+) {_NAME}")
_NET = re.compile(
    rf"\n(v\w+) \.net\S* (?:{_NAME}|\S+ \d+|\*\S+), -?\d+ -?\d+, (\w+);(?: +alias,)? +(\d+) drivers"
)
_WORD = re.compile(
    r"\n(v\w+) \.net\S* (v\w+) (\d+), -?\d+ -?\d+, (\w+);(?: +alias,)? +(\d+) drivers"
)
_ARRAY = re.compile(rf"\n(v\w+) \.array\S* {_NAME}")
_ARRAY_PORT = re.compile(r"\n(v\w+) \.array/port (\w+)")
_VARIABLE = re.compile(rf"\n(v\w+) \.var\S* {_NAME}")
# Two patterns, since one that starts with a fixed text is found many times faster.
_CALLS = [re.compile(rf"{op}\S* (\d+) (\d+) {_NAME}(.*)") for op in ("%vpi_", r"\.sfunc")]
_DEFINITION = re.compile(r"\n((?:L|LS|RS)_\w+) \.(.*)")
LABEL = re.compile(r"\b\w*0x[0-9a-f]+\w*")
ARGUMENT = re.compile(r'"[^"]*"|[&\w]*<(?:[^<>]|<[^<>]*>)*>|[^,\s]+')
_VPI_MODULE = re.compile(r'\n:vpi_module ".*')
_POPS = re.compile(r"\{\d+ \d+ \d+\}")
OPEN_STRING = "a quote in one of its names would break the compiled program"
ENDS_SIMULATION = re.compile(r"\$(finish|finish_and_return|stop|fatal)")
# These print, or change how others print.
_PRINTS = re.compile(
    r"\$(f?(display|write|strobe|monitor)[bho]?|info|warning|error|monitor(on|off)"
    r"|timeformat|printtimescale|dump\w+)"
)
_PARAMETER = re.compile(rf"\nP_\w+ \.param/\w+ {_NAME} (\d) \d+ \d+, (.*)")


class Signal(NamedTuple):
    """A net or a variable."""

    label: str
    # Nets joined through ports share one driver, and forcing any of them forces it.
    driver: str
    drivers: int

    @property
    def is_undriven(self) -> bool:
        """Whether it is an open net or a variable, as an input that cocotb sets must be."""
        return self.driver.startswith("o") or self.driver == self.label


class Parameter(NamedTuple):
    """What a parameter was elaborated to. A string, or bits that hold x or z, stay text."""

    value: int | float | str
    is_local: bool
    # None for what is not a vector.
    width: int | None = None

    @classmethod
    def of(cls, text: str, is_local: bool) -> "Parameter":
        if bits := re.match(r"(\+?)C4<([01]+)>", text):
            is_negative, width = bits[1] and bits[2][0] == "1", len(bits[2])
            return cls(int(bits[2], 2) - (2**width if is_negative else 0), is_local, width)
        if real := re.match(r"Cr<m(\w+)g(\w+)>", text):
            sign, exponent = divmod(int(real[2], 16), 0x4000)
            with suppress(OverflowError):
                value = math.ldexp(int(real[1], 16), exponent - 0x1000)
                return cls(-value if sign else value, is_local)
        return cls(text.rpartition(";")[0], is_local)

    def holds(self, value: float | str) -> bool:
        """Whether it has this value. A mask in an `int`, or -1 in a vector, has the same bits."""
        if self.width and isinstance(value, int) and value.bit_length() <= self.width:
            may_change_sign = self.width >= 32 or value < 0
            if may_change_sign and not (int(self.value) - value) % 2**self.width:
                return True
        return self.value == value


class Scope(NamedTuple):
    """A module instance or a named block."""

    label: str
    # Such as module, begin or autofunction.
    kind: str
    path: str
    name: str
    # For an instance, its module's name.
    module: str
    in_testbench: bool
    # An outermost instance of the design's own code.
    is_design: bool
    text: str

    @property
    def identifier(self) -> str:
        """Its name, without the index that it has in an array of blocks or instances."""
        return self.name.partition("[")[0]

    @property
    def time_unit(self) -> int:
        """The power of ten of the seconds that `#1` stands for."""
        unit = re.search(r"\.timescale (-?\d+)", self.text)
        return int(unit[1]) if unit else 0

    @property
    def signals(self) -> dict[str, Signal]:
        nets = _NET.findall(self.text)
        return {name: Signal(label, label, 1) for label, name in _VARIABLE.findall(self.text)} | {
            name: Signal(label, driver, int(count)) for label, name, driver, count in nets if name
        }

    @property
    def words(self) -> dict[str, Signal]:
        """The words of its arrays of nets."""
        arrays = dict(_ARRAY.findall(self.text))
        return {
            f"{arrays[array]}[{index}]": Signal(label, driver, int(count))
            for label, array, index, driver, count in (_WORD.findall(self.text) if arrays else ())
            if array in arrays
        }

    @property
    def inputs(self) -> dict[str, Signal]:
        ports = self.ports
        return {n: each for n, each in self.signals.items() if ports.get(n, ("",))[0] == "input"}

    @property
    def ports(self) -> dict[str, tuple[str, int]]:
        found = _PORT.findall(self.text)
        return {name: (direction.lower(), int(width)) for direction, width, name in found}

    @property
    def parameters(self) -> list[str]:
        return [name for name, each in self.constants.items() if not each.is_local]

    @property
    def constants(self) -> dict[str, Parameter]:
        found = _PARAMETER.findall(self.text)
        return {name: Parameter.of(text, local == "1") for name, local, text in found}


class Call(NamedTuple):
    """A call of a system task or function, and where its name is in the image."""

    name: str
    file: str
    line: int
    arguments: str
    start: int

    @property
    def is_procedural(self) -> bool:
        """Whether a process makes it, and not a continuous assignment."""
        return bool(_POPS.fullmatch(self.arguments[self.arguments.rfind("{") : -1]))

    @property
    def values(self) -> list[str]:
        """The arguments of a procedural call, one by one."""
        return ARGUMENT.findall(self.arguments.rpartition("{")[0].partition(",")[2])


class Image:
    """The text that the compiler writes for vvp to run. It is Icarus's Program."""

    # The testbench's names that carry the secret suffix in this image.
    hidden_names: frozenset[str] = frozenset()
    # All that its design can read. None for one that reads nothing, or that is trusted.
    given_files: Mapping[str, bytes] | None = None

    def __init__(self, text: str, testbench_file: str, warnings: str = "") -> None:
        self.text, self._testbench_file, self.warnings = text, testbench_file, warnings
        files = text[text.rfind("\n:file_names ") :].split("\n")[2:]
        self._files = {str(n): name.strip(' ";') for n, name in enumerate(files)}
        self._testbench = {n for n, name in self._files.items() if testbench_file in name}

    def with_text(self, text: str) -> "Image":
        changed = Image(text, self._testbench_file)
        changed.hidden_names, changed.given_files = self.hidden_names, self.given_files
        return changed

    def with_scope(self, name: str, lines: list[str]) -> "Image":
        """A copy with one more top module, which has these lines of vvp's code."""
        code, table, files = self.text.rpartition("\n:file_names")
        head = [f'S_{name} .scope module, "{name}" "{name}" 0 0;', " .timescale 0 0;"]
        return self.with_text("\n".join([code, *head, *lines]) + table + files)

    @property
    def is_whole(self) -> bool:
        """The table of files comes last."""
        return "\n:file_names " in self.text and self.text.endswith(";\n")

    @property
    def has_an_open_string(self) -> bool:
        """Icarus does not escape a quote in some names, and vvp would then run strings as code."""
        return not _WHOLE_STRINGS.fullmatch(self.text)

    @property
    def for_a_warm_vvp(self) -> bytes:
        """Without the lines that load Icarus's modules, which vvp's command has loaded already."""
        return _VPI_MODULE.sub("", self.text).encode()

    def is_testbench_file(self, number: str) -> bool:
        return number in self._testbench

    @cached_property
    def design_calls(self) -> list[Call]:
        calls = [
            Call(found[3], self._files.get(found[1], ""), int(found[2]), found[4], found.start(3))
            for pattern in _CALLS
            for found in pattern.finditer(self.text)
            if found[1] not in self._testbench and not self._follows_a_quote(found.start())
        ]
        return sorted(calls, key=lambda call: call.start)

    def _follows_a_quote(self, position: int) -> bool:
        return '"' in self.text[self.text.rfind("\n", 0, position) + 1 : position]

    @property
    def design_has_calls(self) -> bool:
        return bool(self.design_calls)

    @property
    def design_can_end(self) -> bool:
        return any(ENDS_SIMULATION.fullmatch(call.name) for call in self.design_calls)

    def silenced(self, ends_with: str | None = "") -> "Image":
        parts, position = [], 0
        for call in self.design_calls:
            ends = ENDS_SIMULATION.fullmatch(call.name)
            if not ends and not _PRINTS.fullmatch(call.name):
                continue
            # The call must still take its arguments off the stack.
            pops = _POPS.findall(call.arguments)[-1]
            if ends and ends_with is not None:
                instead = (
                    f'$display", "{ends_with}" {pops};\n    %vpi_call 0 0 "$finish" {{0 0 0}};'
                )
            else:
                # Channel 0 is no file at all.
                instead = f"$fwrite\", 32'b0 {pops};"
            parts += [self.text[position : call.start], instead]
            position = call.start + len(call.name) + 1 + len(call.arguments)
        return self.with_text("".join(parts) + self.text[position:])

    @cached_property
    def scopes(self) -> list[Scope]:
        heads = list(_SCOPE.finditer(self.text))
        ends = [head.start() for head in heads[1:]] + [self.text.rfind("\n:file_names ")]
        scopes: dict[str, Scope] = {}
        for head, end in zip(heads, ends, strict=False):
            label, kind, name, module, used_in, defined_in, parent_label = head.groups()
            parent = scopes.get(parent_label)
            outside_design = parent.in_testbench if parent else not parent_label
            in_testbench = outside_design and (defined_in or used_in) in self._testbench
            is_design = outside_design and not in_testbench and kind == "module"
            path = f"{parent.path}.{name}" if parent else name
            text = self.text[head.end() : end]
            scopes[label] = Scope(label, kind, path, name, module, in_testbench, is_design, text)
        return list(scopes.values())

    def code(self) -> Iterator[tuple[str, str]]:
        """Give each stretch of nets, logic or procedural code, after its scope's label."""
        _, *parts = _CODE_OF_A_SCOPE.split(self.text)
        for named, defined, code in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            yield named or defined, code

    def instance_of(self, module: str) -> Scope | None:
        return next((scope for scope in self.scopes if scope.module == module), None)

    @property
    def design_ports(self) -> dict[str, dict[str, tuple[str, int]]]:
        return {scope.path: scope.ports for scope in self.scopes if scope.is_design}

    @property
    def testbench_unit(self) -> int:
        return next((scope.time_unit for scope in self.scopes if scope.in_testbench), 0)

    @property
    def longest_unit(self) -> int:
        # The modules that `with_scope` adds have a unit of one second, which no code uses.
        compiled = (scope for scope in self.scopes if scope.label != f"S_{scope.name}")
        return max(scope.time_unit for scope in compiled if scope.kind == "module")

    @property
    def precision(self) -> int:
        found = re.search(r"\n:vpi_time_precision ([-+]) (\d+);", self.text)
        return int(found[1] + found[2]) if found else 0

    @cached_property
    def driver_of_net(self) -> dict[str, str]:
        return {label: driver for label, _, driver, _ in _NET.findall(self.text)}

    @cached_property
    def array_of_word(self) -> dict[str, str]:
        """For each driver that reads a word of an array, that array's label."""
        return dict(_ARRAY_PORT.findall(self.text)) if " .array/port " in self.text else {}

    def downstream(self, drivers: set[str]) -> set[str]:
        """`drivers`, and every piece of continuous logic that they feed."""
        feeds: dict[str, list[str]] = {}
        for label, definition in _DEFINITION.findall(self.text):
            for source in LABEL.findall(definition):
                feeds.setdefault(source, []).append(label)
        reached, pending = set(drivers), list(drivers)
        while pending:
            new = set(feeds.get(pending.pop(), ())) - reached
            reached |= new
            pending += new
        return reached


def image_of(program: object) -> Image:
    """Give a Program as the image that it is, for what only works in Icarus."""
    assert isinstance(program, Image)
    return program
