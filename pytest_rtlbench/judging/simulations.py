"""Verdicts for a problem's samples: equal code once, saved verdicts first, on several cores."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from pytest_rtlbench.judging import messages
from pytest_rtlbench.judging.harnesses import harness_for
from pytest_rtlbench.judging.icarus.limits import MAX_COMPLETION_BYTES, Limits
from pytest_rtlbench.judging.icarus.toolchain import Icarus
from pytest_rtlbench.judging.saved import SavedVerdicts, judge_version
from pytest_rtlbench.records import Answer, Testbench, Verdict
from pytest_rtlbench.support.cache import cache_dir
from pytest_rtlbench.verilog.text import without_layout

if TYPE_CHECKING:
    from pytest_rtlbench.judging.icarus.pool import Pool
    from pytest_rtlbench.judging.icarus.simulator import Simulator
    from pytest_rtlbench.judging.trial import Trial

# A problem that takes longer than this gets `most_threads`, whatever share its worker had.
_SLOW_SECONDS = 1.0


class Simulations:
    """Safe to call from several threads."""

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
        self._icarus, self._limits, self._threads, self._warm = icarus, limits, threads, warm
        self._version = judge_version() + msgspec.msgpack.encode([icarus, limits])
        self._saved = SavedVerdicts(cache_dir() / "verdicts.sqlite" if save else None)
        self._most_threads = most_threads
        self._executor = ThreadPoolExecutor(most_threads)
        self._lock = threading.Lock()
        self._pool: Pool | None = None
        self._trial = lru_cache(maxsize=256)(self._prepare)

    def verdicts(self, testbench: Testbench, answers: Sequence[Answer]) -> list[Verdict]:
        packed = msgspec.msgpack.encode(testbench)
        problem = hashlib.sha256(self._version + packed).digest()
        keys = {
            answer: hashlib.sha256(problem + msgspec.msgpack.encode(answer)).digest()
            for answer in answers
        }
        saves = harness_for(testbench).is_self_contained
        verdicts = {answer: self._saved.get(key) if saves else None for answer, key in keys.items()}
        alike: dict[Answer, list[Answer]] = {}
        for answer in keys:
            if not verdicts[answer]:
                if refusal := _refusal(answer):
                    verdicts[answer] = _explained(refusal, answer)
                else:
                    plain = Answer.of(without_layout(answer.code), answer.header, answer.given)
                    alike.setdefault(plain, []).append(answer)
        new: dict[bytes, Verdict] = {}

        def judge_group(group: list[Answer]) -> None:
            shared = None
            for answer in group:
                verdict = shared or self._simulate(testbench, packed, answer)
                # Other verdicts quote line numbers, which layout does change.
                shared = verdict if verdict.verdict in ("pass", "mismatch") else None
                verdicts[answer] = new[keys[answer]] = _explained(verdict, answer)

        try:
            self._spread(judge_group, list(alike.values()))
        finally:
            if saves:
                self._saved.put(dict(new))
        return [verdict for answer in answers if (verdict := verdicts[answer])]

    def _spread(self, work: Callable[[list[Answer]], None], groups: list[list[Answer]]) -> None:
        pending = iter(groups)

        def drain() -> None:
            for group in pending:
                work(group)

        running = [self._executor.submit(drain) for _ in groups[: self._threads]]
        if wait(running, _SLOW_SECONDS, FIRST_EXCEPTION).not_done:
            running += [
                self._executor.submit(drain) for _ in groups[len(running) : self._most_threads]
            ]
        for future in running:
            future.result()

    def _simulate(self, testbench: Testbench, packed: bytes, answer: Answer) -> Verdict:
        trial, pool = self._trial(packed)
        return pool.run(
            lambda simulator: trial.verdict(simulator, answer),
            whole_cocotb=harness_for(testbench).needs_scheduler,
        )

    def _prepare(self, packed: bytes) -> "tuple[Trial, Pool]":
        # Imported here so that a run of saved verdicts does not pay for them.
        from pytest_rtlbench.judging.icarus.pool import Pool
        from pytest_rtlbench.judging.trial import Trial

        with self._lock:
            pool = self._pool or Pool(self._icarus, self._limits.compile_seconds, warm=self._warm)
            self._pool = pool
        harness = harness_for(msgspec.msgpack.decode(packed, type=Testbench))

        def prepare(simulator: "Simulator") -> Trial:
            return Trial(harness, pool.compiler, self._limits, simulator)

        return pool.run(prepare, whole_cocotb=harness.needs_scheduler), pool

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        self._executor.shutdown(cancel_futures=True)
        if self._pool:
            self._pool.close()
        self._saved.close()


def _refusal(answer: Answer) -> Verdict | None:
    if not answer.code.strip():
        return Verdict("no_code", "the reply holds no code")
    if len(answer.code.encode()) > MAX_COMPLETION_BYTES:
        return Verdict(
            "rejected", f"it is larger than the limit of {MAX_COMPLETION_BYTES >> 10} KiB"
        )
    return None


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
    return replace(verdict, message=messages.with_source_line(verdict.message, answer.code))
