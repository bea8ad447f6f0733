"""Expanding macros with slang."""

import pytest

from pytest_rtlbench.records import Answer, File
from pytest_rtlbench.verilog.lines import numbered_lines
from pytest_rtlbench.verilog.preprocessor import expanded


def expansion(text, **includes):
    files = tuple(File(*each) for each in includes.items())
    return expanded(Answer((File("a.v", text),), includes=files))


def lines(text, **includes):
    found = expansion(text, **includes)
    assert found.syntax_errors == []
    return [line for line in numbered_lines(found.text) if line[2]]


def test_tokens_keep_their_lines_and_columns_and_comments_go():
    text = "// top\n  wire /* c */ w = 8'hff;\n\nreg r;"
    assert lines(text) == [("a.v", 2, "  wire         w = 8'hff;"), ("a.v", 4, "reg r;")]


@pytest.mark.parametrize(
    ("macro", "use", "wanted"),
    [
        ("M(x) x", "`M({a, b})", "{a , b }"),
        ("M 8", "`M'hff", "8'hff"),
        ("M 8'hff", "`M", "8'hff"),
        ("M(x) x``_q", "`M(a)", "a_q"),
    ],
)
def test_a_macro_expands_to_the_tokens_that_the_standard_says(macro, use, wanted):
    assert lines(f"`define {macro}\nwire w = {use};") == [("a.v", 2, f"wire w = {wanted};")]


def test_a_long_macro_moves_no_later_line():
    text = "`define M(x) wire \\\n x;\n`M(\na)\nreg r;"
    assert lines(text) == [("a.v", 3, "wire a ;"), ("a.v", 5, "reg r;")]


def test_a_string_over_two_lines_is_joined_and_an_escaped_name_keeps_its_end():
    assert lines('string s = "a\\\nb";\nwire \\a+b ;') == [
        ("a.v", 1, 'string s = "ab";'),
        ("a.v", 3, "wire \\a+b  ;"),
    ]


def test_the_directives_that_change_a_designs_meaning_stay():
    text = "`resetall\n`timescale 1ns/1ps\n`default_nettype none\n`celldefine\nreg r;"
    assert [code for _, _, code in lines(text)] == [
        "`resetall",
        "`timescale 1ns / 1ps",
        "`default_nettype none",
        "reg r;",
    ]


def test_conditions_are_decided_as_in_icarus():
    text = "`ifdef __slang__\nreg s;\n`elsif __ICARUS__\nreg i;\n`endif"
    assert lines(text) == [("a.v", 4, "reg i;")]


def test_included_lines_keep_their_own_file_and_a_texts_own_marks_count_for_nothing():
    text = '`line 50 "other.v" 0\n`include "inc"\nreg r;'
    assert lines(text, inc="\nreg i;") == [("inc", 2, "reg i;"), ("a.v", 3, "reg r;")]


def test_a_syntax_error_is_placed_in_its_own_file_and_leaves_no_text():
    found = expansion('\n\n`include "inc"\n', inc="\nreg r")
    assert found == ("", [("inc", 2, "expected ';'", "reg r", True)])


def test_a_file_that_the_answer_does_not_hold_is_never_read(tmp_path):
    (tmp_path / "real.vh").write_text("reg r;")
    found = expansion(f'`include "{tmp_path}/real.vh"\n')
    assert found.text == ""
    assert found.syntax_errors[0].message == "unknown macro or compiler directive '`no_file'"
