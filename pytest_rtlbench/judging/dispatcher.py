"""Work on a problem's samples: equal code once, saved results first, on several cores."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from msgspec.structs import replace

from pytest_rtlbench.errors import ToolError
from pytest_rtlbench.judging.cache import Cache
from pytest_rtlbench.records import Answer, File
from pytest_rtlbench.simulators.limits import MAX_COMPLETION_BYTES
from pytest_rtlbench.verilog.layout import without_layout

T = TypeVar("T")
# A problem that takes longer than this gets `most_threads`, whatever share its worker had.
_SLOW_SECONDS = 1.0
_this_thread = threading.local()


class Dispatcher:
    """A pool of threads that judges only the answers whose result is not yet known."""

    def __init__(self, cache: Cache, threads: int, most_threads: int) -> None:
        self._cache, self._threads, self._most_threads = cache, threads, most_threads
        self._executor = ThreadPoolExecutor(most_threads, initializer=_join_the_pool)

    def judge_unique(
        self,
        about: object,
        answers: Sequence[Answer],
        kind: type[T],
        work: Callable[[Answer, T | None], T],
        *,
        saves: bool = True,
    ) -> list[T]:
        """Give `work`'s result for each answer, and save it under `about`.

        `work` is also given its last result for code that differs only in layout.
        """
        problem = self._cache.key(about)
        keys = {answer: self._cache.key(problem, answer) for answer in answers}
        found = {a: self._cache.get(key, kind) if saves else None for a, key in keys.items()}
        alike: dict[Answer, list[Answer]] = {}
        for answer in (answer for answer in keys if found[answer] is None):
            alike.setdefault(_without_layout(answer), []).append(answer)

        def judge_group(group: list[Answer]) -> None:
            result = None
            for answer in group:
                found[answer] = result = work(answer, result)
                if saves:
                    new[keys[answer]] = result

        with self._cache.saving() as new:
            self._spread(judge_group, list(alike.values()))
        return [result for answer in answers if (result := found[answer]) is not None]

    def _spread(self, work: Callable[[list[Answer]], None], groups: list[list[Answer]]) -> None:
        pending = iter(groups)

        def drain() -> None:
            for group in pending:
                work(group)

        if getattr(_this_thread, "is_in_a_pool", False):
            # Work that asks for more work would wait for ever if no thread were left for that.
            drain()
            return

        def start(count: int) -> list[Future[None]]:
            try:
                return [self._executor.submit(drain) for _ in range(count)]
            except RuntimeError as error:
                raise ToolError(f"the judge cannot work: {error}") from None

        running = start(min(len(groups), self._threads))
        if wait(running, _SLOW_SECONDS, FIRST_EXCEPTION).not_done:
            running += start(min(len(groups), self._most_threads) - len(running))
        for future in running:
            future.result()

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


def _join_the_pool() -> None:
    _this_thread.is_in_a_pool = True


def _without_layout(answer: Answer) -> Answer:
    # A design that is refused unread shares nothing.
    if not answer.code.strip() or len(answer.code.encode()) > MAX_COMPLETION_BYTES:
        return answer
    written = tuple(File(file.name, without_layout(file.text)) for file in answer.written)
    return replace(answer, written=written, truncated=False)
