"""The judge: from a testbench and answers to verdicts, and to what is known of the test itself."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from pytest_rtlbench.errors import FatalError
from pytest_rtlbench.judging.cache import Cache
from pytest_rtlbench.judging.dispatcher import Dispatcher
from pytest_rtlbench.judging.explanations import explained, in_users_terms
from pytest_rtlbench.judging.frontend.front_end import FrontEnd
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.tools import Tools
from pytest_rtlbench.records import TRUNCATED, Answer, Assessment, Finding, Verdict
from pytest_rtlbench.simulators.base import Installation
from pytest_rtlbench.simulators.installed import find_simulator
from pytest_rtlbench.simulators.limits import Limits
from pytest_rtlbench.support.cache import cache_dir
from pytest_rtlbench.support.machine import cores

if TYPE_CHECKING:
    from pytest_rtlbench.config.settings import Settings

_MOST_THREADS_AT_FIRST = 16


class JudgeSettings(Struct, frozen=True):
    """The options that a judge needs, in a form that can be sent to a worker."""

    iverilog: str | None = None
    limits: Limits = Limits()
    cold: bool = False
    no_cache: bool = False
    # How many judges share this machine's cores.
    sharing: int = 1
    threads: int | None = None
    # False on another machine, where the controller's Icarus is not there to use.
    local: bool = True


def judge_settings(settings: "Settings") -> JudgeSettings:
    return JudgeSettings(
        settings.iverilog, Limits(settings.timeout), settings.cold, settings.no_cache
    )


class _Parts(NamedTuple):
    tools: Tools
    front_end: FrontEnd
    dispatcher: Dispatcher


class Judge:
    """A judge of designs. It looks for the simulator at the first one, and threads may share it."""

    def __init__(self, settings: JudgeSettings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._parts: _Parts | None = None

    def start(self, wanted: Installation | None = None) -> _Parts:
        """Get ready, if that is not done yet. `wanted` is the simulator that the run has found."""
        with self._lock:
            self._parts = self._parts or _started(self._settings, wanted)
            return self._parts

    @property
    def tools(self) -> Tools:
        return self.start().tools

    @property
    def front_end(self) -> FrontEnd:
        return self.start().front_end

    def verdicts(self, testbench: Testbench, answers: Sequence[Answer]) -> list[Verdict]:
        """Judge answers, on several cores. Each set of parameters is tried until one fails."""
        found = dict.fromkeys(answers, Verdict("pass"))
        for variant in testbench.variants():
            passing = [answer for answer, verdict in found.items() if verdict.passed]
            work, saves = partial(self._verdict, variant), variant.is_self_contained
            new = self.start().dispatcher.judge_unique(variant, passing, Verdict, work, saves=saves)
            for answer, verdict in zip(passing, new, strict=True):
                translated = verdict.translated or found[answer].translated
                found[answer] = replace(in_users_terms(verdict, variant), translated=translated)
        return [found[answer] for answer in answers]

    def verdict(self, testbench: Testbench, answer: Answer) -> Verdict:
        """Judge one answer with one set of parameters, in this thread, and save nothing."""
        verdict = testbench.refusal(answer) or self.front_end.verdict(testbench, answer)
        return explained(verdict, answer)

    def _verdict(self, testbench: Testbench, answer: Answer, of_equal: Verdict | None) -> Verdict:
        # Other verdicts quote line numbers, which layout does change.
        if of_equal and of_equal.verdict in ("pass", "mismatch") and of_equal.cause != TRUNCATED:
            return explained(of_equal, answer)
        return self.verdict(testbench, answer)

    def findings(
        self,
        check: str,
        testbench: Testbench,
        answers: list[Answer],
        examine: Callable[[Answer], Finding],
    ) -> list[Finding]:
        """Give what a further check finds for each answer, as `verdicts` gives verdicts."""
        return self.start().dispatcher.judge_unique(
            [check, testbench], answers, Finding, lambda answer, known: known or examine(answer)
        )

    def assessment(self, testbench: Testbench, passing: Answer | None = None) -> Assessment:
        """Find whether a test can be trusted. With no reference, a `passing` sample helps."""
        assess = partial(self._assess, testbench, passing)
        return self.tools.cache.remember([testbench, passing], Assessment, assess)

    def _assess(self, testbench: Testbench, passing: Answer | None) -> Assessment:
        found = [self.front_end.harness(each).assessment() for each in testbench.variants()]
        # A design must pass with every set of parameters, so one sound test among them will do.
        weak = testbench.weakness() or (found[0].weak if all(each.weak for each in found) else "")
        for lazy in testbench.lazy_designs(passing):
            if self.verdicts(lazy.testbench, [lazy.design])[0].passed:
                return replace(found[0], weak=weak or lazy.if_it_passes, empty_passes=lazy.is_empty)
        return replace(found[0], weak=weak)

    def close(self) -> None:
        if parts := self._parts:
            # The first call ends the busy sandboxes, so that their threads can end.
            parts.tools.close()
            parts.dispatcher.close()
            parts.tools.close()
            parts.tools.cache.close()
            self._parts = None


def _started(settings: JudgeSettings, wanted: Installation | None) -> _Parts:
    found = wanted if wanted and settings.local else find_simulator(settings.iverilog)
    if wanted and found.version != wanted.version:
        raise FatalError(f"this worker has Icarus {found.version}, and the run {wanted.version}")
    # The cold path is the oracle for the warm one, and must not take its word.
    path = None if settings.no_cache or settings.cold else cache_dir() / "verdicts.sqlite"
    cache = Cache(path, [found, settings.limits])
    tools = Tools(found, settings.limits, cache, warm=not settings.cold)
    share = min(max(1, cores() // settings.sharing), _MOST_THREADS_AT_FIRST)
    dispatcher = Dispatcher(cache, settings.threads or share, settings.threads or cores())
    return _Parts(tools, FrontEnd(tools), dispatcher)
