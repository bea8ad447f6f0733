"""slang's parser, on text that may be anything."""

import pytest

from pytest_rtlbench.verilog import parser
from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.parser import (
    MOST_CHARACTERS,
    assignments_in,
    elaborate,
    is_legal,
    nodes_of,
    parse,
    span_of,
    syntax_errors,
)


def spelt(source, nodes):
    return [source[slice(*span_of(node))] for node in nodes]


def test_offsets_are_positions_in_the_source_and_both_arms_of_a_condition_are_seen():
    source = "// é\n`ifdef A\nwire a = `ONE;\n`else\nreg b;\n`endif\n"
    tree = parse(source)
    assert spelt(source, tree.root.members) == ["wire a = `ONE;", "reg b;"]


@pytest.mark.parametrize(
    "directive",
    [
        "`define LOOP `LOOP \\\n ((( ",
        '`include "missing.vh"',
        "`timescale 1ns/1ps",
        "`default_nettype none",
        "`resetall",
        "`undef A",
    ],
)
def test_a_directive_is_neither_obeyed_nor_an_error(directive):
    assert syntax_errors(f"{directive}\nmodule m; wire w = `LOOP; endmodule") == []


def test_a_directive_in_a_comment_takes_no_code_with_it():
    source = "/* `define A */ wire w;"
    tree = parse(source)
    assert spelt(source, tree.root.members) == ["wire w;"]


def test_nodes_come_in_the_order_of_the_text_and_a_loops_header_has_no_assignments():
    source = "module m; initial for (i = 0; i < 2; i = i + 1) begin a <= 1; b = 2; end endmodule"
    tree = parse(source)
    found = nodes_of(tree.root, "AddExpression", "LessThanExpression")
    assert spelt(source, found) == ["i < 2", "i + 1"]
    assert spelt(source, [each.operatorToken for each in found]) == ["<", "+"]
    assert spelt(source, assignments_in(tree.root)) == ["a <= 1", "b = 2"]


def test_a_syntax_error_has_slangs_name_and_words_and_an_unknown_name_is_none():
    assert syntax_errors("module m; wire a endmodule") == ["ExpectedToken ;"]
    assert syntax_errors("module m; assign a = unknown; endmodule") == []


def test_parameters_override_those_of_the_chosen_top():
    source = "module a; endmodule module b #(W = 1) (input [W:0] p); endmodule"
    compilation = elaborate(source, {"W": "4"}, "b")
    (top,) = compilation.getRoot().topInstances
    assert (top.name, top.body.portList[0].type.bitWidth) == ("b", 5)


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("wire a = b; wire b;", "DiagCode(UsedBeforeDeclared)"),
        ("enum {A, B} e = 1;", "DiagCode(NoImplicitConversion)"),
    ],
)
def test_lenient_elaboration_allows_what_icarus_does(body, error):
    def errors(lenient):
        compilation = elaborate(f"module m; {body} endmodule", lenient=lenient)
        return [str(each.code) for each in compilation.getAllDiagnostics() if each.isError()]

    assert (errors(lenient=False), errors(lenient=True)) == ([error], [])


@pytest.mark.parametrize(
    ("source", "legal"),
    [
        ("module m(input a, output y); assign y = a; endmodule", True),
        ("module m(output y); assign y = unknown; endmodule", False),
        ("module t; m u(); endmodule module m; m again(); endmodule", False),
        ("", False),
        ("module m; endmodule // ```", False),
        ("module m; endmodule".ljust(MOST_CHARACTERS), True),
        ("module m; endmodule".ljust(MOST_CHARACTERS + 1), False),
    ],
    ids=["right", "unknown name", "endless", "no module", "fence", "longest", "too long"],
)
def test_legal_code_is_a_module_of_modest_length_in_which_slang_finds_no_error(source, legal):
    assert is_legal(source) is legal


def test_a_crash_of_the_parser_is_a_syntax_error_and_not_legal(monkeypatch):
    def crash(source):
        raise ParserError("the parser crashed with signal 11")

    monkeypatch.setattr(parser, "_syntax_errors", crash)
    monkeypatch.setattr(parser, "_has_no_errors", crash)
    assert syntax_errors("module m; endmodule") == ["the parser crashed with signal 11"]
    assert is_legal("module m; endmodule") is False
