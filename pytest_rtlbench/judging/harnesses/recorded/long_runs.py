"""Running a reference's counters through their ranges, which random stimulus is too short for.

Many ways of holding the inputs are tried briefly. One under which a counter moves is kept up for
longer and longer, until the counter comes back to where it was or stops.
"""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise, product
from random import Random
from typing import NamedTuple

from pytest_rtlbench.judging.harnesses.recorded.coverage import Levels
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.ranges import LONG_COUNT, Course, Range, course_of
from pytest_rtlbench.judging.harnesses.recorded.stimulus import (
    Phase,
    Style,
    held_style,
    random_phase,
    reset_phase,
    words_of,
)

# Plays words, and gives the registers at each of these steps. Short if the reference broke down.
Sample = Callable[[list[int], list[int]], list[dict[str, Levels]]]

# A 16-bit counter's cycles, and some more to see it wrap.
_MOST_CYCLES = 2**16 + 2**12
_BRIEF_SAMPLES, _BRIEF_GAP = 8, 3
_SAMPLES, _FIRST_GAP, _GROWTH, _MARGIN = 128, 5, 16, 1.06
_SURE_GAP = _FIRST_GAP * _GROWTH
_MOST_ENUMERATED, _RANDOM_SETTINGS, _MOST_FOLLOWED = 4, 48, 3
_TAIL_STEPS = 64


class _Setting(NamedTuple):
    """Steady inputs: the words that start a run, and the cycle of words that it then repeats."""

    start: list[int]
    cycle: list[int]


