"""Asking a live model for every selected sample, ahead of judging and at a set concurrency."""

import math
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future

from msgspec.structs import replace

from pytest_rtlbench.errors import FatalError, RtlbenchError, explain
from pytest_rtlbench.models.base import Model, Request
from pytest_rtlbench.records import Key, Reply

# So many faults in a row, on more than one problem, are the model's and not a prompt's.
_FAULTS_IN_A_ROW = 5
# Prompts are made this far ahead, so that a free slot never waits for the tokenizer.
_ROUNDS_AHEAD = 3
# One thread can cut long prompts about as fast as this many slots answer them.
_SLOTS_PER_TOKENIZER = 32


class Generation:
    """Threads that fill a future for each item with its replies."""

    def __init__(
        self,
        model: Model,
        samples: dict[Key, int],
        saved: dict[Key, dict[int, Reply]],
        save: Callable[[Request, Reply], None],
        ask: Callable[[Request], Reply],
    ) -> None:
        """`saved` holds the replies of an earlier try. `save` is given each new one at once."""
        self._model, self._samples, self._save, self._reply = model, samples, save, ask
        self._arrived = {key: saved.get(key, {}) for key in samples}
        self.replies: dict[Key, Future[list[Reply]]] = {key: Future() for key in samples}
        self._open = dict(self.replies)
        self._lock = threading.RLock()
        self._faults: list[Key] = []
        # Set once the first requests are ready, which also lets an engine batch them.
        self._stocked = threading.Event()
        self.fatal: FatalError | None = None
        for key in samples:
            self._settle(key)

    def start(self, requests: Callable[[Key], Iterator[Request]], concurrency: int) -> None:
        # Daemons, so that Ctrl-C does not wait for replies that no one will read.
        ready: queue.Queue[Request | None] = queue.Queue(_ROUNDS_AHEAD * concurrency)
        threading.Thread(
            target=self._prepare, args=(requests, ready, concurrency), daemon=True
        ).start()
        for _ in range(min(concurrency, sum(self._samples.values()))):
            threading.Thread(target=self._ask, args=(ready,), daemon=True).start()

    def stop(self, reason: FatalError) -> None:
        with self._lock:
            self.fatal = self.fatal or reason
            for key in list(self._open):
                self._fail(key, self.fatal)

    def _prepare(
        self,
        requests: Callable[[Key], Iterator[Request]],
        ready: "queue.Queue[Request | None]",
        concurrency: int,
    ) -> None:
        keys = iter(self._samples)

        def fill() -> None:
            while not self.fatal and (key := next(keys, None)):
                had = set(self._arrived.get(key, range(self._samples[key])))
                try:
                    for request in requests(key):
                        if request.sample not in had:
                            ready.put(request)
                        if ready.full():
                            self._stocked.set()
                except Exception as error:
                    self._fault(key, error, is_the_models=False)

        count = min(math.ceil(concurrency / _SLOTS_PER_TOKENIZER), 8)
        threads = [threading.Thread(target=fill, daemon=True) for _ in range(count)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self._stocked.set()
        ready.put(None)

    def _ask(self, ready: "queue.Queue[Request | None]") -> None:
        self._stocked.wait()
        while request := ready.get():
            key = request.suite, request.task_id
            if key not in self._open:
                continue
            try:
                reply = self._reply(request)
                if "seed" not in self._model.not_applied():
                    reply = replace(reply, seed=request.seed)
                with self._lock:
                    self._faults.clear()
                    self._save(request, reply)
                    if key in self._open:
                        self._arrived[key][request.sample] = reply
                        self._settle(key)
            except Exception as error:
                self._fault(key, error)
        ready.put(None)

    def _settle(self, key: Key) -> None:
        if len(self._arrived[key]) >= self._samples[key]:
            arrived = self._arrived.pop(key)
            self._open.pop(key).set_result([arrived[n] for n in range(self._samples[key])])

    def _fault(self, key: Key, error: Exception, *, is_the_models: bool = True) -> None:
        with self._lock:
            # Several problems in a row may be broken or too long, and the others still run.
            if is_the_models:
                self._faults.append(key)
            if isinstance(error, FatalError):
                self.stop(error)
            elif not isinstance(error, RtlbenchError):
                self.stop(FatalError(f"generation failed: {explain(error)}"))
            elif len(self._faults) >= _FAULTS_IN_A_ROW and len(set(self._faults)) > 1:
                self.stop(
                    FatalError(f"{len(self._faults)} requests in a row failed. The last: {error}")
                )
            elif key in self._open:
                self._fail(key, error)

    def _fail(self, key: Key, error: RtlbenchError) -> None:
        del self._arrived[key]
        self._open.pop(key).set_exception(error)
