"""How often the baseline gate is right, and what it costs, on real verdicts.

usage: python measurements/calibration.py SHARED [TRIALS]

A model is a pass rate for each problem: GPT-3.5's, from its 20 verdicts on each VerilogEval-Human
problem. Problems are drawn at random, and again where more than 156 are needed. Repositories are
made of problems that are about equally hard, as real ones are.
"""

import json
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy

from pytest_rtlbench.gates.baseline import BaselineGate
from pytest_rtlbench.gates.change import Change
from pytest_rtlbench.gates.noise import MOST_SAMPLES
from pytest_rtlbench.gates.schedule import design_rounds, line_rounds
from pytest_rtlbench.scoring.metrics import Tally
from pytest_rtlbench.scoring.summary import GateSettings

SIZES = (13, 50, 156, 1174)
# What a server with the default concurrency is sent ahead of each decision.
HEAD_START = 16
_IN_A_REPOSITORY = 4


class Cell(NamedTuple):
    items: int
    baseline_samples: int
    # "designs", which stand alone, or lines in "few repositories" or "many repositories".
    layout: str
    # Without rounds, the new run has as many samples as the baseline.
    in_rounds: bool = True
    # How many baseline gates share the rate of false alarms.
    gates: int = 1


def cells(items, baseline_samples):
    layouts = ["designs"]
    if baseline_samples == 1:
        layouts += ["few repositories", "many repositories"]
    return [
        Cell(items, baseline_samples, layout, in_rounds)
        for layout in layouts
        for in_rounds in (True, False)
    ]


def read_rates(shared):
    verdicts = {}
    for line in (shared / "samples/verilog-eval-v1/gpt-3.5_human_n20.jsonl").open():
        row = json.loads(line)
        verdicts.setdefault(row["task_id"], []).append(row["upstream_passed"])
    return numpy.array([numpy.mean(passes) for passes in verdicts.values()])


def spread_drop(points, rates, _):
    """Every problem loses the same share of its passes."""
    return rates * max(1 - points / 100 / rates.mean(), 0)


def drop_on_few(rates, _):
    """The easiest problems, which share repositories, fall to zero until 5 points are lost."""
    lost_before = numpy.cumsum(rates[::-1])[::-1] - rates
    return rates - numpy.clip(0.05 * len(rates) - lost_before, 0, rates)


def traded(rates, chance):
    """A fifth of the problems change places, a repository at a time. The score stays the same."""
    blocks = len(rates) // _IN_A_REPOSITORY
    moved = chance.choice(blocks, max(blocks // 5, 2), replace=False)
    new = rates.copy()
    rows = new[: blocks * _IN_A_REPOSITORY].reshape(blocks, -1)
    rows[moved] = rows[numpy.roll(moved, 1)]
    return new


CASES = {
    "equal": lambda rates, _: rates,
    "traded": traded,
    "5-point drop": partial(spread_drop, 5),
    "5 points on few": drop_on_few,
    "10-point drop": partial(spread_drop, 10),
    "collapse": lambda rates, _: rates * 0,
}


def tallied(cell, number, samples, passes):
    problem = Tally(str(number), samples=samples, points=Counter({"pass": int(passes)}))
    if cell.layout == "many repositories":
        problem.repo = f"repo{number // _IN_A_REPOSITORY}"
    elif cell.layout == "few repositories":
        problem.repo = f"repo{number * 5 // cell.items}"
    problem.file = problem.repo and str(number // 2)
    return problem


def gated(cell, baseline, rates, chance):
    """The gate's status for a new model with these rates, and the requests that it took."""
    has_lines = cell.layout != "designs"
    if not cell.in_rounds:
        rounds = [dict.fromkeys(baseline, cell.baseline_samples)]
    elif has_lines:
        rounds = line_rounds(baseline, baseline, int(chance.integers(1 << 30)))
    else:
        rounds = design_rounds(baseline)
    passes = (chance.random((MOST_SAMPLES, len(rates))) < rates).cumsum(axis=0)
    for counts in rounds:
        pairs = [
            (baseline[key], tallied(cell, int(key), samples, passes[samples - 1, int(key)]))
            for key, samples in counts.items()
        ]
        undrawn = [problem for key, problem in baseline.items() if key not in counts]
        change = Change("suite", "em" if has_lines else "pass@1", pairs, undrawn)
        gate = BaselineGate(change, GateSettings(), cell.gates)
        if not gate.needs_more():
            break
    return gate.status, min(sum(counts.values()) + HEAD_START, sum(rounds[-1].values()))


def calibrate(all_rates, trials, cell, cases=tuple(CASES)):
    """By case and status, the share of trials. By case and "cost", the mean share of a full run."""
    chance, found = numpy.random.default_rng([*repr(cell).encode()]), Counter()
    full_run = cell.items * (10 if cell.layout == "designs" else 1)
    for _ in range(trials):
        rates, passes = numpy.zeros(1), numpy.zeros(1)
        # A model must have 10 points to lose, and a baseline of zero is refused.
        while rates.mean() < 0.1 or not passes.any():
            rates = chance.permutation(numpy.tile(all_rates, -(-cell.items // len(all_rates))))
            rates = rates[: cell.items]
            rates = rates[numpy.argsort(rates + chance.normal(0, 0.25, cell.items))]
            passes = chance.binomial(cell.baseline_samples, rates)
        before = (tallied(cell, n, cell.baseline_samples, c) for n, c in enumerate(passes))
        baseline = {problem.task_id: problem for problem in before}
        for case in cases:
            status, requests = gated(cell, baseline, CASES[case](rates, chance), chance)
            found[case, status] += 1 / trials
            found[case, "cost"] += requests / full_run / trials
    return found


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(shared, trials="500"):
    rates, trials = read_rates(Path(shared)), int(trials)
    # For each column, whether the worst of a row's cells is the highest or the lowest.
    columns = {
        ("equal", "failed"): max,
        ("traded", "failed"): max,
        ("5-point drop", "passed"): max,
        ("5 points on few", "passed"): max,
        ("equal", "passed"): min,
        ("5-point drop", "failed"): min,
        ("collapse", "failed"): min,
    }
    cases = tuple(case for case in CASES if case != "10-point drop")
    with ProcessPoolExecutor() as processes:
        print_row("Items", "Baseline's samples", *(f"{case}: {said}" for case, said in columns))
        for row in ((items, samples) for items in SIZES for samples in (1, 10)):
            found = list(processes.map(partial(calibrate, rates, trials, cases=cases), cells(*row)))
            worst = (pick(each[key] for each in found) for key, pick in columns.items())
            print_row(f"{row[0]:,}", row[1], *(f"{share:.1%}" for share in worst))
        costly = [Cell(156, 10, "designs"), Cell(156, 10, "designs", gates=4)]
        costly += [Cell(156, 20, "designs"), Cell(1174, 1, "many repositories")]
        results = ("passed", "failed", "inconclusive", "cost")
        for cell, found in zip(
            costly, processes.map(partial(calibrate, rates, 2 * trials), costly), strict=True
        ):
            print(f"\n{cell}")
            print_row("New model", *results)
            for case in CASES:
                print_row(case, *(f"{found[case, result]:.1%}" for result in results))


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
