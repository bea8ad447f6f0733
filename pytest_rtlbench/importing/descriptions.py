"""A model's description of a reference: asking for one, and refusing one that quotes the code."""

import re

from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Prompt
from pytest_rtlbench.suites.undescribed import as_model_written, without_marks
from pytest_rtlbench.verilog.comments import without_licence
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.modules import assignment_texts, find_module
from pytest_rtlbench.verilog.prose import words_in

_SYSTEM = "You are a hardware engineer. You write specifications in plain words."
_QUESTION = """Describe the Verilog module below, so that an engineer who sees only your \
words and its header can write a module that behaves the same in every clock cycle.

Say what each output is and when it changes, what a reset does and whether it waits for the clock, \
what has priority, and what each parameter does. Give every constant that matters. Use the names \
of ports and parameters. Write prose: no code, and no quotes from the code.

```verilog
{code}
```

Description:
"""
_FEWEST_WORDS, _FEWEST_TOKENS_OF_A_STATEMENT, _TOKENS_OF_A_RUN = 5, 4, 10
_TOKEN = re.compile(r"[\w$']+|[<>=!]=|[^\w\s`()]")
_REFUSAL = re.compile(
    r"\W*(I\W?(a?m )?(sorry|unable|afraid|can\W?n?o?t|apologi[sz]e)|sorry|as an AI)\b", re.I
)
# Code that was written anew gives the answer away as well.
_CODE = re.compile(r"\bendmodule\b|\balways\w*\s*(@|begin\b)|\bassign\s+[\w.\[\]:]+\s*=|<=[^;\n]+;")


def question_about(problem: DesignProblem) -> Prompt:
    code = without_licence(problem.required_reference().code).strip()
    return Prompt(_QUESTION.replace("{code}", code), _SYSTEM)


def objection_to(description: str, problem: DesignProblem) -> str:
    """Give the reason why a description is refused, in words for its author. Empty if it is not."""
    code = problem.required_reference().code
    module = find_module(code, problem.module)
    assert module
    said, body = _spaced(description), _TOKEN.findall(blanked(code)[module.header_end : module.end])
    runs = (body[at : at + _TOKENS_OF_A_RUN] for at in range(len(body) - _TOKENS_OF_A_RUN + 1))
    statements = (_TOKEN.findall(text) for text in assignment_texts(code))
    quotes = [*(each for each in statements if len(each) >= _FEWEST_TOKENS_OF_A_STATEMENT), *runs]
    if _CODE.search(description) or any(f" {' '.join(each)} " in said for each in quotes):
        return "it quotes code"
    if _REFUSAL.match(description):
        return "the model declined"
    return "it says too little" if words_in(description) < _FEWEST_WORDS else ""


def with_description(placeholder: str, description: str, model: str) -> str:
    """Give description.md. The model's text comes after the title, and before the header."""
    title, _, rest = without_marks(placeholder).strip().partition("\n\n")
    # A mark in it would be taken for one of ours.
    text = description.strip().replace("<!--", "< !--")
    return as_model_written("\n\n".join(filter(None, [title, text, rest])) + "\n", model)


def _spaced(text: str) -> str:
    return f" {' '.join(_TOKEN.findall(text))} "
