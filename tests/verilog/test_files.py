"""Several files as one design."""

import pytest

from pytest_rtlbench.records import File
from pytest_rtlbench.verilog.files import defined_macros, in_compile_order, used_words, words_of


def order(**texts):
    return "".join(file.name for file in in_compile_order([File(*each) for each in texts.items()]))


@pytest.mark.parametrize(
    ("use", "offer", "wanted"),
    [
        ("import p::*;", "package p; endpackage", "ba"),
        ("word w;", "typedef int word;", "ba"),
        ("wire [`W:0] w;", "`define W 3", "ba"),
        ("leaf u();", "module leaf; endmodule", "ab"),
        ("/* p */", "package p; endpackage", "ab"),
        ("\n`define W 2\nwire [`W:0] w;", "`define W 3", "ab"),
    ],
)
def test_a_file_moves_only_behind_what_must_be_declared_before_its_use(use, offer, wanted):
    assert order(a=f"module m; {use} endmodule", b=offer) == wanted


def test_needs_are_followed_through_several_files():
    uses_q = "package p; import q::*; endpackage"
    assert order(a="import p::*;", b=uses_q, c="", d="package q; endpackage") == "dbac"


def test_no_file_is_lost_or_repeated_when_it_is_alone_or_in_a_cycle():
    assert order(a="import p::*;") == "a"
    assert order(a="`define A `B", b="`define B `A") == "ba"


def test_macros_in_comments_and_strings_are_not_defined():
    assert defined_macros('`define A 1\n// `define B\n"`define C"\n`define D(x) x') == {"`A", "`D"}


def test_words_are_tokens_outside_comments():
    assert words_of("a = a + `B; // c") == {"a", "=", "+", "`B", ";"}


def test_a_macros_body_counts_only_once_the_macro_is_used():
    macros = "`define A one \\\n `B\n`define B two\n`define C three\n"
    assert used_words([macros, "own"]) == {"own"}
    assert used_words([macros, "`A"]) - {"\\"} == {"`A", "one", "`B", "two"}
