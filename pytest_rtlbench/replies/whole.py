"""Whether a reply holds its whole answer yet, so that generation can stop."""

import re

from pytest_rtlbench.records import Answer, Problem
from pytest_rtlbench.replies.design import design_for
from pytest_rtlbench.replies.line import extract_line
from pytest_rtlbench.replies.text import final_text
from pytest_rtlbench.verilog.names import undefined_names
from pytest_rtlbench.verilog.parser import MOST_CHARACTERS
from pytest_rtlbench.verilog.text import blanked

_STARTS_AS_PROSE = re.compile(r"\s*(?:#+ |\*\*|[A-Z][a-z']*[,!.:]?(?: [A-Za-z`]|\s*$))")
_ENDS_AS_CODE = re.compile(r"(?:[;,({)]|\b(?:begin|else|end\w*))\s*$")


def line_is_finished(reply: str) -> bool:
    """Whether the predicted line is code, and a line break follows it."""
    line = extract_line(reply)
    if not line.strip() or line.strip().startswith("//"):
        return False
    return f"{line}\n" in final_text(reply).raw


def can_stop_after_line(reply: str, *, chat: bool) -> bool:
    """Prose may introduce a fence, or be reasoning whose opening tag was in the prompt."""
    line = extract_line(reply)
    if _STARTS_AS_PROSE.match(line) or not line_is_finished(reply):
        return False
    return not chat or bool(_ENDS_AS_CODE.search(blanked(line)))


def _with_given_files(answer: Answer, problem: Problem) -> str:
    return Answer.of(answer.code, answer.header, problem.given).source


def design_is_finished(reply: str, problem: Problem) -> bool:
    """Whether the top module is closed, and so is every module that it instantiates."""
    design = design_for(problem, reply)
    if not design.closed:
        return False
    source = _with_given_files(design.answer, problem)
    return len(source) > MOST_CHARACTERS or not undefined_names(source).modules


def can_stop_after_design(reply: str, problem: Problem) -> bool:
    """Whether more text from a base model could add nothing to its design."""
    if "endmodule" not in reply or problem.files_to_write:
        return False
    # The last line may still grow, as `endmodule` does into `endmodule : top`.
    design = design_for(problem, reply[: reply.rfind("\n") + 1])
    source = _with_given_files(design.answer, problem)
    source = re.sub(r"`(?:timescale|default_nettype)\b.*", "", source)
    if not design.closed or len(source) > MOST_CHARACTERS or "`" in blanked(source):
        return False
    # A reply with prose or fences may go on to correct itself, until it makes up a next question.
    if not design.opens_reply and not re.search(r"endmodule[\s\S]*\nQuestion:", reply):
        return False
    return not any(undefined_names(source))
