"""A file's comments as prose, and the licence among them."""

import pytest

from pytest_rtlbench.verilog.comments import only_licence, prose, without_comments, without_licence

MODULE = "module m; endmodule\n"


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        ("// One\n// two.\n//\n/// Three.\nwire w; //! Four.", "One\ntwo.\n\nThree.\n\nFour."),
        ("/*\n * A table:  *\n *   a | b\n */", "A table:\n  a | b"),
        ("// -----\n// Title\n// =====\n// Text", "Title\n\nText"),
        ('$display("// none");', ""),
        ("// verilator lint_off WIDTH\n// `define DEBUG\n// Adds.", "Adds."),
        ("// Synthesis keeps this.", "Synthesis keeps this."),
        ("// Author: A\n// Adds.\n// a@example.com\n// Create Date: 2020", "Adds."),
    ],
)
def test_prose_has_the_paragraphs_without_marks_decoration_pragmas_or_credits(code, wanted):
    assert prose(code) == wanted


@pytest.mark.parametrize(
    ("comment", "wanted"),
    [
        ("Before.\n\nCopyright A\n\nKeep this notice.\n\nNo warranty.\n\nAfter.", "Before. After."),
        ("An adder.\n(c) 2020 A\nand others", "An adder."),
        (
            "Licensed as at\n\nhttps://example.com/l\n\nSee https://a.example",
            "See https://a.example",
        ),
    ],
)
def test_a_licence_takes_what_lies_between_its_paragraphs_and_its_link(comment, wanted):
    assert prose(f"/*\n{comment}\n*/").replace("\n\n", " ") == wanted


def test_a_licence_above_the_code_goes_and_its_description_stays():
    assert without_licence(f"// SPDX-License-Identifier: MIT\n\n\n{MODULE}") == MODULE
    banner = "/*\nCopyright A\n\nAn adder.\n\nIt wraps.\n*/\n"
    assert without_licence(banner + MODULE) == f"// An adder.\n// \n// It wraps.\n{MODULE}"


@pytest.mark.parametrize(
    "code",
    [
        f"/* An adder. */\n{MODULE}",
        "module m;\n// Checks the licence key.\nendmodule\n",
        f"wire w;// Copyright A\n{MODULE}",
        f'string s = "Copyright A";\n{MODULE}',
    ],
)
def test_other_comments_and_strings_are_not_taken_for_the_licence(code):
    assert without_licence(code) == code


def test_the_licence_alone_can_be_kept():
    code = '// Copyright A\n\n// An adder.\n\nstring s = "// s"; // A name.\n\n'
    assert only_licence(code) == '// Copyright A\n\nstring s = "// s";\n'


def test_comments_and_blank_lines_go_without_joining_words_or_touching_strings():
    code = '// top\n\nwire/* c */w; // end\n  s = "/* s */";\n'
    assert without_comments(code) == 'wire w;\n  s = "/* s */";'
