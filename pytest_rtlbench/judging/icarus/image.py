"""Reading what the compiler elaborated: the scopes, nets and system calls of a vvp image."""

import re
from functools import cached_property
from typing import NamedTuple

_NAME = r'"((?:\\.|[^"\\])*)"'
_SCOPE = re.compile(
    rf"\n(S_\w+) \.scope ([^,]+), {_NAME} {_NAME} (\d+) \d+(?:, (\d+) \d+ \d+, (S_\w+))?;"
)
_PORT = re.compile(rf"\.port_info \d+ /(\w+) (\d+) {_NAME}")
_NET = re.compile(
    rf"\n(v\w+) \.net\S* (?:{_NAME}|\S+ \d+|\*\S+), -?\d+ -?\d+, (\w+);(?: +alias,)? +(\d+) drivers"
)
_VARIABLE = re.compile(rf"\n(v\w+) \.var\S* {_NAME}")
# Two patterns, since one that starts with a fixed text is found many times faster.
_CALLS = [re.compile(rf"{op}\S* (\d+) (\d+) {_NAME}(.*)") for op in ("%vpi_", r"\.sfunc")]
_DEFINITION = re.compile(r"\n((?:L|LS|RS)_\w+) \.(.*)")
LABEL = re.compile(r"\b\w*0x[0-9a-f]+\w*")
# By name, each port's direction and width.
Ports = dict[str, tuple[str, int]]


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
    def time_unit(self) -> int:
        """The power of ten of the seconds that `#1` stands for."""
        unit = re.search(r"\.timescale (-?\d+)", self.text)
        return int(unit[1]) if unit else 0


class Signal(NamedTuple):
    """A net or a variable."""

    label: str
    # Nets joined through ports share one driver, and forcing any of them forces it.
    driver: str
    drivers: int


class Call(NamedTuple):
    """A call of a system task or function, and where its name is in the image."""

    name: str
    line: int
    arguments: str
    start: int


class Image:
    """The text that the compiler writes for vvp to run."""

    def __init__(self, text: str, testbench_file: str) -> None:
        self.text, self._testbench_file = text, testbench_file
        files = text[text.rfind("\n:file_names ") :].split("\n")[2:]
        self._testbench = {str(n) for n, name in enumerate(files) if testbench_file in name}

    def with_text(self, text: str) -> "Image":
        return Image(text, self._testbench_file)

    def with_scope(self, name: str, lines: list[str]) -> str:
        """The text with one more top module, which has these lines of vvp's code."""
        code, table, files = self.text.rpartition("\n:file_names")
        head = [f'S_{name} .scope module, "{name}" "{name}" 0 0;', " .timescale 0 0;"]
        return "\n".join([code, *head, *lines]) + table + files

    def is_testbench_file(self, number: str) -> bool:
        return number in self._testbench

    @cached_property
    def design_calls(self) -> list[Call]:
        calls = [
            Call(found[3], int(found[2]), found[4], found.start(3))
            for pattern in _CALLS
            for found in pattern.finditer(self.text)
            if found[1] not in self._testbench
        ]
        return sorted(calls, key=lambda call: call.start)

    @cached_property
    def scopes(self) -> list[Scope]:
        heads = list(_SCOPE.finditer(self.text))
        ends = [head.start() for head in heads[1:]] + [len(self.text)]
        scopes: dict[str, Scope] = {}
        for head, end in zip(heads, ends, strict=False):
            label, kind, name, module, used_in, defined_in, parent_label = head.groups()
            parent = scopes.get(parent_label)
            outside_design = parent.in_testbench if parent else not parent_label
            in_testbench = outside_design and (defined_in or used_in) in self._testbench
            is_design = outside_design and not in_testbench and kind == "module"
            path = f"{parent.path}.{name}" if parent else name
            scopes[label] = Scope(
                label,
                kind,
                path,
                name,
                module,
                in_testbench,
                is_design,
                self.text[head.end() : end],
            )
        return list(scopes.values())

    @cached_property
    def time_unit(self) -> float:
        """The seconds that `#1` stands for in the testbench."""
        return 10.0 ** next((scope.time_unit for scope in self.scopes if scope.in_testbench), 0)

    @staticmethod
    def signals(scope: Scope) -> dict[str, Signal]:
        nets = _NET.findall(scope.text)
        return {name: Signal(label, label, 1) for label, name in _VARIABLE.findall(scope.text)} | {
            name: Signal(label, driver, int(count)) for label, name, driver, count in nets if name
        }

    @staticmethod
    def ports(scope: Scope) -> Ports:
        found = _PORT.findall(scope.text)
        return {name: (direction.lower(), int(width)) for direction, width, name in found}

    @staticmethod
    def parameters(scope: Scope) -> list[str]:
        """Those that an instance can set."""
        return re.findall(rf"\nP_\w+ \.param/\w+ {_NAME} 0 ", scope.text)

    @property
    def design_ports(self) -> dict[str, Ports]:
        """For each outermost instance of the design, by its path."""
        return {scope.path: self.ports(scope) for scope in self.scopes if scope.is_design}

    @property
    def precision(self) -> int:
        """The power of ten of the seconds that one tick of the simulation stands for."""
        found = re.search(r"\n:vpi_time_precision ([-+]) (\d+);", self.text)
        return int(found[1] + found[2]) if found else 0

    @cached_property
    def driver_of_net(self) -> dict[str, str]:
        return {label: driver for label, _, driver, _ in _NET.findall(self.text)}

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
