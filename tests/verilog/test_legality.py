"""Whether code is legal by slang's strict rules."""

import pytest

from pytest_rtlbench.verilog.legality import violations


def module(body):
    return f'`line 10 "m.sv" 0\nmodule m #(W = 1) (input a, output logic y);\n  {body}\nendmodule'


def test_a_warning_is_no_violation():
    assert violations(module("wire unused; assign y = {a, a};"), "m", {}) == []


@pytest.mark.parametrize(
    ("body", "message", "is_syntax"),
    [
        ("assign y = b", "expected ';'", True),
        ("assign y = b;", "use of undeclared identifier 'b'", False),
        ("wire w; wire w;", "redefinition of 'w'", False),
        ("assign y = `A;", "use of undeclared identifier '_A'", False),
        (
            "assign y = a; assign y = 0;",
            "cannot have multiple continuous assignments to variable 'y'",
            False,
        ),
    ],
)
def test_the_first_step_that_fails_gives_each_error_with_its_place(body, message, is_syntax):
    (found,) = violations(module(body), "m", {})
    assert found == ("m.sv", 11, message, body.replace("`", "_"), is_syntax)
    assert str(found) == f"m.sv:11: error: {message}"


def test_the_default_net_type_counts():
    source = module("assign w = a;")
    assert violations(source, "m", {}) == []
    (found,) = violations(f"`default_nettype none\n{source}", "m", {})
    assert found.message == "use of undeclared identifier 'w'"


def test_the_parameters_decide_which_code_is_checked():
    source = module("if (W > 1) missing u();")
    assert violations(source, "m", {}) == []
    assert [v.message for v in violations(source, "m", {"W": "2"})] == ["unknown module 'missing'"]


def test_an_error_with_no_place_is_printed_without_one():
    (found,) = violations(module(""), "top", {})
    assert str(found) == "error: 'top' is not a valid top-level module"


def test_at_most_two_hundred_errors_are_described():
    found = violations(module("wire w\n" * 250), "m", {})
    assert [each.line for each in found] == list(range(11, 211))
