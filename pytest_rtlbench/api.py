"""The Python API. Its objects hold only data, so they pickle; simulators belong to a process."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

from pytest_rtlbench.config.catalog import FILE_NAME, SuiteEntry, load_config
from pytest_rtlbench.config.settings import parse_settings
from pytest_rtlbench.conversations.messages import UnclearError
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.tasks import Task, judge_line, judge_task
from pytest_rtlbench.models.base import messages_of
from pytest_rtlbench.problems import DesignProblem, Problem
from pytest_rtlbench.records import Answer, Reply, Verdict
from pytest_rtlbench.runs.broken_problems import broken_problems
from pytest_rtlbench.runs.evaluate import evaluate_suites
from pytest_rtlbench.runs.process_judges import process_judge
from pytest_rtlbench.scoring.metrics import pass_at_k
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.suites.answers import answer_in_reply
from pytest_rtlbench.suites.base import Style, Suite
from pytest_rtlbench.support.machine import cores
from pytest_rtlbench.support.text import encodable

__all__ = [
    "Benchmark",
    "Result",
    "RtlbenchError",
    "check_against",
    "evaluate",
    "load_suite",
    "pass_at_k",
    "score_lines",
]


@dataclass(frozen=True)
class Result:
    """The result of checking one reply."""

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

    def __init__(self, suite: Suite, options: dict[str, Any]) -> None:
        """`options` are those with which it was loaded, for `evaluate` to load it alike."""
        self._suite, self._options, self._iverilog = suite, options, options.get("iverilog")

    @property
    def task_ids(self) -> list[str]:
        """All the problems, apart from imported ones that still have no description."""
        return [key for key in self._suite.problems if key not in self._suite.undescribed]

    @property
    def winnable_ids(self) -> list[str]:
        """`task_ids` without those that no design can pass. Your own references are run to tell."""
        broken = broken_problems(self._suite, self.task_ids, process_judge(self._iverilog))
        return [task_id for task_id in self.task_ids if task_id not in broken]

    @property
    def strong_ids(self) -> list[str]:
        """`winnable_ids` without the weak problems, whose tests cannot be trusted."""
        winnable = self.winnable_ids
        if not self._suite.has_designs:
            return winnable
        with ThreadPoolExecutor(cores()) as threads:
            weak = list(threads.map(self._weakness, winnable))
        return [task_id for task_id, is_it in zip(winnable, weak, strict=True) if not is_it]

    def prompt(self, task_id: str) -> str:
        """The prompt that evaluation gives a base model, not cut to any context length."""
        return self._suite.prompt(self._problem(task_id), Style(shots=self._suite.entry.shots)).text

    def messages(self, task_id: str) -> list[dict[str, str]]:
        """The prompt as evaluation sends it to a chat model."""
        style = Style(chat=True, shots=self._suite.entry.shots)
        return messages_of(self._suite.prompt(self._problem(task_id), style))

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
        problem = self._problem(task_id)
        try:
            answer = answer_in_reply(self._suite, problem, Reply(encodable(reply), extract))
        except UnclearError as error:
            return Result(False, "no_code", str(error), "")
        reference = self._suite.reference_check(problem.task_id)
        task = Task(problem, [answer], ("deep",) if deep else (), reference)
        (verdict,) = judge_task(process_judge(self._iverilog), task).verdicts
        for finding in verdict.findings.values():
            if not finding.passed:
                return Result(False, "mismatch", finding.message, answer.code)
        return _result(verdict, answer)

    def compile(self, task_id: str, reply: str) -> Result:
        """Compile the design in a reply by itself. `passed` means that it compiles, and has the
        ports of the header that the prompt shows.

        The message holds nothing of the testbench or the reference.
        """
        from pytest_rtlbench.judging.feedback import compile_with_header

        problem, answer = self._design(task_id, reply)
        return _result(compile_with_header(process_judge(self._iverilog), problem, answer), answer)

    def simulate(self, task_id: str, design: str, testbench: str) -> Result:
        """Run your own testbench on your own design, in the sandbox. `message` is what it printed.

        `passed` only means that it ran to its end with no $error or $fatal. Nothing comes from
        the problem's own test or reference, so a model that is being scored may read it.
        """
        from pytest_rtlbench.judging.feedback import simulate
        from pytest_rtlbench.suites.rows import verilog_in

        problem, answer = self._design(task_id, design)
        own = verilog_in(encodable(testbench), is_a_design=False)
        return _result(simulate(process_judge(self._iverilog), problem, answer, own), answer)

    def _design(self, task_id: str, reply: str) -> tuple[DesignProblem, Answer]:
        problem = self._suite.prepared_design(self._task_id(task_id))
        # An agent passes one reply of its model's, so all of it is the model's own.
        own = Reply(encodable(reply), finish_reason="stop")
        return problem, answer_in_reply(self._suite, problem, own)

    def _weakness(self, task_id: str) -> str:
        problem = self._problem(task_id)
        if not isinstance(problem, DesignProblem):
            return ""
        return process_judge(self._iverilog).assessment(problem.testbench).weak

    def _task_id(self, given: object) -> str:
        return self._suite.task_id_for(given)

    def _problem(self, task_id: str) -> Problem:
        return self._suite.prepared(self._task_id(task_id))


def _result(verdict: Verdict, answer: Answer) -> Result:
    return Result(verdict.passed, verdict.verdict, verdict.message, answer.code, verdict.es)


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
    own = settings.config or Path(FILE_NAME)
    paths = {"data": settings.data, "config": own if own.exists() else None}
    options = {key: str(path.absolute()) for key, path in paths.items() if path}
    return Benchmark(suite, options | {"errata": errata, "iverilog": iverilog})


def check_against(reference: str, reply: str, *, deep: bool = False) -> Result:
    """Compare the design in a reply with a reference, on generated stimulus. No suite is needed.

    A reference that does not compile or run raises RtlbenchError. Where the stimulus is too weak
    to trust, the message of a pass says so.
    """
    benchmark = _of_a_reference(reference)
    (task_id,) = benchmark.task_ids
    result = benchmark.check(task_id, reply, deep=deep)
    if result.passed and (reason := benchmark._weakness(task_id)):
        return replace(result, message=f"the test is weak: {reason}")
    return result


# A training loop names the same suites in every batch.
_loaded = lru_cache(maxsize=64)(load_suite)


@lru_cache(maxsize=256)
def _of_a_reference(code: str) -> Benchmark:
    from pytest_rtlbench.suites.folders import Folders

    row = {"task_id": "reference", "description": "Write this module.", "code": code}
    entry = SuiteEntry(kind="folders", path="reference")
    return Benchmark(cast(Suite, Folders("given", entry, Path(), is_own=True, own_rows=[row])), {})


def evaluate(
    model: Any,
    suites: str | Benchmark | Sequence[str | Benchmark],
    *,
    tokenizer: Any = None,
    out: str | os.PathLike[str] | None = None,
    task_ids: Sequence[str | int] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Score a model in this process, and return the run's summary as in summary.json.

    `model` is a spec as for --rtlbench-model, a function of a prompt, or a transformers model with
    its `tokenizer`. `task_ids` choose a slice. The other keywords are the options' names, such as
    `samples=10` or `baseline="old"`. A failed gate raises nothing: look at the summary's `gates`.
    """
    names = []
    for suite in [suites] if isinstance(suites, str | Benchmark) else suites:
        if isinstance(suite, Benchmark):
            options = {key: value for key, value in suite._options.items() if value} | options
        names.append(suite._suite.name if isinstance(suite, Benchmark) else suite)
    return evaluate_suites(model, names, tokenizer, out, task_ids, options)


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
