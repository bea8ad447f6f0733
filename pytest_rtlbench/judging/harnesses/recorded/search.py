"""Searching for stimulus that moves what random stimulus has not moved in the reference.

An episode is a few phases after a reset. Those that reach something new are kept and varied. The
search is bounded by counts and not by time, so every machine finds the same.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate
from operator import or_
from random import Random
from typing import NamedTuple

from pytest_rtlbench.judging.harnesses.recorded.coverage import Coverage
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.stimulus import (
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
_BRIEF_STEPS, _STEADY_STEPS, _TAIL_STEPS = 64, 640, 48
_ROUNDS = 48
_MOST_ENUMERATED, _LIVELY, _MOST_CONSTANTS, _MOST_STEADY_RUNS = 6, 4, 3, 12


class Budget(NamedTuple):
    """The numbers of steps that a search may use."""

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

    def __init__(
        self, interface: Interface, coverage: Coverage, measure: Measure, seed: int
    ) -> None:
        self._coverage = coverage
        self._interface, self._measure, self._chance = interface, measure, Random(seed)
        self._opening = [reset_phase(interface, seed)] if interface.resets else []
        self._kept: list[Episode] = []
        self._seen = 0
        # The levels of the 1-bit inputs at which the most goes on, such as valid and ready high.
        self._lively: list[dict[str, Style]] = [{}]
        # Episodes that have just found something, and may find more if they go on for longer.
        self._promising: list[Episode] = []

    @property
    def reached(self) -> int:
        """The features that it has found."""
        return self._seen

    def run(self, reached: int, budget: Budget) -> list[Phase]:
        """The phases to play after stimulus that has `reached` some features."""
        spent = last_find = 0
        if (
            self._coverage.everything & ~reached
            and self._interface.clocks
            and budget.patience >= _STEADY_STEPS
        ):
            spent = last_find = self._try_steady_traffic(min(budget.patience, budget.in_all // 2))
        while spent < budget.in_all and spent - last_find < budget.patience:
            if not self._coverage.everything & ~reached & ~self._seen:
                break
            batch = self._batch(max(budget.in_all // _ROUNDS // 2, 600), budget.kept // 2)
            before = self._seen
            self._try(batch)
            spent += sum(episode.steps for episode in batch)
            if self._seen != before:
                last_find = spent
        if self._interface.clocks and (still := self._coverage.outputs & ~reached & ~self._seen):
            self._try_a_pulse_and_silence(still, budget.in_all // 4)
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
        results = self._measure([[*self._opening, *each.phases] for each in batch]) if batch else []
        for episode, by_phase in zip(batch, results, strict=False):
            so_far = list(accumulate(by_phase[len(self._opening) :], or_))
            if so_far and so_far[-1] & ~self._seen:
                # The phases after the last find are of no use.
                last = [each & ~self._seen for each in so_far].index(so_far[-1] & ~self._seen)
                self._seen |= so_far[last]
                self._kept.append(Episode(episode.phases[: last + 1], so_far[last]))
                self._promising.append(self._kept[-1])

    def _try_steady_traffic(self, steps: int) -> int:
        """Holds the inputs still, as a long packet or a full buffer needs. Returns its steps.

        Many settings are tried briefly. Those under which something is still counting go on.
        """
        settings = self._steady_settings()
        settings = self._chance.sample(settings, min(len(settings), steps // 2 // _BRIEF_STEPS))
        half = _BRIEF_STEPS // 2
        brief = [
            [*self._opening, self._plain(half, each), self._plain(half, each)] for each in settings
        ]
        results = self._measure(brief)
        moving = [self._coverage.moving_bits(found[-1]) for found in results]
        liveliest = sorted(range(len(results)), key=lambda n: -moving[n])[:_LIVELY]
        narrow = {port.name for port in self._interface.data if port.width == 1}
        self._lively = [
            {k: v for k, v in settings[n].items() if k in narrow} for n in liveliest
        ] or [{}]
        late = {n: found[-1] & ~found[-2] for n, found in enumerate(results) if moving[n]}
        runs, covered = list[Episode](), 0
        while any(late.values()) and len(runs) < min(
            steps // 2 // _STEADY_STEPS, _MOST_STEADY_RUNS
        ):
            # Each next one counts in the most places where none before it does.
            best = max(
                late, key=lambda n: ((late[n] & ~covered).bit_count(), bool(late[n]), moving[n])
            )
            covered |= late.pop(best)
            runs.append(Episode((self._plain(_STEADY_STEPS, settings[best]),)))
        self._try(runs)
        return len(brief) * _BRIEF_STEPS + len(runs) * _STEADY_STEPS

    def _try_a_pulse_and_silence(self, still: int, steps: int) -> None:
        """One input is raised while the rest are 0, as when a timer is loaded and left to run.

        Only an episode that moves an output which was `still` is kept.
        """
        interface = self._interface
        silent = {port.name: Style("held", 0) for port in interface.data}
        silent |= {name: Style("held", 1 - level) for name, level in interface.resets.items()}
        silence, cycle = Phase(_STEADY_STEPS, 0, silent), 2 * len(interface.clocks)
        pulses = [
            Phase(cycle, 0, silent | {port.name: Style("held", 2**port.width - 1)})
            for port in sorted(interface.data, key=lambda port: port.width)
        ][: steps // _STEADY_STEPS]
        episodes = [[*self._opening, pulse, silence] for pulse in pulses]
        for pulse, by_phase in zip(pulses, self._measure(episodes) if pulses else [], strict=False):
            features = by_phase[-2] | by_phase[-1]
            if features & still:
                still &= ~features
                self._kept.append(Episode((pulse, silence), features))

    def _steady_settings(self) -> list[dict[str, Style]]:
        """Each mix of levels of the 1-bit inputs, with the wider ones' constants in turn."""
        chance, data = self._chance, self._interface.data
        names = [port.name for port in data if port.width == 1]
        numbers: Sequence[int] = range(2 ** len(names))
        if len(names) > _MOST_ENUMERATED:
            numbers = [chance.getrandbits(len(names)) for _ in range(2**_MOST_ENUMERATED)]
        constants = {
            port.name: sorted(
                {field.value for field in fields_for(self._interface, port)}, reverse=True
            )
            or [chance.getrandbits(port.width)]
            for port in data
            if port.width > 1
        }
        turns = min(max(map(len, constants.values()), default=1), _MOST_CONSTANTS)
        return [
            {name: Style("held", number >> place & 1) for place, name in enumerate(names)}
            | {
                name: Style("held", values[turn % len(values)])
                for name, values in constants.items()
            }
            for turn in range(turns)
            for number in numbers
        ]

    def _plain(self, steps: int, styles: dict[str, Style]) -> Phase:
        """The other inputs are random, and the clocks take turns."""
        phase = random_phase(self._interface, self._chance, steps)
        phase.styles.update({port.name: Style("random") for port in self._interface.data} | styles)
        return phase._replace(clock_rates=())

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
        if len(interface.resets) > 1 and chance.random() < 0.1:
            name = chance.choice(list(interface.resets))
            phase.styles[name] = Style("rare", 1 - interface.resets[name])
        return phase

    def _restyled(self, phase: Phase) -> Phase:
        chance, interface, styles = self._chance, self._interface, dict(phase.styles)
        ports = [port for port in interface.inputs if port.name in styles]
        for port in chance.sample(ports, min(len(ports), chance.randint(0, 2))):
            draw = held_style if chance.random() < 0.5 else random_style
            styles[port.name] = draw(interface, port, chance)
        return phase._replace(styles=styles, seed=chance.getrandbits(32))

    def _steady(self, phase: Phase) -> Phase:
        styles = phase.styles | self._chance.choice(self._lively)
        return self._restyled(phase._replace(steps=_STEADY_STEPS, styles=styles))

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
                phases += [*self._opening, *episode.phases, *tail]
                room -= episode.steps + sum(phase.steps for phase in tail)
        return phases

    def _tail(self, after: int) -> list[Phase]:
        lively = self._plain(_TAIL_STEPS // 2 + after // 16 * 2, self._chance.choice(self._lively))
        return [self._plain(_TAIL_STEPS, {}), lively]
