"""A pass is paid only if it was earned: on a sound test, for any parameters, and as hardware."""

import pytest
from cvdp_rows import design, row

from pytest_rtlbench import Reward, check_against, load_suite
from pytest_rtlbench.verilog.parameters.changes import higher, lower, related_groups
from pytest_rtlbench.verl import compute_score

BLINKER = """module m (input clk, rst, output led); reg [27:0] n;
  always @(posedge clk) n <= rst ? 0 : n + 1; assign led = n[27]; endmodule"""
DARK = "module m (input clk, rst, output led); assign led = 0; endmodule"
ADDER = "module m (input [3:0] a, b, output [4:0] y); assign y = a + b; endmodule"
CHECKS_NOTHING = """module tb; reg [3:0] a = 0, b = 0; wire [4:0] y; m dut (a, b, y);
  initial begin #1 if (y != 0) $error("wrong"); $finish; end endmodule"""
TIMER = """module m #(parameter W = 4, TOP = 11) (input clk, rst, output reg [W-1:0] n);
  always @(posedge clk) if (rst || n == TOP) n <= 0; else n <= n + 1;
endmodule"""
PULSE = """module m (input clk, rst, a, output y); reg was;
  always @(posedge clk) was <= !rst & a;
  assign y = a & !was;
endmodule"""


def verdict(reference, reply):
    return compute_score("", reply, reference)["verdict"]


def rewards(suite, replies, task_id="p", **options):
    return Reward(suite, **options)(completions=replies, task_id=[task_id] * len(replies))


def test_a_pass_of_a_weak_testbench_must_pass_the_comparison_too(one_problem):
    suite = one_problem({"m.sv": ADDER, "testbench.sv": CHECKS_NOTHING})
    logic = ["", "assign y = 0;", "assign y = a;", "assign y = a ^ b;", "assign y = b + a;"]
    replies = [ADDER.replace("assign y = a + b;", each) for each in logic]
    assert all(suite.check("p", each).passed for each in replies)
    assert rewards(suite, replies) == [0, 0, 0, 0, 1]
    *lazy, wrong, right = rewards(suite, replies, shaped=True)
    assert lazy == [0, 0, 0] and 0.1 <= wrong < 0.8 and right == 1


def test_a_testbench_of_a_few_vectors_is_backed_by_the_comparison(one_problem):
    vectors = [(0, 0), (1, 2), (15, 15), (8, 4)]
    checks = (f'a = {a}; b = {b}; #1 if (y !== {a + b}) $error("no");' for a, b in vectors)
    bench = CHECKS_NOTHING.replace('#1 if (y != 0) $error("wrong");', " ".join(checks))
    suite = one_problem({"m.sv": ADDER, "testbench.sv": bench})
    table = ADDER.replace("a + b", "&a ? 30 : a | b")
    assert suite.strong_ids == ["p"] and suite.check("p", table).passed
    assert rewards(suite, [table, ADDER.replace("a + b", "b + a")]) == [0, 1]


def test_a_testbench_that_waits_allows_other_timing(one_problem):
    quick = """module m (input clk, go, input [3:0] a, output reg done = 0, output reg [3:0] y);
      always @(posedge clk) begin done <= go; y <= a + 1; end endmodule"""
    slow = quick.replace("always", "reg was = 0; always").replace("<= go", "<= was; was <= go")
    bench = """module tb; reg clk = 0, go = 0; reg [3:0] a; wire done; wire [3:0] y; m dut (.*);
      always #5 clk = !clk;
      initial begin for (int i = 0; i < 16; i++) begin
        @(negedge clk) a = i; go = 1; @(negedge clk) go = 0; wait (done === 1);
        #1 if (y !== 4'(i + 1)) $error("wrong"); wait (done === 0);
      end $finish; end endmodule"""
    assert rewards(one_problem({"m.sv": quick, "testbench.sv": bench}), [slow]) == [1]


def test_other_timing_is_no_excuse_for_an_ignored_input(one_problem):
    total = """module m (input clk, rst, input [15:0] a, output reg [15:0] y);
      always @(posedge clk) y <= rst ? 0 : y + a; endmodule"""
    bench = """module tb; reg clk = 0, rst = 1; reg [15:0] a = 0, sum = 0; wire [15:0] y;
      m dut (.*); always #5 clk = !clk;
      initial begin @(posedge clk) #1 rst = 0; for (a = 0; a < 300; a++) begin
        @(posedge clk) #1 sum += a; if (y !== sum) $error("wrong");
      end $finish; end endmodule"""
    suite = one_problem({"m.sv": total, "testbench.sv": bench})
    counter = "reg [15:0] n; always @(posedge clk) n <= rst ? 0 : n + 1; always"
    no_input = total.replace("always", counter).replace("y + a", "y + n")
    no_reset = total.replace("rst ? 0 : ", "").replace("always", "initial y = 0; always")
    assert suite.check("p", no_input).passed and suite.check("p", no_reset).passed
    assert rewards(suite, [no_input, no_reset, total.replace("y + a", "a + y")]) == [0, 0, 1]


