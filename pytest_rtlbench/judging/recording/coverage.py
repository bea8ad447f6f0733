"""Measuring what stimulus has moved in a reference, by code that is added to its image."""

import re
from typing import NamedTuple

from pytest_rtlbench.judging.icarus.image import Image
from pytest_rtlbench.judging.icarus.processes import Variable, clocked_processes, nets, variables
from pytest_rtlbench.judging.recording.interface import Interface
from pytest_rtlbench.verilog.activity import plain_path

_MOST_BITS, _WIDEST_NET = 6000, 8
_SPOT = re.compile(
    r"^(?:(?P<scope>S_\w+) \.scope.*|    \.scope (?P<entered>S_\w+);"
    r"|(?P<branch>    %jmp/0xz .*|T_\d+\.\d+ ;)"
    r"|(?P<operand>    %flag_get/vec4 .*|    %load/vec4 (?P<loaded>\w+);)(?!\n    %flag_set))",
    re.MULTILINE,
)
_BLOCK = re.compile(
    r"^(?:    %jmp/0xz .*|    %wait .*|(?:T_\d+\.\d+|TD_\S+) ;)(?=((?:\n    %(?!jmp|wait).*)*))",
    re.MULTILINE,
)
_ONES, _ZEROS = bytes.maketrans(b"xz", b"00"), bytes.maketrans(b"01xz", b"1000")


class Register(NamedTuple):
    """How much of one register has moved."""

    name: str
    # Its bits that can move, and those of them that were seen at both levels.
    movable: int
    moved: int


class Coverage:
    """A measure of what stimulus has moved in a reference.

    A set of features is a number, with a bit for each branch and each signal at 1 or 0.
    """

    def __init__(self, image: Image, interface: Interface, secret: str) -> None:
        """`image` holds a recorder's driver, whose two marked calls are replaced."""
        driver = next(scope for scope in image.scopes if scope.in_testbench)
        shown = Variable(image.signals(driver)[f"shown{secret}_"].label, "", interface.output_bits)

        def movable_bits(name: str, width: int) -> str:
            bits = interface.activity.movable.get(name, "")
            return bits if len(bits) == width else "0" * width if bits == "0" else "1" * width

        of_outputs = "".join(movable_bits(port.name, port.width) for port in interface.outputs)
        # Each signal, with its bits that can move.
        self._watched, self._width = [(shown, int(of_outputs, 2))], shown.width
        narrow = [net for net in nets(image) if net.width <= _WIDEST_NET]
        for signal in sorted(variables(image) + narrow, key=lambda each: each.width):
            movable = int(movable_bits(_name(signal), signal.width), 2)
            if movable and self._width + signal.width <= _MOST_BITS:
                self._watched.append((signal, movable))
                self._width += signal.width
        self._clocked = {label for process in clocked_processes(image) for label in process.writes}
        self._branches = 0
        self.image = image.with_text(self._instrumented(image, secret))
        signals = 0
        for signal, movable in self._watched:
            signals = signals << signal.width | movable
        # Every feature that might be reached.
        self.everything: int = (
            ((2**self._branches - 1) << self._width | signals) << self._width
        ) | signals
        outputs = int(of_outputs, 2) << self._width - shown.width
        # The features that are levels of the outputs.
        self.outputs: int = outputs << self._width | outputs

    def features(self, line: bytes) -> int:
        """From one line that the driver wrote."""
        either = line[: -self._width].translate(_ONES) + line[-self._width :].translate(_ZEROS)
        return int(either, 2) & self.everything

    def moving_bits(self, features: int) -> int:
        """How many bits of signals were seen at both levels."""
        return (features & features >> self._width & (1 << self._width) - 1).bit_count()

    def registers(self, features: int) -> list[Register]:
        both, found = features & features >> self._width, []
        for signal, movable in reversed(self._watched):
            if signal.label in self._clocked and signal.word is None:
                found.append(
                    Register(_name(signal), movable.bit_count(), (both & movable).bit_count())
                )
            both >>= signal.width
        return found

    def counting_work(self) -> Image:
        """The image, changed to write last how many instructions it has executed."""
        add = "\n %load/vec4 vwork;\n %addi {}, 0, 64;\n %store/vec4 vwork, 0, 64;"
        text = _BLOCK.sub(
            lambda found: found[0] + add.format(found[1].count("\n") + 1), self.image.text
        )
        lines = ['vwork .var/2u "work", 63 0;', " .scope S_work;"]
        lines += [
            'T_work %vpi_call 0 0 "$display", "\\012%0d", vwork {0 0 0};',
            " %end;",
            " .thread T_work, $final;",
        ]
        return self.image.with_text(self.image.with_text(text).with_scope("work", lines))

    def _instrumented(self, image: Image, secret: str) -> str:
        in_testbench = {scope.label for scope in image.scopes if scope.in_testbench}
        scope = ""

        bits = {signal.label for signal, _ in self._watched if signal.width == 1}
        marks: list[str] = []

        def marked(found: re.Match[str]) -> str:
            nonlocal scope
            scope = found["scope"] or found["entered"] or scope
            if found["scope"] or found["entered"] or scope in in_testbench:
                return found[0]
            if found["loaded"] and found["loaded"] not in bits:
                return found[0]
            marks.append(mark := f"vmark_{len(marks)}")
            if found["branch"]:
                return f"{found[0]}\n %pushi/vec4 1, 0, 1;\n %store/vec4 {mark}, 0, 1;"
            # A comparison or a flag inside an expression must come out both ways too.
            marks.append(low := f"vmark_{len(marks)}")
            keep = " %load/vec4 {0};\n %or;\n %store/vec4 {0}, 0, 1;"
            code = [
                found[0],
                " %dup/vec4;",
                keep.format(mark),
                " %dup/vec4;\n %inv;",
                keep.format(low),
            ]
            return "\n".join(code)

        text, width = _SPOT.sub(marked, image.text), self._width
        self._branches = len(marks)
        gather = [self._watched[0][0].load]
        for signal, _ in self._watched[1:]:
            gather += [signal.load, "%concat/vec4;"]
        # The one keeps each bit that was ever 1, and the other each that was ever 0.
        gather += ["%dup/vec4;", "%load/vec4 vones;", "%or;", f"%store/vec4 vones, 0, {width};"]
        gather += ["%load/vec4 vzeros;", "%and;", f"%store/vec4 vzeros, 0, {width};"]
        forget = [f"%pushi/vec4 0, 0, 1;\n %store/vec4 {mark}, 0, 1;" for mark in marks]
        for name in ("vones", "vzeros"):
            forget.append(
                f"%pushi/vec4 1, 1, 1;\n %replicate {width};\n %store/vec4 {name}, 0, {width};"
            )
        text = re.sub(rf'%vpi_call.*"the state {secret}".*', lambda _: "\n ".join(gather), text)
        listed = ", ".join([*marks, "vones", "vzeros"])
        text = re.sub(
            rf'"the coverage {secret}"(.*)',
            lambda call: "\n ".join([listed + call[1], *forget]),
            text,
        )
        declared = [f'{mark} .var "{mark}", 0 0;' for mark in marks]
        declared += [f'{name} .var "{name}", {width - 1} 0;' for name in ("vones", "vzeros")]
        return image.with_text(text).with_scope("coverage", declared)


def _name(signal: Variable) -> str:
    """Its path starts with the driver's name, and then comes the reference's."""
    return plain_path(signal.name.partition(".")[2])
