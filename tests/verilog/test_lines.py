"""Finding a user's file and line in a preprocessed text."""

from pytest_rtlbench.verilog.lines import line_at, numbered_lines, place_of

SOURCE = 'first\n`line 7 "a.v" 0\n  seven\neight\n`line 1 "b.vh" 1\none'


def test_a_mark_gives_the_file_and_number_of_the_next_line():
    assert list(numbered_lines(SOURCE)) == [
        ("", 1, "first"),
        ("a.v", 7, ""),
        ("a.v", 7, "  seven"),
        ("a.v", 8, "eight"),
        ("b.vh", 1, ""),
        ("b.vh", 1, "one"),
    ]


def test_a_line_of_the_text_has_a_place_and_one_past_the_end_has_the_last():
    assert [place_of(SOURCE, line) for line in (1, 4, 99)] == [("", 1), ("a.v", 8), ("b.vh", 1)]


def test_a_place_gives_its_code_without_indentation_and_an_unknown_place_gives_none():
    assert line_at(SOURCE, "a.v", 7) == "seven"
    assert line_at(SOURCE, "b.vh", 7) == ""