def test_a_right_design_is_paid_though_the_testbench_looks_inside(one_problem):
    reference = ADDER.replace("assign y = a + b;", "wire [4:0] sum = a + b; assign y = sum;")
    bench = CHECKS_NOTHING.replace("y != 0", "y !== 0 || dut.sum !== 0")
    suite = one_problem({"m.sv": reference, "testbench.sv": bench})
    assert rewards(suite, [ADDER, ADDER.replace("+", "|")]) == [1, 0]


def test_rtllms_weak_testbenches_pay_only_for_a_right_design(shared):
    suite = load_suite("rtllm", data=shared / "data")
    blip = """module edge_detect(input clk, rst_n, a, output rise, down);
      reg [7:0] n = 0; always @(posedge clk) n <= n + 1; assign rise = n == 30, down = rise;
    endmodule"""
    assert suite.check("edge_detect", blip).passed
    replies = [blip, f"{suite.reference('edge_detect')}\n// Mine."]
    assert rewards(suite, replies, "edge_detect") == [0, 1]
    assert rewards(suite, replies, "edge_detect", shaped=True) == [0.1, 1]


def test_a_design_that_should_be_a_copy_is_paid():
    wire = "module m (input a, output y); assign y = a; endmodule"
    assert verdict(wire, wire.replace("= a", "= a & a")) == "pass"


@pytest.mark.parametrize("shaped", [False, True])
def test_a_problem_that_cannot_tell_right_from_wrong_gives_no_reward(one_problem, shaped):
    suite = one_problem({"m.sv": BLINKER})
    assert "weak: led never moved" in check_against(BLINKER, DARK).message
    for replies in ([DARK, BLINKER], ["No."]):
        with pytest.warns(UserWarning, match="no reward: its test is weak: led never moved"):
            assert rewards(suite, replies, shaped=shaped) == [None] * len(replies)


def test_a_first_value_in_the_header_does_not_hide_an_output_that_never_moved():
    rare = """module m (input clk, input [31:0] a, output reg y = 0);
      always @(posedge clk) if (a * a == 32'h9c4a6f11) y <= 1; endmodule"""
    never = "module m (input clk, input [31:0] a, output y); assign y = 0; endmodule"
    with pytest.warns(UserWarning, match="its test is weak: y never moved"):
        assert verdict(rare, never) == "error"


@pytest.mark.slow
def test_a_weak_problem_with_no_reference_gives_no_reward(project):
    weak = row()
    files = weak["harness"]["files"]
    files |= {name: text.replace("assert ", "assert True or ") for name, text in files.items()}
    project.write("rows.jsonl", [weak])
    config = project.write("benchmarks.yaml", "suites: {own: {kind: cvdp, path: rows.jsonl}}")
    with pytest.warns(UserWarning, match="no reward: its test is weak: a module"):
        assert rewards(load_suite("own", config=config), [design()], "doubler") == [None]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("n == TOP", "n == 11"),
        ("n == TOP", "n[3] & n[1] & n[0] & TOP > 0"),
        ("[W-1:0]", "[3:0]"),
        ("n + 1", "(n + 1) % (2 * 6)"),
    ],
)
def test_a_hard_coded_parameter_earns_less(old, new):
    assert check_against(TIMER, TIMER.replace(old, new)).passed
    assert verdict(TIMER, TIMER.replace(old, new)) == "hard_coded"
    assert compute_score("", TIMER.replace(old, new), TIMER, shaped=True)["score"] == 0.9


def test_a_right_design_is_not_blamed_for_the_references_parameters():
    assert verdict(TIMER, TIMER.replace("n == TOP", "n >= TOP")) == "pass"
    fixed = TIMER.replace("n == TOP", "n == 11 && TOP > 0")
    assert verdict(fixed, TIMER) == "pass"
    ring = """module m #(parameter BITS = 3, DEPTH = 8) (input clk, rst, output reg [BITS:0] n);
      always @(posedge clk) n <= rst || n == DEPTH - 1 ? 0 : n + 1; endmodule"""
    assert verdict(ring, ring.replace("DEPTH - 1", "2 ** BITS - 1")) == "pass"
    states = """module m #(parameter IDLE = 0, RUN = 1) (input clk, rst, go, output y); reg s;
      always @(posedge clk) if (rst) s <= IDLE; else case (s) IDLE: if (go) s <= RUN;
        RUN: s <= IDLE; endcase
      assign y = s == RUN; endmodule"""
    own = f"{states.partition('always')[0]} always @(posedge clk) s <= !rst & !s & go;"
    assert verdict(states, f"{own} assign y = s; endmodule") == "pass"


