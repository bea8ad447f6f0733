"""No verdict rests on a reading that a second reader shows to be wrong."""

import pytest

from pytest_rtlbench import RtlbenchError, check_against
from pytest_rtlbench.judging.frontend.readings import ruling
from pytest_rtlbench.verilog.evaluator.playing import Evaluation

module = "module m(input logic [3:0] a, b, output logic [3:0] y);\n{}\nendmodule\n".format
PLAIN = module("wire [3:0] d = a ^ b; assign y = d[0] + d[1] + d[2] + d[3];")
# Icarus 12 and 13 both take this, and count wrongly.
MISREAD = module("always_comb y = $countones(a ^ b);")
WRONG = module("always_comb y = $countones(a | b);")
SUM = "d[0] + d[1] + d[2] + d[3]"
BENCH = """module tb;
  logic [3:0] a, b, y, d; m dut(.*);
  initial for (int n = 0; n < 256; n++) begin
    {a, b} = n; d = a ^ b; #1 if (y !== d[0] + d[1] + d[2] + d[3]) $error("wrong");
  end
endmodule"""
INVERTS = BENCH.replace(SUM, "{2'b11, ~a[1:0]}")
COCOTB = """import cocotb
from cocotb.triggers import Timer
@cocotb.test()
async def count(dut):
    for n in range(0, 256, 7):
        dut.a.value, dut.b.value = divmod(n, 16)
        await Timer(1, "ns")
        assert dut.y.value == (n // 16 ^ n % 16).bit_count()
"""
TESTS = {"generated": {}, "testbench": {"tb.sv": BENCH}, "cocotb": {"test_m.py": COCOTB}}


@pytest.mark.parametrize(
    ("icarus", "translation", "evaluated", "right"),
    [
        (b"01", b"01", [], "any"),
        (b"01", b"00", [b"01"], "icarus"),
        (b"01", b"00", [b"00", b"00"], "translation"),
        (b"0x", b"01", [b"01", b"01"], "translation"),
        (b"0x", b"01", [b"0x"], "icarus"),
        (b"0x", b"01", [b""], "icarus"),
        (b"01", b"0x", [b""], "icarus"),
        (b"01", b"00", [b"0"], "unknown"),
        (b"01", b"00", [b"0x"], "unknown"),
        (b"01", b"00", [b"00", b"01"], "icarus"),
        (b"01", b"0x", [b"00", b"00"], "evaluator"),
        (b"001", b"000", [b"100", b"100"], "unknown"),
        (b"01", None, [b"00", b"00"], "evaluator"),
        (b"01", None, [b"0x"], "icarus"),
        (None, b"0x", [b"01", b"01"], "evaluator"),
        (None, b"01", [b"01"], "translation"),
    ],
)
def test_two_readings_stand_where_they_agree_and_elsewhere_the_evaluator_decides(
    icarus, translation, evaluated, right
):
    assert ruling(icarus, translation, lambda seed: Evaluation(evaluated[seed])).right == right


