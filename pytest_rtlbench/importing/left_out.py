"""Why modules do not become problems, and how the report says it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.support.text import clip

SYNTAX_ERROR = "a syntax error: check --define and --include"
NOT_IN_THE_SOURCES = "it uses something that is not in the sources: add the folder that has it"
NOTHING_TO_CHECK = "it has no outputs, and so nothing to check"
DOES_NOT_COMPILE = "it does not compile: correct it, or check --define and --include"
UNREADABLE = "a file cannot be read: correct it, or take it out of the sources"
_LONGEST_DETAIL = 300


class LeftOutError(RtlbenchError):
    """A fault of one module. Its `reason` is a fixed text that says what to do."""

    def __init__(self, reason: str, detail: str = "") -> None:
        # With both as its arguments, it can be sent from one process to another.
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail

    def __str__(self) -> str:
        return f"{self.reason} ({self.detail})" if self.detail else self.reason


class LeftOut(NamedTuple):
    """A module, or a file in which no module could be found."""

    name: str
    reason: str
    detail: str = ""

    @classmethod
    def of(cls, name: str, error: RtlbenchError, reason: str = UNREADABLE) -> "LeftOut":
        """`reason` is for an error that has none of its own."""
        if isinstance(error, LeftOutError):
            return cls(name, error.reason, error.detail)
        return cls(name, reason, str(error))


def left_out_lines(left_out: Iterable[LeftOut]) -> Iterator[str]:
    """The report's lines, with the most common reason first."""
    groups: dict[str, list[LeftOut]] = {}
    for each in sorted(left_out):
        groups.setdefault(each.reason, []).append(each)
    if groups:
        yield "\nLeft out:"
    for reason in sorted(groups, key=lambda reason: (-len(groups[reason]), reason)):
        yield f"  {reason} ({len(groups[reason]):,})"
        for each in groups[reason]:
            detail = clip(" ".join(each.detail.split()), _LONGEST_DETAIL)
            yield f"    {each.name}: {detail}" if detail else f"    {each.name}"
