"""Making a recording: stimulus is drawn and searched for, and the outputs are written down."""

import zlib
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from pytest_rtlbench.judging.harnesses.recorded.conditions import Conditions
from pytest_rtlbench.judging.harnesses.recorded.coverage import Coverage, Levels
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.long_runs import LongRuns
from pytest_rtlbench.judging.harnesses.recorded.power_up import first_values, power_up_stimulus
from pytest_rtlbench.judging.harnesses.recorded.ranges import Range, ranges_of, with_fields
from pytest_rtlbench.judging.harnesses.recorded.recording import (
    Recording,
    columns,
    moves,
    only_first_values,
)
from pytest_rtlbench.judging.harnesses.recorded.reference import Reference
from pytest_rtlbench.judging.harnesses.recorded.search import Budget, Search
from pytest_rtlbench.judging.harnesses.recorded.stimulus import (
    Phase,
    is_exhaustive,
    random_phase,
    random_stimulus,
    reset_phase,
    words_of,
)
from pytest_rtlbench.judging.harnesses.recorded.stored_stimulus import stored_words
from pytest_rtlbench.judging.harnesses.recorded.weakness import weakness
from pytest_rtlbench.records import Verdict
from pytest_rtlbench.simulators.base import DesignError, Run

# A recording has fewer steps where its ports are so wide that it would be larger than this.
_MOST_BITS = 48 << 20
# In instructions of the simulator, which stand for CPU time and are the same on any machine.
_SEARCH_WORK, _KEPT_WORK = 50_000_000, 25_000_000
_LONG_WORK, _FUTILE_WORK = 160_000_000, 12_000_000
_DRIVER_LINES = 100
_MOST_KEPT_STEPS = 40_000


class _Rules(NamedTuple):
    """How the driver looks for legal inputs: among `others` words, of which `small` come first."""

    others: int = 1024
    small: int = 256
    tries: int = 4096


