"""The Python API. Its objects hold only data, so they pickle; simulators belong to a process."""

import atexit
import os
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.config.settings import parse_settings
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.judge import Judge, JudgeSettings, Task, TaskResult, judge_line
from pytest_rtlbench.judging.limits import Limits
from pytest_rtlbench.records import Answer, Problem, Reply
from pytest_rtlbench.runs.broken_problems import broken_problems
from pytest_rtlbench.runs.evaluate import evaluate
from pytest_rtlbench.scoring.metrics import pass_at_k
from pytest_rtlbench.scoring.reward import shaped_reward
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.suites.base import Style, Suite
from pytest_rtlbench.support.machine import cores
from pytest_rtlbench.support.text import encodable, suggestion

__all__ = [
    "Benchmark",
    "Result",
    "Reward",
    "RtlbenchError",
    "evaluate",
    "load_suite",
    "pass_at_k",
    "score_lines",
]

_lock = threading.Lock()
# By process id: a forked child must not speak to its parent's simulators.
_judges: dict[tuple[int, str | None, bool], Judge] = {}


@dataclass(frozen=True)
class Result:
    """What became of one reply."""

    passed: bool
    #: pass, mismatch, syntax_error, compile_error, no_code, timeout or rejected.
    verdict: str
    #: Why it failed, in words.
    message: str
    #: The code or line that was found in the reply.
    completion: str
    #: Edit similarity from 0 to 100, for a next line.
    es: int | None = None


class Benchmark:
    """A loaded suite, from `load_suite`. Safe to use from several threads."""

    def __init__(self, suite: Suite, iverilog: str | None) -> None:
        self._suite, self._iverilog = suite, iverilog

    @property
    def task_ids(self) -> list[str]:
        return list(self._suite.problems)

    @property
    def winnable_ids(self) -> list[str]:
        """`task_ids` without those that no design can pass. Your own references are run to tell."""
        broken = broken_problems(self._suite, self.task_ids, _judge(self._iverilog))
        return [task_id for task_id in self.task_ids if task_id not in broken]

    @property
    def strong_ids(self) -> list[str]:
        """`winnable_ids` without the weak problems, whose tests cannot be trusted."""
        winnable = self.winnable_ids
        if not self._suite.has_designs:
            return winnable
        simulations = _judge(self._iverilog).simulations()

        def is_weak(task_id: str) -> bool:
            testbench = self._problem(task_id).testbench
            return bool(testbench and simulations.assessment(testbench).weak)

        with ThreadPoolExecutor(cores()) as threads:
            weak = list(threads.map(is_weak, winnable))
        return [task_id for task_id, is_it in zip(winnable, weak, strict=True) if not is_it]

    def prompt(self, task_id: str) -> str:
        """The prompt that evaluation gives a base model, not cut to any context length."""
        return self._suite.prompt(self._problem(task_id), Style(shots=self._suite.entry.shots)).text

    def reference(self, task_id: str) -> str:
        """The problem's own solution, or the target line."""
        return self._problem(task_id).required_reference().code

    def check(
        self, task_id: str, reply: str, *, extract: bool = True, deep: bool = False
    ) -> Result:
        """Find the code in a raw reply and judge it. With `extract=False`, judge it as it stands.

        With `deep`, a design must pass the deep check too. A wrong answer is a Result: only a fault
        of the simulator or the data raises RtlbenchError. The message shows what the test expects,
        so never give it to a model that is being scored. Use `compile` for that.
        """
        (answer,), result = self._judged(task_id, [reply], extract=extract, deep=deep)
        (verdict,) = result.verdicts
        for finding in verdict.findings.values():
            if not finding.passed:
                return Result(False, "mismatch", finding.message, answer.code)
        return Result(verdict.passed, verdict.verdict, verdict.message, answer.code, verdict.es)

    def compile(self, task_id: str, reply: str) -> Result:
        """Compile the design in a reply by itself. `passed` means that it compiles.

        The message is the compiler's, and holds nothing of the testbench or the reference.
        """
        problem = self._problem(task_id)
        if not problem.testbench:
            raise RtlbenchError(f"{self._suite.name} has next lines, which cannot be compiled")
        answer = self._suite.answer(problem, Reply(encodable(reply)))
        verdict = _judge(self._iverilog).simulations().compile_alone(problem.testbench, answer)
        return Result(verdict.passed, verdict.verdict, verdict.message, answer.code)

    def _judged(
        self, task_id: str, replies: list[str], *, extract: bool, deep: bool, counts: bool = False
    ) -> tuple[list[Answer], TaskResult]:
        """With `counts`, each simulation runs to its end, and the reference is judged too."""
        problem = self._problem(task_id)
        answers = [self._suite.answer(problem, Reply(encodable(text), extract)) for text in replies]
        reference = self._suite.reference_check(task_id)
        if counts and reference == "trust":
            reference = "try"
        task = Task(problem, answers, ("deep",) if deep else (), reference)
        return answers, _judge(self._iverilog, to_the_end=counts).judge(task)

    def _problem(self, task_id: str) -> Problem:
        if task_id not in self._suite.problems:
            hint = suggestion(str(task_id), self._suite.problems)
            raise RtlbenchError(f"unknown task id {task_id!r} in {self._suite.name}.{hint}")
        return self._suite.prepared(task_id)


