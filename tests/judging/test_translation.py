"""Legal SystemVerilog that Icarus refuses runs as a translation. Nothing else does."""

import pytest
from harness import ONLY_MAJORITY, completions

from pytest_rtlbench import RtlbenchError

TABLE = "localparam logic [7:0] T [4] = '{8'h11, 8'h22, 8'h44, 8'h88};"
HEADER = "module m #(parameter W = 8) (input [1:0] a, output logic [W-1:0] y);"
LOOKUP = f"{HEADER}\n  {TABLE}\n  assign y = W'(T[a]);\nendmodule\n"
SHIFT = f"{HEADER}\n  assign y = 8'h11 << a;\nendmodule\n"
TESTS = {
    "generated": {"problem.yaml": "parameters: [{W: 8}, {W: 5}]"},
    "cocotb": {
        "problem.yaml": "parameters: [{W: 8}, {W: 5}]\nenv: {FIRST: 17}",
        "test_m.py": """import os, cocotb
from cocotb.triggers import Timer
@cocotb.test()
async def table(dut):
    for a in range(4):
        dut.a.value = a
        await Timer(1, "ns")
        assert dut.y.value == (int(os.environ["FIRST"]) << a) % 2 ** int(dut.W.value)
""",
    },
    "testbench": {
        "tb.sv": """module tb;
  reg [1:0] a; wire [7:0] wide; wire [4:0] narrow;
  m one(a, wide);
  m #(.W(5)) two(a, narrow);
  initial for (int n = 0; n < 4; n++) begin
    a = n; #1 if (wide !== 8'h11 << n || narrow !== wide[4:0]) $error("wrong");
  end
endmodule"""
    },
}


@pytest.mark.parametrize(
    "test", ["generated", "testbench", pytest.param("cocotb", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("reference", [LOOKUP, SHIFT], ids=["translated", "plain"])
def test_each_kind_of_test_runs_a_translation_for_each_set_of_parameters(
    one_problem, test, reference
):
    suite = one_problem({"m.sv": reference} | TESTS[test])
    assert suite.strong_ids == ["p"]
    for right in (LOOKUP + "\n", SHIFT + "\n"):
        assert suite.check("p", right).passed and suite.compile("p", right).passed
    assert suite.check("p", LOOKUP.replace("88", "80")).verdict == "mismatch"
    only_at_eight = LOOKUP.replace("W'(T[a])", "T[a] >> 8 - W")
    assert suite.check("p", only_at_eight).verdict == "mismatch"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("reg [W-1:0] y; always @* y = T[a];", "redefinition of 'y'"),
        ("wire [7:0] w; always @* w = T[a]; assign y = w;", "assign to a net"),
        ("assign y = T[a]; assign y = T[a];", "multiple continuous"),
        ("assign y = w; logic [7:0] w; assign w = T[a];", "before its declaration"),
        ("enum {A, B} e; assign e = 1; assign y = T[a];", "no implicit conversion"),
        ("assign y = T[a]", "expected ';'"),
        ("assign y = T[a];\n`endif", "conditional directive"),
        ("assign y = T[a] `UNKNOWN;\n`define OTHER", "unknown macro"),
    ],
)
def test_illegal_code_never_passes_by_translation(one_problem, body, words):
    suite = one_problem({"m.sv": LOOKUP})
    result = suite.check("p", f"{HEADER}\n{TABLE}\n{body}\nendmodule\n", extract=False)
    assert result.verdict in ("compile_error", "syntax_error") and words in result.message, result


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("reg s; always @(s) y = T[a];", "sensitivity list that lacks a"),
        ("assign #500 y = T[a];", "has a delay"),
        ("logic [7:0] t; always_comb begin y = t; t = T[a]; end", "reads t before it sets it"),
        ("assign y = T[a]; initial force y = 0;", "forces a signal"),
        ("wire [7:0] w = T[a]; assign w = {4{a}}; assign y = w;", "has two drivers"),
        (
            "function logic f(logic p); static logic s = 0; s ^= p; return s; endfunction "
            "assign y = T[a] ^ f(0);",
            "static variable s",
        ),
        ("real r; always_comb begin r = $sqrt(a); y = T[$rtoi(r)]; end", "design.sv:3"),
    ],
)
def test_what_a_translation_would_lose_is_a_limit_and_no_pass(one_problem, body, words):
    suite = one_problem({"m.sv": SHIFT, "tb.sv": TESTS["testbench"]["tb.sv"]})
    result = suite.check("p", f"{HEADER}\n{TABLE}\n{body}\nendmodule\n")
    assert not result.passed and "a limit of the simulator" in result.message, result
    assert words in result.message and "localparam logic [7:0] T [4]" in result.message, result


@pytest.mark.parametrize(
    "hidden",
    [
        "// synthesis translate_off\nif (a == 2) y = 0;\n// synthesis translate_on",
        "`ifndef SYNTHESIS\nif (a == 2) y = 0;\n`endif",
    ],
)
def test_code_that_is_hidden_from_synthesis_still_counts(one_problem, hidden):
    design = f"{HEADER}\n{TABLE}\nalways_comb begin y = T[a];\n{hidden}\nend\nendmodule\n"
    assert one_problem({"m.sv": SHIFT}).check("p", design).verdict == "mismatch"