class Recorder:
    """A reference, compiled with the driver that records it."""

    def __init__(self, reference: Reference, interface: Interface) -> None:
        self._reference, self._interface = reference, interface
        self._testbench = testbench = reference.testbench
        self._rules = _Rules() if testbench.stimulus.legal and interface.inputs else None
        self._others = _other_words(interface, self._rules) if self._rules else b""
        conditions = Conditions(interface, testbench.stimulus)
        program = reference.compile(
            "driver.sv", interface, records=True, rules=self._rules, conditions=conditions
        )
        self._ports = next(iter(program.design_ports.values()))
        self._coverage = Coverage(program, interface, reference.player.simulator.secret)
        self._work_in_a_step = 0
        self._reports = 1 << 8 * interface.word_bytes - 1
        # The counters that a long run takes through their ranges.
        self._finished: set[str] = set()
        if trace := testbench.stimulus.trace:
            # The proof of such a reference starts at power-up, and any other with a reset.
            self._power_up = traced_words(trace, interface) if interface.powers_up_apart else []
        else:
            self._power_up = power_up_stimulus(interface, testbench.seed, self._outputs)
        self._first_values = b""

    def record(self) -> Recording:
        recording = self._with_all_stimulus()
        if not recording.expected.strip(b"x"):
            reason = "the reference's outputs are x at every step that counts"
            if not recording.steps:
                reason = "the reference ends the simulation at once"
            raise DesignError(Verdict("mismatch", f"{reason}, so any design would pass"))
        return replace(recording, at_power_up=self._at_power_up(recording))

    def _at_power_up(self, recording: Recording) -> bytes:
        """Give the outputs of the first step that come from the reference's first values."""
        interface, stimulus = self._interface, self._testbench.stimulus
        is_compared = stimulus.exact and not stimulus.once_a_cycle and not stimulus.trace
        if not interface.resets or not interface.may_have_first_values or not is_compared:
            return b""
        player, program = self._reference.player, self._coverage.program
        word, found = self._others + recording.stimulus[: interface.word_bytes], []
        for each in (program, player.simulator.without_first_values(program)):
            rows, start = self._rows(player.play(each, interface, word, self._testbench.files))
            found.append(b"".join(row[start:] for row in rows if not start or row[:1] == b"1"))
        return only_first_values(*found)

    def _with_all_stimulus(self) -> Recording:
        interface, stimulus = self._interface, self._testbench.stimulus
        room = _MOST_BITS // (interface.input_bits + interface.output_bits + 9)
        if stimulus.trace:
            return self._recording(traced_words(stimulus.trace, interface))[0]
        words = random_stimulus(interface, min(stimulus.steps, room), self._testbench.seed)
        words = self._power_up + words
        recording, reached, counters = self._recording(words)
        if recording.steps < len(words):
            return recording
        # Stored stimulus comes last and does not steer the search, so it can only add to a test.
        more = stored_words(stimulus.stored, interface, self._testbench.parameters)
        long: list[int] = []
        if stimulus.searches and not is_exhaustive(interface):
            search = Search(interface, self._coverage, self._measure, self._testbench.seed)
            found = search.run(reached, self._budget(room - len(words), bool(recording.weak)))
            more = words_of(interface, found) + more
            if counters and interface.clocks and stimulus.exact:
                long = self._long_runs(counters, reached | search.reached, room - len(words + more))
        if more or long:
            recording = self._recording(words + more + long)[0]
        return replace(recording, long_steps=max(recording.steps - len(words + more), 0))

    def _long_runs(self, counters: dict[str, Range], reached: int, room: int) -> list[int]:
        # A reference that is too large for a 16-bit count gets no more than the search may keep.
        work = _LONG_WORK if self._work <= _LONG_WORK // 2**17 else _KEPT_WORK
        room, patience = min(room, work // self._work), _FUTILE_WORK // self._work
        runs = LongRuns(self._interface, counters, self._sample, room, patience)
        registers = self._coverage.registers(reached)
        stuck = {each.name for each in registers if each.moved < each.movable}
        # A field has no measure of its own, and is stuck if its highest bit is.
        for name, counter in counters.items():
            if self._interface.activity.counters[name].field.name and not counter.has_moved_its_top:
                stuck.add(name)
        runs.find(stuck)
        self._finished = runs.finished
        return runs.words

    @property
    def _lines(self) -> int:
        return max(self._coverage.lines - _DRIVER_LINES, 1)

    @property
    def _work(self) -> int:
        """The instructions in one step."""
        # Continuous assignments and the measuring itself are not counted, and grow with size.
        return self._work_in_a_step + self._lines // 2 + 120

    def _budget(self, room: int, is_weak: bool) -> Budget:
        """A small reference gets little, and a large one as much as a few seconds allow."""
        lines, work = self._lines, self._work
        in_all = min(max(lines * lines, 12_000), _SEARCH_WORK // work)
        kept = min(in_all, _KEPT_WORK // work, _MOST_KEPT_STEPS, room)
        return Budget(in_all, in_all if is_weak else min(lines * lines // 6, in_all), kept)

    def _measure(self, episodes: list[list[Phase]]) -> list[list[int]]:
        """An episode has no result if the reference broke down in it or before it."""
        words = []
        for phase in (phase for episode in episodes for phase in episode):
            words += words_of(self._interface, [phase])
            words[-1] |= self._reports
        features = map(self._coverage.features, self._play(words)[1])
        results = [
            [found for _, found in zip(phases, features, strict=False)] for phases in episodes
        ]
        return [
            found
            for found, phases in zip(results, episodes, strict=True)
            if len(found) == len(phases)
        ]

    def _sample(self, words: list[int], steps: list[int]) -> list[dict[str, Levels]]:
        """A report tells of all steps since the last, so the step before each has one too."""
        for step in steps:
            words[step - 1] |= self._reports
            words[step] |= self._reports
        return list(map(self._levels, self._play(words)[1][1::2])) if words else []

    def _levels(self, report: bytes) -> dict[str, Levels]:
        return with_fields(self._interface.activity.counters, self._coverage.levels(report))

    def _play(self, words: list[int], *, counts_work: bool = False) -> tuple[Run, list[bytes]]:
        """Also a line of coverage for each word that asks for a report."""
        coverage = self._coverage
        stimulus = self._others + self._interface.packed(self._as_allowed(words))
        program = coverage.counting_work() if counts_work else coverage.program
        run = self._reference.player.play(program, self._interface, stimulus, self._testbench.files)
        if counts_work and run.report:
            self._work_in_a_step = int(run.stdout.split()[-1]) // len(words) + 1
        return run, run.outputs["coverage"].split(b"\n")[:-1]

    def _recording(self, words: list[int]) -> tuple[Recording, int, dict[str, Range]]:
        """Also the features that it reaches, and what it shows of the counters."""
        interface, rules = self._interface, self._rules
        reporting = [*words[:-1], words[-1] | self._reports]
        run, reports = self._play(reporting, counts_work=not self._work_in_a_step)
        rows, start = self._rows(run.finished())
        ended = ""
        if len(rows) < len(words):
            ended = f"the reference ends the simulation after {len(rows)} of {len(words)} steps"
        words = [int(row[1:start], 2) for row in rows] if rules else self._as_allowed(words)
        words, blank = words[: len(rows)], b"x" * interface.output_bits
        expected = b"".join(
            row[start:] if counts and (not rules or row.startswith(b"1")) else blank
            for row, counts in zip(rows, self._steps_that_count(words), strict=True)
        )
        expected = _floating_only_where_driven(expected, interface.output_bits)
        expected = self._with_first_values(words, expected)
        reached = self._coverage.features(reports[0]) if reports else 0
        levels = self._levels(reports[0]) if reports else {}
        counters = ranges_of(interface.activity.counters, levels)
        registers = self._coverage.registers(reached)
        weak = ended and f"{ended}: rule that input out with `legal`"
        weak = weak or weakness(interface, words, expected, registers, counters, self._finished)
        packed, optional = zlib.compress(expected, 1), self._optional_steps(expected)
        stimulus, first = interface.packed(words), self._first_values
        recording = Recording(interface, self._ports, stimulus, packed, weak, optional, first)
        return recording, reached, counters

    def _rows(self, run: Run) -> tuple[list[bytes], int]:
        """What the driver wrote at each step, and where the outputs start in such a row."""
        # With rules, each row starts with whether its inputs were legal, and what they became.
        start = 1 + 8 * self._interface.word_bytes if self._rules else 0
        written, width = run.outputs["outputs"], start + self._interface.output_bits
        return [written[at : at + width] for at in range(0, len(written), width)], start

    def _outputs(self, words: list[int]) -> bytes:
        rows, start = self._rows(self._play(words)[0])
        return b"".join(row[start:] for row in rows)

    def _with_first_values(self, words: list[int], expected: bytes) -> bytes:
        """Find the first values. Those that show during a reset count there too."""
        interface, steps = self._interface, len(self._power_up)
        if steps and not self._first_values:
            found = first_values(interface, words[:steps], self._outputs)
            # They must not count where the inputs were illegal, or where no output is read.
            pairs = zip(found, expected, strict=False)
            self._first_values = bytes(bit if bit == wanted else ord("x") for bit, wanted in pairs)
        if not steps or interface.powers_up_apart:
            return expected
        in_reset = self._first_values[: (reset_phase(interface).steps - 1) * interface.output_bits]
        return in_reset + expected[len(in_reset) :]

    def _optional_steps(self, expected: bytes) -> int:
        """The steps before the first reset, unless an output can only be seen to move with them."""
        interface = self._interface
        steps = len(self._power_up) if interface.powers_up_apart else 0
        for port in interface.outputs if steps and not self._testbench.stimulus.trace else ():
            bits = columns(interface, expected, port)
            if any(map(moves, bits)) and not any(moves(bit[steps:]) for bit in bits):
                return 0
        return steps

    def _as_allowed(self, words: list[int]) -> list[int]:
        """Some built-in problems let their inputs change less often than at every step."""
        interface, stimulus = self._interface, self._testbench.stimulus
        if not stimulus.once_a_cycle or not interface.clocks or stimulus.trace:
            return words
        first, slow = interface.mask(interface.clocks[0]), interface.mask(*stimulus.slow)
        data = 2**interface.input_bits - 1 & ~interface.mask(*interface.clocks)
        allowed, changed_at = words[:1], 0
        for step, word in enumerate(words[1:], 1):
            held = data if word & first else slow * (step - changed_at < 4)
            allowed.append(word & ~held | allowed[-1] & held)
            if (allowed[-1] ^ allowed[-2]) & slow or self._is_in_reset(allowed[-1]):
                changed_at = step
        return allowed

    def _is_in_reset(self, word: int) -> bool:
        resets = self._interface.resets.items()
        return any(word >> self._interface.offset(name) & 1 == level for name, level in resets)

    def _steps_that_count(self, words: list[int]) -> list[bool]:
        """A design need not power up as the reference does, if a reset brings both there."""
        interface, stimulus = self._interface, self._testbench.stimulus
        powered, first = len(self._power_up), 0
        if interface.resets:
            first = 2 if stimulus.trace else powered + reset_phase(interface).steps - 1
        mask = idle = 0
        if stimulus.once_a_cycle:
            mask = interface.mask(*interface.clocks[:1], *interface.resets)
            idle = interface.mask(*(name for name, level in interface.resets.items() if not level))
        return [
            not powered <= step < first and word & mask == idle for step, word in enumerate(words)
        ]


def traced_words(trace: tuple[dict[str, str], ...], interface: Interface) -> list[int]:
    return [
        sum(int(bits, 2) << interface.offset(name) for name, bits in values.items())
        for values in trace
    ]


def _other_words(interface: Interface, rules: _Rules) -> bytes:
    """What the driver may try in place of an illegal word: pairs of a mask and its new bits."""
    chance = Random(0)
    words = words_of(interface, [random_phase(interface, chance, 4) for _ in range(rules.others)])
    moved_first = interface.mask(*interface.clocks, *interface.enables)
    ports = [interface.mask(port.name) & ~moved_first for port in interface.data] or [0]
    pairs = []
    for number, word in enumerate(chance.sample(words, rules.others)):
        if number < rules.small:
            pairs += [chance.choice(ports), word]
        elif number % 16:
            pairs += [sum(ports), word if number % 16 > 1 else 0]
        else:
            pairs += [sum(ports) | interface.mask(*interface.resets), word]
    return interface.packed(pairs)


def _floating_only_where_driven(expected: bytes, width: int) -> bytes:
    """A bit that is z at some steps must float at them. One that is never driven does not count."""
    if b"z" not in expected:
        return expected
    bits = bytearray(expected)
    for bit in range(width):
        if not bits[bit::width].strip(b"xz"):
            bits[bit::width] = b"x" * (len(bits) // width)
    return bytes(bits)
