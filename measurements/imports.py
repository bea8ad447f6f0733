"""`rtlbench import` on real repositories, with no cache: python imports.py SHARED [NAME...]."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from real_rtl import variants

from pytest_rtlbench.judging.yosys import yosys_folder

IMPORTS = {
    "cells": ["common_cells", "tech_cells"],
    "axis": ["verilog-axis"],
    "complete": ["verilog-axis", "--task=complete"],
    "repair": ["verilog-axis", "--task=repair"],
    "others": ["aes", "picorv32"],
    "taxi": ["taxi", "--module=taxi_axis_*"],
    "apb": ["apb", "common_cells", "tech_cells", "--module=apb_*"],
}


def timed(*command):
    start = time.monotonic()
    ran = subprocess.run([sys.executable, "-m", *command], capture_output=True, text=True)
    return ran.stdout, round(time.monotonic() - start)


def scored(name, model, rows=None):
    """The run's rows, its weak problems and its seconds."""
    folder = Path(tempfile.mkdtemp(dir="."))
    options = ["-n", "2", f"--rtlbench-suite={name}", f"--rtlbench-out={folder}/run"]
    if rows:
        (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        model = f"replay:{folder}/rows.jsonl"
        options.append("--rtlbench-partial")
    _, seconds = timed("pytest", f"--rtlbench-model={model}", *options)
    summary = json.loads((folder / "run/summary.json").read_text())["suites"][name]
    return list(map(json.loads, (folder / "run/samples.jsonl").open())), summary["weak"], seconds


def lazy_replies(name):
    """For each problem no code at all, and the module just as the model is shown it."""
    for folder in sorted(Path(name).glob("*/")):
        if name == "repair":
            shown = (folder / "description.md").read_text().split("```")[1].removeprefix("verilog")
        else:
            text = next(folder.glob("*.v")).read_text()
            shown = re.sub(r"(?s)// rtlbench: the gap begins.*the gap ends", "", text)
        yield from ({"task_id": folder.name, "response": each} for each in ("", shown))


def main(shared, names):
    for name in names:
        Path(os.environ["RTLBENCH_CACHE"], "verdicts.sqlite").unlink(missing_ok=True)
        arguments = [x if x.startswith("-") else shared / "rtl" / x for x in IMPORTS[name]]
        _, seconds = timed("pytest_rtlbench.cli", "import", *arguments, "-o", ".", f"--name={name}")
        rows, weak, first_run = scored(name, "reference")
        passed = {row["task_id"] for row in rows if row["passed"]}
        translated = sum(row.get("translated", False) for row in rows)
        print(f"{name}: import {seconds} s, first run {first_run} s", end=", ")
        print(f"{len(passed)} of {len(list(Path(name).glob('*/')))} pass", end=", ")
        print(f"{translated} translated, {len(weak)} weak", flush=True)
        if name == "cells":
            files = (shared / "rtl/common_cells/src").glob("cc_*.sv")
            named = {x.stem for x in files if re.search(rf"module {x.stem}\b", x.read_text())}
            print(f"  {len(named & passed)} of {len(named)} cc_* files: not", named - passed)
        elif name in ("complete", "repair"):
            lazy, _, _ = scored(name, "", list(lazy_replies(name)))
            print(f"  {sum(row['passed'] for row in lazy)} of {len(lazy)} lazy replies pass")
        elif own := [row for row in variants(shared) if row["module"] in passed]:
            own.sort(key=lambda row: row["module"])
            replies = [{"task_id": row["module"], "response": row["code"]} for row in own]
            pairs = zip(own, scored(name, "", replies)[0], strict=True)
            kinds = ((a["kind"], b["passed"], a["module"] in weak) for a, b in pairs)
            print("  variants by kind, passed and weak:", dict(Counter(kinds)))


if __name__ == "__main__":
    shared_folder = Path(sys.argv[1]).resolve()
    os.environ["RTLBENCH_CACHE"] = str(yosys_folder().parent)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(shared_folder, sys.argv[2:] or IMPORTS)
