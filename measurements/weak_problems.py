"""Find the built-in problems whose tests are weak: python weak_problems.py SHARED [SUITE ...].

Each test is tried, with and without errata, on the designs that a run tries, on outputs that are
all x, and on a reference that notices an input which is never known. benchmarks.yaml lists
under `weak` what this prints. CVDP is not here, since every run tries all its problems.
"""

import sys
from pathlib import Path

from pytest_rtlbench import RtlbenchError
from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.judging.harnesses.constant_outputs import constant_designs
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.records import Answer
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.verilog.modules import find_module
from pytest_rtlbench.verilog.ports import ports_of
from pytest_rtlbench.verilog.preprocessor import expanded

KINDS = ("verilogeval_v1", "verilogeval_v2", "rtllm", "chipbench")


def ending_once_all_inputs_were_known(source, top):
    """The reference, changed to stop when each input has had a known bit. It should not pass."""
    inputs = [port for port in ports_of(source, top, {}) if port.is_input]
    known = [f"{port.name} !== 'x && {port.name} !== 'z" for port in inputs]
    waits = "".join(f"wait ({condition}); " for condition in known)
    end = source.rindex("endmodule", 0, find_module(source, top).end)
    return f"{source[:end]}initial begin {waits}$fatal; end\n{source[end:]}" if inputs else ""


def findings(judge, testbench):
    """Why a test is weak. A reason in brackets is one that no run would find."""
    if weak := judge.assessment(testbench).weak:
        return [weak]
    designs = {each.if_it_passes: each.design for each in constant_designs(testbench, "x")}
    try:
        source = expanded(testbench.reference).text
        watching = ending_once_all_inputs_were_known(source, testbench.design_top)
        designs["an input is never known"] = Answer.of(watching)
    except RtlbenchError as error:
        return [f"(not tried: {error})"]
    verdicts = judge.verdicts(testbench, list(designs.values()))
    return [f"({why})" for why, verdict in zip(designs, verdicts, strict=True) if verdict.passed]


def main(shared, names):
    config, judge = load_config(None, shared), Judge(JudgeSettings())
    for name in names or [name for name, entry in config.suites.items() if entry.kind in KINDS]:
        print(name, flush=True)
        plain = open_suite(name, config, shared / "data")
        repaired = open_suite(name, config, shared / "data", errata=True)
        for task_id, problem in plain.problems.items():
            tests = {"": problem.testbench} if task_id not in plain.entry.unwinnable else {}
            if repaired.problems[task_id].repaired_in or not tests:
                tests[" with errata"] = repaired.problems[task_id].testbench
            for edition, testbench in tests.items():
                if found := findings(judge, testbench):
                    listed = "" if task_id in plain.entry.weak else " [not listed]"
                    print(f"  {task_id}{edition}{listed}: {' '.join(found)}", flush=True)
    judge.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
