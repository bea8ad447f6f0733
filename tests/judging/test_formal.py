"""Proofs, synthesis, and the generated check on the public benchmarks."""

from collections import Counter

import pytest
from harness import HUMAN_SAMPLES, RIGHT, WRONG, completions

from pytest_rtlbench import load_suite
from pytest_rtlbench.verilog.modules import emptied

pytestmark = pytest.mark.slow
OPTIONS = ("--rtlbench-formal", "--rtlbench-synth", "--rtlbench-out=run")


@pytest.fixture(autouse=True)
def yosys(project):
    """One install serves all tests. Verdicts are still not shared."""
    from pytest_rtlbench.judging.checks.yosys import yosys_folder

    project.env["RTLBENCH_CACHE"] = str(yosys_folder().parent)
    project.env["PYTEST_ADDOPTS"] = "--rtlbench-no-cache"


def test_each_result(project):
    rows = completions(
        "majority3",
        RIGHT,
        WRONG,
        "reg r; always @* if (a == b) r = a;\nassign y = a == b ? r : c; endmodule",
    )
    project.write(
        "rows.jsonl",
        [
            {
                "task_id": "wide",
                "description": "Add one.",
                "code": "module inc(input [31:0] a, output [31:0] y); assign y = a + 1; endmodule",
            }
        ],
    )
    rows += completions(
        "wide",
        (
            "module inc(input [31:0] a, output [31:0] y); assign y = a == 32'h1234abcd ? 0 : "
            "a + 1; endmodule"
        ),
    )
    project.write("benchmarks.yaml", "suites: {own: {kind: folders, path: rows.jsonl}}")
    floor = "--rtlbench-min=own:formal_pass@1=1"
    ran = project.replay(
        rows, "--rtlbench-suite=starter,own", "--rtlbench-partial", *OPTIONS, floor
    )
    wide, right, wrong, latched = project.samples()
    assert (right["formal"], right["synth_passed"], "formal" in wrong) == ("proven", True, False)
    assert right["cells"] > 0 and latched["synth_message"] == "it has a latch"
    assert wide["passed"] and wide["formal"] == "counterexample"
    assert ran.refused("gate FAILED: own formal_pass@1 = 0.00", "a=32'h1234abcd")


def test_a_counterexample_that_takes_several_cycles_replays(project):
    code = """module delay(input clk, input rst_n, input [31:0] d, output reg [31:0] q);
      reg [31:0] held;
      always @(posedge clk) if (!rst_n) {held, q} <= 0; else {held, q} <= {d, HELD};
    endmodule"""
    right = code.replace("HELD", "held")
    wrong = code.replace("HELD", "held == 32'h1234abcd && d == 32'h77665544 ? 32'd0 : held")
    project.write("rows.jsonl", [{"task_id": "delay", "description": "Delay d.", "code": right}])
    project.write("benchmarks.yaml", "suites: {own: {kind: folders, path: rows.jsonl}}")
    project.replay(completions("delay", right, wrong), "--rtlbench-suite=own", *OPTIONS)
    assert [row["formal"] for row in project.samples()] == ["proven", "counterexample"]
    assert "expected: q=32'h1234abcd" in project.samples()[1]["formal_message"]


def test_gpt_35s_passing_samples(with_data, shared):
    names = "conditional or shiftcount or dualedge or count10 or fsm1 or vector2"
    with_data.pytest(
        f"replay:{shared / HUMAN_SAMPLES}",
        "--rtlbench-suite=verilogeval_human",
        "-k",
        names,
        *OPTIONS,
    )
    found = Counter((row["task_id"], row["formal"]) for row in with_data.samples() if row["passed"])
    unproven = {key: count for key, count in found.items() if key[1] != "proven"}
    assert unproven == {("conditional", "counterexample"): 7, ("dualedge", "unsupported"): 10}


def test_the_empty_module_fails_all_of_rtllm_under_the_deep_check(with_data, shared):
    suite = load_suite("rtllm", data=shared / "data")._suite
    rows = [
        {"task_id": key, "completion": emptied(problem.reference.code, problem.module)}
        for key, problem in suite.problems.items()
    ]
    with_data.replay(rows, "--rtlbench-suite=rtllm", "--rtlbench-deep", "--rtlbench-out=run")
    assert (with_data.metrics("rtllm")["pass@1"], with_data.metrics("rtllm")["deep_pass@1"]) == (
        8,
        0,
    )
