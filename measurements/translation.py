"""Whether a translation gets the verdict of the design itself: python translation.py SHARED.

Every distinct VerilogEval v2 sample that Icarus runs as it is, is also translated by force.
"""

import json
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.judging.frontend.translator import Translator
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.records import Reply
from pytest_rtlbench.suites import open_suite


def samples(shared):
    config, found = load_config(None, shared), {}
    for layout in ("spec", "complete"):
        suite = open_suite(f"verilogeval_v2_{layout}", config, shared / "data")
        for path in sorted((shared / "samples/verilog-eval-v2").glob(f"*_{layout}_*.jsonl")):
            for row in map(json.loads, path.open()):
                problem = suite.problems[row["task_id"]]
                reply = Reply(row.get("response", row.get("completion")), "response" in row)
                found[problem.task_id, suite.answer(problem, reply)] = problem.testbench
    return found


def main(shared):
    Translator._refusal = lambda *_: "forced"
    with closing(Judge(JudgeSettings(no_cache=True))) as judge, ThreadPoolExecutor(2) as threads:

        def compared(item):
            (task_id, answer), testbench = item
            plain = judge.verdict(testbench, answer)
            if plain.verdict not in ("pass", "mismatch"):
                return "not run"
            translated = judge.front_end.runnable(replace(testbench, translates=True), answer)
            if translated == answer:
                return "illegal, or a limit"
            other = judge.front_end.test_translation(testbench, translated)
            if other.passed == plain.passed:
                return "same"
            print(task_id, plain.verdict, "became", other.verdict, other.message, answer.code)
            return f"{plain.verdict} became {other.verdict}"

        print(Counter(threads.map(compared, samples(shared).items())))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
