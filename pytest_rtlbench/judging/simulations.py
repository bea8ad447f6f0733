"""The simulators, and the way to each thing that they can tell about a design or a testbench."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import msgspec
from msgspec.structs import replace

from pytest_rtlbench.errors import RejectedError
from pytest_rtlbench.judging import messages
from pytest_rtlbench.judging.dispatcher import Dispatcher, refusal
from pytest_rtlbench.judging.harnesses import method_for
from pytest_rtlbench.judging.icarus.toolchain import Icarus
from pytest_rtlbench.judging.limits import Limits
from pytest_rtlbench.judging.result_cache import SavedResults, judge_version
from pytest_rtlbench.records import Answer, Assessment, Finding, Testbench, Verdict
from pytest_rtlbench.support.cache import cache_dir

if TYPE_CHECKING:
    from pytest_rtlbench.judging.icarus.simulator import Simulator
    from pytest_rtlbench.judging.recording.interface import Interface
    from pytest_rtlbench.judging.recording.recording import Recording
    from pytest_rtlbench.judging.recording.trial import RecordedTrial
    from pytest_rtlbench.judging.translation.translator import Translator
    from pytest_rtlbench.judging.trial import Trial
    from pytest_rtlbench.judging.workbench import Workbench
    from pytest_rtlbench.sandbox.pool import Pool, S
    from pytest_rtlbench.sandbox.process import Sandbox

T = TypeVar("T")


class Simulations:
    """A pool of simulators, with their trials and saved results. Threads may share it."""

    def __init__(
        self,
        icarus: Icarus,
        limits: Limits,
        *,
        threads: int,
        most_threads: int,
        warm: bool = True,
        save: bool = True,
    ) -> None:
        self._icarus, self._limits, self._warm = icarus, limits, warm
        self._version = judge_version() + msgspec.msgpack.encode([icarus, limits])
        self._saved = SavedResults(cache_dir() / "verdicts.sqlite" if save else None)
        self._dispatcher = Dispatcher(self._saved, self._version, threads, most_threads)
        self._lock = threading.Lock()
        self._pools: dict[object, Pool[Any]] = {}
        self._workbench: Workbench | None = None
        self._translations: Translator | None = None
        self._trial = lru_cache(maxsize=256)(self._prepare)

    def verdicts(self, testbench: Testbench, answers: Sequence[Answer]) -> list[Verdict]:
        """With several sets of parameters, a design's verdict is that of the first that it
        fails."""
        found = dict.fromkeys(answers, Verdict("pass"))
        for variant in testbench.variants():
            passing = [answer for answer, verdict in found.items() if verdict.passed]
            saves = method_for(variant).is_self_contained
            verdicts = self._dispatcher.once_each(
                "", variant, passing, partial(self._verdict, variant), saves=saves
            )
            for answer, verdict in zip(passing, verdicts, strict=True):
                if variant.origins:
                    message = messages.with_origins(verdict.message, variant.origins)
                    verdict = replace(verdict, message=message)
                if variant.parameters and not verdict.passed:
                    values = ", ".join(
                        f"{key}={value}" for key, value in variant.parameters.items()
                    )
                    verdict = replace(verdict, message=f"with {values}: {verdict.message}")
                found[answer] = replace(
                    verdict, translated=verdict.translated or found[answer].translated
                )
        return [found[answer] for answer in answers]

    def findings(
        self,
        check: str,
        testbench: Testbench,
        answers: list[Answer],
        examine: Callable[["Sandbox", Answer], Finding],
        tools: Path,
    ) -> list[Finding]:
        """What `examine` finds for each answer, in a sandbox that can run the programs in
        `tools`."""
        pool = self.sandboxes(tools)

        def work(answer: Answer, of_equal: Verdict | None) -> Verdict:
            if of_equal:
                return of_equal
            finding = pool.run(lambda sandbox: examine(sandbox, answer))
            return Verdict("pass", findings={check: finding})

        verdicts = self._dispatcher.once_each(check, testbench, answers, work, saves=True)
        return [verdict.findings[check] for verdict in verdicts]

    def sandboxes(self, tools: Path) -> "Pool[Sandbox]":
        from pytest_rtlbench.sandbox.process import Sandbox

        return self._pool(tools, lambda: Sandbox([str(tools)]))

    def lesson(
        self, purpose: str, testbench: Testbench, kind: type[T], learn: Callable[[], T]
    ) -> T:
        """What `learn` finds out about a testbench. It is saved for later runs."""
        return self._saved.lesson(self._dispatcher.key(purpose, testbench), kind, learn)

    def simulate(self, testbench: Testbench, answer: Answer) -> Verdict:
        """One design's verdict, in this thread. It is not saved."""
        if method_for(testbench).runs_by_itself:
            return self._in_container(testbench, answer, only_compiles=False)
        if testbench.translates:
            return self._translator().verdict(testbench, answer, self._as_it_stands)
        return self._as_it_stands(testbench, answer)

    def _as_it_stands(self, testbench: Testbench, answer: Answer) -> Verdict:
        def work(trial: "Trial", simulator: "Simulator") -> Verdict:
            try:
                return trial.verdict(simulator, answer)
            except RejectedError as reason:
                return Verdict("rejected", str(reason))

        verdict = self._in_trial(testbench, work)
        message = self._tools().compiler.readable(verdict.message)
        return replace(verdict, message=message.replace("driver_.dut_", testbench.design_top))

    def _in_container(
        self, testbench: Testbench, answer: Answer, *, only_compiles: bool
    ) -> Verdict:
        from pytest_rtlbench.judging.cvdp.container import Container
        from pytest_rtlbench.judging.cvdp.trial import compiled_alone, harness_verdict

        work = compiled_alone if only_compiles else harness_verdict
        containers = self._pool(Container, lambda: Container(warm=self._warm))
        return containers.run(lambda container: work(container, testbench, answer, self._limits))

    def assessment(self, testbench: Testbench, passing: Answer | None = None) -> Assessment:
        """Where there is no reference, a `passing` sample shows what the design's ports are."""
        from pytest_rtlbench.judging.assessment import assess

        def of_variant(variant: Testbench) -> Assessment:
            runnable = self._runnable(variant)
            return self._in_trial(runnable, lambda trial, simulator: trial.assessment(simulator))

        def passes(answer: Answer) -> bool:
            return self.verdicts(testbench, [answer])[0].passed

        if method_for(testbench).runs_by_itself:
            from pytest_rtlbench.judging.cvdp.weakness import assess_harness

            return assess_harness(testbench, passing, lambda t, a: self.verdicts(t, [a])[0])
        return self.lesson(
            "assessment", testbench, Assessment, lambda: assess(testbench, of_variant, passes)
        )

    def interface(self, testbench: Testbench) -> "Interface | None":
        """The reference's ports, clocks and resets. None if it does not compile."""
        return self._in_comparison(testbench, lambda trial, simulator: trial.interface(simulator))

    def recording(self, testbench: Testbench) -> "Recording | None":
        """What the reference does in a generated comparison. None if it does not run."""
        return self._in_comparison(testbench, lambda trial, simulator: trial.recording(simulator))

    def outputs(self, testbench: Testbench, answer: Answer, steps: int) -> bytes | None:
        """What a design gives in the first steps of a generated comparison, if it runs."""
        if testbench.translates:
            answer = self._translator().design(testbench.generated(), answer)
        return self._in_comparison(testbench, lambda trial, sim: trial.outputs(sim, answer, steps))

    def with_own_testbench(self, answer: Answer, testbench: str) -> Verdict:
        from pytest_rtlbench.judging.own_testbench import run_own_testbench

        return (
            refusal(answer)
            or refusal(Answer.of(testbench))
            or self._simulators().run(partial(run_own_testbench, self._tools(), answer, testbench))
        )

    def telling_words(self, testbench: Testbench, answer: Answer) -> list[int]:
        """The stimulus of a generated comparison from its last reset to a design's mismatch."""
        if testbench.translates:
            answer = self._translator().design(testbench.generated(), answer)
        return self._in_comparison(testbench, lambda trial, sim: trial.telling_words(sim, answer))

    def _in_comparison(
        self, testbench: Testbench, work: "Callable[[RecordedTrial, Simulator], T]"
    ) -> T:
        comparison = self._runnable(testbench.generated())
        return self._in_trial(comparison, cast("Callable[[Trial, Simulator], T]", work))

    def _runnable(self, testbench: Testbench) -> Testbench:
        return self._translator().runnable(testbench) if testbench.translates else testbench

    def preprocessed(self, answer: Answer) -> str:
        """The answer as one text with no macro in it, whose lines are marked with their files."""
        return self._translator().preprocessed(answer)

    def compile_alone(self, testbench: Testbench, answer: Answer) -> Verdict:
        def compiled(variant: Testbench, design: Answer) -> Verdict:
            method = method_for(variant)
            return self._simulators().run(
                lambda simulator: self._tools().compiled_alone(simulator, method, design)
            )

        first = testbench.variants()[0]
        verdict = refusal(answer)
        if not verdict and method_for(testbench).runs_by_itself:
            verdict = self._in_container(testbench, answer, only_compiles=True)
        elif not verdict and testbench.translates:
            # No message may come from the testbench, or depend on the reference.
            alone = replace(first, source="", reference=None, parameters={})
            verdict = self._translator().verdict(alone, answer, compiled)
        return _explained(verdict or compiled(first, answer), answer)

    def _in_trial(self, testbench: Testbench, work: "Callable[[Trial, Simulator], T]") -> T:
        trial = self._trial(msgspec.msgpack.encode(testbench))
        simulators = self._simulators(method_for(testbench).needs_scheduler)
        return simulators.run(lambda simulator: work(trial, simulator))

    def _verdict(self, testbench: Testbench, answer: Answer, of_equal: Verdict | None) -> Verdict:
        # Other verdicts quote line numbers, which layout does change.
        if (
            of_equal
            and of_equal.verdict in ("pass", "mismatch")
            and not answer.truncated
            and of_equal.cause != "truncated"
        ):
            return _explained(of_equal, answer)
        if testbench.paths_to_write and not answer.written:
            return Verdict("no_code", f"the reply lacks the file {testbench.paths_to_write[0]}")
        return _explained(refusal(answer) or self.simulate(testbench, answer), answer)

    def _pool(self, key: object, start: "Callable[[], S]") -> "Pool[S]":
        # Imported here so that a run of saved verdicts does not pay for it.
        from pytest_rtlbench.sandbox.pool import Pool

        with self._lock:
            return self._pools.setdefault(key, Pool(start))

    def _tools(self) -> "Workbench":
        from pytest_rtlbench.judging.icarus.compiler import Compiler
        from pytest_rtlbench.judging.workbench import Workbench

        with self._lock:
            if self._workbench is None:
                compiler = Compiler(self._icarus, self._limits.compile_seconds)
                self._workbench = Workbench(compiler, self._limits, self._saved, self._version)
            return self._workbench

    def _translator(self) -> "Translator":
        from pytest_rtlbench.judging.translation.translator import Translator

        workbench, simulators = self._tools(), self._simulators()
        with self._lock:
            if self._translations is None:
                self._translations = Translator(workbench, simulators, self.sandboxes)
            return self._translations

    def _simulators(self, whole_cocotb: bool = False) -> "Pool[Simulator]":
        from pytest_rtlbench.judging.icarus.simulator import Simulator

        modules = self._tools().compiler.modules
        return self._pool(
            whole_cocotb,
            lambda: Simulator(self._icarus, modules, warm=self._warm, whole_cocotb=whole_cocotb),
        )

    def _prepare(self, packed: bytes) -> "Trial":
        from pytest_rtlbench.judging.trial_choice import trial_for

        method = method_for(msgspec.msgpack.decode(packed, type=Testbench))
        simulators = self._simulators(method.needs_scheduler)
        return simulators.run(lambda simulator: trial_for(method, self._tools(), simulator))

    def close(self) -> None:
        # The first round ends the busy simulators, so that their threads can end.
        for pool in list(self._pools.values()):
            pool.close()
        self._dispatcher.close()
        for pool in self._pools.values():
            pool.close()
        self._saved.close()


def _explained(verdict: Verdict, answer: Answer) -> Verdict:
    from pytest_rtlbench.judging.causes import with_cause

    if answer.truncated and not verdict.passed:
        message = (
            "the token limit cut the reply before its design was whole: raise --rtlbench-max-tokens"
        )
        return replace(verdict, cause="truncated", message=message)
    verdict = with_cause(verdict, answer)
    if verdict.verdict == "mismatch":
        return replace(verdict, kind=messages.mismatch_kind(answer.code))
    return replace(verdict, message=messages.with_source_line(verdict.message, answer))
