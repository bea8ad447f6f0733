"""Holding readings of one design against each other, to find which of them is right.

A reading is what one reader makes of the design on a generated comparison's stimulus: for each step
and output bit, a 0, 1, x or z. The readers are Icarus, the translation, and slang's evaluator.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from pytest_rtlbench.verilog.evaluator.playing import Evaluation

_KNOWN = bytes.maketrans(b"01xz", b"\xff\xff\0\0")
_RACE = "its outputs depend on the order of events within one moment"


class Ruling(NamedTuple):
    """Which reading is right.

    It is "any" if no two differ, "evaluator" if only that one is right, and "unknown" if two differ
    on known values and that cannot be told.
    """

    right: Literal["any", "icarus", "translation", "evaluator", "unknown"]
    # The evaluator's reading, as far as it came.
    outputs: bytes = b""
    # Why the evaluator could not tell.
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
    """Rule on the two readings, of which either may be lacking.

    Where they agree, that stands. Elsewhere the evaluator decides. `evaluate` runs it with a seed.
    """
    disputed = None
    if icarus and translation:
        # A netlist may be unknown where its source is not, and that says nothing against Icarus.
        disputed = departure(icarus, translation)
        if disputed is None:
            return Ruling("any" if icarus == translation else "icarus")
    truth, obstacle = evaluate(0)
    first = icarus or translation
    misread = departure(first, truth) if first else 0
    if misread is not None and evaluate(1).outputs[: len(truth)] != truth:
        # The order of events decides, and a simulator may choose any.
        return Ruling(
            "icarus" if icarus else "translation" if translation else "unknown", b"", _RACE
        )
    if not icarus:
        is_right = translation and misread is None
        return Ruling("translation" if is_right else "evaluator", truth, obstacle)
    if not translation:
        return Ruling("icarus" if misread is None else "evaluator", truth, obstacle)
    if misread is not None and translation[misread] != icarus[misread]:
        is_right = departure(translation, truth) is None
        return Ruling("translation" if is_right else "evaluator", truth, obstacle)
    # The evaluator must have sided with Icarus on a known value, if there is a conflict over one.
    place = conflict(icarus, translation)
    if place is None or truth[place : place + 1] in (icarus[place : place + 1], b"x"):
        return Ruling("icarus", truth, obstacle)
    return Ruling("unknown", truth, obstacle)
