"""The task `complete`: one process or group of assignments, within the rest of its module."""

import re
from collections.abc import Iterator
from itertools import islice
from random import Random

from pytest_rtlbench.importing.draft import Draft
from pytest_rtlbench.importing.quick_trial import verdict_on
from pytest_rtlbench.importing.tasks.base import MOST_IN_A_MODULE, MOST_TRIES, ProblemFolder
from pytest_rtlbench.importing.tasks.shown import shown_beside
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.problems import Gap
from pytest_rtlbench.records import SIMULATOR_LIMIT
from pytest_rtlbench.suites.gaps import marked
from pytest_rtlbench.support.text import some
from pytest_rtlbench.verilog.constants import unshown_constants
from pytest_rtlbench.verilog.processes import Piece, pieces_of

_LONGEST_GAP_IN_LINES = 80


def complete_problems(judge: Judge, draft: Draft, chance: Random) -> Iterator[ProblemFolder]:
    code, testbench = draft.code, draft.testbench()
    pieces = [
        piece
        for piece in pieces_of(code)
        if code.count("\n", piece.start, piece.end) <= _LONGEST_GAP_IN_LINES
    ]
    given = shown_beside(draft)
    fair = [each for each in pieces if not unshown_constants(code, each.start, each.end, given)]
    tried = chance.sample(fair, min(len(fair), MOST_TRIES))
    noticed = (piece for piece in tried if _is_noticed(judge, testbench, code, piece))
    for piece in islice(noticed, MOST_IN_A_MODULE):
        gap = Gap(code[: piece.start], code[piece.start : piece.end], code[piece.end :])
        names = _targets(piece)
        what = "One process is" if piece.is_process else "Some continuous assignments are"
        description = f"{what} missing from the module {testbench.design_top}."
        if names:
            description += f" The missing code sets {some(names, 24)}."
        task_id = f"{draft.name}-complete-{_gap_name(piece, pieces)}"
        yield ProblemFolder(task_id, draft.files(f"{description}\n", marked(gap)), len(gap.code))


def _targets(piece: Piece) -> list[str]:
    return list(dict.fromkeys(each.target for each in piece.assignments if each.target != "{"))


def _gap_name(piece: Piece, pieces: list[Piece]) -> str:
    """The first signal that it sets, which stays the same when lines are added above."""

    def first(each: Piece) -> str:
        return re.sub(r"\W", "", next(iter(_targets(each)), ""), flags=re.ASCII) or "gap"

    alike = [each for each in pieces if first(each).lower() == first(piece).lower()]
    number = alike.index(piece) + 1
    return first(piece) if number == 1 else f"{first(piece)}-{number}"


def _is_noticed(judge: Judge, testbench: Testbench, code: str, piece: Piece) -> bool:
    """The test must fail an empty gap, and one that only sets each signal to a constant."""
    fillings = [code[: piece.start] + code[piece.end :]]
    for constant in ("'0", "'1"):
        lazy = code
        for _, start, end in sorted(piece.assignments, key=lambda each: -each.start):
            lazy = lazy[:start] + constant + lazy[end:]
        fillings.append(lazy)
    if not piece.assignments:
        return False
    verdicts = (verdict_on(judge, testbench, each) for each in fillings)
    return not any(verdict.passed or verdict.cause == SIMULATOR_LIMIT for verdict in verdicts)
