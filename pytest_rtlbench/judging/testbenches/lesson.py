"""What a testbench does for a right design, and which departures from that mean "wrong".

No word has a meaning here. A message is known by its place in the testbench and by its shape,
which is its text without the numbers.
"""

import re
from collections import Counter

from msgspec import Struct

from pytest_rtlbench.judging.testbenches.wiretap import ENDS, FAILS, Message, Transcript
from pytest_rtlbench.support.text import clip, digest

_NUMBER = re.compile(r"-?(?:(?:\b|(?<='[bdho]))[0-9a-fxzXZ]+\b|\d+)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_NOT_ENDED = "the testbench did not end where it does for the reference"


class Usual(Struct):
    """One message, as the testbench prints it for the reference."""

    text: str
    # When it was first printed, and how often.
    time: int
    count: int
    # Its numbers. None stands for one that changes during the run, as those of a log do.
    numbers: list[str | None]
    # The places of the numbers that a wrong design changed though it took no more or less time.
    telling: set[int] = set()
    # Whether it told of a wrong design by being printed less often, or more often.
    fewer_is_wrong: bool = False
    more_is_wrong: bool = False


class Lesson(Struct):
    """The reference's run, and what the runs of wrong designs have added to it."""

    pass_text: str
    # By place and shape.
    usual: dict[str, Usual]
    # The place and the time of the call that ended the run, if one did, and the exit status.
    ending: tuple[str, int, str] | None
    # The marks that a run must reach, unless it ends sooner than the reference's.
    needed: set[str]
    # Whether `pass_text` alone told of every wrong design, so that other messages are only a log.
    pass_text_decides: bool = False
    # For a testbench that only prints values, a digest of them.
    log: str = ""

    def complaint(self, run: Transcript) -> str:
        """Why this run is a wrong design's. Empty if it is not."""
        if found := self.stated_failure(run):
            return found
        if not self.pass_text_decides:
            found = self.new_message(run) or self.changed_number(run) or self._missing_message(run)
        found = found or self.unfinished(run)
        if not found and self.log and self.log != log_of(run):
            found = "the testbench printed other values than it does for the reference"
        return found

    def stated_failure(self, run: Transcript) -> str:
        """A failure that needs no learning: the language's own, or a missing `pass_text`."""
        for message in run.messages:
            if message.call in FAILS:
                return f"{message.call[1:].upper()}: testbench.sv:{message.line}: {_shown(message)}"
        if self.pass_text and not self.pass_text_count(run):
            return f"the testbench did not print {self.pass_text!r}{_last_lines(run)}"
        return ""

    def pass_text_count(self, run: Transcript) -> int:
        return _printed(run).count(self.pass_text)

    def new_message(self, run: Transcript) -> str:
        for message in run.messages:
            if message.call not in ENDS and key_of(message) not in self.usual:
                return f"the testbench printed: {_shown(message)}"
        return ""

    def changed_numbers(self, run: Transcript) -> list[tuple[Message, Usual, int, bool]]:
        """Each number that is not the reference's, by its place, and whether it came on time."""
        changed, first_times = [], dict[str, int]()
        for message in run.messages:
            if usual := self.usual.get(key := key_of(message)):
                on_time = first_times.setdefault(key, message.time) == usual.time
                pairs = enumerate(zip(usual.numbers, numbers_of(message), strict=False))
                changed += [
                    (message, usual, n, on_time) for n, (a, b) in pairs if a not in (None, b)
                ]
        return changed

    def changed_number(self, run: Transcript) -> str:
        """A right design may be slower and so change a count of cycles, but no other number."""
        for message, usual, place, on_time in self.changed_numbers(run):
            if on_time or place in usual.telling or usual.numbers[place] == "0":
                return f"the testbench printed: {_shown(message)}\nfor the reference: {usual.text}"
        return ""

    def _missing_message(self, run: Transcript) -> str:
        counts = counts_of(run)
        for key, usual in self.usual.items():
            fewer = counts[key] < usual.count and (usual.fewer_is_wrong or usual.count == 1)
            if fewer and not counts[key]:
                return f"the testbench did not print: {usual.text}{_last_lines(run)}"
            if fewer or (counts[key] > usual.count and usual.more_is_wrong):
                times = f"{counts[key]:,} times, and {usual.count:,} for the reference"
                return f"the testbench printed this {times}: {usual.text}"
        return ""

    def unfinished(self, run: Transcript) -> str:
        ending = ending_of(run)
        if ending and self.ending and ending[0] == self.ending[0]:
            if ending[2] != self.ending[2]:
                return f"the testbench ended with status {ending[2]}{_last_lines(run)}"
        elif ending or self.ending:
            return _NOT_ENDED + _last_lines(run)
        if not self.ends_sooner(run) and self.needed - run.reached:
            return f"the run ended before the testbench had made its checks{_last_lines(run)}"
        return ""

    def ends_sooner(self, run: Transcript) -> bool:
        """Such a run was not ended by a watchdog."""
        ending = ending_of(run)
        return bool(ending and self.ending and ending[1] < self.ending[1])


def usual_messages(run: Transcript) -> dict[str, Usual]:
    usual: dict[str, Usual] = {}
    for message in (message for message in run.messages if message.call not in ENDS):
        numbers = numbers_of(message)
        seen = usual.setdefault(
            key_of(message), Usual(_shown(message), message.time, 0, [*numbers])
        )
        seen.count += 1
        seen.numbers = [a if a == b else None for a, b in zip(seen.numbers, numbers, strict=False)]
    return usual


def key_of(message: Message) -> str:
    return f"{message.site}: {''.join(_NUMBER.sub('#', message.words).split())}"


def numbers_of(message: Message) -> list[str]:
    return [number.lstrip("0") or "0" for number in _NUMBER.findall(message.words)]


def counts_of(run: Transcript) -> Counter[str]:
    return Counter(map(key_of, run.messages))


def ending_of(run: Transcript) -> tuple[str, int, str] | None:
    ends = (message for message in run.messages if message.call in ENDS)
    return next(((end.site, end.time, end.text.strip()) for end in ends), None)


def log_of(run: Transcript) -> str:
    return digest([(message.site, message.words, message.signals) for message in run.messages])


def _printed(run: Transcript) -> str:
    return "".join(
        message.text if "write" in message.call else f"{message.text}\n"
        for message in run.messages
        if message.call not in ENDS
    )


def _shown(message: Message) -> str:
    return clip(_COLOUR.sub("", message.text).strip(), 500) or f"line {message.line}"


def _last_lines(run: Transcript) -> str:
    lines = _COLOUR.sub("", _printed(run)[-1000:]).strip().split("\n")[-4:]
    return "".join(f"\n{line}" for line in lines if line)
