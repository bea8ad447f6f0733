"""Work on a problem's samples: equal code once, saved verdicts first, on several cores."""

import hashlib
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import msgspec
from msgspec.structs import replace

from pytest_rtlbench.judging.limits import MAX_COMPLETION_BYTES
from pytest_rtlbench.judging.result_cache import SavedResults
from pytest_rtlbench.records import Answer, File, Testbench, Verdict
from pytest_rtlbench.verilog.layout import without_layout

# A problem that takes longer than this gets `most_threads`, whatever share its worker had.
_SLOW_SECONDS = 1.0


class Dispatcher:
    """A pool of threads that judges only the answers whose verdict is not yet known."""

    def __init__(
        self, saved: SavedResults, version: bytes, threads: int, most_threads: int
    ) -> None:
        self._saved, self._version = saved, version
        self._threads, self._most_threads = threads, most_threads
        self._executor = ThreadPoolExecutor(most_threads)

    def key(self, purpose: str, testbench: Testbench) -> bytes:
        return hashlib.sha256(self._version + msgspec.msgpack.encode([purpose, testbench])).digest()

    def once_each(
        self,
        purpose: str,
        testbench: Testbench,
        answers: list[Answer],
        work: Callable[[Answer, Verdict | None], Verdict],
        *,
        saves: bool,
    ) -> list[Verdict]:
        """`work` is also given its last result for code that differs only in layout."""
        problem = self.key(purpose, testbench)
        keys = {a: hashlib.sha256(problem + msgspec.msgpack.encode(a)).digest() for a in answers}
        verdicts = {answer: self._saved.get(key) if saves else None for answer, key in keys.items()}
        alike: dict[object, list[Answer]] = {}
        for answer in (answer for answer in keys if not verdicts[answer]):
            # A design that is refused unread shares nothing.
            layout = answer if refusal(answer) else _without_layout(answer)
            alike.setdefault(layout, []).append(answer)
        new: dict[bytes, Verdict] = {}

        def judge_group(group: list[Answer]) -> None:
            verdict = None
            for answer in group:
                verdicts[answer] = new[keys[answer]] = verdict = work(answer, verdict)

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

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


def _without_layout(answer: Answer) -> Answer:
    written = tuple(File(file.name, without_layout(file.text)) for file in answer.written)
    return replace(answer, written=written, truncated=False)


def refusal(answer: Answer) -> Verdict | None:
    """The verdict of an answer that is empty or too large to read."""
    if not answer.code.strip():
        return Verdict("no_code", "the reply holds no code")
    if len(answer.code.encode()) > MAX_COMPLETION_BYTES:
        return Verdict(
            "rejected", f"it is larger than the limit of {MAX_COMPLETION_BYTES >> 10} KiB"
        )
    return None
