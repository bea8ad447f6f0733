"""How often the baseline gate is right, on real verdicts, for the sizes that people run.

usage: python measurements/calibration.py SHARED [TRIALS]

Two runs of one model are two disjoint draws from GPT-3.5's 20 verdicts on each VerilogEval-Human
problem. Problems are drawn at random, and again where more than 156 are needed. Repositories are
made of problems that are about equally hard, as real ones are.
"""

import json
import random
import sys
from collections import Counter
from pathlib import Path

from pytest_rtlbench.gates.baseline import Change, baseline_gates
from pytest_rtlbench.scoring.metrics import Tally
from pytest_rtlbench.scoring.summary import GateSettings

MANY = "many"
CELLS = [
    (items, samples, repositories)
    for items in (13, 50, 156, 1174)
    for samples in (1, 10)
    for repositories in (1, 2, 5, MANY)
]


def read_verdicts(shared):
    verdicts = {}
    for line in (shared / "samples/verilog-eval-v1/gpt-3.5_human_n20.jsonl").open():
        row = json.loads(line)
        verdicts.setdefault(row["task_id"], []).append(row["upstream_passed"])
    return list(verdicts.values())


def status(before, after, samples, repositories):
    """The gate's status, given each problem's number of passes in the two runs."""
    count = len(before) // 4 if repositories == MANY else repositories

    def tallied(number, passes):
        repo = f"repo{number * count // len(before)}"
        points = Counter({"pass": passes})
        return Tally(str(number), repo=repo, file=str(number // 2), samples=samples, points=points)

    pairs = [(tallied(n, before[n]), tallied(n, after[n])) for n in range(len(before))]
    (gate,) = baseline_gates([Change("suite", "pass@1", pairs)], GateSettings())
    return gate.status


def calibrate(verdicts, items, samples, repositories, trials):
    """The share of trials with each status, for the same model, a 5-point drop and a collapse."""
    chance, found = random.Random(f"{items} {samples} {repositories}"), Counter()
    while found["trials"] < trials:
        problems = chance.sample(verdicts * -(-items // len(verdicts)), items)
        problems.sort(key=lambda passes: sum(passes) + chance.gauss(0, 5))
        drawn = [chance.sample(passes, 2 * samples) for passes in problems]
        before, after = [sum(d[:samples]) for d in drawn], [sum(d[samples:]) for d in drawn]
        if not any(before):
            # A baseline of zero has nothing to lose.
            continue
        share = 0.05 / (sum(map(sum, verdicts)) / 20 / len(verdicts))
        worse = [sum(chance.random() > share for _ in range(passes)) for passes in after]
        for name, candidate in {"same": after, "drop": worse, "collapse": [0] * items}.items():
            found[name, status(before, candidate, samples, repositories)] += 1
        found["trials"] += 1
    return Counter({key: count / trials for key, count in found.items()})


def main(shared, trials="400"):
    verdicts = read_verdicts(Path(shared))
    columns = [("same", "failed"), ("same", "inconclusive")]
    columns += [("drop", "failed"), ("drop", "passed"), ("collapse", "failed")]
    print("| Items | Samples | Repositories |", *(f"{run}: {said} |" for run, said in columns))
    for cell in CELLS:
        shares = calibrate(verdicts, *cell, int(trials))
        print("| {:,} | {} | {} |".format(*cell), *(f"{shares[key]:.1%} |" for key in columns))


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