def load_suite(
    name: str,
    *,
    data: str | os.PathLike[str] | None = None,
    config: str | os.PathLike[str] | None = None,
    errata: bool = False,
    iverilog: str | None = None,
) -> Benchmark:
    """Load a suite, downloading it if need be. The keywords mean what the pytest options do."""
    settings = parse_settings({"data": data, "config": config}, prefix="")
    suite = open_suite(name, load_config(settings.config, Path.cwd()), settings.data, errata=errata)
    return Benchmark(suite, iverilog)


def score_lines(predictions: Sequence[str], targets: Sequence[str]) -> dict[str, float]:
    """RTL-Repo's `em` and `es`, as percentages."""
    if len(predictions) != len(targets) or not len(targets):
        raise ValueError(
            f"need as many predictions as targets, not {len(predictions)} and {len(targets)}"
        )
    verdicts = list(map(judge_line, predictions, targets))
    return {
        "em": 100 * sum(verdict.passed for verdict in verdicts) / len(verdicts),
        "es": sum(verdict.es or 0 for verdict in verdicts) / len(verdicts),
    }


class Reward:
    """A reward function for TRL's GRPOTrainer: 1.0 for a reply that passes, else 0.0.

    `shaped` gives a failing reply partial credit, and `deep` makes a pass need the deep check.
    The training set needs a `task_id` column, which TRL passes as a keyword.
    """

    def __init__(self, benchmark: Benchmark, *, shaped: bool = False, deep: bool = False) -> None:
        self._benchmark, self._shaped, self._deep = benchmark, shaped, deep
        # TRL names its logs after this.
        self.__name__ = f"rtlbench_{benchmark._suite.name}"

    def __call__(
        self,
        prompts: object = None,
        completions: Sequence[str | Sequence[Mapping[str, Any]]] = (),
        *,
        task_id: Sequence[str] | None = None,
        **columns: object,
    ) -> list[float]:
        if task_id is None or len(task_id) != len(completions):
            raise ValueError(
                "Reward needs a task_id for each completion: add that column to the data set"
            )
        groups: dict[str, list[str]] = {}
        for key, reply in zip(task_id, completions, strict=True):
            groups.setdefault(key, []).append(
                reply if isinstance(reply, str) else reply[-1]["content"] or ""
            )
        with ThreadPoolExecutor(cores()) as threads:
            rewards = threads.map(self._rewards, groups, groups.values())
            by_task = dict(zip(groups, map(iter, rewards), strict=True))
        return [next(by_task[key]) for key in task_id]

    def _rewards(self, task_id: str, replies: list[str]) -> list[float]:
        _, result = self._benchmark._judged(
            task_id, replies, extract=True, deep=self._deep, counts=self._shaped
        )
        verdicts = result.verdicts
        if self._shaped:
            return [shaped_reward(verdict, result.reference) for verdict in verdicts]
        return [float(v.passed and all(f.passed for f in v.findings.values())) for v in verdicts]


def _judge(iverilog: str | None, *, to_the_end: bool = False) -> Judge:
    key = os.getpid(), iverilog, to_the_end
    with _lock:
        if key not in _judges:
            # Training never sees the same code twice, and would only fill the saved verdicts.
            _judges[key] = Judge(
                JudgeSettings(iverilog, Limits(to_the_end=to_the_end), no_cache=True)
            )
        return _judges[key]


@atexit.register
def _close_judges() -> None:
    for (process, *_), judge in _judges.items():
        if process == os.getpid():
            judge.close()
