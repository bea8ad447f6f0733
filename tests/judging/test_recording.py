"""The generated comparison: what it finds out about a reference, and what a design can reach."""

import re
from random import Random

import pytest

from pytest_rtlbench import RtlbenchError
from pytest_rtlbench.runs.process_judges import process_judge

COUNTER = "module m(input clk, {inputs}, output reg [7:0] q);\n{body}\nendmodule"


def counter(inputs, body):
    return COUNTER.format(inputs=inputs, body=body)


def controls(suite):
    return process_judge(None).assessment(suite._problem("p").testbench).controls


@pytest.mark.parametrize(
    ("inputs", "body", "found"),
    [
        (
            "wipe, first",
            "always @(posedge clk) q <= wipe ? 0 : first ? q + 3 : q + 1;",
            "clock clk, reset wipe (active high)",
        ),
        (
            "rst",
            "always @(posedge clk) if (!rst) q <= q + 1; else q <= 0;",
            "clock clk, reset rst (active high)",
        ),
        (
            "rst_n",
            "always @(posedge clk, posedge rst_n) if (rst_n) q <= 5; else q <= q + 1;",
            "clock clk, reset rst_n (active high)",
        ),
        (
            "up",
            "wire down = ~up; always @(posedge clk, posedge down) q <= down ? 0 : q + 1;",
            "clock clk, reset up (active low)",
        ),
        (
            "a, b, c, d",
            "always @(posedge clk) q <= a || b || !c || d ? 0 : q + 1;",
            "clock clk, reset a (active high), reset b (active high), reset c (active low), "
            "reset d (active high)",
        ),
        (
            "tick, reset",
            "wire late = ~tick; always @(posedge late) q <= {8{clk}} ^ reset;",
            "clock tick, no reset",
        ),
        (
            "en, input [7:0] d",
            "reg open; always @* if (!clk) open = en; always @(posedge (clk & open)) q <= d;",
            "clock clk, no reset",
        ),
        (
            "input [11:0] two, input [7:0] d",
            "always @(posedge two[1]) q <= d;",
            "clock two[1], no reset",
        ),
        ("reset", "always @* q = clk + reset;", "no clock"),
    ],
)
def test_clocks_and_resets_are_found_from_behaviour(one_problem, inputs, body, found):
    own = one_problem({"m.sv": counter(inputs, body)})
    assert controls(own) == found
    assert own.check("p", counter(inputs, f"wire unused;\n{body}")).passed


def test_a_reference_run_shows_them_and_problem_yaml_overrides_them(project, one_problem):
    code = counter("wipe", "always @(posedge clk) q <= wipe ? 0 : q + 1;")
    one_problem({"m.sv": code})
    ran = project.pytest("reference", "--rtlbench-suite=own")
    assert "p was driven with: clock clk, reset wipe (active high)" in ran.out
    assert controls(one_problem({"m.sv": code, "problem.yaml": "resets: {}"})).endswith("no reset")


@pytest.mark.parametrize(
    "body",
    [
        "always @(posedge clk) q[0] <= d && !rst;",
        "always @(posedge clk) if (d) q <= rst ? 0 : q + 1;",
        "reg [1:0] r; always @(posedge clk) {r, q} <= {r[0], rst, r[1] ? 8'd0 : q + d};",
        "reg on; always @* if (!clk) on = d;"
        "always @(posedge (clk & on), posedge rst) q <= rst ? 0 : q + 1;",
    ],
)
def test_a_design_with_a_reset_needs_no_first_value(one_problem, body):
    own = one_problem({"m.sv": counter("rst, d", f"initial q[0] = 0;\n{body}")})
    assert "reset rst (active high)" in controls(own)
    assert own.check("p", counter("rst, d", body)).passed


def test_a_first_state_to_which_no_reset_returns_is_compared(one_problem):
    sticky = counter("set", "initial q = 0; always @(posedge clk) if (set) q <= 255;")
    own = one_problem({"m.sv": sticky})
    for wrong in ("initial q = 255;", ""):
        assert own.check("p", sticky.replace("initial q = 0;", wrong)).verdict == "mismatch"
    seeded = counter("rst", "initial q = 9; always @(posedge clk) q <= rst ? 0 : q + 1;")
    own = one_problem({"m.sv": seeded})
    assert own.check("p", seeded.replace("q = 9", "q = 3")).verdict == "mismatch"
    assert "expected: q=8'h09" in own.check("p", seeded.replace("initial q = 9;", "")).message


