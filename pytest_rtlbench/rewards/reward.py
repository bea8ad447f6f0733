"""The reward function, in the form that TRL calls."""

import math
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from pytest_rtlbench.api import Benchmark
from pytest_rtlbench.config.settings import parse_settings
from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.judging.tasks import Task, judge_task
from pytest_rtlbench.problems import DesignProblem, Problem
from pytest_rtlbench.records import Answer, Reply, Verdict
from pytest_rtlbench.replies.conversation import Completion, assistants_texts
from pytest_rtlbench.replies.reasoning import ThoughtFormat, opens_a_thought
from pytest_rtlbench.runs.process_judges import process_judge
from pytest_rtlbench.support.machine import cores
from pytest_rtlbench.verilog.tokens import declares_module


class Score(NamedTuple):
    """One reply's reward, and its verdict. A broken problem gives no reward, and `error`."""

    reward: float | None
    verdict: str


class Reward:
    """A reward function for TRL's GRPOTrainer: 1.0 for a reply that passes, else 0.0.

    `shaped` gives a failing reply partial credit, and `deep` makes a pass need the deep check.
    `reasoning` says that the prompt opens a thought, and `timeout` is one simulation's CPU time.
    The training set needs a `task_id` column, which TRL passes as a keyword. The reward is None
    for a row with no task id, and for one whose problem is broken.
    """

    def __init__(
        self,
        benchmark: Benchmark,
        *,
        shaped: bool = False,
        deep: bool = False,
        reasoning: bool = False,
        timeout: float | None = None,
    ) -> None:
        self._benchmark, self._shaped, self._deep = benchmark, shaped, deep
        self._reasoning = reasoning
        self._timeout = parse_settings({"timeout": timeout}, prefix="").timeout
        # TRL names its logs after this.
        self.__name__ = f"rtlbench_{benchmark._suite.name}"

    def __call__(
        self,
        prompts: object = None,
        completions: Sequence[Completion] = (),
        *,
        task_id: Sequence[str | int | None] | None = None,
        **columns: object,
    ) -> list[float | None]:
        if task_id is None or len(task_id) != len(completions):
            raise ValueError(
                "Reward needs a task_id for each completion: add that column to the data set"
            )
        has_prompts = isinstance(prompts, Sequence) and len(prompts) == len(completions)
        asked = prompts if has_prompts and isinstance(prompts, Sequence) else [""] * len(task_id)
        keys = [None if is_missing(key) else self._benchmark._task_id(key) for key in task_id]
        groups: dict[str, list[tuple[object, Completion]]] = {}
        for key, prompt, completion in zip(keys, asked, completions, strict=True):
            if key is not None:
                groups.setdefault(key, []).append((prompt, completion))
        with ThreadPoolExecutor(cores()) as threads:
            scores = threads.map(self._scores, groups, groups.values())
            by_task = dict(zip(groups, map(iter, scores), strict=True))
        return [None if key is None else next(by_task[key]).reward for key in keys]

    def _scores(self, task_id: str, turns: Sequence[tuple[object, Completion]]) -> list[Score]:
        """For each prompt and completion of one problem."""
        suite, judge = (
            self._benchmark._suite,
            process_judge(self._benchmark._iverilog, self._timeout),
        )
        try:
            problem = suite.prepared(task_id)
            answers = [self._answer(problem, *turn) for turn in turns]
            checks = ("deep",) if self._deep else ()
            task = Task(problem, answers, checks, suite.reference_check(task_id))
            verdicts = dict(zip(answers, judge_task(judge, task).verdicts, strict=True))
            if isinstance(problem, DesignProblem) and any(v.passed for v in verdicts.values()):
                self._mind_a_weak_test(judge, problem)
            rewards = {
                answer: self._reward(judge, problem, answer, verdict)
                for answer, verdict in verdicts.items()
            }
        except FatalError:
            raise
        except RtlbenchError as error:
            warnings.warn(f"{suite.name} {task_id} gets no reward: {error}", stacklevel=1)
            return [Score(None, "error")] * len(turns)
        return [Score(rewards[answer], _name_of(verdicts[answer])) for answer in answers]

    def _answer(self, problem: Problem, prompt: object, completion: Completion) -> Answer:
        """The assistant's last design. Its later words, or a testbench, do not replace that."""
        is_opened = self._reasoning or (isinstance(prompt, str) and opens_a_thought(prompt))
        texts = assistants_texts(completion, ThoughtFormat(is_opened)) or [""]
        answers = [self._benchmark._suite.answer(problem, Reply(text)) for text in texts]
        module = problem.module if isinstance(problem, DesignProblem) else ""
        if len(answers) == 1:
            return answers[0]

        def rank(answer: Answer) -> tuple[bool, bool]:
            ends_the_header = bool(answer.header) and "endmodule" in answer.code
            is_design = ends_the_header or declares_module(answer.code, module)
            return is_design, bool(answer.code.strip())

        return max(reversed(answers), key=rank)

    def _reward(self, judge: Judge, problem: Problem, answer: Answer, verdict: Verdict) -> float:
        if not self._shaped:
            return float(_name_of(verdict) == "pass")
        # numpy is slow to import, and only partial credit needs it.
        from pytest_rtlbench.judging.progress.meter import progress_of, reference_is_lazy
        from pytest_rtlbench.rewards.copies import designs_in_the_prompt
        from pytest_rtlbench.rewards.shaping import shaped_reward

        if not isinstance(problem, DesignProblem):
            return shaped_reward(verdict, None)
        testbench, progress = problem.testbench, None
        measured = partial(progress_of, judge, testbench, answer)
        # A design that runs out of time in any other way would do so again.
        if verdict.verdict == "mismatch" or verdict.reason == "endless wait":
            progress = measured(designs_in_the_prompt(self._benchmark._suite, problem))
        elif verdict.passed and not testbench.compares_outputs:
            progress = None if reference_is_lazy(judge, testbench) else measured(())
            has_gained_nothing = progress and not progress.is_lazy and not progress.gain
            if has_gained_nothing and _is_weak(judge, testbench):
                # A weak testbench lets such a design through, which has earned nothing by that.
                verdict = Verdict("mismatch")
        return shaped_reward(verdict, progress)

    def _mind_a_weak_test(self, judge: Judge, problem: DesignProblem) -> None:
        """Say so. Where the test cannot tell a lazy design from a right one, give no reward."""
        from pytest_rtlbench.judging.harnesses.recorded.harness import GeneratedTestbench
        from pytest_rtlbench.judging.progress.meter import reference_is_lazy

        testbench = problem.testbench
        if not isinstance(testbench, GeneratedTestbench) or not (
            reason := judge.assessment(testbench).weak
        ):
            return
        if self._shaped and all(reference_is_lazy(judge, v) for v in testbench.variants()):
            raise RtlbenchError(f"its test is weak: {reason}")
        name = self._benchmark._suite.name
        warnings.warn(f"{name} {problem.task_id} has a weak test: {reason}", stacklevel=1)


def _is_weak(judge: Judge, testbench: Testbench) -> bool:
    return bool(testbench.reference and judge.assessment(testbench).weak)


def is_missing(task_id: object) -> bool:
    """An empty cell is None in Arrow, NaN in pandas and empty text in CSV."""
    return task_id is None or task_id == "" or (isinstance(task_id, float) and math.isnan(task_id))


def _name_of(verdict: Verdict) -> str:
    is_caught = not all(finding.passed for finding in verdict.findings.values())
    return "mismatch" if is_caught else verdict.verdict
