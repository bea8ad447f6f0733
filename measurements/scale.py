"""Time and memory at ten times the usual size, under a cap on each process's memory.

usage: python measurements/scale.py SHARED [lines] [prompts] [history] [problems] [rows] [reward]

The 31,200 design samples are in speed.py.
"""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet
from measuring import PYTEST, cap_memory, measure

from pytest_rtlbench import Reward, load_suite
from pytest_rtlbench.simulators.installed import find_simulator

RTLBENCH = [sys.executable, "-m", "pytest_rtlbench.cli"]
ADDER = "module m{0}(input [3:0] a, output [3:0] y); assign y = a + {0}; endmodule"


def report(what, ran):
    print(f"{what}: {ran.seconds:.1f} s, controller {ran.controller_mb:.0f} MB")


def predictions(shared, folder, copies):
    saved = (shared / "samples/rtl-repo/VeriGen.jsonl").read_text()
    (folder / "saved.jsonl").write_text(saved * copies)
    options = ["--rtlbench-model=replay:saved.jsonl", f"--rtlbench-out=lines{copies}"]
    return measure([*PYTEST, *options], folder)


def lines(shared, folder):
    for copies in (1, 10):
        report(f"{1174 * copies:,} predictions", predictions(shared, folder, copies))


def prompts(shared, folder):
    """Whole rows of about 50 KB, whose prompts are cut for a function that answers at once."""
    data = shared / "data"
    rows = pyarrow.parquet.read_table(data / "rtl-repo/data/test-00000-of-00001.parquet")
    rows = [row for row in rows.to_pylist() if len(str(row["context"])) < 200_000]
    (folder / "benchmarks.yaml").write_text("suites: {own: {kind: rtl_repo, path: rows.parquet}}")
    (folder / "model.py").write_text("def ask(prompt):\n    return 'end'\n")
    table = pyarrow.Table.from_pylist([rows[number % len(rows)] for number in range(1174)])
    for copies in (1, 10):
        count = copies * len(table)
        with pyarrow.parquet.ParquetWriter(folder / "rows.parquet", table.schema) as writer:
            for _ in range(copies):
                writer.write_table(table)
        options = ["model=python:model:ask", "suite=own", "context=2048", "tokenizer=cl100k_base"]
        options += [f"data={data}", f"out=prompts{count}"]
        command = [*PYTEST, "-n", "2", *(f"--rtlbench-{option}" for option in options)]
        report(f"{count:,} rows with prompts", measure(command, folder))


def history(shared, folder):
    predictions(shared, folder, 1)
    for count in (20, 200):
        runs = [shutil.copytree(folder / "lines1", folder / f"{count}/{n}") for n in range(count)]
        report(f"a history of {count} runs", measure([*RTLBENCH, "history", *runs], folder))


def problems(_, folder):
    (folder / "benchmarks.yaml").write_text("suites: {own: {kind: folders, path: own}}")
    for count in (200, 2000):
        for number in range(count):
            (problem := folder / f"own/p{number}").mkdir(parents=True, exist_ok=True)
            (problem / "description.md").write_text(f"Add {number}.")
            (problem / "reference.sv").write_text(ADDER.format(number))
        options = ["--rtlbench-model=reference", "--rtlbench-suite=own", "--rtlbench-no-cache"]
        report(f"{count:,} own problems", measure([*PYTEST, "-n", "2", *options], folder))


def rows(_, folder):
    made = ({"description": f"Add {n}. " * 50, "code": ADDER.format(n) * 10} for n in range(30_000))
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in made))
    (folder / "benchmarks.yaml").write_text("suites: {own: {kind: folders, path: rows.jsonl}}")
    command = [sys.executable, "-c", "import pytest_rtlbench; pytest_rtlbench.load_suite('own')"]
    report("opening 30,000 rows", measure(command, folder))


def reward(shared, folder):
    """Batches of 8 replies to each of 8 problems, as GRPO sends them. None of them hangs."""
    saved = [
        json.loads(line)
        for line in (shared / "samples/verilog-eval-v1/gpt-3.5_human_n20.jsonl").open()
    ]
    groups = [saved[start : start + 8] for start in range(0, len(saved), 60)]
    chosen = [
        row for g in groups if all(r["upstream_result"] != "timed out" for r in g) for row in g
    ][: 6 * 64]
    (folder / "batch.jsonl").write_text("".join(json.dumps(row) + "\n" for row in chosen))
    problems = shared / "data/verilog-eval-v1/data/VerilogEval_Human.jsonl"
    loop = [sys.executable, shared / "tools/plain_loop.py", "batch.jsonl", problems, "2"]
    plain = len(chosen) / measure(loop, folder, PATH=find_simulator().bin).seconds
    for shaped in (False, True):
        judge = Reward(load_suite("verilogeval_human", data=shared / "data"), shaped=shaped)
        start = time.perf_counter()
        for batch in (chosen[first : first + 64] for first in range(0, len(chosen), 64)):
            judge(
                completions=[row["completion"] for row in batch],
                task_id=[row["task_id"] for row in batch],
            )
        rate = len(chosen) / (time.perf_counter() - start)
        print(
            f"shaped={shaped}: {rate:.0f} checks a second, {rate / plain:.1f} times the "
            f"plain loop's {plain:.0f}"
        )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    cap_memory()
    parts = {part.__name__: part for part in (lines, prompts, history, problems, rows, reward)}
    for name in sys.argv[2:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(sys.argv[1]).resolve(), Path(scratch))
