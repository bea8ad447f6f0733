"""A live model's part in a run: how each suite is asked, and the replies as they come."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from pytest_rtlbench.config.catalog import ModelEntry
from pytest_rtlbench.config.settings import Settings
from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.judge import Judge, judge_settings
from pytest_rtlbench.models.base import Model, Request
from pytest_rtlbench.models.endings import with_ending_read
from pytest_rtlbench.models.generation import Generation
from pytest_rtlbench.models.request_builder import RequestBuilder
from pytest_rtlbench.records import Key, Reply, Verdict
from pytest_rtlbench.replies.reasoning import with_thought_apart
from pytest_rtlbench.runs.turns import converse
from pytest_rtlbench.storage.writer import FolderWriter
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.support.secrets import hidden

# For the chat template, which may add a system message, and for the compiler's messages.
_TOKENS_AROUND_A_TURN = 1024


class LiveModel:
    """A model together with the way in which each suite asks it."""

    def __init__(
        self, model: Model, entry: ModelEntry, settings: Settings, suites: dict[str, Suite]
    ) -> None:
        if settings.shots and not any(suite.entry.examples for suite in suites.values()):
            raise RtlbenchError(
                "--rtlbench-shots: none of these suites has examples; VerilogEval v2 does"
            )
        self._settings, self._suites = settings, suites
        self.model = model
        profile = self.model.profile
        if settings.turns > 1 and not profile.chat:
            raise RtlbenchError(
                "--rtlbench-turns needs a chat model, and this one is in completion mode"
            )
        self._judge = Judge(judge_settings(settings))
        self.request_builders = {
            name: RequestBuilder(suite, profile, entry, settings) for name, suite in suites.items()
        }
        self.identity = {"id": entry.id, "weights": profile.fingerprint, "seed": settings.seed}
        self.identity |= {"context": profile.context, "tokenizer": entry.tokenizer}
        if settings.engine_args:
            self.identity["engine_args"] = hidden(" ".join(settings.engine_args))
        self.generation: Generation | None = None
        # The items whose prompts were cut to fit.
        self.cut: set[Key] = set()

    def start(
        self,
        samples: dict[Key, int],
        saved: dict[Key, dict[int, Reply]],
        writer: FolderWriter | None,
    ) -> None:
        def requests(key: Key) -> Iterator[Request]:
            name, task_id = key
            problem = self._suites[name].prepared(task_id)
            prompt = self.request_builders[name].prompt(problem)
            if prompt.is_cut:
                self.cut.add(key)
            if writer:
                writer.add_prompt(
                    {
                        "suite": name,
                        "task_id": task_id,
                        "system": prompt.system,
                        "prompt": prompt.text,
                    }
                )
            return self.request_builders[name].requests(problem, prompt, samples[key])

        def save(request: Request, reply: Reply) -> None:
            if writer:
                writer.add_reply((request.suite, request.task_id), request.sample, reply)

        if any(len(saved.get(key, ())) < count for key, count in samples.items()):
            self.model.start(partial(self._tokens_needed, list(samples)))
        ordered = {key: samples[key] for key in self._by_repository(list(samples))}
        self.generation = Generation(self.model, ordered, saved, save, self._ask)
        self.generation.start(
            requests, self._settings.concurrency or self.model.profile.concurrency
        )

    def _tokens_needed(self, keys: list[Key]) -> int | None:
        """The longest conversation that these items can come to. None where that is not known."""
        if not self.model.profile.tokenizer:
            return None
        longest, turns = 0, self._settings.turns
        for name, task_id in keys:
            # An item that has no prompt becomes an error when it is asked.
            with suppress(RtlbenchError):
                request_builder = self.request_builders[name]
                prompt = request_builder.prompt(self._suites[name].prepared(task_id))
                replies = turns * (request_builder.sampling.max_tokens or 0)
                longest = max(longest, (prompt.tokens or 0) + replies)
        return longest + turns * _TOKENS_AROUND_A_TURN

    def _ask(self, request: Request) -> Reply:
        suite = self._suites[request.suite]
        problem = suite.prepared(request.task_id)
        if not (testbench := problem.testbench) or self._settings.turns == 1:
            return self._one_turn(request)

        def compiled(reply: Reply) -> Verdict:
            return self._judge.simulations().compile_alone(testbench, suite.answer(problem, reply))

        return converse(self._one_turn, self.model.profile, request, self._settings.turns, compiled)

    def _one_turn(self, request: Request) -> Reply:
        reply = with_ending_read(self.model.reply(request))
        return with_thought_apart(reply, self.request_builders[request.suite].thought)

    def cut_prompts(self, name: str) -> Counter[str | None]:
        """How many of a suite's prompts were cut, by their levels."""
        problems = self._suites[name].problems
        return Counter(problems[key].level for suite, key in set(self.cut) if suite == name)

    def replies(self, key: Key) -> Future[list[Reply]]:
        assert self.generation
        return self.generation.replies[key]

    @property
    def fatal(self) -> FatalError | None:
        """The fault that ended all generation, if one did."""
        return self.generation.fatal if self.generation else None

    def _by_repository(self, keys: list[Key]) -> list[Key]:
        """Prompts of one repository start alike, so a server's prefix cache can serve them."""
        groups: dict[Key, list[Key]] = {}
        for name, task_id in keys:
            repo = self._suites[name].problems[task_id].repo
            groups.setdefault((name, repo or task_id), []).append((name, task_id))
        return [key for group in groups.values() for key in group]

    def close(self) -> None:
        """No request is sent after this. It may be called more than once."""
        if self.generation:
            self.generation.stop(FatalError("the run has ended"))
        self.model.close()
        self._judge.close()
