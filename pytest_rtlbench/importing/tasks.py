"""The three kinds of problem that are made of a module: to write, to complete or to repair it."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from random import Random
from typing import NamedTuple

from pytest_rtlbench.audit.mutants import tested_parameters
from pytest_rtlbench.importing.draft import Draft
from pytest_rtlbench.importing.quick_trial import verdict_on
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.judging.waveform import literal
from pytest_rtlbench.problems import Gap
from pytest_rtlbench.records import SIMULATOR_LIMIT, Verdict
from pytest_rtlbench.suites.gaps import marked
from pytest_rtlbench.suites.own_prompts import SHOWS_HEADER
from pytest_rtlbench.support.text import clip, some
from pytest_rtlbench.verilog.comments import prose, without_licence
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.lines import numbered_lines
from pytest_rtlbench.verilog.modules import find_module
from pytest_rtlbench.verilog.mutants import Edit, possible_edits
from pytest_rtlbench.verilog.processes import Piece, pieces_of

# A large module must not outweigh the others.
_MOST_IN_A_MODULE, _MOST_TRIES = 6, 16
_LONGEST_GAP_IN_LINES = 80
_FEWEST_WORDS = 20
_STEPS_SHOWN = 8


class ProblemFolder(NamedTuple):
    """One problem's folder."""

    task_id: str
    files: dict[str, bytes]
    # The characters of a right answer.
    answer_size: int
    needs_description: bool = False


def write_problems(judge: Judge, draft: Draft, chance: Random) -> Iterator[ProblemFolder]:
    code, top = draft.code, draft.settings.top or ""
    module = find_module(code, top)
    assert module
    # Comments further down would give the design away.
    body = blanked(code)[module.header_end :]
    below = prose(code[module.header_end :][: len(body) - len(body.lstrip())].partition("\n")[2])
    about = [prose(code[: module.start]), below * (len(below.split()) >= _FEWEST_WORDS)]
    parts = [f"Write the module {top}.", *filter(None, about)]
    header = code[module.start : module.header_end]
    if blanked(header).split() == module.interface.split():
        parts += ["It has this interface:", _fenced(header), SHOWS_HEADER]
    elif remarks := prose(_declarations(code, module.start, module.interface)):
        parts += ["These remarks are on its ports and parameters:", remarks]
    if draft.settings.parameters:
        parts.append("It is tested with other values of its parameters too.")
    is_thin = len(re.findall(r"[^\W\d]{2,}", " ".join(about))) < _FEWEST_WORDS
    yield ProblemFolder(
        top, draft.files("\n\n".join(parts) + "\n"), len(without_licence(code)), is_thin
    )


def _declarations(code: str, start: int, interface: str) -> str:
    """The lines of an old-style header, each with its comment after its own code."""
    wanted = {line.strip() for line in interface.split("\n")} - {""}
    pairs = zip(code[start:].split("\n"), blanked(code[start:]).split("\n"), strict=True)
    commented = [line for line, bare in pairs if bare.strip() in wanted and bare != line]
    return "\n".join(f"// {' '.join(line.replace('//', ':').split())}" for line in commented)


def complete_problems(judge: Judge, draft: Draft, chance: Random) -> Iterator[ProblemFolder]:
    code, testbench = draft.code, draft.testbench()
    pieces = [
        piece
        for piece in pieces_of(code)
        if code.count("\n", piece.start, piece.end) <= _LONGEST_GAP_IN_LINES
    ]
    tried = chance.sample(pieces, min(len(pieces), _MOST_TRIES))
    noticed = (piece for piece in tried if _is_noticed(judge, testbench, code, piece))
    for piece in islice(noticed, _MOST_IN_A_MODULE):
        gap = Gap(code[: piece.start], code[piece.start : piece.end], code[piece.end :])
        names = _targets(piece)
        what = "One process is" if piece.is_process else "Some continuous assignments are"
        description = f"{what} missing from the module {testbench.design_top}."
        if names:
            description += f" The missing code sets {some(names, 24)}."
        task_id = f"{testbench.design_top}-complete-{_gap_name(piece, pieces)}"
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


