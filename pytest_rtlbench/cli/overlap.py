"""rtlbench overlap: the benchmark problems that are in training data."""

import json
import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import zip_longest
from pathlib import Path
from typing import Any

from rapidfuzz.fuzz import partial_ratio_alignment

from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.config.settings import parse_settings
from pytest_rtlbench.datasets.overlap import Leak, Unknown, find_overlap
from pytest_rtlbench.datasets.suites_at_hand import Choice, suites_at_hand, unreadable_problems
from pytest_rtlbench.datasets.training_data import data_files, write_without
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.records import Key
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.support.text import clip, plural, some, visible

_COLUMN, _MOST_LINES, _MOST_UNKNOWNS = 58, 12, 20
_JSON_KEYS = ("suite", "task_id", "file", "row", "matched", "share")
_NOT_FOUND = (
    "This cannot find a paraphrased description, or a rewritten design whose ports differ in "
    "number or width, or that does not pass the problem's tests."
)


class _Report:
    """The finds so far, without their texts, and the searches that have no result."""

    def __init__(self) -> None:
        self.finds: list[dict[str, Any]] = []
        self.rows: dict[str, set[int]] = defaultdict(set)
        # The places of the rows: by the problem that they solve, and by a problem and a reason.
        self.solved: dict[Key, list[str]] = defaultdict(list)
        self.unknown: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        self.unknown_rows: set[tuple[str, int]] = set()

    def add(self, find: Leak) -> None:
        self.rows[find.file].add(find.row)
        how = "code" if find.matched == "lines" else find.matched
        self.finds.append({key: getattr(find, key) for key in _JSON_KEYS} | {"how": how})
        if find.matched == "solves":
            wiring = f" (with {clip(find.wiring, 200)})" if find.wiring else ""
            self.solved[find.suite, find.task_id].append(f"{find.file}, row {find.row}{wiring}")

    def add_unknown(self, unknown: Unknown) -> None:
        place = f"{unknown.file}, row {unknown.row}"
        self.unknown[unknown.suite, unknown.task_id, unknown.reason].append(place)
        self.unknown_rows.add((unknown.file, unknown.row))


def run(arguments: Namespace) -> int:
    settings = parse_settings(vars(arguments), "--")
    if arguments.output and arguments.output.exists():
        raise RtlbenchError(f"{arguments.output} already exists. Choose another name.")
    copies = _copies(arguments.train, arguments.output) if arguments.output else {}
    config = load_config(settings.config, Path.cwd())
    if settings.suite:
        choice = Choice(
            [open_suite(name, config, settings.data) for name in settings.suite], {}, []
        )
        for name in config.suites:
            if name not in settings.suite:
                choice.left_out[name] = "not named with --suite."
    else:
        choice = suites_at_hand(config, settings.data, arguments.train)
    report = _Report()
    # Verdicts on training data would only crowd the saved ones.
    with closing(Judge(JudgeSettings(settings.iverilog, no_cache=True))) as judge:
        for find in find_overlap(arguments.train, choice.suites, judge, report.add_unknown):
            report.add(find)
            if find.matched != "solves" and not arguments.json:
                print(visible(_side_by_side(find)))
    if arguments.json:
        print(json.dumps(report.finds, indent=1))
    else:
        for (suite, task_id), places in sorted(report.solved.items()):
            print(visible(f"solves {suite} {task_id}: {_first_of(places)}"))
    result = _result(report, choice)
    if copies and not choice.broken:
        for file, copy in copies.items():
            write_without(file, report.rows[str(file)], copy)
        result += f". The data without the rows found is in {arguments.output}"
    lines = [*_unknowns(report), *_coverage(choice), _NOT_FOUND, result]
    print(visible("\n".join(lines)), file=sys.stderr if arguments.json else sys.stdout)
    if choice.broken:
        unwritten = f", and {arguments.output} was not written" if copies else ""
        raise RtlbenchError(
            f"{some(choice.broken)} could not be opened, so the search is incomplete{unwritten}. "
            "Correct the entry in benchmarks.yaml, or choose the suites with --suite."
        )
    return int(bool(report.finds))


