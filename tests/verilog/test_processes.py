"""The processes and groups of assignments that can be cut out of a module."""

import pytest

from pytest_rtlbench.verilog.processes import pieces_of


def pieces(body):
    source = f"module m;\n{body}endmodule\n"
    return [
        (
            source[piece.start : piece.end],
            piece.is_process,
            [(each.target, source[each.start : each.end]) for each in piece.assignments],
        )
        for piece in pieces_of(source)
    ]


@pytest.mark.parametrize("start", ["always @*", "always_comb", "always_ff @(c)", "always_latch"])
def test_a_process_is_its_whole_lines_with_the_assignments_outside_loops_headers(start):
    process = f"  {start} begin\n for (i = 0; i < 2; i = i + 1) q[i] <= a + 1;\n t = b; end // c\n"
    assert pieces(f"wire w;\n{process}") == [(process, True, [("q", "a + 1"), ("t", "b")])]


def test_only_continuous_assignments_with_nothing_between_them_make_one_piece():
    lines = [
        "assign a = 1;\nassign b = 2;\n",
        "assign c = 3;\n",
        "always d = 4;\n",
        "assign e = 5;\n",
    ]
    assert pieces(lines[0] + "\n" + "".join(lines[1:])) == [
        (lines[0], False, [("a", "1"), ("b", "2")]),
        (lines[1], False, [("c", "3")]),
        (lines[2], True, [("d", "4")]),
        (lines[3], False, [("e", "5")]),
    ]


def test_a_generate_block_and_a_whole_ifdef_hinder_no_piece():
    process = "always begin\n`ifdef A\n a = 1;\n`endif\nend\n"
    assert pieces(f"if (P) begin\n{process}end\n") == [(process, True, [("a", "1")])]


@pytest.mark.parametrize(
    "body",
    [
        "initial a = 1;\n",
        "wire a; assign a = 1;\n",
        "assign a = 1; wire b;\n",
        "if (P)\n assign a = 1;\nelse\n assign a = 0;\n",
        "for (genvar i = 0; i < 2; i++)\n assign a[i] = 1;\n",
        "case (P) 1:\n assign a = 1;\nendcase\n",
        "assign a = 1; /* a comment\n that goes on */\n",
        "always\n`ifdef A\n a = 1;\n`endif\n",
    ],
)
def test_lines_are_no_piece_if_they_hold_no_logic_or_the_rest_needs_them(body):
    assert pieces(body) == []
