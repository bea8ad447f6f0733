"""A vvp image's behavioural code: its processes and variables, and code that sets those."""

import re
from typing import NamedTuple

from pytest_rtlbench.simulators.icarus.vvp.image import LABEL, Image

_PROCESS = re.compile(r"^T_\d+ ;$.*?^    \.thread ", re.MULTILINE | re.DOTALL)
_EVENT = re.compile(r"^(E_\S+) \.event(?:/or| (\w+),) (.*);", re.MULTILINE)
_VARIABLE = re.compile(r'\n(v\w+) \.var(?:/(?:s|i|2s|2u))? "(.*)", (-?\d+) (-?\d+);')
_ARRAY = re.compile(
    r'\n(v\w+) \.array(?:/(?:s|i|2s|2u))? "(.*)", (-?\d+) (-?\d+), (-?\d+) (-?\d+);'
)
_NET = re.compile(r'\n(v\w+) \.net(?:/(?:s|2s|2u))? "(.*)", (-?\d+) (-?\d+), (L_\w+);')
_WRITTEN = re.compile(r"%(?:assign|store)/vec4\S* (v\w+)")
_LOADED = re.compile(r"%load/vec4 (v\w+);")
_BIT_SELECT = re.compile(r"\n(L_\w+) \.part (\w+), (\d+), 1;")
# Reals, strings, queues, objects and primitives. cocotb's module for waves has a string.
_OTHER_STATE = re.compile(
    r'\.(var|array)/(real|str|darray|queue|cobj) (?!"dumpfile_path")|\.udp|\.scope package, "[^$]'
    r'(?:(?!\n\w+ \.scope)[\s\S])*\.var|\.scope package, "\$unit"(?:(?!\n\w+ \.scope)[\s\S])*\.var'
)
_WAIT_AT_THE_START = re.compile(r"^T_\d+ ;\n(?:Ewait_.*\n)? +%wait ", re.MULTILINE)
_FIRST_WORDS = 4


class Variable(NamedTuple):
    """A variable of bits, or one word of an array of them."""

    label: str
    # Its hierarchical name.
    name: str
    width: int
    word: int | None = None

    @property
    def argument(self) -> str:
        """How a system call names it."""
        return self.label if self.word is None else f"&A<{self.label}, {self.word}>"

    @property
    def load(self) -> str:
        """The code that puts it on top of the stack."""
        if self.word is None:
            return f"%load/vec4 {self.label};"
        return f"%ix/load 4, {self.word}, 0;\n %flag_set/imm 4, 0;\n %load/vec4a {self.label}, 4;"

    @property
    def store(self) -> str:
        """The code that moves the top of the stack into it."""
        if self.word is None:
            return f"%store/vec4 {self.label}, 0, {self.width};"
        return (
            f"%ix/load 4, {self.word}, 0;\n %flag_set/imm 4, 0;\n %store/vec4a {self.label}, 4, 0;"
        )


class ClockedProcess(NamedTuple):
    """A process that waits for edges. Nets are given by the labels of their drivers."""

    edges: set[str]
    reads: set[str]
    # What its `if` statements read.
    tests: set[str]
    writes: set[str]


def variables(image: Image) -> list[Variable]:
    """The design's static variables, and the first few words of each of its arrays."""
    found = []
    for scope in image.scopes:
        if scope.in_testbench or scope.kind.startswith("auto"):
            continue
        for label, name, left, right in _VARIABLE.findall(scope.text):
            found.append(Variable(label, f"{scope.path}.{name}", _span(left, right)))
        for label, name, last, first, left, right in _ARRAY.findall(scope.text):
            words = range(min(_span(last, first), _FIRST_WORDS))
            found += [Variable(label, f"{scope.path}.{name}", _span(left, right), n) for n in words]
    return found


