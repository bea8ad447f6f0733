"""Simulators kept warm between designs, lent to one thread at a time."""

import threading
from collections.abc import Callable
from typing import TypeVar

from pytest_rtlbench.errors import FatalError
from pytest_rtlbench.judging.icarus.compiler import Compiler
from pytest_rtlbench.judging.icarus.simulator import Simulator, SimulatorKilledError
from pytest_rtlbench.judging.icarus.toolchain import Icarus

T = TypeVar("T")
_ATTEMPTS = 3


class Pool:
    """Starts a simulator when none is idle, and replaces one that was killed."""

    def __init__(
        self, icarus: Icarus, compile_seconds: float, *, warm: bool, tools: tuple[str, ...] = ()
    ) -> None:
        self.compiler = Compiler(icarus, compile_seconds)
        self._icarus, self._warm, self._tools = icarus, warm, tools
        self._lock = threading.Lock()
        self._closed = False
        self._all: set[Simulator] = set()
        self._idle: dict[bool, list[Simulator]] = {False: [], True: []}

    def run(self, work: Callable[[Simulator], T], *, whole_cocotb: bool) -> T:
        """A killed simulator is replaced and the work done again, so no verdict is invented."""
        for _ in range(_ATTEMPTS):
            simulator = None
            try:
                simulator = self._borrow(whole_cocotb)
                result = work(simulator)
            except BaseException as error:
                if simulator:
                    self._discard(simulator)
                if not isinstance(error, SimulatorKilledError):
                    raise
                reason = error
            else:
                with self._lock:
                    self._idle[whole_cocotb].append(simulator)
                return result
        raise FatalError(f"{reason} ({_ATTEMPTS} attempts)")

    def _borrow(self, whole_cocotb: bool) -> Simulator:
        with self._lock:
            if self._closed:
                raise FatalError("the judge was closed")
            if self._idle[whole_cocotb]:
                return self._idle[whole_cocotb].pop()
        modules = self.compiler.modules
        simulator = Simulator(
            self._icarus, modules, warm=self._warm, whole_cocotb=whole_cocotb, tools=self._tools
        )
        with self._lock:
            self._all.add(simulator)
            if self._closed:
                simulator.kill()
        return simulator

    def _discard(self, simulator: Simulator) -> None:
        with self._lock:
            self._all.discard(simulator)
        simulator.close()

    def close(self) -> None:
        """Busy simulators are only killed: the threads that hold them then clean up."""
        with self._lock:
            self._closed = True
            for simulator in self._all:
                simulator.kill()
            idle = [simulator for kind in self._idle.values() for simulator in kind]
            self._idle = {False: [], True: []}
        for simulator in idle:
            self._discard(simulator)
