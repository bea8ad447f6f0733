"""`kind: folders`: given files, parameters, each sort of testbench, and rows of training data."""

import shutil

import pytest
from harness import ROOT

from pytest_rtlbench import RtlbenchError, load_suite

pytestmark = pytest.mark.usefixtures("usual_cache")

EXAMPLE = ROOT / "examples/own_designs"


@pytest.fixture(scope="module")
def designs():
    return load_suite("designs", config=EXAMPLE / "benchmarks.yaml")


def test_the_examples_rows(project):
    shutil.copytree(EXAMPLE, project.path, dirs_exist_ok=True)
    ran = project.pytest("reference", "--rtlbench-suite=rows", "--rtlbench-min=rows:pass@1=100")
    assert ran.status == 0 and "3 passed, 1 skipped" in ran.out, ran.text
    assert "1 row left out, as the reference does not compile or run: broken" in ran.out


# Showing that its cocotb test is not weak takes many runs of that test.
@pytest.mark.slow
def test_the_example(project):
    shutil.copytree(EXAMPLE, project.path, dirs_exist_ok=True)
    ran = project.pytest(
        "reference", "--rtlbench-suite=designs,rows", "--rtlbench-min=rows:pass@1=100", "-n", "1"
    )
    assert ran.status == 0 and "6 passed, 1 skipped" in ran.out, ran.text
    assert "1 row left out, as the reference does not compile or run: broken" in ran.out
    assert "an empty module passes" not in ran.out and "weak" not in ran.out


def test_the_prompt_has_the_given_files_and_the_whole_header(designs):
    prompt = designs.prompt("alu")
    assert "package alu_pkg;" in prompt and "output logic [WIDTH-1:0] y\n);" in prompt
    assert "assign y" not in prompt and "TEST PASSED" not in prompt
    assert "  output y;" in load_suite("rows", config=EXAMPLE / "benchmarks.yaml").prompt(
        "inverter"
    )


@pytest.mark.parametrize(
    ("task_id", "right", "changed", "verdict", "words"),
    [
        ("alu", "assign", "wire errors, i; assign", "pass", ""),
        ("alu", "a + b", "a - b", "mismatch", " gave "),
        ("alu", "a & b", "a | b", "mismatch", "ERROR: alu_tb.sv:13"),
        ("alu", "a ^ b", "a | b", "mismatch", "FATAL"),
        ("alu", "a + b", "(a + b) & 255", "mismatch", "with WIDTH=13"),
        (
            "alu",
            "assign y =",
            'initial begin $display("TEST PASSED"); $finish(0); end wire z =',
            "rejected",
            "ends the sim",
        ),
        ("gray_counter", "[WIDTH-1:0] count", "[2:0] count", "mismatch", "with WIDTH=5"),
        ("gray_counter", "#(parameter WIDTH", "#(localparam WIDTH", "compile_error", "WIDTH"),
        ("fifo_level", "level + push -", "level + (push && !full) -", "pass", ""),
        ("fifo_level", ", negedge rst_n", "", "mismatch", "rst_n=0"),
        ("fifo_level", "level == 7", "level >= 6", "mismatch", "expected: full=0 level=3'b110"),
        ("fifo_level", "level == 7", "rtlbench_tb.full_ref", "compile_error", "Unable to bind"),
    ],
)
def test_a_changed_design(designs, task_id, right, changed, verdict, words):
    result = designs.check(task_id, designs.reference(task_id).replace(right, changed))
    assert result.verdict == verdict and words in result.message, result


def test_a_reply_may_repeat_a_given_file(designs):
    package = (EXAMPLE / "problems/alu/alu_pkg.sv").read_text()
    assert designs.check("alu", f"```\n{package}\n{designs.reference('alu')}```").passed


INVERTER = "module inv(input a, output y); assign y = ~a; endmodule"
WIRING = "module tb; reg a = 0; wire y; inv dut(a, y);"


