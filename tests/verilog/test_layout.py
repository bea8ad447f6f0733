"""Comments, strings and layout, and telling equal code from code that only looks equal."""

import pytest
from harness import SEEDED
from hypothesis import given
from hypothesis import strategies as st

from pytest_rtlbench.verilog.layout import blanked, ends_in_comment, with_suffix, without_layout
from pytest_rtlbench.verilog.tokens import tokens

WORDS = st.sampled_from(["a", "b1", "==", "<=", "&&", *"7=<>&|^~!:,;()[]{}+-?"])
GAPS = st.sampled_from([" ", "\t", "\n\n", " /* c */ ", " // c\n"])


@pytest.mark.parametrize(
    ("one", "other"),
    [("a & &b", "a && b"), ("a ^ ~b", "a ^~ b"), ("a < = b", "a <= b"), ("1 0", "10")],
)
def test_layout_that_splits_a_token_is_not_equal_code(one, other):
    assert without_layout(one) != without_layout(other)


@pytest.mark.parametrize(
    "source",
    [
        "always @(*) y=f(a,b[1:0])&c;",
        "  always @(*)\n\ty = f ( a , b [ 1 : 0 ] ) & c ;\n",
        "// first\nalways/* of */@(*) y = f(a, b[1:0]) & c; // last",
    ],
)
def test_texts_that_differ_only_in_comments_and_white_space_get_one_spelling(source):
    assert without_layout(source) == "always @(*)y=f(a,b[1:0])&c;"


@SEEDED
@given(st.lists(st.tuples(WORDS, GAPS), max_size=12))
def test_the_spelling_ignores_what_stands_between_tokens_and_keeps_every_token(pairs):
    words = [word for word, _ in pairs]
    spelling = without_layout("".join(word + gap for word, gap in pairs))
    assert spelling == without_layout(" ".join(words))
    assert [token.text for token in tokens(spelling)] == words


@pytest.mark.parametrize(
    "part",
    ["`M", '"s"', "\\name ", "\r", "// synthesis x", "// synopsys", "(* k *)", "primitive", "/* a"],
)
def test_a_text_in_which_layout_can_matter_is_left_as_it_is(part):
    assert without_layout(f"a  =  b; {part}") == f"a  =  b; {part}"


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("a // b\nc", "a     \nc"),
        ("a /* b\nc */ d", "a     \n     d"),
        ('a "//\\"" b', "a        b"),
        ('a "open\nb', "a      \nb"),
        ("a /* open", "a        "),
        ('\\a//"b c', '\\a//"b c'),
    ],
)
def test_comments_and_strings_become_spaces_and_escaped_names_stay(source, code):
    assert blanked(source) == code


@pytest.mark.parametrize(
    ("source", "is_open"),
    [("a /* b", True), ("a /* b */", False), ("a // /* b", False), ('"/*"', False)],
)
def test_only_an_open_block_comment_swallows_what_follows(source, is_open):
    assert ends_in_comment(source) is is_open


def test_a_suffix_goes_on_whole_names_and_on_each_part_of_a_path():
    assert with_suffix("a ab a$b top.a.b", {"a", "b"}, "_x") == "a_x ab a$b top.a_x.b_x"


def test_no_suffix_goes_into_strings_numbers_macros_system_tasks_or_a_timescale():
    source = '"ns" 4\'hf `ns $ns\n`timescale 1 ns / 1 ns\n'
    assert with_suffix(source + "ns", {"ns", "hf"}, "_x") == source + "ns_x"


def test_the_members_of_an_owner_keep_their_names():
    assert with_suffix("tb.dut.a a", {"tb", "a"}, "_x", owners={"dut"}) == "tb_x.dut.a a_x"
