"""A problem in which the model sees its module, and writes only the lines between two marks."""

import re

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.problems import Gap

_BEGINS, _ENDS = "// rtlbench: the gap begins", "// rtlbench: the gap ends"
_MARK = re.compile(rf"^[ \t]*({_BEGINS}|{_ENDS})[ \t]*\n", re.MULTILINE)


def marked(gap: Gap) -> str:
    """The reference's file, as it is stored."""
    return f"{gap.before}{_BEGINS}\n{gap.code}{_ENDS}\n{gap.after}"


def gap_in(text: str) -> Gap | None:
    if "// rtlbench: the gap" not in text:
        return None
    parts = _MARK.split(text)
    if parts[1::2] != [_BEGINS, _ENDS]:
        raise RtlbenchError(f"a gap needs one line `{_BEGINS}`, and below it one line `{_ENDS}`")
    return Gap(*parts[::2])
