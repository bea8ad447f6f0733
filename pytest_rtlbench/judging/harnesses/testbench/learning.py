"""Learning how a testbench tells wrong from right, from its runs on mutants."""

import re
from fractions import Fraction
from typing import NamedTuple

from pytest_rtlbench.judging.harnesses.testbench.profile import (
    TestbenchProfile,
    counts_of,
    ending_of,
    key_of,
    log_of,
    numbers_of,
    times_printed,
    usual_messages,
)
from pytest_rtlbench.judging.output_mutants import INVERTED, OutputMutant, weakness
from pytest_rtlbench.simulators.transcript import Marks, Transcript

_DECIMAL = re.compile(r"\d{1,19}(\.\d{1,19})?")
_ONLY_PRINTS = (
    "its testbench prints values and checks none, so they must all be the reference's: make it "
    "check them"
)


class MutantRun(NamedTuple):
    """The testbench's run on one wrong design."""

    transcript: Transcript
    # False if it had to be stopped, or broke down.
    came_to_an_end: bool


def first_profile(reference: Transcript, marks: Marks, pass_text: str) -> TestbenchProfile:
    """What the reference's run teaches by itself."""
    sites = {m.site for m in reference.messages if pass_text and times_printed(pass_text, [m])}
    # The text may be printed in several pieces.
    sites = sites or {message.site for message in reference.messages}
    needed, usual = marks.initial_ends & reference.reached, usual_messages(reference)
    counted = {site: sides - reference.reached for site, sides in marks.counted.items()}
    logs, ending = set(marks.informing), ending_of(reference)
    return TestbenchProfile(pass_text, sites, usual, reference.pace, ending, needed, logs, counted)


def learn_durations(profile: TestbenchProfile, late: Transcript, later: Transcript) -> None:
    """Find the numbers that grow by the same amount with each cycle that the outputs are late."""
    first, second = (
        {key_of(message): numbers_of(message) for message in reversed(run.messages)}
        for run in (late, later)
    )
    for key, usual in profile.usual.items():
        rows = zip(usual.numbers, first.get(key, ()), second.get(key, ()), strict=False)
        for place, row in enumerate(rows):
            values = [Fraction(each) for each in row if each and _DECIMAL.fullmatch(each)]
            if len(values) == 3 and 0 < values[1] - values[0] == values[2] - values[1]:
                usual.durations.add(place)


def learn(
    profile: TestbenchProfile,
    reference: Transcript,
    marks: Marks,
    runs: dict[OutputMutant, MutantRun],
) -> str:
    """Adds to `profile`. Returns why the testbench is weak, if it is."""
    transcripts = [each.transcript for each in runs.values()]
    inverted = [each.transcript for mutant, each in runs.items() if mutant.kind == INVERTED]
    _learn_numbers(profile, transcripts)
    _learn_counts(profile, transcripts, inverted)
    checks = _checks_made(reference, marks)
    for run in transcripts:
        if run.pace == profile.pace:
            profile.complaints |= set(map(key_of, profile.new_messages(run)))
        if not _speaks_up(profile, run) and profile.lateness(run) >= 0:
            # The testbench waited in silence, so what it never came to depends on the design.
            profile.needed |= checks - run.reached
    _learn_the_rest(profile, [each.transcript for each in runs.values() if each.came_to_an_end])
    # An inverted handshake may only make the testbench wait, and so draw nothing but a log.
    telling = [
        each
        for mutant, each in runs.items()
        if mutant.kind != INVERTED or each.transcript.pace == profile.pace
    ]
    profile.has_verdict = _has_verdict(profile, telling)
    for run, came_to_an_end in runs.values():
        if came_to_an_end and not profile.complaint(run):
            # What alone tells of a wrong design may be meant as the complaint.
            profile.logs -= {message.site for message in profile.new_messages(run)}
            for _, usual, place in profile.changed_numbers(run):
                if place in usual.telling or run.pace == profile.pace:
                    usual.durations.discard(place)
    passed = {
        mutant: came_to_an_end and not profile.complaint(run)
        for mutant, (run, came_to_an_end) in runs.items()
    }
    if passed.get(OutputMutant(INVERTED)) and log_of(inverted[0]) != log_of(reference):
        profile.log = log_of(reference)
        return _ONLY_PRINTS
    if complaint := next((u.text for u in profile.usual.values() if u.more_is_wrong), ""):
        return f"its testbench prints {complaint!r} for the reference too: check that it passes"
    return weakness(passed)