@pytest.mark.parametrize(
    "test", ["generated", "testbench", pytest.param("cocotb", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("reference", [PLAIN, MISREAD], ids=["plain", "misread"])
def test_a_misreading_fails_no_right_design_in_any_kind_of_test(one_problem, test, reference):
    suite = one_problem({"m.sv": reference} | TESTS[test])
    verdicts = [suite.check("p", f"{each}\n").verdict for each in (PLAIN, MISREAD, WRONG)]
    assert verdicts == ["pass", "pass", "mismatch"]


@pytest.mark.parametrize("test", ["generated", "testbench"])
def test_a_pass_that_rests_on_a_misreading_is_caught(one_problem, test):
    # Icarus shifts a zero in, where the standard copies the sign.
    signed = module(
        "logic signed [3:0] w [2]; always_comb begin w[1] = a; w[1] >>>= 1; y = w[1]; end"
    )
    files = {"generated": {}, "testbench": {"tb.sv": BENCH.replace(SUM, "a >> 1")}}[test]
    suite = one_problem({"m.sv": module("assign y = a >> 1;")} | files)
    # A testbench's pass is read again only by the deep check.
    assert suite.check("p", signed).passed == (test == "testbench")
    assert suite.check("p", signed, deep=True).verdict == "mismatch"


def test_a_disagreement_that_cannot_be_told_is_a_limit(one_problem):
    # The evaluator does not model a net that joins its drivers.
    beyond = module("wand [3:0] c = b; always_comb y = $countones(a ^ c);")
    result = one_problem({"m.sv": PLAIN}).check("p", beyond)
    assert result.verdict == "compile_error" and "cannot be told" in result.message, result
    with pytest.raises(RtlbenchError, match=r"(?s)cannot be run here.*cannot be told"):
        check_against(beyond, PLAIN)


def test_the_evaluator_judges_what_neither_of_the_others_can(one_problem):
    table = "localparam logic [3:0] T [2] = '{{0, 1}}; assign y = T[{}];".format
    suite = one_problem({"m.sv": module("assign y = a != 0 && (a & a - 4'd1) == 0;")})
    assert suite.check("p", module(table("$onehot(a)"))).passed
    assert suite.check("p", module(table("$onehot0(a)"))).verdict == "mismatch"


@pytest.mark.parametrize(
    "body",
    [
        "always @(a) y = a & b;",
        "function int f(int v); int t; t |= v; return t; endfunction assign y = f(a & b);",
        "logic [3:0] t; always @(a, b) begin y = t; t = a & b; end",
    ],
    ids=["a sensitivity list", "a static variable", "a stale value"],
)
def test_a_design_that_is_only_right_in_synthesis_still_fails(one_problem, body):
    suite = one_problem({"m.sv": module("assign y = a & b;")})
    assert suite.check("p", module(body)).verdict == "mismatch"


def test_a_race_still_fails_though_its_netlist_is_right(one_problem):
    clocked = "module m(input clk, d, output reg q);\nreg p;\n{}\nendmodule\n".format
    suite = one_problem({"m.sv": clocked("always @(posedge clk) begin p <= d; q <= p; end")})
    racing = clocked("always @(posedge clk) p = d;\nalways @(posedge clk) q = p;")
    assert suite.check("p", racing).verdict == "mismatch"


def test_a_problem_that_only_icarus_12_runs_stays_there(project):
    early = module("assign y = d; wire [3:0] d = a ^ b;")
    for name, reference in {"old": early, "new": module("assign y = a ^ b;")}.items():
        project.write(f"problems/{name}/m.sv", reference)
        project.write(f"problems/{name}/description.md", "Write it.")
    project.write("benchmarks.yaml", "suites: {own: {kind: folders, path: problems}}")
    rows = [{"task_id": name, "completion": f"{early}\n"} for name in ("old", "new")]
    ran = project.replay(rows, "--rtlbench-suite=own", "--rtlbench-out=run", "--rtlbench-deep")
    found = {row["task_id"]: (row["verdict"], row.get("deep_passed")) for row in project.samples()}
    assert found["old"] == ("pass", True) and found["new"][0] == "compile_error"
    assert "run on Icarus 12, which their references need: old" in ran.out
    assert "not upstream's" not in ran.out
    assert project.summary()["suites"]["own"]["setup"]["simulator"].startswith("Icarus 13")


def test_plain_verilog_has_the_standards_widths(one_problem):
    narrow = module("localparam A = 4'd5, B = A * A; assign y = a + (B >> 2);")
    suite = one_problem({"m.sv": narrow})
    assert suite.check("p", module("assign y = a + 2;")).passed
    assert suite.check("p", module("assign y = a + 6;")).verdict == "mismatch"


shifter = """module m(input clk, rst, input [3:0] a, output logic [3:0] y);
  logic signed [3:0] w [2]; logic [3:0] t;
  always_comb begin w[1] = a; {}; t = w[1]; end
  {}
endmodule
""".format
LATE = """enum logic [1:0] {P, Q, R} e; logic [7:0] n; assign y = n > 250 ? t : e;
  always_ff @(posedge clk) if (rst) begin e <= P; n <= 0; end else begin e <= e.next(); n++; end"""


@pytest.mark.parametrize(
    "rest",
    ["assign #1 y = t;", "always @(posedge clk) y <= #2 t;", LATE],
    ids=["a short delay", "a longer one", "late, with no translation"],
)
def test_a_misreading_is_found_where_no_netlist_can_show_it(rest):
    misread, right, wrong = (
        shifter(shift, rest) for shift in ("w[1] >>>= 1", "w[1] = w[1] >>> 1", "w[1] = w[1] >> 1")
    )
    assert check_against(right, misread).passed
    assert check_against(wrong, misread, deep=True).verdict == "mismatch"


def test_a_port_that_widens_its_value_is_read_as_the_standard_has_it(one_problem):
    suite = one_problem({"m.sv": module("assign y = ~{2'b0, a[1:0]};"), "tb.sv": INVERTS})
    through = "module through(input [3:0] i, output [3:0] o); assign o = i; endmodule\n"
    assert suite.check("p", module("through u(~a[1:0], y);") + through).passed
