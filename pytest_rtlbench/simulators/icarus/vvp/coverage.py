"""Adding code to an image that measures what stimulus moves in it, and how much work that takes."""

import re

from pytest_rtlbench.simulators.icarus.vvp.image import Image
from pytest_rtlbench.simulators.icarus.vvp.processes import Variable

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


def counting_work(image: Image) -> Image:
    """A copy that prints last how many instructions it has executed."""
    add = "\n %load/vec4 vwork;\n %addi {}, 0, 64;\n %store/vec4 vwork, 0, 64;"
    text = _BLOCK.sub(lambda found: found[0] + add.format(found[1].count("\n") + 1), image.text)
    lines = [
        'vwork .var/2u "work", 63 0;',
        " .scope S_work;",
        'T_work %vpi_call 0 0 "$display", "\\012%0d", vwork {0 0 0};',
        " %end;\n .thread T_work, $final;",
    ]
    return image.with_text(text).with_scope("work", lines)


def with_coverage(image: Image, watched: list[Variable], secret: str) -> tuple[Image, int]:
    """Fill in the two marked calls of the recording's driver. Also gives the number of branches.

    One call notes the levels of the `watched` signals. The other writes a bit for each branch that
    was taken, each bit that was 1 and each that was never 0, and then forgets them.
    """
    text, marks = _with_branch_marks(image, {each.label for each in watched if each.width == 1})
    width = sum(signal.width for signal in watched)
    gather = [watched[0].load]
    for signal in watched[1:]:
        gather += [signal.load, "%concat/vec4;"]
    gather += ["%dup/vec4;", "%load/vec4 vones;", "%or;", f"%store/vec4 vones, 0, {width};"]
    gather += ["%load/vec4 vzeros;", "%and;", f"%store/vec4 vzeros, 0, {width};"]
    forget = [f"%pushi/vec4 0, 0, 1;\n %store/vec4 {mark}, 0, 1;" for mark in marks]
    declared = [f'{mark} .var "{mark}", 0 0;' for mark in marks]
    for name in ("vones", "vzeros"):
        forget.append(
            f"%pushi/vec4 1, 1, 1;\n %replicate {width};\n %store/vec4 {name}, 0, {width};"
        )
        declared.append(f'{name} .var "{name}", {width - 1} 0;')
    text = re.sub(rf'%vpi_call.*"the state {secret}".*', lambda _: "\n ".join(gather), text)
    listed = ", ".join([*marks, "vones", "vzeros"])
    text = re.sub(
        rf'"the coverage {secret}"(.*)', lambda call: "\n ".join([listed + call[1], *forget]), text
    )
    return image.with_text(text).with_scope("coverage", declared), len(marks)


def _with_branch_marks(image: Image, flags: set[str]) -> tuple[str, list[str]]:
    in_testbench = {scope.label for scope in image.scopes if scope.in_testbench}
    scope, marks = "", list[str]()

    def marked(found: re.Match[str]) -> str:
        nonlocal scope
        scope = found["scope"] or found["entered"] or scope
        if found["scope"] or found["entered"] or scope in in_testbench:
            return found[0]
        if found["loaded"] and found["loaded"] not in flags:
            return found[0]
        marks.append(mark := f"vmark_{len(marks)}")
        if found["branch"]:
            return f"{found[0]}\n %pushi/vec4 1, 0, 1;\n %store/vec4 {mark}, 0, 1;"
        # A comparison or a flag inside an expression must come out both ways too.
        marks.append(low := f"vmark_{len(marks)}")
        keep = " %load/vec4 {0};\n %or;\n %store/vec4 {0}, 0, 1;".format
        return f"{found[0]}\n %dup/vec4;\n{keep(mark)}\n %dup/vec4;\n %inv;\n{keep(low)}"

    return _SPOT.sub(marked, image.text), marks
