"""`rtlbench import --model`: a model describes the references, and tries each problem blind."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import NamedTuple

from msgspec.structs import replace

from pytest_rtlbench.config.catalog import ModelEntry
from pytest_rtlbench.config.settings import Settings
from pytest_rtlbench.conversations.messages import UnclearError
from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.importing.descriptions import objection_to, question_about, with_description
from pytest_rtlbench.importing.output import SuiteFolder
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.models.base import Model, Request
from pytest_rtlbench.models.endings import with_ending_read
from pytest_rtlbench.models.request_builder import RequestBuilder
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Reply
from pytest_rtlbench.replies.markers import without_reasoning
from pytest_rtlbench.replies.reasoning import with_thought_apart
from pytest_rtlbench.suites.answers import answer_in_reply
from pytest_rtlbench.suites.base import Suite

_DESCRIPTIONS, _SAMPLES = 3, 4


class Trial(NamedTuple):
    """What came of one problem."""

    task_id: str
    is_solved: bool = False
    # Why it was not tried to the end. The next import takes it up again.
    fault: str = ""


class BlindTrial:
    """One model's work on one imported suite. Each result is saved at once, and not asked again."""

    def __init__(
        self,
        model: Model,
        entry: ModelEntry,
        settings: Settings,
        suite: Suite,
        folder: SuiteFolder,
        judge: Judge,
    ) -> None:
        self._model, self._name, self._suite = model, entry.id, suite
        self._folder, self._judge, self._saving = folder, judge, threading.Lock()
        self._requests = RequestBuilder(suite, model.profile, entry, settings)
        self._concurrency = settings.concurrency or model.profile.concurrency

    def trials(self) -> Iterator[Trial]:
        threads = ThreadPoolExecutor(self._concurrency)
        try:
            futures = [threads.submit(self._trial, task_id) for task_id in self._folder.problems]
            yield from (future.result() for future in as_completed(futures))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _trial(self, task_id: str) -> Trial:
        try:
            problem = self._suite.prepared_design(task_id)
            if task_id in self._suite.undescribed:
                problem = self._described(problem)
            return Trial(task_id, self._is_solved(problem))
        except FatalError:
            raise
        except RtlbenchError as error:
            return Trial(task_id, fault=str(error))

    def _described(self, problem: DesignProblem) -> DesignProblem:
        prompt = question_about(problem)
        if tokenizer := self._model.profile.tokenizer:
            prompt = replace(prompt, tokens=tokenizer.count(prompt.system + prompt.text))
        for request in self._requests.requests(problem, prompt, _DESCRIPTIONS):
            reply = self._reply(request._replace(is_whole=None))
            description = without_reasoning(reply.text)
            objection = objection_to(description, problem)
            if reply.finish_reason == "length":
                objection = "the token limit cut it"
            if not objection:
                text = with_description(problem.question, description, self._name)
                with self._saving:
                    self._folder.describe(problem.task_id, text)
                return replace(problem, question=text)
        raise RtlbenchError(f"its description was refused {_DESCRIPTIONS} times: {objection}")

    def _is_solved(self, problem: DesignProblem) -> bool:
        """The model sees what any model would, and nothing of its own description's request."""
        prompt = self._requests.prompt(problem)
        with self._saving:
            is_solved = self._folder.trials_of(problem.task_id).get(self._name)
        if is_solved is None:
            requests = self._requests.requests(problem, prompt, _SAMPLES)
            is_solved = any(self._passes(problem, self._reply(each)) for each in requests)
            with self._saving:
                self._folder.note_a_trial(problem.task_id, self._name, is_solved)
        return is_solved

    def _passes(self, problem: DesignProblem, reply: Reply) -> bool:
        try:
            answer = answer_in_reply(self._suite, problem, reply)
        except UnclearError:
            return False
        return self._judge.verdicts(problem.testbench, [answer])[0].passed

    def _reply(self, request: Request) -> Reply:
        reply = with_ending_read(self._model.reply(request))
        return with_thought_apart(reply, self._requests.thought)