def _first_of(places: list[str]) -> str:
    if len(places) == 1:
        return places[0]
    return f"{places[0]}, and {plural(len(places) - 1, 'other row')}"


def _unknowns(report: _Report) -> Iterator[str]:
    """Yield a line for each problem whose search has no result in some row."""
    for (suite, task_id, reason), places in sorted(report.unknown.items())[:_MOST_UNKNOWNS]:
        name = f"{suite} {task_id}" if task_id else suite
        yield f"unknown {name}: {_first_of(places)}: {reason}"
    if len(report.unknown) > _MOST_UNKNOWNS:
        yield f"unknown: {len(report.unknown) - _MOST_UNKNOWNS:,} more like these"


def _coverage(choice: Choice) -> Iterator[str]:
    """Yield the lines that say which suites were searched, how far, and which were not."""
    yield f"Searched: {', '.join(suite.name for suite in choice.suites) or 'no suite'}."
    by_reason = defaultdict(list)
    for name, reason in choice.left_out.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        yield f"Not searched: {', '.join(names)}: {reason}"
    for suite in choice.suites:
        if reasons := unreadable_problems(suite):
            yield (
                f"Not searched: {plural(len(reasons), 'problem')} of {suite.name} that cannot be "
                f"read ({some(reasons)}): {next(iter(reasons.values()))}"
            )
        if not suite.has_references:
            yield f"{suite.name} has no references, so only its descriptions were looked for."


def _result(report: _Report, choice: Choice) -> str:
    problems = {(find["suite"], find["task_id"]) for find in report.finds}
    by_text = {(find["suite"], find["task_id"]) for find in report.finds if find["how"] != "solves"}
    rows = sum(map(len, report.rows.values()))
    result = f"{plural(len(problems), 'problem')} found, in {plural(rows, 'row')}"
    if problems - by_text:
        result += f", {len(problems - by_text):,} of them only by simulating the rows' modules"
    if choice.left_out:
        total = len(choice.suites) + len(choice.left_out)
        result += f". It searched {len(choice.suites)} of {total} suites"
    if open_rows := [row for file, row in report.unknown_rows if row not in report.rows[file]]:
        result += f". The search has no result for {plural(len(open_rows), 'more row')}"
        result += ", which may not be clean"
    return result


def _copies(inputs: list[Path], out: Path) -> dict[Path, Path]:
    """Where each file's clean copy goes: `out` itself for one file, and else a folder of that
    name."""
    if len(inputs) == 1 and not inputs[0].is_dir():
        if (inputs[0].suffix == ".parquet") != (out.suffix == ".parquet"):
            raise RtlbenchError(
                f"--out keeps the format of {inputs[0]}, so give it the same ending"
            )
        return {inputs[0]: out}
    copies = {
        file: out / file.relative_to(path if len(inputs) == 1 else path.parent)
        for path in inputs
        for file in data_files(path)
    }
    if len(set(copies.values())) < len(copies):
        raise RtlbenchError("two inputs have the same name. Clean them one at a time.")
    return copies


def _side_by_side(find: Leak) -> str:
    theirs = find.row_text
    if len(theirs) > 2 * len(find.problem_text):
        # In a long row, show the part that looks most like the problem.
        alike = partial_ratio_alignment(find.problem_text[:200], theirs[:200_000])
        theirs = theirs[theirs.rfind("\n", 0, alike.dest_start if alike else 0) + 1 :]
    left, right = (
        [line[:_COLUMN] for line in text[:5000].expandtabs(2).splitlines() if line.strip()][
            :_MOST_LINES
        ]
        for text in (find.problem_text, theirs)
    )
    heading = (
        f"{find.suite} {find.task_id}: {find.share:.0%} of its {find.matched} in {find.file}, "
        f"row {find.row}"
    )
    lines = (f"  {a:<{_COLUMN}} | {b}" for a, b in zip_longest(left, right, fillvalue=""))
    return "\n".join([heading, *lines, ""])
