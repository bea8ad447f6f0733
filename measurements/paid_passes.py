"""What a reward says of real samples that pass their tests: python paid_passes.py SHARED."""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

from pytest_rtlbench import load_suite
from pytest_rtlbench.judging.tasks import Task, judge_task
from pytest_rtlbench.records import Reply
from pytest_rtlbench.rewards.scorer import scores_of
from pytest_rtlbench.runs.process_judges import process_judge

SAMPLES = {
    "verilogeval_human": "verilog-eval-v1/gpt-3.5*.jsonl",
    "verilogeval_v2_spec": "verilog-eval-v2/*spec*.jsonl",
    "rtllm": "rtllm/*.jsonl",
}


def replies_in(files):
    """Give each problem's replies, without those that upstream is known to fail."""
    replies = defaultdict(list)
    for row in (json.loads(line) for file in files for line in file.open()):
        if row.get("upstream_passed", True) and row.get("upstream_code", ".") == ".":
            is_raw = row.get("response") is not None
            text = row["response" if is_raw else "completion"]
            replies[row["task_id"]].append(Reply(text, is_raw))
    return replies


if __name__ == "__main__":
    shared, judge = Path(sys.argv[1]).resolve(), process_judge(None)
    for name, pattern in SAMPLES.items():
        suite, counts = load_suite(name, data=shared / "data")._suite, Counter()
        for task_id, replies in replies_in((shared / "samples").glob(pattern)).items():
            problem = suite.prepared(task_id)
            answers = [suite.answer(problem, reply) for reply in replies]
            verdicts = judge_task(judge, Task(problem, answers)).verdicts
            passing = [a for a, verdict in zip(answers, verdicts, strict=True) if verdict.passed]
            for score in scores_of(judge, suite, problem, passing) if passing else ():
                counts["pass" if score.verdict == "pass" else f"{task_id} {score.verdict}"] += 1
        print(name, counts.total(), dict(counts), flush=True)