CLOCKED = "module m #(parameter HZ = 5e6) (input clk, en, input [7:0] a, output logic [7:0] y);"


@pytest.mark.parametrize(
    "body",
    [
        "always_latch if (en & a[0]) y = a;",
        "integer i; logic [7:0] t; always @* for (i = 0; i < 8; i++) t[i] = !a[i];\n"
        "always @(posedge clk) for (i = 0; i < 8; i++) y[i] <= t[i];",
        "wire [7:0] w; assign w = en ? a : 'z; assign w = !en ? ~a : 'z; assign y = w;",
    ],
    ids=["a latch", "a shared loop counter", "a bus"],
)
def test_a_translation_behaves_as_its_design(one_problem, body):
    suite = one_problem({"m.sv": f"{CLOCKED}\n{body}\nendmodule\n"})
    assert suite.check("p", f"{CLOCKED}\n{TABLE}\n{body}\nendmodule\n").passed


def test_a_cocotb_test_that_looks_inside_a_translation_is_a_limit(one_problem):
    test = TESTS["cocotb"]["test_m.py"] + "        dut.inner.value\n"
    inside = "wire inner = a[0];\nendmodule"
    files = TESTS["cocotb"] | {"m.sv": SHIFT.replace("endmodule", inside), "test_m.py": test}
    result = one_problem(files).check("p", LOOKUP.replace("endmodule", inside))
    assert "limit of the simulator" in result.message and "reads inner" in result.message


def test_a_reference_that_cannot_run_is_not_called_broken(one_problem):
    suite = one_problem({"m.sv": LOOKUP.replace("assign y", "assign #500 y")})
    with pytest.raises(RtlbenchError, match="limit of the simulator") as raised:
        suite.check("p", SHIFT)
    assert "m.sv:2" in str(raised.value) and "broken" not in str(raised.value)


def test_a_testbench_that_icarus_refuses_is_a_limit_at_its_own_line(one_problem):
    bench = TESTS["testbench"]["tb.sv"].replace("  m one", f'`include "t.svh"\n{TABLE}\n  m one')
    suite = one_problem({"m.sv": SHIFT, "tb.sv": bench, "t.svh": "\n" * 500})
    with pytest.raises(RtlbenchError, match=r"(?s)limit of the simulator.*tb\.sv:4"):
        suite.check("p", SHIFT)


def test_a_message_names_the_users_own_line_behind_long_macros(one_problem):
    macros = "`define SET(to, from) \\\n" + "  \\\n" * 300 + "  assign to = from;\n"
    module = f'`include "h.svh"\n{HEADER}\n`SET(y, {{a, a}})\nassign z = nowhere;\nendmodule\n'
    suite = one_problem({"m.sv": module, "h.svh": macros})
    with pytest.raises(RtlbenchError, match=r"m\.sv:4: error: .*nowhere"):
        suite.check("p", SHIFT)


def test_a_macro_that_only_icarus_cannot_expand_runs(one_problem):
    macros = "`define SET(to, from, unused = 0) assign to = from;\n"
    module = f'`include "h.svh"\n{HEADER}\n`SET(y, {{2{{4\'(1 << a)}}}}, "a, b")\nendmodule\n'
    suite = one_problem({"m.sv": module, "h.svh": macros})
    assert suite.check("p", SHIFT).passed and suite.check("p", f"{module}\n").passed


def test_unpacked_ports_are_compared(one_problem):
    swap = "module m(input [3:0] a [2], output [3:0] y [2]);\n{}\nendmodule\n".format
    suite = one_problem({"m.sv": swap("assign y[0] = a[1], y[1] = a[0];")})
    assert suite.check("p", swap("assign y = '{a[1], a[0]};")).passed
    assert suite.check("p", swap("assign y = a;")).verdict == "mismatch"


def test_a_testbench_keeps_the_package_of_a_translated_design(one_problem):
    package = "package kinds; typedef logic [7:0] byte_t; endpackage\n"
    bench = TESTS["testbench"]["tb.sv"].replace("wire [7:0] wide", "kinds::byte_t wide")
    suite = one_problem(
        {"m.sv": LOOKUP, "kinds.sv": package, "tb.sv": bench, "problem.yaml": "given: [kinds.sv]"}
    )
    assert suite.check("p", LOOKUP + "\n").passed and suite.check("p", SHIFT).passed


