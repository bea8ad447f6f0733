"""Splitting any text into Verilog's tokens."""

import pytest

from pytest_rtlbench.verilog.tokens import declares_module, one_byte_each, tokens


def test_tokens_have_their_kinds_and_places_and_comments_are_left_out():
    assert [(*each, each.end) for each in tokens('wire /* no */ ab <= `M "s t"; // no')] == [
        ("WireKeyword", "wire", 0, 4),
        ("Identifier", "ab", 14, 16),
        ("LessThanEquals", "<=", 17, 19),
        ("Directive", "`M", 20, 22),
        ("StringLiteral", '"s t"', 23, 28),
        ("Semicolon", ";", 28, 29),
    ]


def test_characters_outside_ascii_move_no_token_and_a_nul_ends_nothing():
    assert one_byte_each("a\0é😀b") == "a???b"
    found = [(each.text, each.start) for each in tokens('/* é\0 */ "😀" b')]
    assert found == [('"😀"', 9), ("b", 13)]


def test_a_text_is_read_to_its_end_however_many_errors_it_has():
    assert tokens("\x01 " * 500 + "last")[-1] == ("Identifier", "last", 1000)


@pytest.mark.parametrize(
    ("source", "declares"),
    [
        ("module /* the */ top (((", True),
        ("module top2; endmodule", False),
        ("// module top\n", False),
        ("module m; top u(); endmodule", False),
    ],
)
def test_a_module_is_declared_by_its_keyword_and_whole_name_even_in_broken_code(source, declares):
    assert declares_module(source, "top") is declares
