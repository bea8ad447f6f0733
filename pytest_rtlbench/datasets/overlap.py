"""Finding a benchmark's problems in training data."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy

from pytest_rtlbench.datasets.fingerprints import CODE, WORDS, View, code_tokens, fingerprints
from pytest_rtlbench.datasets.solutions import Solutions
from pytest_rtlbench.datasets.training_data import TrainingRow, training_rows
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.problems import LineProblem, Problem
from pytest_rtlbench.records import Key
from pytest_rtlbench.suites.base import Suite

# Everyone writes a shorter design alike, so only its description can give it away.
FEWEST_TOKENS = 50
_FEWEST_RUNS_OF_WORDS = 3
# A row must hold this share of a problem's runs, within twice the problem's length.
_SHARE = 0.85
# A run of words that more of a suite's problems have is a stock phrase.
_MOST_PROBLEMS_WITH_A_PHRASE = 3
# Each problem is looked up by its rarest runs, and only then compared in full.
_ANCHORS = 12
_BATCH_CHARACTERS = 1 << 20


class Leak(NamedTuple):
    """A problem, and a row of training data that holds it."""

    suite: str
    task_id: str
    file: str
    row: int
    # "code", "description", "lines" or "solves".
    matched: str
    share: float
    # The two texts, for showing side by side.
    problem_text: str
    row_text: str
    # How a module's ports were connected, as in "a=x, y=z", unless that was by their names.
    wiring: str = ""


class Unknown(NamedTuple):
    """A problem, and a row of training data that may or may not solve it."""

    suite: str
    # Empty where it stands for several problems of the suite.
    task_id: str
    file: str
    row: int
    reason: str


class _Target(NamedTuple):
    """A problem's code or words, as the fingerprints of their runs."""

    key: Key
    matched: str
    text: str
    runs: Any
    length: int


class _Index:
    """An index from fingerprints to the targets that have them."""

    def __init__(self, view: View, targets: list[_Target], least_share: float = _SHARE) -> None:
        self._least_share = least_share
        self.view, self._targets = view, targets
        uses = Counter(run for target in targets for run in target.runs.tolist())
        self._by_anchor: dict[int, list[int]] = defaultdict(list)
        for number, target in enumerate(targets):
            # Among equally rare runs, the order of the hashes spreads the anchors over the text.
            for run in sorted(target.runs.tolist(), key=uses.__getitem__)[:_ANCHORS]:
                self._by_anchor[run].append(number)
        self._maybe = numpy.zeros(1 << 24, dtype=bool)
        self._maybe[_slots(numpy.array(list(self._by_anchor), dtype=numpy.int64))] = True

    def matches(self, runs: Any) -> Iterator[tuple[_Target, float]]:
        hits = set(runs[self._maybe[_slots(runs)]].tolist())
        counts = Counter(number for run in hits for number in self._by_anchor.get(run, ()))
        for number, count in counts.items():
            target = self._targets[number]
            if (
                4 * count >= min(len(target.runs), _ANCHORS)
                and (share := _share(target, runs)) >= self._least_share
            ):
                yield target, share


def _slots(runs: Any) -> Any:
    return (runs ^ (runs >> 32)) & ((1 << 24) - 1)


def _share(target: _Target, runs: Any) -> float:
    """The largest share of the target's runs that stand close together in a row."""
    places = numpy.flatnonzero(numpy.isin(runs, target.runs))
    ends = numpy.searchsorted(places, places + 2 * target.length)
    start = int(numpy.argmax(ends - numpy.arange(len(places))))
    return len(numpy.unique(runs[places[start : ends[start]]])) / len(target.runs)


def find_overlap(
    paths: Iterable[Path],
    suites: Iterable[Suite],
    judge: Judge,
    on_unknown: Callable[[Unknown], None],
) -> Iterator[Leak]:
    """Yield each problem and row that holds it, and pass on each search that has no result.

    It reads the data a batch at a time, so its size does not matter.
    """
    rows = (row for path in paths for row in training_rows(path))
    return overlap_in(rows, suites, judge, on_unknown)


