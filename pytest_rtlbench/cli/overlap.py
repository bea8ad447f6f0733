"""rtlbench overlap: the benchmark problems that are in training data."""

import json
import sys
from argparse import Namespace
from contextlib import closing
from itertools import zip_longest
from pathlib import Path

from rapidfuzz.fuzz import partial_ratio_alignment

from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.config.settings import DEFAULT_SUITES, parse_settings
from pytest_rtlbench.datasets.overlap import Leak, find_overlap
from pytest_rtlbench.datasets.training_data import data_files, write_without
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.records import Key
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.support.text import plural, visible

_COLUMN, _MOST_LINES = 58, 12
_NOT_FOUND = (
    "This cannot find a paraphrased description, or a rewritten design that has other names for "
    "its ports or does not pass the problem's test."
)
_NO_REFERENCES = "{} has no references, so only its descriptions were looked for."


def run(arguments: Namespace) -> int:
    settings = parse_settings(vars(arguments), "--")
    if arguments.output and arguments.output.exists():
        raise RtlbenchError(f"{arguments.output} already exists. Choose another name.")
    copies = _copies(arguments.train, arguments.output) if arguments.output else {}
    config = load_config(settings.config, Path.cwd())
    suites = [open_suite(name, config, settings.data) for name in settings.suite or DEFAULT_SUITES]
    finds = []
    rows: dict[str, set[int]] = {}
    solved: dict[Key, list[str]] = {}
    # Verdicts on training data would only crowd the saved ones.
    with closing(Judge(JudgeSettings(settings.iverilog, no_cache=True))) as judge:
        for find in find_overlap(arguments.train, suites, judge):
            rows.setdefault(find.file, set()).add(find.row)
            facts = {key: value for key, value in find._asdict().items() if "_text" not in key}
            finds.append(facts | {"how": "code" if find.matched == "lines" else find.matched})
            if find.matched == "solves":
                solved.setdefault(find[:2], []).append(f"{find.file}, row {find.row}")
            elif not arguments.json:
                print(visible(_side_by_side(find)))
    for (suite, task_id), places in () if arguments.json else sorted(solved.items()):
        more = f", and {plural(len(places) - 1, 'other row')}" if places[1:] else ""
        print(visible(f"solves {suite} {task_id}: {places[0]}{more}"))
    for file, copy in copies.items():
        write_without(file, rows.get(str(file), set()), copy)
    if arguments.json:
        print(json.dumps(finds, indent=1))
    problems = {(find["suite"], find["task_id"]) for find in finds}
    result = (
        f"{plural(len(problems), 'problem')} found, in "
        f"{plural(sum(map(len, rows.values())), 'row')}"
    )
    by_text = {(find["suite"], find["task_id"]) for find in finds if find["how"] != "solves"}
    if problems - by_text:
        result += f", {len(problems - by_text):,} of them only by simulating the rows' modules"
    if copies:
        result += f". The data without those rows is in {arguments.output}"
    limits = [_NOT_FOUND, *(_NO_REFERENCES.format(s.name) for s in suites if not s.has_references)]
    print(*limits, result, sep="\n", file=sys.stderr if arguments.json else sys.stdout)
    return int(bool(finds))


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
