"""The modules of a text."""

import pytest

from pytest_rtlbench.verilog.modules import (
    emptied,
    find_module,
    has_delays,
    module_names,
    modules,
    top_module,
    with_constant_values,
)


def test_a_module_has_the_places_of_its_keyword_its_headers_end_and_its_own_end():
    source = "// é\n(* keep *) module m(input a); wire w; endmodule // after"
    (module,) = modules(source)
    assert source[module.start : module.header_end] == "module m(input a);"
    assert source[module.header_end : module.end] == " wire w; endmodule"


def test_only_named_modules_at_the_top_level_count():
    source = """// module comment; endmodule
    interface i; endinterface
    module a; module inner; endmodule endmodule
    module ; endmodule
    module unfinished(input x);"""
    assert module_names(source) == ["a", "unfinished"]


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ("wire w; assign w = f(1); always @* t(w);", set()),
        ("and g(y, a, b);", set()),
        ("wire w; a u(); b #(1) v(), x();", {"a", "b"}),
        ("if (0) a u();", {"a"}),
        ("generate for (genvar i = 0; i < 2; i++) begin a u(); end endgenerate", {"a"}),
    ],
)
def test_instances_are_found_in_generate_blocks_too_and_gates_are_none(body, names):
    assert modules(f"module m; {body} endmodule")[0].instantiates == names


def test_an_interface_is_the_header_without_its_comments():
    source = "module m( // ports\n  input a // the input\n);\n  parameter P = 1;\nendmodule"
    assert modules(source)[0].interface == "module m(\n  input a\n);"


def test_an_old_style_interface_has_the_ports_and_parameters_of_the_body():
    source = "module m(a, y); parameter W = 2; localparam L = 1; input [W:0] a; wire w; output y;"
    assert modules(source + " endmodule")[0].interface.split("\n") == [
        "module m(a, y);",
        "  parameter W = 2;",
        "  input [W:0] a;",
        "  output y;",
    ]


def test_the_first_module_of_a_name_is_found():
    source = "module a; endmodule module b(input x); endmodule module b; endmodule"
    assert find_module(source, "b").interface == "module b(input x);"
    assert find_module(source, "c") is None


@pytest.mark.parametrize(
    ("source", "top"),
    [
        ("module a; endmodule module b; a u(); endmodule module c; endmodule", "b"),
        ("module a; endmodule module b; a u(); b again(); endmodule", "b"),
        ("module a; b u(); endmodule module b; a u(); endmodule", "a"),
    ],
)
def test_the_top_is_the_first_module_that_no_other_uses_or_else_the_first(source, top):
    assert top_module(source) == top


def test_emptying_a_module_keeps_its_interface_and_the_rest_of_the_text():
    source = "int v; module m(output y); assign y = 1; endmodule int w;"
    assert emptied(source, "m") == "int v; module m(output y);\nendmodule int w;"
    assert emptied(source, "m", "wire n;") == "int v; module m(output y);\nwire n;endmodule int w;"
    assert emptied(source, "other") == ""


@pytest.mark.parametrize(
    ("body", "delays"),
    [
        ("always @(posedge c) q <= #1 d;", True),
        ("assign #(1, 2) y = a;", True),
        ("other #(4) u(); // #1\n", False),
    ],
)
def test_delays_are_told_from_parameters(body, delays):
    assert has_delays(f"module m #(P = 1); {body} endmodule") is delays


def test_only_values_in_the_span_become_constant_and_a_loop_still_counts():
    start, end = "module m; assign x = a; ", " assign z = a; endmodule"
    gap = "assign y = a + b; always @* for (i = 0; i < 2; i = i + 1) q[i] <= d[i];"
    wanted = "assign y = '0; always @* for (i = 0; i < 2; i = i + 1) q[i] <= '0;"
    span = len(start), len(start + gap)
    assert with_constant_values(start + gap + end, span, "'0") == start + wanted + end
