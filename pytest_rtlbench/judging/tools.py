"""What a harness may use: the simulator, other sandboxes, the limits and the cache."""

import threading
from collections.abc import Callable
from typing import Any

from pytest_rtlbench.judging.cache import Cache
from pytest_rtlbench.sandbox.pool import Pool, S
from pytest_rtlbench.simulators.base import Installation, Simulator
from pytest_rtlbench.simulators.installed import open_simulator
from pytest_rtlbench.simulators.limits import Limits


class Tools:
    """The tools of one judge. Each is started when it is first used, and threads may share them."""

    def __init__(self, installation: Installation, limits: Limits, cache: Cache, *, warm: bool):
        self.installation, self.limits, self.cache, self.warm = installation, limits, cache, warm
        self._lock = threading.Lock()
        self._simulator: Simulator | None = None
        self._pools: dict[str, Pool[Any]] = {}

    @property
    def simulator(self) -> Simulator:
        with self._lock:
            if not self._simulator:
                self._simulator = open_simulator(self.installation, self.limits, warm=self.warm)
            return self._simulator

    def pool(self, name: str, start: Callable[[], S]) -> Pool[S]:
        """The sandboxes for another program than the simulator. `start` makes one."""
        with self._lock:
            return self._pools.setdefault(name, Pool(start))

    def close(self) -> None:
        if self._simulator:
            self._simulator.close()
        for pool in list(self._pools.values()):
            pool.close()
