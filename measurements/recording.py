"""How long it takes until a generated comparison has its recording, with the search.

usage: python measurements/recording.py SHARED
"""

import json
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

from real_rtl import axis_modules, write_config, write_problem

from pytest_rtlbench import RtlbenchError, load_suite


def rows(shared, folder):
    """VerilogEval-Human's references stand in for small rows of training data."""
    problems = map(
        json.loads, (shared / "data/verilog-eval-v1/data/VerilogEval_Human.jsonl").open()
    )
    made = ({"description": "x", "code": p["prompt"] + p["canonical_solution"]} for p in problems)
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in made))
    (folder / "rows.yaml").write_text("suites: {rows: {kind: folders, path: rows.jsonl}}")
    return load_suite("rows", config=folder / "rows.yaml")


def time_until_ready(suite, task_id):
    """With the search. One process works at a time, so this is CPU time on an idle machine."""
    start = time.perf_counter()
    with suppress(RtlbenchError):
        suite.check(task_id, "")
    return time.perf_counter() - start


def main(shared, folder):
    for module, file in axis_modules(shared).items():
        write_problem(shared, folder / "real/problems" / module, module, file)
    config = write_config(folder / "real")
    for name, suite in (
        ("verilog-axis", load_suite("real", config=config)),
        ("rows", rows(shared, folder)),
    ):
        times = sorted(time_until_ready(suite, task_id) for task_id in suite.task_ids)
        print(f"{name}: ready in a median of {median(times):.2f} s, and at most {times[-1]:.1f} s")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]).resolve(), Path(name))