def nets(image: Image) -> list[Variable]:
    """The nets that the design's own logic drives, each once however many names it has."""
    found: dict[str, Variable] = {}
    for scope in (scope for scope in image.scopes if not scope.in_testbench):
        for label, name, left, right, driver in _NET.findall(scope.text):
            found.setdefault(driver, Variable(label, f"{scope.path}.{name}", _span(left, right)))
    return list(found.values())


def clocked_processes(image: Image) -> list[ClockedProcess]:
    events = {label: (kind, inputs) for label, kind, inputs in _EVENT.findall(image.text)}

    def drivers(labels: list[str]) -> set[str]:
        return {image.driver_of_net.get(label, label) for label in labels}

    def edges(label: str) -> set[str]:
        kind, inputs = events.get(label, ("anyedge", ""))
        if not kind:
            return {edge for part in inputs.split(", ") for edge in edges(part.strip())}
        return set() if kind == "anyedge" else drivers(LABEL.findall(inputs))

    found = []
    for code in _PROCESS.findall(image.text):
        waited = {edge for label in re.findall(r"%wait (E_\w+)", code) for edge in edges(label)}
        if waited:
            # Only an `if` or a loop uses this jump, and its condition stands just before it.
            statements = re.split(r"%(?:assign|store|wait|vpi_call)", code)
            conditions = " ".join(each.rpartition("%jmp/0xz")[0] for each in statements)
            reads, tests = drivers(_LOADED.findall(code)), drivers(_LOADED.findall(conditions))
            found.append(ClockedProcess(waited, reads, tests, set(_WRITTEN.findall(code))))
    return found


def bit_selects(image: Image) -> list[tuple[str, str, str]]:
    """Each continuous selection of one bit: its label, the driver of its bus, and its offset."""
    found = _BIT_SELECT.findall(image.text)
    return [(bit, image.driver_of_net.get(bus, bus), offset) for bit, bus, offset in found]


def has_hidden_state(image: Image) -> bool:
    """Whether the design may remember more than its signals show, leaving delays aside."""
    waits_inside = image.text.count("%wait") > len(_WAIT_AT_THE_START.findall(image.text))
    remembers = any(re.search(r"time$|random|dist_|\$q_", each.name) for each in image.design_calls)
    return waits_inside or remembers or bool(_OTHER_STATE.search(image.text))


def with_probe(
    image: Image, scrambled: list[Variable], watched: list[Variable], secret: str
) -> Image:
    """Fill in the two marked calls of the probe's driver, which scramble and print the state."""
    scramble = "\n    ".join(
        f'%vpi_func 0 0 "$random" 32 {{0 0 0}};\n %replicate {each.width // 32 + 1};\n '
        f"%pad/u {each.width};\n {each.store}"
        for each in scrambled
    )
    text = re.sub(rf'%vpi_call.*"the scramble {secret}".*', lambda _: scramble, image.text)
    arguments = ", ".join(each.argument for each in watched)
    return image.with_text(text.replace(f'"the state {secret}"', arguments))


def registers(image: Image) -> list[Variable]:
    clocked = {label for process in clocked_processes(image) for label in process.writes}
    return [each for each in variables(image) if each.label in clocked]


def starting_at_zero(image: Image) -> Image:
    code = [f" {each.load}\n %cast2;\n {each.store}" for each in registers(image)]
    lines = [" .scope S_zero;", "T_zero ;", *code, " %end;", " .thread T_zero, $init;"]
    return image.with_scope("zero", lines)


def without_first_values(image: Image) -> Image:
    """Give a copy whose registers turn x just after power-up."""
    code = [
        f" %pushi/vec4 1, 1, 1;\n %replicate {each.width};\n {each.store}"
        for each in registers(image)
    ]
    lines = [" .scope S_blank;", "T_blank ;", " %delay 1, 0;", *code, " %end;", " .thread T_blank;"]
    return image.with_scope("blank", lines)


def _span(left: str, right: str) -> int:
    return abs(int(left) - int(right)) + 1
