"""How strong the generated comparison is on real RTL, before and after `audit --strengthen`.

usage: python measurements/strength.py SHARED FOLDER

FOLDER gets the problems and their stimulus. Nothing is set by hand but `valid_when`, and the
`parameters` that two variants name. It can be stopped and run again.
"""

import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from real_rtl import axis_modules, variants, write_config, write_problems

from pytest_rtlbench import load_suite


def try_variants(shared, config):
    suite, counts = load_suite("real", config=config), Counter()
    strong = set(suite.strong_ids)
    for row in variants(shared):
        passed = suite.check(row["module"], row["code"], extract=False).passed
        outcome = "passes" if passed else "fails"
        if passed and row["kind"] == "wrong" and row["module"] not in strong:
            outcome = "passes a weak problem"
        counts[f"{row['kind']}: {outcome}"] += 1
        if passed == (row["kind"] == "wrong"):
            print(f"  {row['module']}, {row['why']}: {outcome}")
    print(*(f"  {outcome} {count}" for outcome, count in sorted(counts.items())), sep="\n")
    print(f"  weak: {', '.join(key for key in suite.task_ids if key not in strong)}", flush=True)


def audit(shared, config, *options):
    command = [Path(sys.executable).with_name("rtlbench"), "audit", "real", "--json", *options]
    start = time.perf_counter()
    ran = subprocess.run([*command, f"--config={config}"], stdout=subprocess.PIPE, check=False)
    Path(config).with_name("audit.json").write_bytes(ran.stdout)
    rows = [row for row in json.loads(ran.stdout) if row["task_id"] in axis_modules(shared)]
    mutants, killed, same = (
        sum(r[key] for r in rows) for key in ("mutants", "killed", "equivalent")
    )
    weak = [row["task_id"] for row in rows if row["weak"]]
    print(f"  verilog-axis: {mutants} mutants, {same} proven equivalent, {killed} killed")
    print(f"  {killed / (mutants - same):.1%} of the others; {time.perf_counter() - start:.0f} s")
    print(f"  {len(weak)} of {len(rows)} weak: {', '.join(weak)}", flush=True)


def main(shared, folder):
    if not folder.exists():
        write_problems(shared, folder)
    config = write_config(folder)
    print("A plain run")
    try_variants(shared, config)
    audit(shared, config)
    print("After --strengthen")
    audit(shared, config, "--strengthen")
    try_variants(shared, config)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*(Path(name).resolve() for name in sys.argv[1:]))
