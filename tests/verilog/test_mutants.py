"""The edits that make mutants of a reference."""

import pytest

from pytest_rtlbench.verilog.mutants import possible_edits


def mutants(body, *kinds, **parameters):
    """The body as each edit of these kinds leaves it, or as each edit does if none is named."""
    header = "module m #(P = 0) (input clk, r, input [3:0] a, b, output logic [3:0] y); "
    source = f"{header}{body} endmodule"
    return {
        (source[: edit.start] + edit.text + source[edit.end :])[len(header) : -len(" endmodule")]
        for edit in possible_edits(source, "m", parameters)
        if edit.kind in kinds or not kinds
    }


def test_a_continuous_assignment_is_inverted_and_each_of_its_operators_changed():
    assert mutants("assign y = (a & ~b);") == {
        "assign y = ~((a & ~b));",
        "assign y = (a | ~b);",
        "assign y = (a & b);",
    }


@pytest.mark.parametrize(
    "swap", ["| &", "^ |", "+ -", "* +", "&& ||", "== !=", "< <=", ">= >", "<< >>", ">>> >>"]
)
def test_an_operator_becomes_a_near_one(swap):
    old, new = swap.split()
    assert mutants(f"assign y = a {old} b;", "operator") == {f"assign y = a {new} b;"}


@pytest.mark.parametrize(
    ("old", "new"),
    [("9", "8"), ("4'b10_10", "4'b10_11"), ("4'hE", "4'hf"), ("4'so7", "4'so6"), ("'0", "'1")],
)
def test_a_literal_has_its_lowest_bit_flipped(old, new):
    assert mutants(f"assign y = {old};") == {f"assign y = {new};"}


@pytest.mark.parametrize("value", ["a | 4'b1x00", "a[2+1:1]", "{2{a[1:0]}}"])
def test_widths_and_literals_with_unknown_bits_are_left_alone(value):
    assert mutants(f"assign y = {value};", "constant") == set()


def test_a_register_has_its_edges_conditions_and_assignments_changed():
    body = "always @(posedge clk, negedge r) if (!r) y <= b; else y <= a;"
    assert mutants(body) == {
        body.replace(old, new)
        for old, new in [
            ("posedge", "negedge"),
            ("negedge", "posedge"),
            ("!r", "r"),
            ("!r", "1'b0"),
            ("!r", "1'b1"),
            ("y <= a", ""),
            ("y <= b", ""),
        ]
    }


def test_a_gate_becomes_a_near_one():
    assert mutants("nand (y[0], a[0], b[0]); pullup (y[1]);") == {
        "nor (y[0], a[0], b[0]); pullup (y[1]);"
    }


def test_a_declaration_is_changed_unless_it_only_gives_a_first_value():
    body = "logic [3:0] k = 3; wire [3:0] w = a & k; assign y = w;"
    assert mutants(body, "operator", "constant") == {body.replace("&", "|")}


def test_code_that_reaches_no_output_is_left_alone():
    assert mutants("wire [3:0] w = a + 1; assign y = a;") == {
        "wire [3:0] w = a + 1; assign y = ~(a);"
    }


def test_only_the_code_that_the_parameters_switch_on_is_changed():
    body = "assign y = P ? a + b : a & b;"
    assert mutants(body, "operator") == {body.replace("&", "|")}
    assert mutants(body, "operator", P="1") == {body.replace("+", "-")}


def test_logic_that_the_parameters_alone_decide_is_left_alone():
    body = "assign y = a ^ {!P, P || P};"
    assert mutants(body, "operator") == {body.replace("^", "|")}


def test_a_loops_header_is_left_alone():
    body = "integer i; always @* for (i = 0; i < 4; i = i + 1) y[i] = a[i];"
    assert mutants(body) == {body.replace("y[i] = a[i]", "")}


def test_an_assignment_to_a_signal_that_never_changes_is_not_dropped():
    assert mutants("always @(posedge clk) y <= 2;", "dropped assignment") == set()
