"""What whole runs in rounds take on VerilogEval-Human, and how busy they keep a model's slots.

usage: python measurements/rounds.py SHARED [RUNS]

The model gives one of GPT-3.5's 20 saved answers to each problem, after a time that grows with its
length. A worse one gives no code in place of some that pass. The judge and the gate are real.
"""

import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

from pytest_rtlbench import evaluate
from pytest_rtlbench.support.files import read_jsonl

SUITE, SLOTS, FULL_RUN = "verilogeval_human", 16, 1560
CHARACTERS_IN_A_SECOND = 400
SCORE = 26.6


class Checkpoint:
    """A model that is `drop` points worse than GPT-3.5, and notes when it is at work."""

    def __init__(self, answers, name, drop=0, pace=1):
        self._answers, self._drop, self._pace = answers, drop, pace
        self.__qualname__ = name
        self.spans = []

    def __call__(self, prompt, task_id, seed):
        chance, start = random.Random(f"{self.__qualname__} {seed}"), time.perf_counter()
        row = chance.choice(self._answers[task_id])
        time.sleep(self._pace * len(row["completion"]) / CHARACTERS_IN_A_SECOND)
        self.spans.append((start, time.perf_counter()))
        is_lost = row["upstream_passed"] and chance.random() < self._drop / SCORE
        return "" if is_lost else row["completion"]

    def busy(self):
        """From the first request to the last. After that there is nothing left to send."""
        first, last = min(self.spans)[0], max(self.spans)[0]
        return sum(min(end, last) - start for start, end in self.spans) / (SLOTS * (last - first))


def main(shared, runs="6"):
    answers = {}
    for _, row in read_jsonl(Path(shared, "samples/verilog-eval-v1/gpt-3.5_human_n20.jsonl")):
        answers.setdefault(row["task_id"], []).append(row)
    options = {"data": Path(shared, "data"), "concurrency": SLOTS, "no_cache": True}
    with tempfile.TemporaryDirectory() as scratch:
        baseline = Path(scratch, "baseline")
        evaluate(Checkpoint(answers, "old", pace=0), SUITE, samples=10, out=baseline, **options)
        for drop in (0, 5, 10):
            models = [Checkpoint(answers, f"new{drop}-{n}", drop) for n in range(int(runs))]
            found = [evaluate(model, SUITE, baseline=baseline, **options) for model in models]
            states = Counter(summary["gates"][0]["status"] for summary in found)
            asked = fmean(summary["cost"]["requests"] for summary in found)
            scored = fmean(summary["suites"][SUITE]["samples"] for summary in found)
            print(
                f"{drop} points worse: {dict(states)}, {asked / FULL_RUN:.1%} of a full run, "
                f"{asked - scored:.0f} requests unused, "
                f"{fmean(model.busy() for model in models):.0%} of {SLOTS} slots busy",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
