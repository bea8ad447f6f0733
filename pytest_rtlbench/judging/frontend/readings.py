"""Holding readings of one design against each other, to find which of them is right.

A reading is what one reader makes of the design on a generated comparison's stimulus: for each step
and output bit, a 0, 1, x or z. The readers are Icarus, the translation, and slang's evaluator.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from pytest_rtlbench.verilog.evaluator.playing import Evaluation

_KNOWN = bytes.maketrans(b"01xz", b"\xff\xff\0\0")


class Ruling(NamedTuple):
    """Which reading is right.

    It is "any" if no two differ, "evaluator" if only that one is right, and "unknown" if two differ
    on known values and that cannot be told.
    """

    right: Literal["any", "icarus", "translation", "evaluator", "unknown"]
    # Why the evaluator gave up, if it did.
    obstacle: str = ""


def conflict(one: bytes, other: bytes) -> int | None:
    """Return the first place at which both readings are known, and differ."""
    return _first_difference(one, other, (one, other))


def departure(reading: bytes, truth: bytes) -> int | None:
    """Return the first place at which `truth` is known, and the reading is anything else."""
    return _first_difference(reading, truth, (truth,))


def _first_difference(one: bytes, other: bytes, known: tuple[bytes, ...]) -> int | None:
    size = min(len(one), len(other))
    differing = int.from_bytes(one[:size]) ^ int.from_bytes(other[:size])
    for reading in known if differing else ():
        differing &= int.from_bytes(reading[:size].translate(_KNOWN))
    return size - 1 - (differing.bit_length() - 1) // 8 if differing else None


def ruling(
    icarus: bytes | None, translation: bytes | None, evaluate: Callable[[int], Evaluation]
) -> Ruling:
    """Rule on the two readings, of which one may be lacking.

    Where they agree, that stands. Elsewhere the evaluator decides. `evaluate` runs it with a seed.
    """
    first = icarus or translation
    assert first
    if icarus == translation:
        return Ruling("any")
    usual = Ruling("icarus" if icarus else "translation")
    disputed = conflict(icarus, translation) if icarus and translation else None
    truth, obstacle, _ = evaluate(0)
    misread = departure(first, truth)
    if misread is None:
        is_settled = disputed is None or truth[disputed : disputed + 1] in (b"0", b"1")
        return usual._replace(obstacle=obstacle) if is_settled else Ruling("unknown", obstacle)
    if any(a != b for a, b in zip(evaluate(1).outputs, truth, strict=False)):
        # The order of events decides, and a simulator may choose any.
        return usual
    if icarus and translation and translation[misread] == icarus[misread]:
        return usual if disputed is None else Ruling("unknown")
    if icarus and translation and departure(translation, truth) is None:
        return Ruling("translation")
    return Ruling("evaluator", obstacle)
