"""A VerilogEval testbench's stimulus: how long it is, and the deep check's longer versions.

Only the generator's random loops are stretched, and only its random numbers change. Its directed
steps, the rules between its inputs and the reference's don't-cares stay as they are.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pytest_rtlbench.verilog.layout import blanked

_MOST_TIMES_LONGER = 30
_STEPS = 12_000
_BITS_IN_A_STEP = 12
_SEED = 20240527

_GENERATOR = re.compile(r"\bmodule\s+stimulus_gen\b[^;]*;(.*?)\bendmodule\b", re.DOTALL)
_REPEAT = re.compile(r"\brepeat\s*\(\s*(\d+)\s*\)")
_FOR = re.compile(r"\bfor\s*\(")
_INPUT_RANGE = re.compile(r"\binput\b[^,;\[]*\[(\d+):0\]")
_STATEMENT_PART = re.compile(r"\b(?:begin|end|case[xz]?|endcase)\b|[;()]")
_TIMEOUT = re.compile(r'#\s*\d+(?=\s*\$display\s*\(\s*"TIMEOUT")')


class _Loop(NamedTuple):
    """A loop in a testbench's stimulus."""

    repeat: re.Match[str]
    steps: int
    random: bool


def length(source: str) -> int:
    """Roughly how many steps the stimulus takes."""
    generator = _GENERATOR.search(blanked(source))
    return (
        sum(loop.steps for loop in _loops(generator.string, *generator.span(1))) if generator else 0
    )


def without_timeout(source: str) -> str:
    """v2's own limit on simulated time, put out of reach. The limit on CPU time still holds."""
    return _TIMEOUT.sub("#2000000000", source)


def deepened(source: str, reference: str) -> str:
    """Give the testbench with more stimulus. Empty if it draws none at random."""
    code = blanked(source)
    generator = _GENERATOR.search(code)
    if not generator or not re.search(r"\$u?random", generator[1]):
        return ""
    start, end = generator.span(1)
    # Where a process of its own draws the inputs, the loops that only wait decide how many.
    loops = [
        loop for loop in _loops(code, start, end) if loop.random or _draws_freely(generator[1])
    ]
    steps = _STEPS // _cost_of_a_step(reference)
    times = min(_MOST_TIMES_LONGER, max(1, steps // max(1, sum(loop.steps for loop in loops))))
    edits = [(start, start, f" integer rtlbench_seed = {_SEED};")]
    edits += [(*loop.repeat.span(1), str(int(loop.repeat[1]) * times)) for loop in loops]
    draws = re.compile(r"\$u?random\b(?:\s*\(\s*\))?+(?!\s*\()").finditer(code, start, end)
    edits += [(*draw.span(), f"{draw[0].partition('(')[0]}(rtlbench_seed)") for draw in draws]
    for first, last, text in sorted(edits, reverse=True):
        source = source[:first] + text + source[last:]
    return without_timeout(source)


def _cost_of_a_step(reference: str) -> int:
    """Where the reference loops over a wide bus, a step takes as long as dozens of others."""
    code = blanked(reference)
    widths = [int(top) + 1 for top in _INPUT_RANGE.findall(code)]
    return max(1, max(widths, default=0) // _BITS_IN_A_STEP) if _FOR.search(code) else 1


def _draws_freely(code: str) -> bool:
    processes = (found.end() for found in re.finditer(r"\balways\b", code))
    return any(
        "random" in code[start : _statement_end(code, start, len(code))] for start in processes
    )


def _loops(code: str, start: int, end: int) -> Iterator[_Loop]:
    """The outermost `repeat` loops."""
    while repeat := _REPEAT.search(code, start, end):
        start = _statement_end(code, repeat.end(), end)
        inner = sum(loop.steps for loop in _loops(code, repeat.end(), start))
        yield _Loop(repeat, int(repeat[1]) * max(inner, 1), "random" in code[repeat.end() : start])


def _statement_end(code: str, start: int, end: int) -> int:
    depth = 0
    for part in _STATEMENT_PART.finditer(code, start, end):
        if part[0] != ";":
            depth += -1 if part[0] in (")", "end", "endcase") else 1
        if depth <= 0 and part[0] != ")":
            return part.end()
    return end
