"""--rtlbench-samples=auto: drawing and judging samples in rounds, until the gates are decided.

A decision sees only whole rounds, and the schedule depends only on the baseline and the seed. So
neither the order in which replies arrive nor the number of workers can change it.
"""

import queue
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing
from itertools import count
from typing import Any

from msgspec.structs import replace

from pytest_rtlbench.judging.judge import Judge, judge_settings
from pytest_rtlbench.judging.tasks import Task, TaskResult, judge_task
from pytest_rtlbench.records import Key
from pytest_rtlbench.runs.run import Run
from pytest_rtlbench.support.machine import cores
from pytest_rtlbench.support.text import plural

# Once this share of a round is judged, it shows well enough whether another will be needed.
_NEARLY_DONE = 0.9


class Rounds:
    """The rounds of a run that has been started. They are judged here, on all cores."""

    def __init__(self, run: Run) -> None:
        assert run.live and run.results and run.schedule
        self._run, self._live, self._schedule = run, run.live, run.schedule
        self._suites = run.results.summary.suites
        # For each item that was drawn, all its answers and their verdicts.
        self.judged: dict[Key, tuple[Task, TaskResult]] = {}
        self.faults: dict[Key, BaseException] = {}

    def draw(self, tell: Callable[[str], None]) -> None:
        """A fault ends the rounds, and leaves the run incomplete."""
        undecided = list(self._schedule)
        threads = ThreadPoolExecutor(cores())
        with closing(Judge(judge_settings(self._run.settings))) as judge:
            try:
                for number in count():
                    self._play(number, undecided, threads, judge)
                    if self.faults:
                        return
                    played, undecided = undecided, self._still_undecided(undecided, number)
                    for name in played:
                        tell(self._progress(name, number, goes_on=name in undecided))
                        if name not in undecided:
                            self._close(name, number)
                    if not undecided:
                        self._run.has_rounds_left = False
                        return
            finally:
                self._run.stop_asking()
                threads.shutdown(wait=False, cancel_futures=True)

    def _play(self, number: int, names: list[str], threads: Executor, judge: Judge) -> None:
        wanted = self._further(names, number)
        for name in names:
            self._suites[name].stopped_early = number + 1 < len(self._schedule[name])
        self._live.order(wanted)
        # These take the slots that the round's last replies leave free, and may be wasted.
        self._live.order(self._head_start(names, number + 1))
        done: queue.SimpleQueue[tuple[Key, Future[Any]]] = queue.SimpleQueue()

        def watch(key: Key, future: Future[Any]) -> None:
            future.add_done_callback(lambda _: done.put((key, future)))

        for key, samples in wanted.items():
            watch(key, self._live.replies(key, samples))
        tasks: dict[Key, Task] = {}
        finished = 0
        while finished < len(wanted):
            # Each item comes twice: with its replies, and then with its verdicts.
            key, future = done.get()
            try:
                if key not in tasks:
                    tasks[key] = self._run.task(key, future)
                    watch(key, threads.submit(self._judge, judge, key, tasks[key]))
                    continue
                self._run.record(key, future.result())
                self.judged[key] = tasks[key], future.result()
            except Exception as error:
                self.faults[key] = error
            finished += 1
            if finished == int(_NEARLY_DONE * len(wanted)) and not self.faults:
                # One slow reply or simulation must not leave the server idle.
                self._live.order(self._further(self._still_undecided(names, number), number + 1))

    def _further(self, names: Iterable[str], number: int) -> dict[Key, int]:
        """The items that this round gives more samples, with how many they have then."""
        return {
            (name, task_id): samples
            for name in names
            for counts in self._schedule[name][number : number + 1]
            for task_id, samples in counts.items()
            if samples > self._before((name, task_id), number)
        }

    def _before(self, key: Key, number: int) -> int:
        """The samples that an item has when that round begins."""
        return self._schedule[key[0]][number - 1].get(key[1], 0) if number else 0

    def _head_start(self, names: list[str], number: int) -> dict[Key, int]:
        """A round's first requests, one for each slot."""
        first, room = {}, self._live.concurrency
        for key, samples in self._further(names, number).items():
            if not room:
                break
            more = min(samples - self._before(key, number), room)
            first[key] = self._before(key, number) + more
            room -= more
        return first

    def _judge(self, judge: Judge, key: Key, task: Task) -> TaskResult:
        """Only the answers that no earlier round has judged."""
        if key not in self.judged:
            return judge_task(judge, task)
        earlier = self.judged[key][1]
        known = len(earlier.verdicts)
        further = judge_task(
            judge,
            replace(
                task,
                answers=task.answers[known:],
                first_turns={n: answer for n, answer in task.first_turns.items() if n >= known},
                reference="trust",
                # With no reference, only a passing sample can show some weaknesses of a test.
                assesses=task.assesses and not task.problem.reference,
            ),
        )
        return replace(
            earlier,
            verdicts=earlier.verdicts + further.verdicts,
            first_turns=earlier.first_turns | further.first_turns,
            assessment=further.assessment if further.assessment.weak else earlier.assessment,
        )

    def _still_undecided(self, names: list[str], number: int) -> list[str]:
        """Those of the suites for which another round is left, and could decide a gate."""
        needy = {gate.change.suite for gate in self._run.baseline_gates() if gate.needs_more()}
        return [name for name in names if name in needy and number + 1 < len(self._schedule[name])]

    def _close(self, name: str, number: int) -> None:
        rounds = self._schedule[name]
        self._suites[name].selected = len(rounds[number])
        self._live.withdraw((name, task_id) for task_id in rounds[-1])

    def _progress(self, name: str, number: int, *, goes_on: bool) -> str:
        samples = plural(sum(self._schedule[name][number].values()), "sample")
        outcome = "not decided yet" if goes_on else self._outcome(name)
        return f"{name}, round {number + 1}: {samples} so far, {outcome}"

    def _outcome(self, name: str) -> str:
        states = {gate.status for gate in self._run.baseline_gates() if gate.change.suite == name}
        return "more samples would not decide it" if "inconclusive" in states else "decided"
