"""How often the three readers agree on real designs: python measurements/readings.py SHARED.

Every distinct VerilogEval sample that Icarus 13 runs as it is, is read on the generated comparison
by Icarus, as a translation, and by slang's evaluator. Each difference on a known value is listed.
"""

import json
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.frontend.readers import Readers
from pytest_rtlbench.judging.frontend.readings import conflict, departure
from pytest_rtlbench.judging.frontend.translator import Translator
from pytest_rtlbench.judging.harnesses.recorded.harness import comparison_for
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.records import Reply, Stimulus
from pytest_rtlbench.simulators.base import DesignError
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.verilog.plain import is_plain_verilog

SAMPLES = {
    "verilogeval_human": "verilog-eval-v1/*.jsonl",
    "verilogeval_v2_spec": "verilog-eval-v2/*_spec_*.jsonl",
    "verilogeval_v2_complete": "verilog-eval-v2/*_complete_*.jsonl",
}
STIMULUS = Stimulus(steps=600, searches=False)


def samples(shared):
    config, found = load_config(None, shared), {}
    for name, pattern in SAMPLES.items():
        suite = open_suite(name, config, shared / "data")
        for path in sorted((shared / "samples").glob(pattern)):
            for row in map(json.loads, path.open()):
                problem = suite.problems[row["task_id"]]
                reply = Reply(row.get("response", row.get("completion")), "response" in row)
                comparison = comparison_for(problem.testbench)
                comparison = replace(comparison, stimulus=STIMULUS, simulators=("13",))
                found[problem.task_id, suite.answer(problem, reply)] = comparison
    return sorted(found.items(), key=lambda item: item[0][0])


def outcomes(judge, translator, task_id, answer, comparison):
    harness = judge.front_end(comparison).harness(comparison)
    source = translator.preprocessed(answer)
    readers = Readers(comparison, harness, source)
    steps = readers.recording.steps
    if not (icarus := readers.simulated(answer, steps)):
        return
    yield "plain" if is_plain_verilog(source, comparison.design_top, {}) else "not plain"
    others = {
        "translation": readers.simulated(translator.forced(comparison, answer), steps),
        "evaluator": readers.evaluated(steps, 0).outputs,
    }
    for reader, outputs in others.items():
        if not outputs:
            yield f"{reader}: cannot read it"
        elif departure(icarus, outputs) is None:
            yield f"{reader}: agrees"
        else:
            kind = (
                "is known where Icarus is not" if conflict(icarus, outputs) is None else "differs"
            )
            if readers.evaluated(steps, 1).outputs != others["evaluator"]:
                kind = "differs in a race"
            print(f"{task_id}: the {reader} {kind}\n{answer.code}\n")
            yield f"{reader}: {kind}"


def main(shared):
    with closing(Judge(JudgeSettings())) as judge, ThreadPoolExecutor(2) as threads:
        translator = Translator(judge.start("13").tools)

        def compared(item):
            (task_id, answer), comparison = item
            with suppress(DesignError, RtlbenchError):
                return list(outcomes(judge, translator, task_id, answer, comparison))
            return []

        found = Counter(each for some in threads.map(compared, samples(shared)) for each in some)
    for outcome, count in sorted(found.items()):
        print(f"{count:6,} {outcome}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
