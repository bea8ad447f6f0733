"""The record of a testbench's run: what it said, where, and how far it came."""

from typing import NamedTuple

ENDS = ("$finish", "$stop", "$finish_and_return")
FAILS = ("$error", "$fatal")
# It stands for a side of a decision that has no marks, so that no run is seen to take it.
UNSEEN_SIDE = "unseen"


class Message(NamedTuple):
    """One call that the testbench made."""

    # The place in the testbench, which is the same beside any design.
    site: str
    call: str
    line: int
    # In femtoseconds.
    time: int
    # Its text with the time and the design's signals as zeros, those signals, and its real text.
    words: str
    signals: str
    text: str


class Transcript(NamedTuple):
    """One run of the testbench."""

    messages: list[Message]
    # The marks in the testbench's code that it came to.
    reached: set[str]
    # A sum over the times at which it stopped waiting. It changes with a design's timing.
    pace: int = 0
    # The files that it tried to open, each with its mode, such as "r".
    opened: tuple[tuple[str, str], ...] = ()


class Marks(NamedTuple):
    """The places in a testbench's code that a run may come to."""

    # The ends of initial blocks and of the branches of forks, and both sides of each `if`.
    initial_ends: set[str]
    branch_ends: set[str]
    conditions: list[tuple[str, str]]
    # The calls of $info.
    informing: set[str]
    # For a call, the sides of the `if`s whose outcomes its numbers count. UNSEEN_SIDE may be one.
    counted: dict[str, set[str]]