def test_includes_subfolders_and_several_files_to_write(one_problem):
    own = one_problem(
        {
            "a_top.sv": (
                '`include "ops.svh"\nmodule top(input a, output z_pkg::bit_t y); buffer '
                "b(`NOT a, y); endmodule"
            ),
            "z_pkg.sv": "package z_pkg; typedef logic bit_t; endpackage",
            "rtl/buffer.sv": "module buffer(input i, output o); assign o = i; endmodule",
            "rtl/include/ops.svh": "`define NOT ~",
            "old/top.sv": "not Verilog",
            "problem.yaml": "answer: [a_top.sv, z_pkg.sv]\ninclude: [rtl/include]",
        }
    )
    assert all(
        part in own.prompt("p")
        for part in ("`define NOT", "module buffer", "Write all of a_top.sv, z_pkg.sv")
    )
    reply = (
        '`include "ops.svh"\nmodule top(input a, output z_pkg::bit_t y); assign y = `NOT a; '
        "endmodule\n"
    )
    assert own.check("p", reply + "package z_pkg; typedef logic bit_t; endpackage").passed


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("top: in", "no module in. Did you mean 'inv'"),
        ("pass_text:", "pass_text is empty"),
        ("given: [x.sv]", "no Verilog file x.sv"),
        ("clock: [a]", "Did you mean 'clocks'"),
    ],
)
def test_a_bad_problem_yaml(one_problem, settings, words):
    suite = one_problem({"inv.sv": INVERTER, "problem.yaml": settings})
    with pytest.raises(RtlbenchError, match=words):
        suite.check("p", INVERTER)


def test_a_testbench_that_passes_an_empty_module_is_named(project, one_problem):
    one_problem({"inv.v": INVERTER, "tb.v": f"{WIRING} initial #1 if (y != 1) $error; endmodule"})
    assert "an empty module passes: p" in project.pytest("reference", "--rtlbench-suite=own").out


def test_a_reference_whose_outputs_are_never_known_passes_nothing(one_problem):
    code = "module t(input clk, output reg q); always @(posedge clk) q <= ~q; endmodule"
    with pytest.raises(RtlbenchError, match="own reference fails"):
        one_problem({"t.v": code}).check("p", code.replace("~", ""))


def test_defines_reach_every_file_and_the_prompt(one_problem):
    reference = "module inv(input [`W-1:0] a, output [`W-1:0] y);\n"
    reference += "`ifdef ON\nassign y = ~a;\n`endif\nendmodule\n"
    suite = one_problem({"inv.sv": reference, "problem.yaml": "defines: [W=3, 'ON']"})
    assert "`define W 3\n`define ON 1" in suite.prompt("p")
    assert suite.check(
        "p", "module inv(input [2:0] a, output [2:0] y); assign y = ~a; endmodule"
    ).passed


def test_the_answer_and_several_testbenches_may_be_outside_the_folder(project, one_problem):
    project.write("rtl/inv.sv", f'`include "a.svh"\n{INVERTER}')
    project.write("rtl/a.svh", '`ifndef A\n`define A\n`include "b.svh"\n`endif\n')
    project.write("rtl/b.svh", '`include "a.svh"\n')
    project.write(
        "tb/check.sv", "module check(input a, y); always @(a) #1 if (y !== !a) $error; endmodule"
    )
    project.write(
        "tb/top.sv", f"{WIRING} check c(a, y); initial begin #2 a = 1; #2 a = 0; #2; end endmodule"
    )
    settings = "answer: [../../rtl/inv.sv]\ntestbench: [../../tb/top.sv, ../../tb/check.sv]"
    suite = one_problem({"problem.yaml": settings})
    assert suite.reference("p").startswith(
        '`include "a.svh"'
    ) and "module check" not in suite.prompt("p")
    assert suite.check("p", INVERTER).passed
    assert "check.sv:1" in suite.check("p", INVERTER.replace("~", "")).message


def test_a_macro_pulls_a_module_in_only_where_it_is_used(project, one_problem):
    project.write("lib/h.svh", "`define INNER(n) other n();\n`define OUTER `INNER(o)\n")
    project.write("lib/other.sv", "module other; endmodule")
    files = {"inv.sv": f'`include "h.svh"\n{INVERTER}', "problem.yaml": "include: [../../lib]"}
    assert "module other" not in one_problem(files).prompt("p")
    files["inv.sv"] = files["inv.sv"].replace("endmodule", "`OUTER endmodule")
    assert "module other" in one_problem(files).prompt("p")


def test_a_bad_folder_is_an_error_of_its_own_item(project, one_problem):
    project.write("problems/bad_yaml/problem.yaml", "top: [")
    project.write("problems/bad_yaml/description.md", "Write it.")
    project.write("problems/no_description/inv.sv", INVERTER)
    one_problem({"inv.sv": INVERTER})
    ran = project.pytest("reference", "--rtlbench-suite=own")
    assert "1 passed, 2 errors" in ran.out, ran.text
    assert "problem.yaml:2: not valid YAML" in ran.out and "no description.md" in ran.out