def overlap_in(
    rows: Iterable[TrainingRow],
    suites: Iterable[Suite],
    judge: Judge,
    on_unknown: Callable[[Unknown], None],
) -> Iterator[Leak]:
    """Do as `find_overlap` does, for rows that need not be in a file."""
    suites = list(suites)
    solutions, by_name = Solutions(suites, judge), {suite.name: suite for suite in suites}
    indexes = [
        _Index(CODE, [target for suite in suites for target in _code_targets(suite)]),
        _Index(WORDS, [target for suite in suites for target in _word_targets(suite)]),
    ]
    for batch in _batches(rows):
        views = [fingerprints([row.text for row in batch], index.view) for index in indexes]
        by_text = [
            _text_finds(row, indexes, runs) for row, *runs in zip(batch, *views, strict=True)
        ]
        # A module's header may be in a row's prompt, and its body in the reply.
        texts = [list(dict.fromkeys([*row.parts, row.text])) for row in batch]
        results = solutions.results(list(zip(texts, map(set, by_text), strict=True)))
        for row, found, result in zip(batch, by_text, results, strict=True):
            for (name, task_id), (code, wiring) in result.solved.items():
                reference = by_name[name].problems[task_id].required_reference().source
                find = Leak(
                    name, task_id, row.file, row.number, "solves", 1.0, reference, code, wiring
                )
                found.setdefault((name, task_id), find)
            for (name, task_id), reason in result.unknown.items():
                if (name, task_id) not in found:
                    on_unknown(Unknown(name, task_id, row.file, row.number, reason))
            yield from sorted(found.values())


def _text_finds(row: TrainingRow, indexes: list[_Index], row_runs: list[Any]) -> dict[Key, Leak]:
    """Return the problems whose code or words a row holds, given its runs for each index."""
    found: dict[Key, Leak] = {}
    for index, runs in zip(indexes, row_runs, strict=True):
        for target, share in index.matches(runs):
            find = Leak(
                *target.key, row.file, row.number, target.matched, share, target.text, row.text
            )
            found.setdefault(target.key, find)
    return found


def _batches(rows: Iterable[TrainingRow]) -> Iterator[list[TrainingRow]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len(row.text) + 100
        if size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def code_in(
    rows: Iterable[TrainingRow], codes: dict[Key, str], least_share: float
) -> Iterator[Leak]:
    """Yield each of these pieces of code with each row that holds it. Nothing is simulated."""
    index = _Index(CODE, list(_targets_of(codes)), least_share)
    for batch in _batches(rows):
        for row, runs in zip(batch, fingerprints([row.text for row in batch], CODE), strict=True):
            yield from _text_finds(row, [index], [runs]).values()


def _code_targets(suite: Suite) -> Iterator[_Target]:
    problems = [each for each in suite.designs() if each.reference]
    return _targets_of({(suite.name, each.task_id): telling_code(each) for each in problems})


def _targets_of(texts: dict[Key, str]) -> Iterator[_Target]:
    texts = {key: text for key, text in texts.items() if len(code_tokens(text)) > FEWEST_TOKENS}
    for (key, text), runs in zip(
        texts.items(), fingerprints(list(texts.values()), CODE), strict=True
    ):
        yield _Target(key, "code", text, numpy.unique(runs), len(runs))


def telling_code(problem: Problem) -> str:
    """A long design's body is enough, and training data often holds only that."""
    reference = problem.required_reference()
    code = f"{reference.header}\n{reference.code}"
    body = code.partition(");")[2]
    return body if len(code_tokens(body)) > 2 * FEWEST_TOKENS else code


def _word_targets(suite: Suite) -> Iterator[_Target]:
    problems = list(suite.problems.values())
    texts = [f"{p.question}\n{p.target if isinstance(p, LineProblem) else ''}" for p in problems]
    all_runs = fingerprints(texts, WORDS)
    uses = Counter(run for runs in all_runs for run in set(runs.tolist()))
    for problem, text, runs in zip(problems, texts, all_runs, strict=True):
        own = sorted({run for run in runs.tolist() if uses[run] <= _MOST_PROBLEMS_WITH_A_PHRASE})
        if len(own) >= _FEWEST_RUNS_OF_WORDS:
            matched = "description" if suite.has_designs else "lines"
            yield _Target((suite.name, problem.task_id), matched, text, numpy.array(own), len(runs))
