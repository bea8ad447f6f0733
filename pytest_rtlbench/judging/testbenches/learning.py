"""Learning how a testbench tells wrong from right, from its runs on wrong designs."""

from typing import NamedTuple

from pytest_rtlbench.judging.faults import INVERTED, Fault, weakness
from pytest_rtlbench.judging.testbenches.lesson import (
    Lesson,
    counts_of,
    ending_of,
    log_of,
    usual_messages,
)
from pytest_rtlbench.judging.testbenches.wiretap import Transcript, Wiretap

_ONLY_PRINTS = (
    "its testbench prints values and checks none, so they must all be the reference's: make it "
    "check them"
)


class FaultyRun(NamedTuple):
    """The testbench's run on one wrong design."""

    transcript: Transcript
    # False if it had to be stopped, or broke down.
    came_to_an_end: bool


def first_lesson(reference: Transcript, wiretap: Wiretap, pass_text: str) -> Lesson:
    """What the reference's run teaches by itself."""
    needed = wiretap.initial_ends & reference.reached
    return Lesson(pass_text, usual_messages(reference), ending_of(reference), needed)


def learn(
    lesson: Lesson, reference: Transcript, wiretap: Wiretap, runs: dict[Fault, FaultyRun]
) -> str:
    """Adds to `lesson`. Returns why the testbench is weak, if it is."""
    checks = _checks_made(reference, wiretap)
    for run, _ in runs.values():
        for _, usual, place, on_time in lesson.changed_numbers(run):
            if on_time:
                usual.telling.add(place)
        if not _speaks_up(lesson, run) and not lesson.ends_sooner(run):
            # The testbench waited in silence, so what it never came to depends on the design.
            lesson.needed |= checks - run.reached
    inverted = [each.transcript for fault, each in runs.items() if fault.kind == INVERTED]
    for run in inverted:
        # An inverted output changes as often as the right one, so a mere log keeps its length.
        if not _speaks_up(lesson, run) and not lesson.unfinished(run):
            counts = counts_of(run)
            for key, usual in lesson.usual.items():
                usual.fewer_is_wrong |= counts[key] < usual.count
                usual.more_is_wrong |= counts[key] > usual.count
    if lesson.pass_text and lesson.pass_text_count(reference) > 1:
        # It is printed for each vector, and so must be printed for every one.
        for usual in lesson.usual.values():
            usual.fewer_is_wrong |= lesson.pass_text in usual.text
    elif lesson.pass_text and inverted and lesson.stated_failure(inverted[0]):
        lesson.pass_text_decides = all(
            lesson.stated_failure(run) or not lesson.new_message(run) for run, _ in runs.values()
        )
    passed = {
        fault: came_to_an_end and not lesson.complaint(run)
        for fault, (run, came_to_an_end) in runs.items()
    }
    if passed.get(Fault(INVERTED)) and log_of(inverted[0]) != log_of(reference):
        lesson.log = log_of(reference)
        return _ONLY_PRINTS
    return weakness(passed)


def _speaks_up(lesson: Lesson, run: Transcript) -> bool:
    return bool(lesson.stated_failure(run) or lesson.new_message(run) or lesson.changed_number(run))


def _checks_made(reference: Transcript, wiretap: Wiretap) -> set[str]:
    """The ends of forks that the reference's run reached, and the `if`s that went only one way."""
    marks = wiretap.branch_ends & reference.reached
    for sides in wiretap.conditions:
        if len(taken := reference.reached.intersection(sides)) == 1:
            marks |= taken
    return marks
