"""What stimulus could do to a reference."""

import pytest

from pytest_rtlbench.verilog import activity
from pytest_rtlbench.verilog.activity import Activity, Field, activity_of, plain_path
from pytest_rtlbench.verilog.isolation import ParserError


def of(body, **parameters):
    header = "module m #(P = 0) (input clk, c, input [7:0] a, output logic [7:0] y);"
    return activity_of(f"{header} {body} endmodule", "m", parameters)


@pytest.mark.parametrize(
    ("path", "plain"),
    [
        ("m.a", "a"),
        ("m.genblk1.u.$ivl_for_loop0.i", "u.i"),
        ("m.lane[0].q", "lane[0].q"),
        ("m", ""),
    ],
)
def test_a_plain_path_has_no_top_and_no_made_up_names(path, plain):
    assert plain_path(path) == plain


def test_a_bit_is_movable_if_it_can_change_and_its_signal_reaches_an_output():
    body = "wire idle = c; assign y = a & (P ? 8'hf0 : 8'h03);"
    idle = {"clk": "0", "c": "0", "idle": "0"}
    assert of(body).movable == idle | {"a": "11111111", "y": "00000011"}
    assert of(body, P="1").movable["y"] == "11110000"


def test_the_counter_of_a_loop_is_not_movable():
    assert of("reg [3:0] i; always @* for (i = 0; i < 8; i++) y[i] = c;").movable["i"] == "0000"


@pytest.mark.parametrize(
    ("body", "fields"),
    [
        ("assign y = a == 200;", [(8, 0, 8, 200)]),
        ("assign y = 3 < a[6:4];", [(8, 4, 3, 3)]),
        ("always @* if (a != P + 7) y = 1; else y = 0;", [(8, 0, 8, 7)]),
        (
            "always @* casez (a) 8'b1???_??01: y = 1; 8'd2: y = 2; 8'b????_????: y = 0; endcase",
            [(8, 0, 8, 2), (8, 0, 8, 129)],
        ),
        ("assign y = c == 1;", []),
        ("assign y = {9{a}} == 5;", []),
        ("wire idle = a == 5; assign y = a;", []),
    ],
)
def test_fields_are_the_constants_that_live_code_compares_a_bus_with(body, fields):
    assert of(body).fields == tuple(Field(*each) for each in fields)


@pytest.mark.parametrize(
    ("body", "has_logic"),
    [
        ("assign y = P + 1;", False),
        ("assign y = {a[3:0], a[7], c};", False),
        ("assign y = ~a;", True),
        ("assign y = a[c];", True),
        ("always @(posedge clk) y <= a;", True),
    ],
)
def test_constants_and_copies_of_inputs_are_no_logic(body, has_logic):
    assert of(body).has_logic is has_logic


def test_the_single_flags_of_a_bus_have_their_places_from_its_top_bit():
    assert of("assign y = {c, a[3:0], a[7], a == 0, clk};").flags == {"y": [0, 6, 7]}
    assert of("assign y = $signed({c, a[6:0]}) + 1;").flags == {}
    assert of("assign y = signed'({c, a[6:0]});").flags == {"y": [0]}


@pytest.mark.parametrize(
    ("step", "bits"),
    [
        ("y <= y == 9 ? 0 : y + 1;", "00001111"),
        ("if (c) y <= 40; else if (y != 9) y <= y + 1;", "00111111"),
        ("if (y == 9) y <= a; else y <= y + 1;", "11111111"),
        ("y <= y + 1;", "11111111"),
    ],
)
def test_a_counter_moves_only_up_to_its_largest_constant(step, bits):
    found = of(f"always @(posedge clk) {step}")
    assert found.movable["y"] == bits


def test_nothing_is_claimed_of_a_design_with_an_unknown_module():
    assert of("missing u(a, y);") == Activity()


def test_nothing_is_claimed_when_the_parser_crashes(monkeypatch):
    def crash(*arguments):
        raise ParserError("the parser crashed with signal 11")

    monkeypatch.setattr(activity, "_activity", crash)
    assert of("assign y = a;") == Activity()
