"""Whether a reply holds its whole answer yet, so that generation can stop."""

import re
from itertools import islice

from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Answer
from pytest_rtlbench.replies.design import Design, design_for
from pytest_rtlbench.replies.line import extract_line
from pytest_rtlbench.replies.markers import ENDS_AS_CODE, final_text
from pytest_rtlbench.replies.outlines import does_nothing
from pytest_rtlbench.replies.reasoning import THOUGHT_ENDS, THOUGHT_STARTS
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.names import undefined_names
from pytest_rtlbench.verilog.parser import MOST_CHARACTERS

_STARTS_AS_PROSE = re.compile(r"\s*(?:#+ |\*\*|[A-Z][a-z']*[,!.:]?(?: [A-Za-z`]|\s*$))")
# A module with no ports is a testbench, which a reply may well go on to discuss.
_RUNS_ON = re.compile(
    r"endmodule[^\n]*+\n\s*+(?://|/\*|module\s[^\n(]*+\((?![ \t]*\))[^\n]*+\n)"
    r"|(?P<question>^Question:)",
    re.MULTILINE,
)
_MOST_PLACES_TRIED = 8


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
    return not chat or bool(ENDS_AS_CODE.search(blanked(line)))


def _with_given_files(answer: Answer, problem: DesignProblem) -> str:
    return Answer.of(answer.code, answer.header, problem.given).source


def design_is_finished(reply: str, problem: DesignProblem) -> bool:
    """Whether the top module is closed, and so is every module that it instantiates."""
    design = design_for(problem, reply)
    if not design.closed:
        return False
    source = _with_given_files(design.answer, problem)
    return len(source) > MOST_CHARACTERS or not undefined_names(source).modules


def final_design(problem: DesignProblem, reply: str, shown: str = "") -> Design:
    """The design in a reply, which is read only as far as generation would have gone."""
    end = _end_of_the_answer(reply, problem)
    if end and _ends_a_thought(reply[end:]):
        # The prompt opened a thought unknown to us, so the design was only a draft.
        end = None
    return design_for(problem, reply[:end], shown)


def _ends_a_thought(rest: str) -> bool:
    end, start = THOUGHT_ENDS.search(rest), THOUGHT_STARTS.search(rest)
    return bool(end and not (start and start.start() < end.start()))


def can_stop_after_design(reply: str, problem: DesignProblem) -> bool:
    """Whether more text from a base model could change nothing, since it would not be read."""
    return _end_of_the_answer(reply, problem) is not None


def _end_of_the_answer(reply: str, problem: DesignProblem) -> int | None:
    """Where a reply has its whole design, and has shown that it only runs on.

    Prose after a design may go on to correct it. More code, or a made-up question, does not.
    """
    if problem.files_to_write:
        return None
    for found in islice(_RUNS_ON.finditer(reply, 0, MOST_CHARACTERS), _MOST_PLACES_TRIED):
        if _is_whole(reply[: found.end()], problem, is_in_code=not found["question"]):
            return found.end()
    return None


def _is_whole(reply: str, problem: DesignProblem, *, is_in_code: bool) -> bool:
    design = design_for(problem, reply)
    if not design.closed or (is_in_code and not design.opens_reply):
        return False
    source = _with_given_files(design.answer, problem)
    source = re.sub(r"`(?:timescale|default_nettype)\b.*", "", source)
    if len(source) > MOST_CHARACTERS or re.search(r"`|\.\.\.", blanked(source)):
        return False
    # A reply may first show the ports alone.
    if not design.answer.header and does_nothing(design.answer.code):
        return False
    # A repair may first quote the faulty module.
    is_a_quote = "".join(design.answer.code.split()) in "".join(problem.question.split())
    return not is_a_quote and not any(undefined_names(source))