def test_a_built_in_suite_translates_only_when_asked_and_says_so(project):
    body = "localparam logic T [8] = '{0, 0, 0, 1, 0, 1, 1, 1}; assign y = T[{a, b, c}]; endmodule"
    rows = completions("majority3", body, body.replace("1, 1, 1", "1, 1, 0"))
    project.replay(rows, *ONLY_MAJORITY, "--rtlbench-out=plain")
    assert {row["cause"] for row in project.samples("plain")} == {"simulator limit"}
    ran = project.replay(rows, *ONLY_MAJORITY, "--rtlbench-translate", "--rtlbench-out=run")
    found = [(row["verdict"], row["translated"]) for row in project.samples()]
    assert found == [("pass", True), ("mismatch", True)]
    assert "legal designs that Icarus refuses are translated" in ran.out
    gated = project.replay(
        rows, *ONLY_MAJORITY, "--rtlbench-translate", "--rtlbench-baseline=plain"
    )
    assert gated.refused("cannot be compared", "translate")


def test_a_testbench_that_changes_inputs_at_the_edge_passes_a_right_translation(one_problem):
    register = "module m(input clk, input [1:0] a, output reg [7:0] y);\n{}\nendmodule\n".format
    bench = """module tb;
  reg clk = 0; reg [1:0] a = 0; wire [7:0] y; m dut(clk, a, y);
  initial for (int n = 1; n < 9; n++) begin
    #1 clk = 1; a = n; #1 clk = 0; if (y !== 8'h11 << a) $error("wrong");
  end
endmodule"""
    plain = register("always @(posedge clk) y <= 8'h11 << a;")
    suite = one_problem({"m.sv": plain, "tb.sv": bench})
    assert suite.check("p", register(f"{TABLE} always @(posedge clk) y <= T[a];")).passed
    wrong = suite.check("p", register(f"{TABLE} always @(posedge clk) y <= ~T[a];"))
    assert wrong.verdict == "mismatch"


def test_a_callers_own_testbench_runs_a_translation_too(one_problem):
    suite, bench = one_problem({"m.sv": SHIFT}), TESTS["testbench"]["tb.sv"]
    assert suite.simulate("p", LOOKUP, bench).passed
    wrong = suite.simulate("p", LOOKUP.replace("88", "80"), bench)
    assert wrong.verdict == "mismatch" and "wrong" in wrong.message
    typo = suite.simulate("p", LOOKUP, bench.replace("a = n;", "a = nowhere;"))
    assert typo.verdict == "compile_error" and "own_testbench.sv:6" in typo.message


def translated_verdict(one_problem, reference, body):
    """With a testbench, where the evaluator cannot stand in for a translation that fails."""
    bench = f"""{CLOCKED.replace("module m", "module golden")}\n{reference}\nendmodule
module tb;
  reg clk = 0; reg [7:0] a = 0; wire [7:0] y, right;
  m dut(clk, 1'b1, a, y); golden wanted(clk, 1'b1, a, right);
  initial repeat (20) begin
    #1 clk = 1; #1 clk = 0; a += 5; #1 if (y !== right) $error("wrong");
  end
endmodule"""
    suite = one_problem({"m.sv": f"{CLOCKED}\n{reference}\nendmodule\n", "tb.sv": bench})
    return suite.check("p", f"{CLOCKED}\n{TABLE}\n{body}\nendmodule\n")


COUNTS = "always @(posedge clk) if (y < 9) y <= y + 1; else y <= 0;"
REGISTER = "always @(posedge clk) y <= a;"


@pytest.mark.parametrize(
    ("reference", "body"),
    [
        (COUNTS, COUNTS),
        ("assign y = a < 3 ? 7 : 0;", "localparam bit [7:0] P [3] = '{7, 7, 7}; assign y = P[a];"),
        ("assign y = a;", "logic [7:0] u; bit [7:0] b; assign b = u; assign y = a | b;"),
        ("assign y = a ? 99 / a : 0;", "int q; always_comb q = 99 / int'(a); assign y = q;"),
        (
            "assign y = a[3:0];",
            "function int f(logic [3:0] v); bit [7:0] r; r[3:0] = v; return r; endfunction "
            "assign y = f(a);",
        ),
        (
            "assign y = a[0] ? 5 : 0;",
            "function automatic int f(logic v); int t; if (v) t += 5; return t; endfunction "
            "assign y = f(a[0]);",
        ),
        ("assign y = ~a;", "always_comb foreach (y[i]) y[i] = !a[i];"),
    ],
    ids=["if on x", "past the end", "x into bits", "by zero", "static", "automatic", "foreach"],
)
def test_a_translation_is_known_where_its_source_is(one_problem, reference, body):
    result = translated_verdict(one_problem, reference, body)
    assert result.passed, result.message


@pytest.mark.parametrize(
    ("beside", "inside"),
    [
        ("", 'if ($rose(a[0]) && y != $past(y)) $display("from %0d", $past(y));'),
        ("", 'for (int i = 0; i < 8; i++) if (a[i] === 1\'bx) $error("bit %0d of %d", i);'),
        ("task log(string s); $display(s); endtask", 'log($sformatf("%d", $past(a)));'),
    ],
)
def test_a_log_line_stops_no_translation(one_problem, beside, inside):
    body = f"{beside} always @(posedge clk) begin y <= a; {inside} end"
    result = translated_verdict(one_problem, REGISTER, body)
    assert result.passed, result.message