class LongRuns:
    """The long runs for one reference."""

    def __init__(
        self,
        interface: Interface,
        counters: dict[str, Range],
        sample: Sample,
        steps: int,
        patience: int,
    ) -> None:
        """The runs may have `steps` in all. Trials that give none may have `patience` steps."""
        self._interface, self._counters, self._sample = interface, counters, sample
        self._chance = Random(0)
        self._steps_in_a_cycle = 2 * len(interface.clocks)
        self._room = min(steps, 2 * _MOST_CYCLES * self._steps_in_a_cycle)
        self._patience = patience
        self._switches = [port.name for port in interface.data if port.width == 1]
        self.words: list[int] = []
        # The counters that these words take through their ranges.
        self.finished: set[str] = set()

    def find(self, stuck: set[str]) -> None:
        """A short counter needs a run if it is `stuck` and another counter may be its prescaler."""
        most = min(_MOST_CYCLES, self._room // self._steps_in_a_cycle)
        wanted = [
            name
            for name, counter in sorted(self._counters.items(), key=lambda pair: -pair[1].counts)
            if LONG_COUNT <= counter.counts < most
            or (counter.counts < LONG_COUNT and name in stuck and len(self._counters) > 1)
        ]
        for draw in (self._plain_settings, self._random_settings, self._pulsed_settings):
            if self.finished.issuperset(wanted) or self._patience <= 0:
                return
            settings = list(draw())
            brief = self._courses(settings, _BRIEF_SAMPLES, _BRIEF_GAP)
            followed = set()
            for name in wanted:
                for number in _most_promising(brief, name):
                    if name not in self.finished and number not in followed and self._patience > 0:
                        followed.add(number)
                        self._follow(settings[number], set(wanted) - self.finished)

    def _follow(self, setting: _Setting, wanted: set[str]) -> None:
        """Keep a setting up while some counter is on its way, and add a run if one came through."""
        gap, most = _FIRST_GAP, min(_MOST_CYCLES, self._room // len(setting.cycle))
        # The cycle at which each counter was through, and those that have wrapped anywhere.
        through: dict[str, int] = {}
        returned: set[str] = set()
        patience = self._patience
        while gap * _SAMPLES <= most:
            (courses,) = self._courses([setting], _SAMPLES, gap) or [{}]
            courses = {name: each for name, each in courses.items() if name not in returned}
            returned |= {name for name, each in courses.items() if each.returned_at}
            for name, course in courses.items():
                if course.ended_at and 2 * course.span >= self._counters[name].top:
                    through[name] = course.ended_at * gap
                elif course.is_even and gap >= _SURE_GAP and course.due_at * gap < most:
                    # The longest trial would cost as much as the run itself.
                    through[name] = math.ceil(course.due_at + 1) * gap
            due = [each.due_at * gap for each in courses.values() if 0 < each.due_at * gap < most]
            if not due or wanted <= through.keys() | returned:
                break
            needed = math.ceil(max(due) * _MARGIN / _SAMPLES)
            longer = min(max(needed, gap + gap // 4), gap * _GROWTH, most // _SAMPLES)
            if longer <= gap:
                break
            gap = longer
        if ends := [through[name] for name in wanted & through.keys()]:
            self.finished |= {name for name, end in through.items() if end <= max(ends)}
            self._patience = patience
            self._room -= max(ends) * len(setting.cycle)
            self.words += self._run(setting, max(ends), min(3 * gap, max(ends)))

    def _run(self, setting: _Setting, cycles: int, last: int) -> list[int]:
        """In its `last` cycles the counter pauses at each value, its top included."""
        ending = setting.cycle + self._pause(setting)
        tail = random_phase(self._interface, self._chance, _TAIL_STEPS)
        steady = setting.start + setting.cycle * (cycles - last)
        return steady + ending * (last + 2) + words_of(self._interface, [tail])

    def _pause(self, setting: _Setting) -> list[int]:
        """A cycle with one input turned over, which holds some counters and disturbs none."""
        masks = map(self._interface.mask, self._switches)
        pauses = [[], *([word ^ mask for word in setting.cycle] for mask in masks)]
        paused = [_Setting(setting.start, setting.cycle + pause) for pause in pauses]
        values = self._values(paused, _BRIEF_SAMPLES, _BRIEF_GAP) if self._switches else []
        # An input may take effect a cycle late, so only the later moves are compared.
        moves = [
            {name: [new - old for old, new in pairwise(each[1:])] for name, each in found.items()}
            for found in values
        ]
        for pause, found in zip(pauses[1:], moves[1:], strict=False):
            if found == moves[0]:
                return pause
        return []

    def _courses(self, settings: list[_Setting], samples: int, gap: int) -> list[dict[str, Course]]:
        return [
            {name: course_of(values, self._counters[name]) for name, values in found.items()}
            for found in self._values(settings, samples, gap)
        ]

    def _values(
        self, settings: list[_Setting], samples: int, gap: int
    ) -> list[dict[str, list[int]]]:
        """For each setting, the known counters' values at the start and after each `gap` cycles."""
        words: list[int] = []
        steps: list[int] = []
        for start, cycle in settings:
            first = len(words) + len(start) - 1
            steps += [first + number * gap * len(cycle) for number in range(samples + 1)]
            words += start + cycle * (samples * gap)
        self._patience -= len(words)
        seen, found = self._sample(words, steps), []
        for end in range(samples + 1, len(seen) + 1, samples + 1):
            values = {}
            for name, counter in self._counters.items():
                levels = [each[name] for each in seen[end - samples - 1 : end]]
                if all((each.ones | each.zeros) & counter.mask == counter.mask for each in levels):
                    values[name] = [each.ones & counter.mask for each in levels]
            found.append(values)
        return found

    def _plain_settings(self) -> Iterator[_Setting]:
        """Mixes of the 1-bit inputs. The wider ones are at their largest, as a period should be."""
        switches = self._switches
        mixes = list(product((1, 0), repeat=min(len(switches), _MOST_ENUMERATED)))
        if len(switches) > _MOST_ENUMERATED:
            lone = [None, *switches[:_RANDOM_SETTINGS]]
            mixes = [tuple(n ^ (name == one) for name in switches) for one in lone for n in (1, 0)]
        largest = {port.name: 2**port.width - 1 for port in self._interface.data}
        for mix in mixes:
            values = largest | dict(zip(switches, mix, strict=True))
            yield self._setting(values, values)

    def _random_settings(self) -> Iterator[_Setting]:
        """Other values, after a first cycle that differs in one input, as a load does."""
        chance, data = self._chance, self._interface.data
        for number in range(_RANDOM_SETTINGS if data else 0):
            first = {port.name: 2**port.width - 1 for port in data}
            for port in data:
                if port.width == 1 or (number % 2 and chance.random() < 0.5):
                    first[port.name] = held_style(self._interface, port, chance).value
            port = chance.choice(data)
            later = chance.getrandbits(port.width) if port.width > 1 else 1 - first[port.name]
            yield self._setting(first, first | {port.name: later})

    def _pulsed_settings(self) -> Iterator[_Setting]:
        """One input goes up and down, for a counter of its edges."""
        plain = list(self._plain_settings())
        choices = list(product(plain, map(self._interface.mask, self._switches)))
        for (start, cycle), mask in self._chance.sample(
            choices, min(len(choices), _RANDOM_SETTINGS)
        ):
            yield _Setting(start, cycle + [word ^ mask for word in cycle])

    def _setting(self, first: dict[str, int], later: dict[str, int]) -> _Setting:
        interface = self._interface

        def cycle(values: dict[str, int]) -> list[int]:
            values = values | {name: 1 - level for name, level in interface.resets.items()}
            styles = {name: Style("held", value) for name, value in values.items()}
            return words_of(interface, [Phase(self._steps_in_a_cycle, 0, styles)])

        reset = words_of(interface, [reset_phase(interface)]) if interface.resets else []
        return _Setting(reset + cycle(first) + cycle(later), cycle(later))


def _most_promising(brief: list[dict[str, Course]], name: str) -> list[int]:
    """The settings under which a counter goes fastest, or else under which most others move."""

    def promise(number: int) -> tuple[float, int]:
        own = brief[number].get(name, Course())
        others = [each for each in brief[number].values() if each.due_at or each.returned_at]
        return own.speed, 0 if own.speed or own.ended_at else len(others)

    ranked = sorted(range(len(brief)), key=promise, reverse=True)
    return [number for number in ranked[:_MOST_FOLLOWED] if any(promise(number))]
