"""A module's ports and parameters."""

import pytest

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.verilog.ports import (
    constants_of,
    has_array_ports,
    parameters_given,
    parameters_left_out,
    port_names,
    ports_of,
    settable_parameters,
)

TYPES = """
typedef struct packed { logic [2:0] f; logic g; } tight;
typedef struct { logic [2:0] f; logic g; } loose;
interface bus; endinterface
"""
PARAMETERS = """module m;
  parameter [3:0] A = 5, X = 4'b1x00;
  parameter string S = "fast";
  parameter real R = 1.5;
  parameter type T = int;
  parameter int LIST [2] = '{1, 2};
  parameter [1:0] \\a+b = 1;
  localparam [4:0] L = A + 1;
endmodule"""


def with_port(port):
    return f"{TYPES} module m({port}); endmodule"


def test_ports_come_in_the_headers_order_with_the_widths_that_the_parameters_give():
    source = "module m(y, a); parameter W = 2; input [W-1:0] a; output y; endmodule"
    ports = ports_of(source, "m", {"W": "8"})
    assert [port[:4] for port in ports] == [("y", False, 1, 0), ("a", True, 8, 1)]


@pytest.mark.parametrize(
    ("port", "width", "shape"),
    [
        ("signed [4:1] p", 4, "signed [4:1]"),
        ("[0:1][2:0] p", 6, "[0:1][2:0]"),
        ("int p", 32, "signed [31:0]"),
        ("tight [1:0] p", 8, "[1:0][3:0]"),
        ("loose p", 4, "[3:0]"),
        ("[3:0] p [2][3]", 24, "[23:0]"),
    ],
)
def test_a_port_of_any_type_of_bits_has_a_width_and_a_shape(port, width, shape):
    (found,) = ports_of(with_port(f"input {port}"), "m", {})
    assert (found.width, found.layout.shape) == (width, shape)


@pytest.mark.parametrize("port", ["inout p", "input real p", "input int p []", "input \\p+ "])
def test_a_port_that_cannot_be_driven_or_compared_is_refused_by_name(port):
    with pytest.raises(RtlbenchError, match=r"the port p\+? is not a plain input or output"):
        ports_of(with_port(port), "m", {})


def test_a_missing_top_is_refused_by_name():
    with pytest.raises(RtlbenchError, match="the reference's module top cannot be elaborated"):
        ports_of("module m; endmodule", "top", {})


def test_ports_of_every_kind_have_their_names():
    assert port_names(with_port("inout b, bus c, input real a"), "m", {}) == ["b", "c", "a"]
    assert port_names(with_port("input a"), "other", {}) == []


@pytest.mark.parametrize(
    ("port", "is_array"),
    [
        ("input a, input p [2]", True),
        ("input loose p", True),
        ("input tight [1:0] p", False),
        ("input real p [2]", False),
        ("bus p", False),
    ],
)
def test_only_unpacked_bits_make_an_array_port(port, is_array):
    assert has_array_ports(with_port(port), "m") is is_array


def test_constants_are_the_integers_with_plain_names_local_ones_too():
    found = constants_of(PARAMETERS, "m", {"A": "6"})
    assert found == {"A": "4'b110", "X": "4'b1x00", "L": "5'b111"}


def test_settable_parameters_are_numbers_and_strings_that_are_not_local():
    found = settable_parameters(PARAMETERS, "m", {"A": "6"})
    assert found == {"A": "4'd6", "X": "4'b1x00", "S": '"fast"', "R": "1.5"}


def test_each_instance_has_only_the_parameters_that_it_is_given():
    source = f"""{PARAMETERS}
    module middle #(N = 0); m #(.A(N), .T(bit), .LIST('{{3, 4}})) deep(); endmodule
    module tb #(N = 1); m plain(); m #(.S("slow")) slow(); middle #(N + 1) u(); endmodule"""
    assert parameters_given(source, "tb", {"N": "2"}, "m") == [{}, {"S": '"slow"'}, {"A": "4'd3"}]
    assert parameters_left_out(source, "tb", {}, "m") == ["LIST", "T"]


def test_a_defparam_gives_a_parameter_too():
    source = """module inner #(D = 1, E = 1); endmodule
    module m #(W = 1, V = 1); inner u(); defparam u.E = 2; endmodule
    module tb; m a(), ab(); defparam ab.W = 4'd9, ab.u.D = 3; endmodule"""
    assert parameters_given(source, "tb", {}, "m") == [{}, {"W": "4'd9"}]
    assert parameters_left_out(source, "tb", {}, "m") == ["u.D"]
