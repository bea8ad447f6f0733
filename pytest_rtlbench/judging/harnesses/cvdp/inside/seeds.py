"""Making all that a harness takes for random follow from one seed."""

import os
import random
import sys
import time
from itertools import count
from typing import Any

from pytest_rtlbench.judging.harnesses.cvdp.inside.events import is_harness

_real_time, _real_time_ns, _real_urandom = time.time, time.time_ns, os.urandom
_real_seed = random.Random.seed
_START_OF_THE_CLOCK = 1_700_000_000


def fix_randomness(seed: int) -> None:
    """Some harnesses seed from the clock or the system. Only they get the fixed ones."""
    entropy = random.Random(f"entropy {seed}")
    ticks = count((_START_OF_THE_CLOCK + 1000 * seed) * 1000)

    def time_ns() -> int:
        return next(ticks) * 1_000_000 if _is_for_the_harness() else _real_time_ns()

    def seconds() -> float:
        return next(ticks) / 1000 if _is_for_the_harness() else _real_time()

    def urandom(size: int) -> bytes:
        return entropy.randbytes(size) if _is_for_the_harness() else _real_urandom(size)

    def seeded(generator: random.Random, a: Any = None, version: int = 2) -> None:
        if a is None and _is_for_the_harness():
            a = entropy.getrandbits(64)
        _real_seed(generator, a, version)

    vars(time).update(time=seconds, time_ns=time_ns)
    vars(os).update(urandom=urandom)
    random.Random.seed = seeded  # type: ignore[method-assign,assignment]
    vars(random).update(_urandom=urandom, seed=vars(random)["_inst"].seed)
    random.seed(seed)


def _is_for_the_harness() -> bool:
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__") in ("random", "secrets"):
        frame = frame.f_back
    return is_harness(frame.f_code.co_filename)
