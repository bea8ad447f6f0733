"""A user's own SystemVerilog testbench, which checks the design itself."""

import re
from typing import TYPE_CHECKING, Any

from pytest_rtlbench.errors import RejectedError
from pytest_rtlbench.judging.harnesses.base import Harness, Outcome, Preprocess
from pytest_rtlbench.judging.messages import DESIGN_ENDS
from pytest_rtlbench.records import Testbench, Verdict
from pytest_rtlbench.support.text import clip
from pytest_rtlbench.verilog.parser import parse, syntax_errors
from pytest_rtlbench.verilog.text import blanked

if TYPE_CHECKING:
    from pytest_rtlbench.judging.icarus.simulator import Simulator
    from pytest_rtlbench.sandbox.process import ProcessResult

# What the simulator prints for $error, $fatal and a failed assertion.
_ERROR = re.compile(r"(?:ERROR|FATAL): \S+:\d+:.*")
_COMPLAINT = re.compile(
    r"(?i)^.*\b(?:fail(?:ed|ure)?|mismatch|error|time(?:d )?out)\b.*", re.MULTILINE
)
_ENDS = re.compile(r"\$(?:finish|stop)\b\s*(?:\([^;]*\))?\s*;")
_MARK = re.compile(r"\nrtlbench (end \d+|done)\n")


class SelfChecking(Harness):
    """The design is silenced, so all that is printed is the testbench's own."""

    timescale = "1ns/1ps"
    can_wait_for_ever = True
    is_preprocessed_apart = True
    silences_design = True

    def __init__(self, testbench: Testbench) -> None:
        self.testbench = testbench

    def source(self, preprocess: Preprocess) -> str:
        """The testbench, made to say where it ended and which of its processes came to an end."""
        source = self.testbench.source
        edits = []
        for end in _ENDS.finditer(blanked(source)):
            line = source.count("\n", 0, end.start()) + 1
            edits += [
                (end.start(), f'begin $display("\\nrtlbench end {line}"); '),
                (end.end(), " end"),
            ]
        if not edits:
            for start, stop in _initial_statements(source):
                edits += [(start, "begin "), (stop, ' $display("\\nrtlbench done"); end')]
        for position, text in sorted(edits, reverse=True):
            source = source[:position] + text + source[position:]
        return source

    def job(self, simulator: "Simulator") -> dict[str, Any]:
        return {"watch": "end"}

    def verdict(self, outcome: Outcome) -> Verdict:
        printed, reference = _printed(outcome.ran), outcome.reference
        if DESIGN_ENDS in printed:
            raise RejectedError("it ends the simulation before the testbench does")
        if error := _ERROR.search(printed):
            return Verdict("mismatch", clip(error[0].strip(), 500))
        last_lines = clip("\n".join(printed[-1000:].strip().split("\n")[-4:]), 1000)
        if text := self.testbench.pass_text:
            if text not in printed:
                return Verdict("mismatch", f"the testbench did not print {text!r}\n{last_lines}")
        elif reference:
            # With no pass line, the run must go as the reference's did.
            usual = set(_COMPLAINT.findall(_printed(reference)))
            if complaints := [line for line in _COMPLAINT.findall(printed) if line not in usual]:
                return Verdict("mismatch", f"the testbench printed: {clip(complaints[0], 500)}")
            if _MARK.findall(outcome.ran.stdout) != _MARK.findall(reference.stdout):
                message = "the testbench did not end where it does for the reference"
                return Verdict("mismatch", f"{message}\n{last_lines}")
        return Verdict("pass")


def _printed(ran: "ProcessResult") -> str:
    return (
        re.sub(r".*: \$(?:finish|stop) called at .*\n", "", _MARK.sub("\n", ran.stdout))
        + ran.stderr
    )


def _initial_statements(source: str) -> list[tuple[int, int]]:
    """A testbench with no $finish also ends when it waits for ever on a design, with no error."""
    from pyslang.syntax import SyntaxKind

    tree = parse(source)
    ranges: list[Any] = []
    if not syntax_errors(source):
        note = {SyntaxKind.InitialBlock: lambda node: ranges.append(node.statement.sourceRange)}
        tree.root.visit(lookup_table=note)
    return [(found.start.offset, found.end.offset) for found in ranges]