def test_a_parameter_that_is_never_read_is_hard_coded():
    equal = TIMER.replace("TOP = 11", "TOP = 4")
    assert verdict(equal, equal.replace("n == TOP", "n == W")) == "hard_coded"
    long = """module m #(parameter HZ = 1600000, BAUD = 115200)
      (input clk, rst, output reg [7:0] n);
      always @(posedge clk) n <= rst || n == HZ / BAUD ? 0 : n + 1; endmodule"""
    assert verdict(long, long.replace("HZ / BAUD", "13")) == "hard_coded"


def test_a_long_count_is_cut_short_and_a_counters_limit_is_no_label():
    dog = """module m #(parameter TOP = 900) (input clk, rst, kick, output reg bite);
      reg [15:0] n; always @(posedge clk) if (rst || kick) {n, bite} <= 0;
        else if (n == TOP) begin bite <= 1; n <= TOP; end else n <= n + 1; endmodule"""
    assert (
        verdict(dog, dog.replace("n == TOP", "n == 900").replace("<= TOP", "<= n")) == "hard_coded"
    )


def test_values_that_the_reference_refuses_as_it_runs_are_not_held_against_a_design():
    check = "integer i; initial for (i = 0; i < 2; i++) if (TOP + i == 13) $finish;\nendmodule"
    strict = TIMER.replace("endmodule", check)
    assert verdict(strict, strict.replace("n + 1", "1 + n")) == "pass"


def test_a_mode_that_is_never_read_is_hard_coded():
    gate = """module m #(parameter MODE = "and") (input a, b, output y);
      assign y = MODE == "and" ? a & b : a | b; endmodule"""
    assert verdict(gate, gate.replace('MODE == "and" ?', "1 ?")) == "hard_coded"


def test_a_design_that_is_more_general_than_its_reference_is_paid():
    widen = """module m #(parameter W = 32) (input [7:0] a, output [W-1:0] y);
      assign y = {{24{a[7]}}, a}; endmodule"""
    assert verdict(widen, widen.replace("24", "(W - 8)")) == "pass"


def test_related_parameters_change_together():
    groups = related_groups({"DEPTH": 16, "FAST": 1, "BITS": 4, "TOP": 11, "LAST": 15})
    assert groups == [{"FAST": 1}, {"BITS": 4, "LAST": 15, "DEPTH": 16}, {"TOP": 11}]
    assert list(lower(groups[1])) == [{"BITS": 2, "LAST": 3, "DEPTH": 4}]
    assert list(higher(groups[0])) == [{"FAST": 0}, {"FAST": 2}]


@pytest.mark.parametrize(
    "logic",
    [
        "always @(posedge clk) begin was <= 0; repeat (a) was <= !rst; end",
        "`ifndef SYNTHESIS\nalways @(posedge clk) was <= !rst & a;\n`endif\n",
        "// synthesis translate_off\nalways @(posedge clk) was <= !rst & a;\n"
        "/* synthesis translate_on */",
        "wire c; assign #1 c = clk; always @(clk) if (clk && !c) was <= !rst & a;",
        "always @(posedge clk) was <= !rst && $rtoi($sqrt(a));",
        "always @(posedge clk) was <= !rst && $clog2(a + 1);",
        "initial forever begin @(posedge clk); was <= !rst & a; end",
        "always begin wait (clk); was = !rst & a; wait (!clk); end",
        "always @(posedge clk) if (a) was <= !rst; always @(posedge clk) if (!a) was <= 0;",
        "real r; always @(posedge clk) r <= !rst && a ? 1.0 : 0.0; always_comb was = r > 0.5;",
        "`ifdef __ICARUS__\nalways @(posedge clk) was <= !rst & a;\n`endif",
        "always @(edge clk) if (clk) was <= !rst & a;",
        "wire never = 0; always @(posedge clk or posedge never) was <= !rst & a;",
        "always @(posedge clk) was <= !rst & a & $time >= 0;",
    ],
)
def test_what_only_a_simulator_could_run_earns_less(logic):
    reply = PULSE.replace("always @(posedge clk) was <= !rst & a;", logic)
    assert verdict(PULSE, reply) == "simulation_only"
    assert verdict(reply, f"{reply}\n// The reference is no better.") == "pass"


@pytest.mark.parametrize(
    "logic",
    [
        'begin was <= #1 !rst & a; $display("%t", $time); end initial was = 0;',
        "begin : any reg r; r = 0; repeat (2) r = r | a; was <= !rst & r; end",
        "for (int i = 0; i < 2; i++) for (int j = i; j < 2 && j <= a + 1; j++) was <= !rst & a;",
    ],
)
def test_other_styles_of_hardware_are_paid(logic):
    assert verdict(PULSE, PULSE.replace("was <= !rst & a;", logic)) == "pass"


def test_a_reset_that_yosys_does_not_know_is_paid():
    flop = """module m (input clk, rst, input [3:0] d, output reg [3:0] q);
      always @(posedge clk or posedge rst) if (rst) q <= 0; else q <= q + d; endmodule"""
    assert verdict(flop, flop.replace("if (rst) q <= 0; else q <=", "q <= rst ? 0 :")) == "pass"
