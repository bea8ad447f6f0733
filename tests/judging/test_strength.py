"""Stimulus that is searched for, `valid_when`, and the problems that are named as weak."""

import json

import pytest
from harness import completions, properties

from pytest_rtlbench import Reward, RtlbenchError, load_suite

LEVEL = """module level(input clk, rst, push, pop, output full);
  reg [8:0] count;
  assign full = count == 400;
  always @(posedge clk) count <= rst ? 0 : count + (push && !full) - (pop && count != 0);
endmodule"""
LOCK = """module lock(input clk, rst, input [15:0] key, output open);
  reg [1:0] step;
  assign open = step == 3;
  always @(posedge clk)
    if (rst) step <= 0;
    else if (step == 0 && key == 16'hc0de || step == 1 && key == 16'h0bad) step <= step + 1;
    else if (step == 2 && key == 16'h7e57) step <= 3;
endmodule"""
ALARM = """module alarm(input clk, rst, input [2:0] load, input [23:0] period, output rings);
  reg [24:0] left;
  assign rings = left == 0;
  always @(posedge clk) left <= rst ? 25'h1000000 : load != 0 ? period + 150 : left - !rings;
endmodule"""


@pytest.mark.parametrize(
    ("reference", "old", "new"),
    [(LEVEL, "== 400", "== 401"), (LOCK, "7e57", "7e58"), (ALARM, "left == 0", "1'b0")],
)
def test_stimulus_reaches_a_deep_state(one_problem, reference, old, new):
    own = one_problem({"m.sv": reference})
    assert own.check("p", reference.replace(old, new)).verdict == "mismatch"
    assert own.strong_ids == ["p"]


@pytest.mark.slow
def test_the_same_folder_gives_the_same_recording_in_any_process(project, one_problem):
    one_problem({"m.sv": LEVEL})
    rows = completions("p", LEVEL.replace("== 400", "== 401"))
    for number, more in enumerate([[], ["--rtlbench-cold"]]):
        project.env["PYTHONHASHSEED"] = str(number)
        project.write("samples.jsonl", rows)
        options = ["--rtlbench-suite=own", "--rtlbench-no-cache", f"--rtlbench-out={number}", *more]
        project.start_pytest("replay:samples.jsonl", *options).communicate()
    assert project.samples("0") == project.samples("1") and project.samples("0")[0]["waveform"]


STAGE = """module stage(input clk, rst, put, input [7:0] d, output reg valid, output reg [7:0] q);
  always @(posedge clk) begin valid <= put && !rst; q <= d; end
endmodule"""
HOLDS, INVERTS = STAGE.replace("q <= d", "if (put) q <= d"), STAGE.replace("q <= d", "q <= ~d")


def test_an_output_counts_only_while_its_condition_holds(one_problem):
    plain = one_problem({"m.sv": STAGE})
    assert plain.check("p", HOLDS).verdict == "mismatch"
    own = one_problem({"m.sv": STAGE, "problem.yaml": "valid_when: {q: valid}"})
    assert own.check("p", HOLDS, deep=True).passed and "\n- q: valid" in own.prompt("p")
    assert ", in q\n" in own.check("p", INVERTS).message
    always_valid = own.check("p", STAGE.replace("put && !rst", "1")).message
    assert always_valid.endswith("expected: valid=0\n  actual:   valid=1")
    holds, inverts = Reward(own, shaped=True)(completions=[HOLDS, INVERTS], task_id=["p", "p"])
    assert holds == 1 and inverts < 0.8


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("{qq: valid}", "qq is no output. Did you mean 'q'"),
        ("{q: vaild}", "`valid_when` does not compile: .*vaild"),
    ],
)
def test_a_bad_valid_when(one_problem, setting, words):
    with pytest.raises(RtlbenchError, match=words):
        one_problem({"m.sv": STAGE, "problem.yaml": f"valid_when: {setting}"}).check("p", STAGE)


@pytest.mark.parametrize(
    ("port", "condition"),
    [
        ("signed [3:0]", "x >= 0"),
        ("[4:1]", "x[1]  // the lowest"),
        ("[0:3]", "~x[0]"),
        ("[1:0][1:0]", "x[1] != N"),
    ],
)
@pytest.mark.parametrize("key", ["valid_when", "legal"])
def test_a_condition_means_what_it_does_in_the_reference(one_problem, port, condition, key):
    code = f"module m #(N = 2) (input {port} x, output [3:0] y); assign y = VALUE; endmodule"
    stated = {key: {"y": condition} if key == "valid_when" else condition}
    own = one_problem({"m.sv": code.replace("VALUE", "~x"), "problem.yaml": json.dumps(stated)})
    assert own.check("p", code.replace("VALUE", f"({condition}\n) ? ~x : x")).passed
    wrong = own.check("p", code.replace("VALUE", f"({condition}\n) ? x : ~x"))
    assert wrong.verdict == "mismatch"


def test_a_mismatch_among_many_outputs_leads_with_those_that_differ(one_problem):
    ports = ", ".join(f"y{n}" for n in range(40))
    code = f"module m(input [7:0] a, output {ports});"
    code += f"assign {{{ports}}} = a * 40'd999999937; endmodule"
    wrong = code.replace("999999937", "999999937 ^ 4")
    heading, _, expected, actual = one_problem({"m.v": code}).check("p", wrong).message.split("\n")
    assert heading.endswith(", in y37") and (expected, actual) == (
        "  expected: y37=0",
        "  actual:   y37=1",
    )


def counter(outputs, body):
    return f"""module m #(ON = 0) (input clk, rst, input [7:0] d, output {outputs});
  reg [39:0] n; always @(posedge clk) n <= rst ? 0 : n + 1; {body} endmodule"""


