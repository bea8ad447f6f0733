"""What all suites of next lines share: RTL-Repo's prompt, budget and sampling."""

import re
from abc import abstractmethod
from typing import NamedTuple

from pytest_rtlbench.config.catalog import Sampling
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.problems import LineProblem
from pytest_rtlbench.records import Answer, Prompt, Reply
from pytest_rtlbench.replies.line import extract_line
from pytest_rtlbench.replies.stopping import can_stop_after_line, line_is_finished
from pytest_rtlbench.suites.base import Style, SuiteOf, Tokenizer

_QUESTION_LINES = 12
_CHARACTERS_PER_TOKEN = 2.5
_TOKENS_AT_THE_JOINT = 8


class Place(NamedTuple):
    """Where a target line stands, in RTL-Repo's columns."""

    repo_name: str
    file_path: str
    context: list[dict[str, str]]
    cropped_code: str

    def parts(self) -> tuple[str, str]:
        """The prompt's text from the other files, and from the target's own."""
        files = (f"// Path: {file['path']}\n{file['snippet']}\n\n" for file in self.context)
        other = f"// Repo Name: {self.repo_name}\n" + "".join(files)
        return _squeezed(other), _squeezed(f"// Path: {self.file_path}\n{self.cropped_code}\n")


class LineSuite(SuiteOf[LineProblem]):
    """A suite of next lines. A subclass needs `read`, `identify` and `place`."""

    test_name = "test_next_line"
    has_designs = False
    metrics = ("em", "es")
    sampling = Sampling(temperature=0.2, top_p=1.0, top_k=50, max_tokens=50)
    placeholders = ("code",)
    system = (
        "You continue Verilog code. The user's message is a repository's files, and it stops in "
        "the middle of the last one. Reply with that file's next line and nothing else."
    )
    template = "{code}"

    @abstractmethod
    def place(self, problem: LineProblem) -> Place: ...

    def prompt(self, problem: LineProblem, style: Style) -> Prompt:
        other, own = self.place(problem).parts()
        system = self.system_message(style)
        if style.tokenizer is None or style.budget is None:
            return Prompt(self.fill(code=other + own), system)
        budget = style.budget - style.tokenizer.count(system + self.fill(code=""))
        if budget < 1:
            raise RtlbenchError(f"{self.name}: the context length leaves no room for the prompt")
        code, tokens = fit(other, own, style.tokenizer, budget)
        return Prompt(
            self.fill(code=code), system, tokens + style.budget - budget, code != other + own
        )

    def answer(self, problem: LineProblem, reply: Reply) -> Answer:
        return Answer.of(extract_line(reply.text) if reply.raw else reply.text)

    def can_stop(self, problem: LineProblem, text: str, *, chat: bool) -> bool:
        return can_stop_after_line(text, chat=chat)

    def truncated(self, problem: LineProblem, reply: Reply) -> bool:
        return reply.finish_reason == "length" and not line_is_finished(reply.text)


def question(cropped_code: str) -> str:
    return "\n".join(cropped_code[-4000:].split("\n")[-_QUESTION_LINES:])


def fit(other: str, own: str, tokenizer: Tokenizer, budget: int) -> tuple[str, int]:
    """The prompt and its token count. Lines go from the end of `other`, then the start of `own`."""
    # A prompt that is likely to fit is counted only once.
    is_short = len(other) + len(own) < budget * _CHARACTERS_PER_TOKEN
    if is_short and (tokens := tokenizer.count(other + own)) <= budget - _TOKENS_AT_THE_JOINT:
        return other + own, tokens
    own_tokens = tokenizer.count(own)
    while (room := budget - own_tokens) > 0 and other:
        keep = _leading(other, tokenizer, room)
        if keep < len(other):
            lines = other[: other.rfind("\n", 0, keep) + 1].rstrip("\n")
            other = lines + "\n\n" if lines else ""
        if (tokens := tokenizer.count(other + own)) <= budget:
            return other + own, tokens
        # Tokens can merge differently at the joint.
        own_tokens += tokens - budget + 1
    while (tokens := tokenizer.count(own)) > budget:
        cut = max(tokenizer.prefix(own, tokens - budget), 1)
        line_start = own.find("\n", cut - 1) + 1
        own = own[line_start if own[line_start:].strip() else cut :]
    return own, tokens


def _leading(text: str, tokenizer: Tokenizer, tokens: int) -> int:
    """Like `tokenizer.prefix`, without reading all of a text that is far too long."""
    size = tokens * 4
    while (keep := tokenizer.prefix(text[:size], tokens)) >= size:
        size *= 2
    return keep


def _squeezed(text: str) -> str:
    return re.sub("\n\n\n\n+", "\n\n", text)