@pytest.mark.parametrize(
    "body",
    [
        "if (rst) h <= 0; else if (load) h <= d; else if (show) q <= h;",
        "if (load) h <= d; if (rst) q <= 0; else if (show) q <= h;",
        "h <= d; q <= h;",
    ],
)
def test_only_the_first_values_that_no_reset_gives_are_required(one_problem, body):
    code = f"""module m(input clk, rst, load, show, input [7:0] d, output reg [7:0] q, n);
      reg [7:0] h; initial h = 77; initial n = 0;
      always @(posedge clk) begin {body} n <= rst ? 0 : n + 1; end endmodule"""
    own = one_problem({"m.sv": code})
    assert "expected: q=8'h4d" in own.check("p", code.replace("initial h = 77;", "")).message
    without_n = code.replace("initial n = 0;", "")
    assert own.check("p", without_n).passed
    assert "expected: q=8'h4d" in own.check("p", without_n.replace("77", "79")).message


@pytest.mark.parametrize("more", ["", "reg [1:0] s = 2; always @(posedge clk) s <= s + !rst;"])
def test_a_first_value_that_a_reset_gives_too_may_be_x_but_not_wrong(one_problem, more):
    def code(first, output="assign q = r;"):
        step = "always @(posedge clk) r <= rst ? 1 : r + d;"
        return counter("rst, d", f"reg [7:0] r {first}; {step} {output} {more}")

    own = one_problem({"m.sv": code("= 1")})
    assert "expected: q=8'h" in own.check("p", code("= 0")).message
    assert own.check("p", code("")).passed
    # An `if` makes a known output of x, and that is no first value.
    assert own.check("p", code("", "always_comb if (r != 0) q = r; else q = 0;")).passed


def test_a_reference_may_make_its_own_clock(one_problem):
    code = "module m(output reg clk = 0); always #5 clk = ~clk; endmodule"
    own = one_problem({"m.sv": code})
    assert own.check("p", code.replace("~", "!")).passed
    assert own.check("p", code.replace("5", "7")).verdict == "mismatch"


TWO_DOMAINS = """module m(input a_clk, b_clk, a_rst, b_rst, output reg [3:0] a, b);
  always @(posedge a_clk) if (a_rst) a <= 0; else a <= a + 1;
  always @(posedge b_clk) if (b_rst) b <= 0; else b <= b + 1;
endmodule"""
# A reference, and changes to it with whether each is still right.
PROBLEMS = [
    (
        counter("clear, en", "always @(posedge clk) if (clear) q <= 0; else if (en) q <= q + 1;"),
        [
            ("q + 1", "q - 255", True),
            ("q + 1", "(q + 1) % 128", False),
            ("(clear)", "(clear && !en)", False),
        ],
    ),
    (
        counter("rst, soft_rst", "always @(posedge clk) q <= rst || soft_rst ? 0 : q + 1;"),
        [
            ("rst || soft_rst", "soft_rst | rst", True),
            (" || soft_rst", "", False),
            ("rst || ", "", False),
        ],
    ),
    (
        TWO_DOMAINS,
        [
            ("a + 1", "1 + a", True),
            ("(b_rst)", "(a_rst)", False),
            ("posedge b_clk", "posedge a_clk", False),
        ],
    ),
]


@pytest.mark.parametrize(("reference", "changes"), PROBLEMS)
@pytest.mark.parametrize("seed", [None, 1, 2])
def test_renaming_every_port_and_signal_changes_no_verdict(one_problem, reference, changes, seed):
    names = sorted(set(re.findall(r"\b(?:\w*(?:clk|rst)|clear|en|[abq])\b", reference)))
    misleading = ["clk", "rst", "rst_n", "reset", "burst", "first", "clock", "data", "word", "dut"]
    new = dict(
        zip(names, Random(seed).sample(misleading, len(names)) if seed else names, strict=True)
    )

    def renamed(code):
        return re.sub(r"\w+", lambda word: new.get(word[0], word[0]), code)

    own = one_problem({"m.sv": renamed(reference)})
    for old, changed, is_right in changes:
        result = own.check("p", renamed(reference.replace(old, changed)))
        assert result.verdict == ("pass" if is_right else "mismatch"), (changed, result.message)


