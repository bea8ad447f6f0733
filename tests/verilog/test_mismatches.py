"""Code that synthesis and simulation read differently."""

import pytest

from pytest_rtlbench.verilog.mismatches import lost_in_translation, simulation_mismatch

CLOCKED = "always @(posedge clk)"
READS_B = "function f(input p); f = p & b; endfunction"
RACE = "reads {} at an edge at which it, or its source, is set with ="


def module(body):
    return f"module m #(P = 0) (input clk, a, b, output logic y); logic t, u; {body} endmodule"


@pytest.mark.parametrize(
    "body",
    [
        "assign #1 y = a === 1'b1;",
        "always @(posedge clk or negedge a) if (!a) y <= 0; else y <= #1 b;",
        "always begin @(posedge clk) y <= a; end",
        "always @(a or b) begin t = a; y = t & b; end",
        "always @* begin y = 0; for (int i = 0; i < 2; i++) y ^= a; end",
        "always_comb casez ({a, b}) 2'b1?: y = 1; default: y = 0; endcase",
        f"{READS_B} always_comb y = f(a);",
        "function automatic f(input p); logic n = 0; n ^= p; f = n; endfunction assign y = f(a);",
        f"{CLOCKED} begin t = a; y <= t; end",
        f"{CLOCKED} t <= a; {CLOCKED} y <= t;",
        f"{CLOCKED} t <= a; always @(posedge clk or posedge t) if (t) y <= 0; else y <= b;",
        f"initial y = 0; {CLOCKED} begin assert (a); y <= b; end",
        "assign y = a; if (P) begin assign #5 t = a; end",
    ],
)
def test_ordinary_hardware_has_no_mismatch(body):
    assert simulation_mismatch(module(body), "m", {}) == ""
    assert lost_in_translation(module(body), "m", {}) == ""


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("initial wait (a) y = 1;", "waits for a condition"),
        ("assign y = a; initial force t = 1;", "forces a signal"),
        ("assign y = a; event e; initial -> e;", "triggers an event"),
        (f"{CLOCKED} assert (a) else y <= 1;", "has an assertion with a side effect"),
        (f"{CLOCKED} if (a) $finish; else y <= b;", "can end the simulation"),
        ("assign y = $isunknown(a);", "tests for x or z"),
        ("assign y = a !== 1'bz;", "tests for x or z"),
        ("always @* case (a) 1'bx: y = 1; default: y = 0; endcase", "tests for x or z"),
        ("assign #2 y = a;", "has a delay"),
        ("wire #2 w = a; assign y = w;", "has a delay"),
        ("not #2 (y, a);", "has a delay"),
        (f"{CLOCKED} y <= #2 a;", "has a delay"),
        (f"{CLOCKED} y = #1 a;", "has a delay"),
        ("always #1 y = a;", "has a delay"),
        (f"{CLOCKED} begin y <= a; @(posedge clk) y <= b; end", "waits inside a process"),
        ("always @* y = 1;", "has a process that never wakes"),
        ("always @(a) y = a & b;", "has a sensitivity list that lacks b"),
        (f"{READS_B} always @* y = f(a);", "has a sensitivity list that lacks b"),
        (f"{READS_B} assign y = f(a);", "has a sensitivity list that lacks b"),
        ("logic [1:0] v; always @(a) {v[b], y} = a;", "has a sensitivity list that lacks b"),
        (
            "always @(a) begin t = a; y = t; end always @(b) t = b;",
            "has a sensitivity list that lacks t",
        ),
        (
            "always @* begin y = t; t = a; end",
            "reads t before it sets it, in a combinational process",
        ),
        ("always_comb y ^= a;", "reads y before it sets it, in a combinational process"),
        ("always_comb y++;", "reads y before it sets it, in a combinational process"),
        (
            "always_comb y = a && f(b); function f(input p); t = p; f = p; endfunction",
            "calls a function, f, with a side effect in an expression",
        ),
        (
            "function f(input p); static logic n = 0; n ^= p; f = n; endfunction assign y = f(a);",
            "has a function, f, whose static variable n remembers",
        ),
    ],
)
def test_code_that_only_a_simulator_follows_is_named_for_a_proof_and_for_a_netlist(body, cause):
    assert simulation_mismatch(module(body), "m", {}) == cause
    assert lost_in_translation(module(body), "m", {}) == cause


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("assign y = a & t;", "reads t, which nothing drives"),
        (f"{CLOCKED} t = a; {CLOCKED} y <= t;", RACE.format("t")),
        (f"assign u = ~t; {CLOCKED} begin t = a; y <= u; end", RACE.format("u")),
        (
            f"{CLOCKED} t <= a; assign u = ~t; always @(posedge u) y <= b;",
            "has a clock that comes from a nonblocking assignment",
        ),
    ],
)
def test_a_race_or_an_undriven_signal_rules_out_a_proof_but_not_a_netlist(body, cause):
    assert simulation_mismatch(module(body), "m", {}) == cause
    assert lost_in_translation(module(body), "m", {}) == ""


def test_code_counts_once_a_parameter_switches_it_on():
    source = module("assign y = a; if (P) begin assign #5 t = a; end")
    assert simulation_mismatch(source, "m", {"P": "1"}) == "has a delay"


def test_a_missing_top_rules_out_a_proof():
    assert simulation_mismatch(module(""), "other", {}) == "cannot be elaborated"


@pytest.mark.parametrize("query", ["$bits", "$size", "$left", "$high", "$dimensions"])
def test_asking_for_the_type_of_a_signal_is_no_read_of_it(query):
    source = """module m(input [7:0] a, output logic [7:0] y);
      logic [3:0] unused; always @(a) y = a + {0}(y) + {0}(unused); endmodule"""
    assert simulation_mismatch(source.format(query), "m", {}) == ""
    assert lost_in_translation(source.format(query), "m", {}) == ""
    assert "reads y before it sets it" in lost_in_translation(source.format("$signed"), "m", {})
