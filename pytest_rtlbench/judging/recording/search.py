"""Searching for stimulus that moves what random stimulus has not moved in the reference.

An episode is a few phases after a reset. Those that reach something new are kept and varied. The
search is bounded by counts and not by time, so every machine finds the same.
"""

from collections.abc import Callable
from itertools import accumulate
from operator import or_
from random import Random
from typing import NamedTuple

from pytest_rtlbench.judging.recording.interface import Interface
from pytest_rtlbench.judging.recording.stimulus import (
    Phase,
    Style,
    fields_for,
    held_style,
    random_phase,
    random_style,
    reset_phase,
)

# For each of several lists of phases, played one after another: the features of each phase.
Measure = Callable[[list[list[Phase]]], list[list[int]]]

_LENGTHS = (2, 2, 4, 8, 16, 32, 32, 64, 128)
_STEADY_STEPS, _TAIL_STEPS = 640, 48
_ROUNDS = 48


class Budget(NamedTuple):
    """Numbers of steps."""

    in_all: int
    # The search ends once this many in a row have found nothing.
    patience: int
    # For the episodes that join the recording.
    kept: int


class Episode(NamedTuple):
    """Phases that follow a reset, and the features that they reach."""

    phases: tuple[Phase, ...]
    features: int = 0

    @property
    def steps(self) -> int:
        return sum(phase.steps for phase in self.phases)


class Search:
    """One search, for one reference."""

    def __init__(self, interface: Interface, measure: Measure, seed: int) -> None:
        self._interface, self._measure, self._chance = interface, measure, Random(seed)
        self._opening = [reset_phase(interface, seed)] if interface.resets else []
        self._kept: list[Episode] = []
        self._seen = 0
        # By input and level: how many features the phases that held it there had, and their number.
        self._liveliness: dict[tuple[str, int], tuple[int, int]] = {}
        # Episodes that have just found something, and may find more if they go on for longer.
        self._promising: list[Episode] = []

    def run(self, reached: int, everything: int, budget: Budget) -> list[Phase]:
        """The phases to play after stimulus that has `reached` some features."""
        spent = last_find = 0
        while spent < budget.in_all and spent - last_find < budget.patience:
            if not everything & ~reached & ~self._seen:
                break
            batch = self._batch(max(budget.in_all // _ROUNDS // 2, 600), budget.kept // 2)
            before = self._seen
            self._try(batch)
            spent += sum(episode.steps for episode in batch)
            if self._seen != before:
                last_find = spent
        return self._chosen(reached, budget.kept)

    def _batch(self, steps: int, longest: int) -> list[Episode]:
        batch, self._promising = list(map(self._stretched, self._promising)), []
        batch = [episode for episode in batch if episode.steps <= longest]
        while steps > 0:
            episode = self._candidate()
            if episode.steps <= longest:
                batch.append(episode)
            steps -= episode.steps
        return batch

    def _try(self, batch: list[Episode]) -> None:
        results = self._measure([[*self._opening, *episode.phases] for episode in batch])
        for episode, by_phase in zip(batch, results, strict=False):
            for phase, found in zip(episode.phases, by_phase[len(self._opening) :], strict=True):
                self._note_liveliness(phase, found.bit_count())
            so_far = list(accumulate(by_phase[len(self._opening) :], or_))
            if so_far and so_far[-1] & ~self._seen:
                # The phases after the last find are of no use.
                last = [each & ~self._seen for each in so_far].index(so_far[-1] & ~self._seen)
                self._seen |= so_far[last]
                self._kept.append(Episode(episode.phases[: last + 1], so_far[last]))
                self._promising.append(self._kept[-1])

    def _note_liveliness(self, phase: Phase, features: int) -> None:
        for name, style in phase.styles.items() if phase.steps >= 16 else ():
            if style.kind == "held" and style.value < 2:
                total, count = self._liveliness.get((name, style.value), (0, 0))
                self._liveliness[name, style.value] = total + features, count + 1

    def _livelier_level(self, name: str) -> int:
        """The level at which more happens, such as 1 for a valid signal."""
        low, high = (self._liveliness.get((name, level), (0, 1)) for level in (0, 1))
        return int(high[0] * low[1] > low[0] * high[1])

    def _candidate(self) -> Episode:
        chance = self._chance
        draw = chance.random()
        if not self._kept or draw < 0.15:
            return Episode(tuple(self._new_phase() for _ in range(chance.randint(1, 4))))
        # Later finds lie deeper, and short episodes are cheaper to vary.
        weights = [(n + 4) / (episode.steps + 64) for n, episode in enumerate(self._kept)]
        phases = chance.choices(self._kept, weights)[0].phases
        if draw < 0.4:
            return Episode((*phases, *(self._new_phase() for _ in range(chance.randint(1, 3)))))
        if draw < 0.65:
            more = self._restyled(phases[-1])._replace(steps=chance.choice(_LENGTHS))
            return Episode((*phases, more))
        if draw < 0.9:
            place = chance.randrange(len(phases))
            return Episode((*phases[:place], self._restyled(phases[place]), *phases[place + 1 :]))
        return Episode((*phases[: -chance.randint(1, len(phases))], self._steady(phases[-1])))

    def _new_phase(self) -> Phase:
        """Half of them are quiet: most inputs stay as they are, so the design can do its work."""
        chance, interface = self._chance, self._interface
        phase = random_phase(interface, chance, chance.choice(_LENGTHS))
        if chance.random() < 0.5:
            for port in interface.data:
                if chance.random() < 0.7:
                    phase.styles[port.name] = held_style(interface, port, chance)
        return phase

    def _restyled(self, phase: Phase) -> Phase:
        chance, interface, styles = self._chance, self._interface, dict(phase.styles)
        ports = [port for port in interface.inputs if port.name in styles]
        for port in chance.sample(ports, min(len(ports), chance.randint(0, 2))):
            draw = held_style if chance.random() < 0.5 else random_style
            styles[port.name] = draw(interface, port, chance)
        return phase._replace(styles=styles, seed=chance.getrandbits(32))

    def _steady(self, phase: Phase) -> Phase:
        """A long run of one kind of traffic, as a long packet or a full buffer needs."""
        chance, styles = self._chance, dict(phase.styles)
        for port in self._interface.data:
            constants = [field.value for field in fields_for(self._interface, port)]
            draw = chance.random()
            if port.width == 1:
                styles[port.name] = Style("held", self._livelier_level(port.name) ^ (draw < 0.2))
            elif constants and draw < 0.5:
                styles[port.name] = Style("held", chance.choice(constants))
            elif draw < 0.75:
                styles[port.name] = held_style(self._interface, port, chance)
        return phase._replace(steps=_STEADY_STEPS, styles=styles)

    def _stretched(self, episode: Episode) -> Episode:
        *before, last = episode.phases
        return Episode((*before, last._replace(steps=max(2 * last.steps, 64))))

    def _chosen(self, reached: int, room: int) -> list[Phase]:
        """The latest episodes come first, since they often reach all that their parents did."""
        phases: list[Phase] = []
        for episode in reversed(self._kept):
            if episode.features & ~reached and episode.steps <= room:
                reached |= episode.features
                # What was reached inside needs time, and other inputs, to show at the outputs.
                tail = self._tail(episode.steps)
                phases += [*self._opening, *episode.phases, tail]
                room -= episode.steps + tail.steps
        return phases

    def _tail(self, after: int) -> Phase:
        steps = _TAIL_STEPS + after // 16 * 2
        plain = random_phase(self._interface, self._chance, steps)
        plain.styles.update({port.name: Style("random") for port in self._interface.data})
        return plain