ADDER = """function automatic [8:0] sum(input [7:0] p, q); sum = p + q; endfunction
module add #(parameter W = 8) (input [W-1:0] a, b, output [W:0] y);
  assign #1 y = sum(a, b);
endmodule"""
HEADER = "module add #(parameter W = 8) (input wire [W-1:0] a, b, output wire [W:0] y);"


@pytest.mark.parametrize(
    ("code", "verdict", "words"),
    [
        (f"{HEADER} assign y = sum(a, b); endmodule", "compile_error", "sum"),
        (f"`default_nettype none\n{HEADER} assign y = a + b; endmodule", "pass", ""),
        (
            "typedef logic [3:0] t; module add #(W = 8) (input t a, b, output [W:0] y); endmodule",
            "mismatch",
            "with W=4",
        ),
        (f"`timescale 1s/1s\n{HEADER} endmodule", "mismatch", "y=5'bz"),
        (f"`timescale 1us/1fs\n{HEADER} assign #3 y = a + b; endmodule", "pass", ""),
        (
            f"timeunit 1ns;\n{HEADER} assign y = a + b; endmodule\nmodule driver; endmodule",
            "pass",
            "",
        ),
        (f"{HEADER} assign y = a + b; initial #999 $finish; endmodule", "rejected", "ends the sim"),
        (f'{HEADER} int f = $fopen("outputs"); endmodule', "rejected", "uses files"),
        (
            f"{HEADER} assign y = 0; initial begin force a = 0; force b = 0; end endmodule",
            "mismatch",
            "",
        ),
        (
            "module add #(W = 8) (input [7:0] a, b, output [8:0] y); assign y = a + b; endmodule",
            "compile_error",
            "with W=4: its ports are not the header's: a is an input of 8 bits, and must be an "
            "input of 4 bits",
        ),
        (
            HEADER.replace(");", ", output z);") + "assign y = a + b; endmodule",
            "compile_error",
            "no port z",
        ),
        (
            HEADER.replace("output", "inout") + "assign y = a + b; endmodule",
            "compile_error",
            "an inout",
        ),
    ],
)
def test_a_design_is_alone_and_has_the_headers_ports(one_problem, code, verdict, words):
    own = one_problem({"add.sv": ADDER, "problem.yaml": "parameters: [{W: 4}, {W: 8}]"})
    result = own.check("p", code, extract=False)
    assert result.verdict == verdict and words in result.message, result


def test_an_output_must_float_where_the_references_does(one_problem):
    code = "module m(input on, a, output y, never); bufif1 (y, a, on); endmodule"
    own = one_problem({"m.v": code})
    floats = "assign y = on ? a : 1'bz, never = 0;"
    assert own.check("p", code.replace("bufif1 (y, a, on);", floats)).passed
    assert (
        "expected: y=z" in own.check("p", code.replace("bufif1 (y, a, on)", "assign y = a")).message
    )


def test_a_reference_that_ends_the_simulation_is_weak_until_legal_rules_that_out(
    project, one_problem
):
    code = counter("input [7:0] d", "always @(posedge clk) if (d == 255) $fatal; else q <= d;")
    one_problem({"m.sv": code})
    ran = project.pytest("reference", "--rtlbench-suite=own")
    assert "p is weak: the reference ends the simulation after" in ran.out
    one_problem({"m.sv": code, "problem.yaml": "legal: d != 255"})
    ran = project.pytest("reference", "--rtlbench-suite=own")
    assert "pass@1 100.00" in ran.out and "is weak" not in ran.out


def test_a_recording_is_saved_for_the_next_run(project, one_problem):
    one_problem({"add.sv": ADDER})
    options = ["--rtlbench-suite=own", "--log-cli-level=DEBUG", "--show-capture=no"]
    project.pytest("reference", *options)
    # It suggests no cause, which would take another run to confirm.
    wrong = f"{HEADER} assign y = 1; endmodule"
    ran = project.replay([{"task_id": "p", "completion": wrong}], *options)
    assert (ran.out.count("/ivl "), ran.out.count("/vvp ")) == (1, 1), ran.out


def test_ports_past_the_limit_are_refused(one_problem):
    code = "module m(input [99999:0] a, output y); assign y = ^a; endmodule"
    with pytest.raises(RtlbenchError, match="above the limit of 65,536 bits"):
        one_problem({"m.v": code}).check("p", code)