def _learn_numbers(profile: TestbenchProfile, runs: list[Transcript]) -> None:
    """A number tells if a wrong design changed it at the reference's pace.

    So does a zero that none changed, which may count the failures of a rare check.
    """
    changed = set()
    for run in runs:
        for _, usual, place in profile.changed_numbers(run):
            changed.add((id(usual), place))
            if run.pace == profile.pace:
                usual.telling.add(place)
    for usual in profile.usual.values():
        zeros = {place for place, number in enumerate(usual.numbers) if number == "0"}
        usual.telling |= {place for place in zeros if (id(usual), place) not in changed}


def _learn_counts(
    profile: TestbenchProfile, runs: list[Transcript], inverted: list[Transcript]
) -> None:
    """An inverted output changes as often as the right one, so a mere log keeps its length."""
    for run in runs:
        if run.pace != profile.pace:
            continue
        counts, changed = counts_of(run), profile.changed_numbers(run)
        # A message that comes more often has new numbers too, so those tell nothing more.
        is_told = any(counts[key_of(message)] == usual.count for message, usual, _ in changed)
        is_told |= bool(
            profile.stated_failure(run) or profile.new_messages(run) or profile.unfinished(run)
        )
        for key, usual in profile.usual.items():
            usual.fewer_is_wrong |= usual.count == 1 and not counts[key]
            if not is_told and any(run is each for each in inverted):
                usual.fewer_is_wrong |= counts[key] < usual.count
                usual.more_is_wrong |= counts[key] > usual.count
    for usual in profile.usual.values():
        # If it is printed for each vector, it must be printed for every one.
        usual.fewer_is_wrong |= bool(profile.pass_text) and profile.pass_text in usual.text


def _learn_the_rest(profile: TestbenchProfile, runs: list[Transcript]) -> None:
    """Where only a change of pace comes with a wrong design, a zero or a line may still tell."""
    for run in runs:
        if profile.stated_failure(run) or profile.failed_in_the_end(run):
            continue
        for _, usual, place in profile.changed_numbers(run):
            if usual.numbers[place] == "0":
                usual.telling.add(place)
        counts = counts_of(run)
        for key, usual in profile.usual.items():
            usual.fewer_is_wrong |= not counts[key] and profile.lateness(run) >= 0


def _has_verdict(profile: TestbenchProfile, runs: list[MutantRun]) -> bool:
    """Whether the testbench sums up its complaints, so that other numbers are likely a log's."""
    summed_up = []
    for run, came_to_an_end in runs:
        if came_to_an_end and (profile.new_messages(run) or profile.stated_failure(run)):
            counts = counts_of(run)
            missing = any(u.count == 1 and not counts[key] for key, u in profile.usual.items())
            told = (
                profile.stated_failure(run)
                or profile.changed_number(run)
                or profile.unfinished(run)
            )
            summed_up.append(bool(missing or told))
    return bool(summed_up) and all(summed_up)


def _speaks_up(profile: TestbenchProfile, run: Transcript) -> bool:
    new = profile.unexplained_messages(run)
    return bool(profile.stated_failure(run) or new or profile.changed_number(run))


def _checks_made(reference: Transcript, marks: Marks) -> set[str]:
    """The ends of forks that the reference's run reached, and the `if`s that went only one way."""
    checks = marks.branch_ends & reference.reached
    for sides in marks.conditions:
        if len(taken := reference.reached.intersection(sides)) == 1:
            checks |= taken
    return checks
