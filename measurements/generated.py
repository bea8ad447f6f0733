"""How well the generated check agrees with VerilogEval-Human's own testbenches.

usage: python measurements/generated.py SHARED

GPT-3.5's samples that compile are judged both ways. Each problem where they disagree is listed.
"""

import json
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.judging.harnesses.recorded.harness import comparison_for
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.records import Answer, Stimulus
from pytest_rtlbench.suites import open_suite


def disagreements(shared):
    """The number of samples that compile, and a count by problem and the two verdicts."""
    suite = open_suite("verilogeval_human", load_config(None, shared), shared / "data")
    samples = {}
    for line in (shared / "samples/verilog-eval-v1/gpt-3.5_human_n20.jsonl").open():
        row = json.loads(line)
        samples.setdefault(row["task_id"], []).append(row["completion"])

    def compare(task_id):
        problem = suite.problems[task_id]
        answers = [Answer.of(code, problem.header) for code in samples[task_id]]
        official = dict(zip(answers, judge.verdicts(problem.testbench, answers), strict=True))
        compiling = [a for a in answers if official[a].verdict in ("pass", "mismatch", "timeout")]
        # Nothing is told of the problem: neither its clocks nor its legal inputs.
        bare = replace(comparison_for(problem.testbench), stimulus=Stimulus())
        pairs = zip(compiling, judge.verdicts(bare, compiling), strict=True)
        return [(task_id, official[answer], ours) for answer, ours in pairs]

    with closing(Judge(JudgeSettings())) as judge, ThreadPoolExecutor(2) as threads:
        found = [each for problem in threads.map(compare, samples) for each in problem]
    differing = ((key, a.verdict, b.verdict) for key, a, b in found if a.passed != b.passed)
    return len(found), Counter(differing)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    total, differing = disagreements(Path(sys.argv[1]).resolve())
    print(f"{total - differing.total():,} of {total:,} agree: {1 - differing.total() / total:.1%}")
    for (task_id, official, generated), count in differing.most_common():
        print(f"{task_id}: {count} with the official verdict {official}, and here {generated}")
