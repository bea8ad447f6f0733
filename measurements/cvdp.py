"""CVDP's samples beside a plain loop, and upstream's verdicts: python cvdp.py SHARED.

The plain loop starts each harness's own command on two threads, with the same tools and seeds.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import PYTEST, measure

from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.judging.harnesses.cvdp.services import services_of
from pytest_rtlbench.judging.harnesses.cvdp.tools import tools_folder
from pytest_rtlbench.suites import open_suite


def plainly(testbench, sample, **settings):
    """Whether it passes, and the seconds that its tests took after cocotb had started."""
    with tempfile.TemporaryDirectory() as root:

        def moved(text):
            return re.sub(r"(?<![\w./-])(?=/(code|src|rundir)\b)", root, text)

        files = {name: moved(text.decode()) for name, text in testbench.files.items()}
        files |= {f"code/{name}": text for name, text in sample["files"].items()}
        files["code/rundir/.keep"] = ""
        files["src/seeded.py"] = f"import random\nrandom.seed({testbench.seed})\n"
        for name, text in files.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(text)
        status, printed = 0, ""
        for service in services_of({n.removeprefix("code/"): text for n, text in files.items()}):
            environment = (
                service.environment
                | settings
                | {
                    "PATH": f"{tools_folder()}/bin:/usr/bin:/bin",
                    "PYTHONPATH": f"{root}/src",
                    "PYTEST_PLUGINS": "seeded",
                    "COCOTB_RANDOM_SEED": str(1000 * testbench.seed),
                }
            )
            command = ["sh", "-c", service.command]
            ran = subprocess.run(
                command, cwd=f"{root}/code/rundir", env=environment, capture_output=True
            )
            status, printed = (
                status or ran.returncode,
                printed + ran.stdout.decode(errors="replace"),
            )
        totals = re.findall(r"\*\* TESTS=.* ([\d.]+) +[\d.]+ +\*\*", printed)
        return not status, sum(map(float, totals))


def ours(samples, shared, folder, *options):
    path = folder / "samples.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in samples))
    out = Path(tempfile.mkdtemp(dir=folder), "run")
    command = [*PYTEST, "-n", "2", "--rtlbench-suite=cvdp", f"--rtlbench-model=replay:{path}"]
    command += [f"--rtlbench-data={shared}/data", "--rtlbench-partial", f"--rtlbench-out={out}"]
    seconds = measure([*command, *options], folder).seconds
    rows = list(map(json.loads, (out / "samples.jsonl").open()))
    in_order = sorted(samples, key=lambda row: row["id"])
    pairs = zip(sorted(rows, key=lambda row: row["task_id"]), in_order, strict=True)
    return seconds, sum(row["passed"] == theirs["upstream_passed"] for row, theirs in pairs)


def main(shared, folder):
    suite = open_suite("cvdp", load_config(None, folder), shared / "data")
    paths = sorted((shared / "samples/cvdp").glob("*.jsonl"))
    samples = [json.loads(line) for path in paths for line in path.open()]
    # Upstream gave up on these after 600 s, as the plain loop would.
    hangs = [row for row in samples if not row["upstream_seconds"]]
    others = [row for row in samples if row not in hangs]

    start = time.perf_counter()
    with ThreadPoolExecutor(2) as threads:
        ran = list(
            threads.map(lambda row: plainly(suite.problems[row["id"]].testbench, row), others)
        )
    plain = time.perf_counter() - start
    agree = sum(
        passed == row["upstream_passed"] for row, (passed, _) in zip(others, ran, strict=True)
    )
    print(f"plain loop: {plain:.0f} s, {agree} of {len(others)} agree")

    def in_its_tests(row):
        settings = {"PYTEST_ADDOPTS": "-s", "GPI_LOG_LEVEL": "INFO"}
        return plainly(suite.problems[row["id"]].testbench, row, **settings)[1]

    with ThreadPoolExecutor(2) as threads:
        tests = list(threads.map(in_its_tests, (row for row in others if row["upstream_passed"])))
    print(f"floor: {sum(tests) / 2:.0f} s in the passing tests, the longest {max(tests):.0f} s")

    # The machine's speed varies, and so does the worker that gets the longest test.
    seconds, agree = sorted(ours(others, shared, folder, "--rtlbench-no-cache") for _ in range(3))[
        1
    ]
    print(f"ours: {seconds:.0f} s, {agree} agree: {plain / seconds:.2f} times as fast")
    seconds, agree = ours(hangs, shared, folder, "--rtlbench-no-cache")
    print(f"the {len(hangs)} that hang: {seconds:.0f} s, {agree} agree")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
