"""What a set of parameters makes of a module."""

import pytest

from pytest_rtlbench.verilog.parameters.declared import Parameter, free_parameters
from pytest_rtlbench.verilog.parameters.survey import survey

HEADER = "module m #(P = 0) (input clk, a, output logic y); "


def surveyed(body, value=0):
    return survey(f"{HEADER}{body} endmodule", "m", {"P": str(value)})


def test_free_parameters_are_those_that_follow_from_no_other():
    source = """module m;
      typedef enum {ONE, TWO} choice;
      parameter WIDTH = 2 * 4, BYTES = WIDTH / 8, MODE = "fast", HERTZ = 50e6, RATIO = 1.5;
      parameter bit ON = 1;
      parameter choice KIND = ONE;
      parameter UNKNOWN = 1'bx;
      parameter type T = int;
      localparam LOCAL = 3;
      wire w = WIDTH == 16 || WIDTH >= 32 || WIDTH != 16 || WIDTH < BYTES;
      wire v = MODE == "slow" || MODE == 0;
    endmodule"""
    assert free_parameters(source, "m") == [
        Parameter("WIDTH", "number", 8, (16, 32)),
        Parameter("MODE", "choice", '"fast"', ('"slow"',)),
        Parameter("HERTZ", "number", 50_000_000),
        Parameter("RATIO", "number", None),
        Parameter("ON", "switch", 1),
        # No other module can name these values.
        Parameter("KIND", "choice", None),
        Parameter("UNKNOWN", "switch", None),
        Parameter("T", "type", "logic signed [31:0]"),
    ]


@pytest.mark.parametrize(
    ("condition", "when_off", "when_on"),
    [
        ("P", {False}, {True}),
        ("!P", {True}, {False}),
        ("a", {True, False}, {True, False}),
        ("P && !a", {False}, {True, False}),
        ("P || a", {True, False}, {True}),
        ("P && P > 0", {False}, {True}),
        ("P || P > 0", {False}, {True}),
    ],
)
def test_an_arm_is_a_feature_unless_the_parameters_rule_it_out(condition, when_off, when_on):
    for start, end in [
        ("always @* ", "if ({}) y = 1; else y = 0;"),
        ("assign y = ", "{} ? a : clk;"),
    ]:
        body, place = start + end.format(condition), len(HEADER + start)
        assert surveyed(body, 0).features == {(place, way) for way in when_off}
        assert surveyed(body, 1).features == {(place, way) for way in when_on}


def test_a_generate_block_is_a_feature_only_where_it_is_made():
    body = "if (P) begin assign y = a; end"
    assert surveyed(body, 0).features == set()
    assert surveyed(body, 1).features == {len(HEADER) + body.index("begin")}


def test_a_branch_of_an_initial_block_is_no_feature():
    assert surveyed("initial if (P) y = 1; else y = 0;").features == set()


@pytest.mark.parametrize(
    ("width", "features", "errors"), [(2, {"p"}, 0), (1, set(), 0), (0, {"p"}, 1)]
)
def test_a_wide_port_is_a_feature_and_a_negative_range_makes_no_sense(width, features, errors):
    found = survey("module m #(W = 1) (input [W-1:0] p); endmodule", "m", {"W": str(width)})
    assert (found.features, found.errors) == (features, errors)


@pytest.mark.parametrize(
    "body",
    [
        "if (P) missing u();",
        "wire [0:0] w; assign y = w[P];",
        'initial if (P) $error("no");',
        "initial assert (!P) else $fatal;",
    ],
)
def test_an_error_or_a_designs_own_complaint_counts_against_the_parameters(body):
    assert (surveyed(body, 0).errors, surveyed(body, 1).errors) == (0, 1)


@pytest.mark.parametrize(
    "body",
    [
        "initial if (a) $finish;",
        "initial case (a) 1: $stop; endcase",
        "initial assert (a) else $fatal;",
        "always @(posedge clk) $error;",
    ],
)
def test_a_complaint_that_depends_on_the_run_does_not_count(body):
    assert surveyed(body).errors == 0


def test_a_missing_top_makes_no_sense():
    found = survey("module m; endmodule", "other", {})
    assert found.errors > 0 and found.features == set()


def test_the_depth_is_that_of_the_largest_memory():
    body = "logic [99:0] bus, few [4], many [2**P];"
    assert (surveyed(body, 1).depth, surveyed(body, 6).depth) == (4, 64)


@pytest.mark.parametrize(
    ("step", "counts"),
    [
        ("n <= n == P ? 0 : n + 1;", (100,)),
        ("if (a) n <= P; else n <= n - 1;", (100,)),
        ("if (P > n) n++;", (100,)),
        ("if (a) n <= -1; else n--;", (255,)),
        ("n <= 1 + n;", (0,)),
        ("if (n < P) n <= n + 2;", ()),
    ],
)
def test_a_counter_has_the_largest_constant_that_it_is_compared_with_or_given(step, counts):
    assert surveyed(f"logic [7:0] n; always @(posedge clk) {step}", 100).counts == counts
