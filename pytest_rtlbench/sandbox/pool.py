"""Sandboxes kept ready between jobs, lent to one thread at a time."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from pytest_rtlbench.errors import FatalError
from pytest_rtlbench.sandbox.evidence import retried
from pytest_rtlbench.sandbox.process import Sandbox

S = TypeVar("S", bound=Sandbox)
T = TypeVar("T")


class Pool(Generic[S]):
    """A set of like sandboxes. It starts one when none is idle, and replaces a broken one."""

    def __init__(self, start: Callable[[], S]) -> None:
        self._start = start
        self._lock = threading.Lock()
        self._closed = False
        self._all: set[S] = set()
        self._idle: list[S] = []

    def run(self, work: Callable[[S], T]) -> T:
        """Do `work` in a sandbox. After a tool error, do it again in a new one."""
        return retried(lambda: self._attempt(work))

    def _attempt(self, work: Callable[[S], T]) -> T:
        sandbox = self._borrow()
        try:
            result = work(sandbox)
        except BaseException:
            self._discard(sandbox)
            raise
        with self._lock:
            self._idle.append(sandbox)
        return result

    def _borrow(self) -> S:
        with self._lock:
            if self._closed:
                raise FatalError("the judge was closed")
            if self._idle:
                return self._idle.pop()
        sandbox = self._start()
        with self._lock:
            self._all.add(sandbox)
            if self._closed:
                sandbox.kill()
        return sandbox

    def _discard(self, sandbox: S) -> None:
        with self._lock:
            self._all.discard(sandbox)
        sandbox.close()

    def close(self) -> None:
        """Busy sandboxes are only killed: the threads that hold them then clean up."""
        with self._lock:
            self._closed = True
            for sandbox in self._all:
                sandbox.kill()
            idle, self._idle = self._idle, []
        for sandbox in idle:
            self._discard(sandbox)
