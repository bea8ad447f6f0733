"""How many small mutants of each reference the official test and the deep check kill.

usage: python measurements/mutants.py DATA [SUITE] [MUTANTS_PER_PROBLEM] [SEED]

This is `rtlbench audit`, with the deep check tried on its survivors.
"""

import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from pytest_rtlbench.audit.measure import MUTANTS, audit
from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.judging.checks import CHECKS
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.support.machine import cores

COLUMNS = ["mutants", "killed", "deep", "equivalent", "differs", "unknown"]


def outcomes(judge, problem, count, seed):
    found = audit(judge, problem, count, seed)
    answers = [mutant.answer for mutant, _ in found.survivors]
    findings = CHECKS["deep"].run(judge, problem.testbench, answers) if answers else []
    caught = {answer for answer, each in zip(answers, findings, strict=True) if not each.passed}
    counts = Counter(
        "deep" if mutant.answer in caught else outcome for mutant, outcome in found.outcomes
    )
    return counts + Counter(mutants=len(found.outcomes))


def main(data, name="verilogeval_human", count=MUTANTS, seed=0):
    suite = open_suite(name, load_config(None, Path.cwd()), Path(data), errata=True)
    with closing(Judge(JudgeSettings())) as judge, ThreadPoolExecutor(cores()) as threads:
        problems = suite.problems.values()
        found = threads.map(lambda each: outcomes(judge, each, int(count), int(seed)), problems)
        rows = dict(zip(suite.problems, found, strict=True))
    weakest_first = sorted(
        rows.items(), key=lambda row: row[1]["killed"] / (row[1]["mutants"] or 1)
    )
    print(f"{'':28}", *(f"{column:>10}" for column in COLUMNS))
    for key, row in [*weakest_first, ("TOTAL", sum(rows.values(), Counter()))]:
        print(f"{key:28}", *(f"{row[column]:10}" for column in COLUMNS))


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