WEAK = {
    "still": (counter("a, tick", "assign a = n[0], tick = n[39];"), "tick never moved"),
    "unknown": (
        counter("a, output reg b", "assign a = d[0] & d[1]; always @(posedge clk) b <= b ^ d[0];"),
        "b was never known",
    ),
    "shallow": (counter("[39:0] y", "assign y = n;"), "of its state ever moved, and not all of n"),
    "copied": (counter("[7:0] y", "assign y = n[39] ? 0 : d;"), "copies inputs to its outputs"),
    "flag": (counter("[1:0] y", "assign y = {n == 1 << 30, n[0]};"), "bit 1 of y never moved"),
    "times_out": (
        "module m(input clk, rst, input [2:0] d, output y); integer n; reg a, b, c;"
        "always @(posedge clk) begin {a, b, c} <= d; n <= rst || n == 999999 ? 0 : n + 1; end "
        "assign y = a ^ b ^ c ^ n == 999999; endmodule",
        "n never came to the end of its count",
    ),
    "wraps": (
        "module m(input clk, rst, output y); integer n; assign y = n == 0;"
        "always @(posedge clk) n <= rst || n == 9 ? 0 : n + 1; endmodule",
        None,
    ),
    "switched_off": (counter("a, b", "assign a = ^d, b = ON && n[39];"), None),
}


@pytest.mark.slow
def test_weak_problems_are_named_and_scored_apart(project):
    rows = [{"task_id": key, "description": "x", "code": code} for key, (code, _) in WEAK.items()]
    project.write("rows.jsonl", rows)
    config = project.write("benchmarks.yaml", "suites: {own: {kind: folders, path: rows.jsonl}}")
    answers = [row | {"completion": row["code"] if WEAK[row["task_id"]][1] else ""} for row in rows]
    ran = project.replay(
        answers, "--rtlbench-suite=own", "--rtlbench-out=run", "--junitxml=out.xml"
    )
    weak, junit = project.summary()["suites"]["own"]["weak"], properties(project.junit())
    page = (project / "run/report.html").read_text()
    assert weak.keys() == WEAK.keys() - {"wraps", "switched_off"}
    for key, reason in weak.items():
        assert WEAK[key][1] in reason == junit[f"rtlbench.own.weak.{key}"]
        assert f"{key} is weak: {reason}" in ran.out and WEAK[key][1] in page
    assert "pass@1 75.00" in ran.out and "on the 2 that are not weak: pass@1 0.00" in ran.out
    assert float(junit["rtlbench.own.strong.pass@1"]) == 0 and "Without weak problems" in page
    assert load_suite("own", config=config).strong_ids == ["wraps", "switched_off"]


COUNT = """module count(input clk, rst, output [3:0] q);
  reg [3:0] inner; assign q = inner; always @(posedge clk) inner <= rst ? 0 : inner + 1;
endmodule"""
COUNTS = """module tb; reg clk = 0, rst = 1; wire [3:0] q; count dut(.*); MORE
  initial for (int i = 0; i < 20; i++) begin
    #1 clk = 1; #1 {clk, rst} = 0; if (q !== 4'(i)) $error; EACH
  end
endmodule"""


@pytest.mark.parametrize(
    ("more", "each", "is_checked"),
    [
        ("", '$display("%0d", dut.inner[1:0] + 1);', False),
        (
            "task unused; if (dut.inner) $error; endtask initial $dumpvars(0, tb.dut.inner);",
            "",
            False,
        ),
        ("wire [3:0] seen = dut.inner;", "$display(seen);", False),
        ("", "if (dut.inner !== q) $error;", True),
        ("", "if (dut.inner == 2 && q !== 2) $error;", True),
        ("", '$display("%s", dut.inner != 2 || q === 2 ? "fine" : "off");', True),
    ],
)
def test_a_testbench_that_looks_inside_the_design(project, one_problem, more, each, is_checked):
    own = one_problem({"m.sv": COUNT, "tb.sv": COUNTS.replace("MORE", more).replace("EACH", each)})
    rows = completions("p", COUNT.replace("inner", "other"), COUNT.replace("+ 1", "+ 2"))
    ran = project.replay(rows, "--rtlbench-suite=own", "--rtlbench-out=run")
    renamed, wrong = project.samples()
    assert renamed["passed"] != is_checked and wrong["verdict"] == "mismatch"
    assert ("its testbench checks dut.inner inside the design" in ran.out) == is_checked
    assert own.strong_ids == ([] if is_checked else ["p"])
    assert renamed.get("cause") == ("testbench looks inside the design" if is_checked else None)


def test_cocotb_tests_that_look_inside_the_design(project, one_problem):
    test = """import cocotb
from cocotb.triggers import Timer
@cocotb.test()
async def counts(dut):
    for step in range(6):
        dut.rst.value, dut.clk.value = step < 2, step % 2
        await Timer(1, "ns")
    assert dut.q.value == dut.inner.value == 2
"""
    one_problem({"m.sv": COUNT, "test_m.py": test})
    ran = project.pytest("reference", "--rtlbench-suite=own")
    assert "p is weak: its tests look inside the design" in ran.out and "inner" in ran.out


def test_valid_when_leaves_the_digest_of_other_problems_as_it_was(one_problem):
    own = one_problem({"m.sv": "module m(input a, output y); endmodule", "problem.yaml": "top: m"})
    assert own._suite.digest == "b6cc0dc64d0c3ad6566fb59726c26f09f3b2db917dd7fd5f858158275d800366"
