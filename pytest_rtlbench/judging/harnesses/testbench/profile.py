"""What a testbench does for a right design, and which departures from that mean "wrong".

No word has a meaning here. A message is known by its place in the testbench and by its shape,
which is its text without the numbers. A run that keeps the reference's pace has no excuse for any
departure. At another pace, logs and counts of cycles may differ too. What the testbench never said
of the reference is held against a design, unless it is printed with $info.
"""

import re
from collections import Counter

from msgspec import Struct

from pytest_rtlbench.simulators.transcript import ENDS, FAILS, UNSEEN_SIDE, Message, Transcript
from pytest_rtlbench.support.text import clip, digest

_NUMBER = re.compile(r"-?(?:\d+\.\d+(?:e[-+]\d+)?|(?:\b|(?<='[bdho]))[0-9a-fxzXZ]+\b|\d+)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
NOT_FINISHED = "the run ended before the testbench had made its checks"
_CANNOT_TELL = (
    "The reference's run gave no such output, and nothing shows that it is not a complaint. If a "
    "right design may cause it, print it with $info. If not, report it with $error."
)


class UsualMessage(Struct):
    """One message, as the testbench prints it for the reference."""

    text: str
    count: int
    # Its numbers. None stands for one that changes during the run, as those of a log do.
    numbers: list[str | None]
    # The places of the numbers that tell of a wrong design at any pace.
    telling: set[int] = set()
    # The places of those that measure how long a design takes, which tell nothing.
    durations: set[int] = set()
    # Whether it told of a wrong design by being printed less often, or more often.
    fewer_is_wrong: bool = False
    more_is_wrong: bool = False


class TestbenchProfile(Struct):
    """The reference's run, and what the runs of wrong designs have added to it."""

    # The text that a pass needs, and the places that print it.
    pass_text: str
    pass_sites: set[str]
    # By place and shape.
    usual: dict[str, UsualMessage]
    pace: int
    # The place and the time of the call that ended the run, if one did, and the exit status.
    ending: tuple[str, int, str] | None
    # The marks that a run must reach, unless it ends sooner than the reference's.
    needed: set[str]
    # The calls of $info, which only log, though the reference may not have drawn them.
    logs: set[str] = set()
    # For a place, the sides of `if`s that its numbers count, and that the reference never took.
    counted: dict[str, set[str]] = {}
    # The messages that wrong designs drew at the reference's pace.
    complaints: set[str] = set()
    # Whether each wrong design that drew a message was also failed in the end.
    has_verdict: bool = False
    # For a testbench that only prints values, a digest of them.
    log: str = ""

    def complaint(self, run: Transcript) -> str:
        """Why this run is a wrong design's. Empty if it is not."""
        if stated := self.stated_failure(run):
            return stated
        new, in_the_end = self.unexplained_messages(run), self.failed_in_the_end(run)
        known = [message for message in new if in_the_end or key_of(message) in self.complaints]
        if known:
            return f"the testbench printed: {_shown(known[0])}"
        if in_the_end:
            return in_the_end
        if self.log and self.log != log_of(run):
            return "the testbench printed other values than it does for the reference"
        for message in new or self.unexplained_numbers(run):
            place = f"testbench.sv:{message.line}"
            return f"the testbench printed, at {place}: {_shown(message)}\n{_CANNOT_TELL}"
        return ""

    def failed_in_the_end(self, run: Transcript) -> str:
        return self.changed_number(run) or self.changed_count(run) or self.unfinished(run)

    def stated_failure(self, run: Transcript) -> str:
        """A failure that needs no learning: the language's own, or a missing `pass_text`."""
        for message in run.messages:
            if message.call in FAILS:
                return f"{message.call[1:].upper()}: testbench.sv:{message.line}: {_shown(message)}"
        own = [message for message in run.messages if message.site in self.pass_sites]
        if self.pass_text and not times_printed(self.pass_text, own):
            return f"the testbench did not print {self.pass_text!r}{_last_lines(run)}"
        return ""

    def unexplained_messages(self, run: Transcript) -> list[Message]:
        return [message for message in self.new_messages(run) if message.site not in self.logs]

    def unexplained_numbers(self, run: Transcript) -> list[Message]:
        """The messages whose changed numbers may tell of what never befell the reference.

        Such a number is a flag, or was 0, or counts a side of a decision.
        """
        found = []
        for message, usual, place in self.changed_numbers(run):
            old, new = usual.numbers[place] or "", numbers_of(message)[place]
            sides = self.counted.get(message.site, set())
            is_a_flag = set(old + new) <= set("01xz")
            # An average or a rate has a fraction, and so is no count.
            may_be_a_count = UNSEEN_SIDE in sides and "." not in old
            is_a_duration = place in usual.durations and not (may_be_a_count and old == "0")
            is_news = is_a_flag or may_be_a_count or old == "0"
            if sides & run.reached or (is_news and not is_a_duration):
                found.append(message)
        return [message for message in found if message.site not in self.logs]

    def new_messages(self, run: Transcript) -> list[Message]:
        return [m for m in run.messages if m.call not in ENDS and key_of(m) not in self.usual]

    def changed_numbers(self, run: Transcript) -> list[tuple[Message, UsualMessage, int]]:
        """Each number that is not the reference's, by its place in its message."""
        changed = []
        for message in run.messages:
            if usual := self.usual.get(key_of(message)):
                pairs = enumerate(zip(usual.numbers, numbers_of(message), strict=False))
                changed += [(message, usual, n) for n, (a, b) in pairs if a not in (None, b)]
        return changed

    def changed_number(self, run: Transcript) -> str:
        for message, usual, place in self.changed_numbers(run):
            if place in usual.durations:
                continue
            if place in usual.telling or (run.pace == self.pace and not self.has_verdict):
                return f"the testbench printed: {_shown(message)}\nfor the reference: {usual.text}"
        return ""

    def changed_count(self, run: Transcript) -> str:
        counts = counts_of(run)
        for key, usual in self.usual.items():
            is_due = usual.fewer_is_wrong or (usual.count == 1 and run.pace == self.pace)
            fewer = is_due and counts[key] < usual.count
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
            return f"the testbench did not end where it does for the reference{_last_lines(run)}"
        if self.lateness(run) >= 0 and self.needed - run.reached:
            return NOT_FINISHED + _last_lines(run)
        return ""

    def lateness(self, run: Transcript) -> int:
        """How much later than the reference's it ended. No watchdog ends a run sooner."""
        ending = ending_of(run)
        return ending[1] - self.ending[1] if ending and self.ending else 0

    def complaint_of_the_reference(self, run: Transcript) -> str:
        """A complaint that this run draws less often than the reference's does."""
        counts = counts_of(run)
        rarer = (u for key, u in self.usual.items() if u.more_is_wrong and counts[key] < u.count)
        return next((usual.text for usual in rarer), "")


def usual_messages(run: Transcript) -> dict[str, UsualMessage]:
    usual: dict[str, UsualMessage] = {}
    for message in (message for message in run.messages if message.call not in ENDS):
        numbers = numbers_of(message)
        seen = usual.setdefault(key_of(message), UsualMessage(_shown(message), 0, [*numbers]))
        seen.count += 1
        seen.numbers = [a if a == b else None for a, b in zip(seen.numbers, numbers, strict=False)]
    return usual


def times_printed(text: str, messages: list[Message]) -> int:
    """A number in `text` must be whole, so that "10 errors" is not "0 errors"."""
    start, end = (r"(?<!\d)" * text[:1].isdigit(), r"(?!\d)" * text[-1:].isdigit())
    return len(re.findall(start + re.escape(text) + end, _printed(messages)))


def key_of(message: Message) -> str:
    return f"{message.site}: {''.join(_NUMBER.sub('#', message.words).split())}"


def numbers_of(message: Message) -> list[str]:
    return [_without_spare_zeros(number) for number in _NUMBER.findall(message.words)]


def _without_spare_zeros(number: str) -> str:
    digits, mark, exponent = number.partition("e") if "." in number else (number, "", "")
    whole, _, fraction = digits.partition(".")
    plain = f"{whole.lstrip('0') or '0'}.{fraction.rstrip('0')}".rstrip(".")
    return plain + mark + exponent if exponent.strip("+0") else plain


def counts_of(run: Transcript) -> Counter[str]:
    return Counter(map(key_of, run.messages))


def ending_of(run: Transcript) -> tuple[str, int, str] | None:
    ends = (message for message in run.messages if message.call in ENDS)
    return next(((end.site, end.time, end.text.strip()) for end in ends), None)


def log_of(run: Transcript) -> str:
    return digest([(message.site, message.words, message.signals) for message in run.messages])


def _printed(messages: list[Message]) -> str:
    return "".join(
        message.text if "write" in message.call else f"{message.text}\n"
        for message in messages
        if message.call not in ENDS
    )


def _shown(message: Message) -> str:
    return clip(_COLOUR.sub("", message.text).strip(), 500) or f"line {message.line}"


def _last_lines(run: Transcript) -> str:
    lines = _COLOUR.sub("", _printed(run.messages)[-1000:]).strip().split("\n")[-4:]
    return "".join(f"\n{line}" for line in lines if line)