def repair_problems(judge: Judge, draft: Draft, chance: Random) -> Iterator[ProblemFolder]:
    code, testbench = draft.code, draft.testbench()
    top, lines = testbench.design_top, set[int]()
    for line, faulty in islice(_faulty_versions(judge, testbench, code, chance), _MOST_TRIES):
        if line in lines or len(lines) == _MOST_IN_A_MODULE:
            continue
        # Exactly what the model is shown must fail.
        shown = without_licence(faulty)
        verdict = verdict_on(judge, testbench, shown)
        if verdict.verdict == "mismatch":
            lines.add(line)
            parts = [
                f"The module {top} below has one fault. Write the whole file again, corrected.",
                _fenced(shown),
                "This is how it fails its test:",
                _fenced(_failure(verdict), "text"),
                SHOWS_HEADER,
            ]
            task_id = f"{top}-repair-{len(lines)}"
            yield ProblemFolder(task_id, draft.files("\n\n".join(parts) + "\n"), len(shown))


def _faulty_versions(
    judge: Judge, testbench: Testbench, code: str, chance: Random
) -> Iterator[tuple[int, str]]:
    """The file with one small change, and the line of that. Each kind of change has its turn."""
    assert testbench.reference
    source, name = (
        judge.front_end(testbench).preprocessed(testbench.reference),
        testbench.reference.written[0].name,
    )
    sets = tested_parameters(judge, testbench)
    edits = {edit for each in sets for edit in possible_edits(source, testbench.design_top, each)}
    by_kind: dict[str, list[Edit]] = {}
    for edit in chance.sample(sorted(edits), len(edits)):
        by_kind.setdefault(edit.kind, []).append(edit)
    # No one writes `if (1'b0)` by mistake.
    by_kind.pop("fixed condition", None)
    turns = {edit: turn for own in by_kind.values() for turn, edit in enumerate(own)}
    in_turn = sorted(turns, key=turns.__getitem__)
    places, lines = list(numbered_lines(source)), code.split("\n")
    bare = list(map(_bare, blanked(code).split("\n")))
    for edit in in_turn:
        file, number, text = places[source.count("\n", 0, edit.start)]
        column = edit.start - source.rfind("\n", 0, edit.start) - 1
        end = column + edit.end - edit.start
        # A line that a macro has changed has no such place in the user's own text.
        if file == name and end <= len(text) and bare[number - 1 : number] == [_bare(text)]:
            changed = lines[number - 1][:column] + edit.text + lines[number - 1][end:]
            kept = [] if blanked(changed).strip() == ";" else [changed]
            yield number, "\n".join([*lines[: number - 1], *kept, *lines[number:]])


def _bare(line: str) -> str:
    return blanked(line).replace("\t", " ").rstrip()


def _failure(verdict: Verdict) -> str:
    """The test's message, and the last steps before it where the signals are known."""
    waveform, message = verdict.waveform, clip(verdict.message, 2000)
    if not waveform:
        return message
    now = waveform.failed_at
    signals = {
        name: own[max(now + 1 - _STEPS_SHOWN, 0) : now + 1]
        for name, own in waveform.signals.items()
    }
    rows = [
        f"  {name}: {' '.join(clip(literal(bits), 24) for bits in values)}"
        for name, values in signals.items()
        if not name.endswith(("_ref", "_dut")) and len(set(values)) > 1
    ]
    if not rows:
        return message
    return "\n".join([message, "the inputs that changed, step by step up to the mismatch:", *rows])


def _fenced(text: str, language: str = "verilog") -> str:
    return f"```{language}\n{text.strip()}\n```"


TASKS: dict[str, Callable[[Judge, Draft, Random], Iterator[ProblemFolder]]] = {
    "write": write_problems,
    "complete": complete_problems,
    "repair": repair_problems,
}
