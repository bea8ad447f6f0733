"""Wall time of the whole pytest command, as ratios measured in one run.

usage: python measurements/speed.py SHARED [full] [per_sample] [deep] [scale] [start_up]
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from measuring import PYTEST, measure

from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.judging.harnesses.stimulus import length
from pytest_rtlbench.judging.icarus.toolchain import find_icarus
from pytest_rtlbench.suites import open_suite

# Some of their samples take far longer than the rest, though the stimulus is short.
WIDE = {"popcount255", "vector100r"}


class Bench:
    def __init__(self, shared, folder):
        self.shared, self.folder, self.icarus = shared, folder, find_icarus()
        self.samples = shared / "samples/verilog-eval-v1/gpt-3.5_human_n20.jsonl"
        self.rows = [json.loads(line) for line in self.samples.read_text().splitlines()]
        self.suite = open_suite("verilogeval_human", load_config(None, folder), shared / "data")

    def write(self, rows):
        path = self.folder / "samples.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    def ours(self, samples, *options):
        command = [*PYTEST, "-n", "2", f"--rtlbench-model=replay:{samples}", *options]
        command += ["--rtlbench-suite=verilogeval_human", f"--rtlbench-data={self.shared}/data"]
        command += [f"--rtlbench-iverilog={self.icarus.bin}"]
        return measure(command, self.folder, RTLBENCH_CACHE=str(self.folder / "cache"))

    def against_plain_loop(self, samples, *options):
        command = [
            sys.executable,
            self.shared / "tools/plain_loop.py",
            samples,
            self.suite.path,
            "2",
        ]
        plain = measure(
            command, self.folder, PATH=f"{self.icarus.bin}:{os.environ['PATH']}"
        ).seconds
        ours = median(self.ours(samples, "--rtlbench-no-cache", *options).seconds for _ in range(3))
        return f"plain loop {plain:.1f} s, ours {ours:.1f} s: {plain / ours:.1f} times as fast"

    def full(self):
        print("all 3,120 samples:", self.against_plain_loop(self.samples))
        first = self.ours(self.samples).seconds
        again = median(self.ours(self.samples).seconds for _ in range(3))
        print(
            f"saved verdicts: {first:.1f} s, then {again:.2f} s: {again / first:.3f} of the first"
        )

    def per_sample(self):
        hangs = {row["task_id"] for row in self.rows if row["upstream_result"] == "timed out"}
        steps = {key: length(each.testbench.source) for key, each in self.suite.problems.items()}
        for most, also in ((4000, set()), (999, WIDE)):
            left_out = hangs | also | {key for key in steps if steps[key] > most}
            rows = [row for row in self.rows if row["task_id"] not in left_out]
            options = [f"--deselect=verilogeval_human::test_design[{key}]" for key in left_out]
            print(f"{len(rows):,} samples, no hang, at most {most:,} steps of stimulus:", end=" ")
            print(self.against_plain_loop(self.write(rows), *options))

    def deep(self):
        normal = self.ours(self.samples, "--rtlbench-no-cache").seconds
        deep = self.ours(self.samples, "--rtlbench-no-cache", "--rtlbench-deep").seconds
        print(f"deep check: {normal:.1f} s without, {deep:.1f} s with: {deep / normal:.1f} times")

    def scale(self):
        # An unused parameter makes each copy new code, so that none is judged as another's equal.
        copies = [
            row | {"completion": f"localparam copy_{copy} = 0;\n{row['completion']}"}
            for copy in range(10)
            for row in self.rows
        ]
        for rows in (copies[: len(self.rows)], copies):
            ran = self.ours(self.write(rows), "--rtlbench-no-cache")
            memory = f"controller {ran.controller_mb:.0f} MB, worker {ran.worker_mb:.0f} MB"
            print(f"{len(rows):,} samples: {ran.seconds:.1f} s, {memory}")

    def start_up(self):
        def once(*options):
            return measure([*PYTEST, *options], self.folder).seconds

        added = median(once() - once("-p", "no:rtlbench") for _ in range(40))
        print(f"pytest without the option: {1000 * added:+.0f} ms for the plugin")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(sys.argv[1]).resolve(), Path(scratch))
        for name in sys.argv[2:] or ["full", "deep", "scale", "start_up"]:
            getattr(bench, name)()
