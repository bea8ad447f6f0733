"""Replies to a problem with a gap, in which the missing lines are not the only block."""

import pytest

from pytest_rtlbench.judging.harnesses.recorded.harness import GeneratedTestbench
from pytest_rtlbench.problems import DesignProblem, Gap
from pytest_rtlbench.replies.fragment import completed
from pytest_rtlbench.replies.snippets import words_in

HEADER = "module timer(input clk, rst, go, output logic [3:0] n, output logic done, output top);\n"
ABOVE = f"{HEADER}  logic run;\n  wire [3:0] next = n + 1;\n  assign top = &n;\n"
BELOW = "  always @(posedge clk) run <= go;\nendmodule\n"
SETS_N = "  always @(posedge clk)\n    if (rst) n <= 0;\n    else if (run) n <= next;\n"
SETS_DONE = "  assign done = n == 9;\n"
LINES = SETS_N + SETS_DONE
WRONG = LINES.replace("9", "8")
GAP = Gap(ABOVE, "  always @(posedge clk) n <= rst ? 0 : n + run;\n  assign done = n > 8;\n", BELOW)
HOLE = "// <<< THE MISSING CODE GOES HERE >>>\n"
fenced = "```verilog\n{}```\n".format

OTHERS = {
    "whole module": fenced(GAP.filled(LINES)),
    "module with less": fenced(f"{HEADER}  logic run;\n  // ...\n{LINES}{BELOW}"),
    "module with dots": fenced(f"module timer(...);\n  ...\n{LINES}  ...\nendmodule\n"),
    "quote of the module": fenced(GAP.filled(HOLE)),
    "quote of the header": fenced(HEADER),
    "quote of the lines around": fenced(f"  assign top = &n;\n{HOLE}{BELOW}"),
    "quote with dots": fenced("  logic run;\n  ...\n  assign top = &n;\n"),
    "lines in their place": fenced(f"  assign top = &n;\n{LINES}{BELOW}"),
    "lines and a far one": fenced(f"  logic run;\n  // ...\n{LINES}"),
    "testbench": fenced(
        "module tb;\n  reg clk = 0;\n  timer t(.clk);\n  always #5 clk = ~clk;\nendmodule\n"
    ),
    "stimulus": fenced("initial begin\n  rst = 1;\n  #10 rst = 0;\n  go = 1;\nend\n"),
    "shell": "```sh\nmake SIM=icarus; vvp sim rtl/*.sv\n```\n",
    "python": "```python\nn = 0\ndone = n == 9\n```\n",
    "usage": fenced("wire [3:0] n;\nwire done;\ntimer u(.clk(clk), .n(n), .done(done));\n"),
    "assertion": fenced("assert property (@(posedge clk) rst |=> n == 0);\n"),
    "table": "```\nrst=1 -> n=0\nrun=1 -> n=n+1\n```\n",
    "formula": fenced("done = (n == 9)\n"),
    "statement": fenced("else if (run) n <= next;\n"),
    "one of the lines": fenced(SETS_DONE),
    "pattern": fenced("always @(posedge clk) n <= ...;\nassign done = ...;\n"),
    "inline code": "The line `assign done = n == 9;` compares.\n",
}


def filled(reply, gap=GAP):
    problem = DesignProblem("timer", "", GeneratedTestbench(design_top="timer"), "timer", gap=gap)
    return words_in(completed(problem, gap, reply).code)


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize("answer", [fenced(LINES), LINES, fenced(GAP.filled(LINES))])
def test_a_second_block_changes_nothing(name, answer):
    other = OTHERS[name]
    for reply in (
        f"{other}\nHere is the code:\n\n{answer}",
        f"{answer}\nFor reference:\n{other}",
        f"{answer}\nThis fixes the error, as you can see here:\n{other}",
    ):
        assert filled(reply) == words_in(GAP.filled(LINES)), reply


@pytest.mark.parametrize(
    ("reply", "lines"),
    [
        (fenced(SETS_N) + "and\n" + fenced(SETS_DONE), LINES),
        (fenced(LINES + "module tb;\n  timer t();\nendmodule\n"), LINES),
        (fenced(WRONG) + "Or:\n" + fenced(LINES), WRONG),
        (fenced(LINES[:-2] + "\n") + "Alternatively:\n" + fenced(LINES), LINES[:-2]),
        (fenced(SETS_DONE) + "Alternatively:\n" + fenced(LINES), SETS_DONE),
        (fenced(WRONG) + "In full:\n" + fenced(GAP.filled(LINES)), LINES),
        (fenced(GAP.filled(WRONG)) + "Oops, that should be:\n" + fenced(LINES), LINES),
        (fenced(GAP.filled(WRONG)) + "Alternatively:\n" + fenced(LINES), WRONG),
        (
            fenced(f"{SETS_N}assign done = nine;\n")
            + "It needs\n"
            + fenced("wire nine = n == 9;\n"),
            f"wire nine = n == 9;{SETS_N}assign done = nine;",
        ),
    ],
)
def test_which_of_several_answers_counts(reply, lines):
    assert filled(reply) == words_in(GAP.filled(lines))


NINE = "wire nine = n == 9;\n"


@pytest.mark.parametrize(
    ("first", "correction", "lines"),
    [
        (WRONG, SETS_DONE, LINES),
        (WRONG, "always_comb done = n == 9;\n", f"{SETS_N}always_comb done = n == 9;"),
        (LINES.replace("posedge", "negedge"), SETS_N, LINES),
        (LINES.replace("next", "n"), "else if (run) n <= next;\n", LINES),
        (
            f"{NINE}{SETS_N}assign done = !nine;\n",
            f"{SETS_N}assign done = nine;\n",
            f"{NINE}{SETS_N}assign done = nine;",
        ),
        (
            f"{SETS_N}buf b(done, go);\n".replace("next", "n"),
            SETS_N,
            f"{SETS_N}buf b(done, go);",
        ),
        (LINES, "assign done = n == 8;\n", WRONG),
    ],
)
def test_a_correction_keeps_the_other_lines(first, correction, lines):
    reply = f"{fenced(first)}Sorry, that has a bug:\n{fenced(correction)}"
    assert filled(reply) == words_in(GAP.filled(lines))


def test_a_variant_of_some_lines_changes_nothing():
    variant = fenced(SETS_N.replace("posedge", "negedge"))
    reply = f"{fenced(LINES)}For a falling edge, use this instead:\n{variant}"
    assert filled(reply) == words_in(GAP.filled(LINES))


@pytest.mark.parametrize("lines", [LINES, WRONG])
@pytest.mark.parametrize(
    "module",
    [
        "module timer(...);\n  ...\n{}  ...\nendmodule\n",
        HEADER + "  // ... as before ...\n{}  // ... as before ...\nendmodule\n",
        HEADER + "  logic run;\n  // ...\n  assign top = &n;\n{}" + BELOW,
        ABOVE + "{}  // The rest is unchanged.\nendmodule\n",
        HEADER + "  // ...\n{}  // ...\n",
    ],
)
def test_the_lines_inside_an_abridged_module_fill_the_gap(module, lines):
    abridged = fenced(module.format(lines))
    draft = fenced(GAP.filled(LINES.replace("9", "7")))
    for reply in (abridged, OTHERS["shell"] + abridged, f"{draft}Oops:\n{abridged}"):
        assert filled(reply) == words_in(GAP.filled(lines)), reply


def test_a_module_with_a_last_comment_is_not_abridged():
    anew = f"{HEADER}assign top = n == 15;\n{SETS_DONE}// That is all.\nendmodule\n"
    assert filled(fenced(anew)) == words_in(anew)


@pytest.mark.parametrize("name", ["shell", "usage", "stimulus", "quote of the module"])
def test_a_module_that_is_written_anew_counts(name):
    anew = f"{HEADER}reg on;\nalways @(posedge clk) {{on, n}} <= {{go, n + on}};\nendmodule\n"
    for reply in (fenced(anew) + OTHERS[name], OTHERS[name] + fenced(anew)):
        assert filled(reply) == words_in(anew)


def test_a_gap_inside_a_process():
    above = f"{HEADER}always @(posedge clk) begin\n  if (rst) n <= 0;\n  else begin\n"
    gap, lines = Gap(above, "n <= n + go;\n", "  end\nend\nendmodule\n"), "if (go) n <= n + 1;\n"
    context = "always @(posedge clk) begin\n  if (rst) n <= 0;\n  else begin\n{}  end\nend\n".format
    for other in (context(HOLE), context(lines), "n <= n + 1;\n", "make SIM=icarus\n"):
        for reply in (fenced(other) + fenced(lines), fenced(lines) + fenced(other)):
            assert filled(reply, gap) == words_in(gap.filled(lines)), reply


@pytest.mark.parametrize("name", ["shell", "stimulus"])
def test_missing_lines_that_the_module_has_elsewhere_too(name):
    gap = Gap(f"{HEADER}if (0) begin\n{SETS_DONE}end else begin\n", SETS_DONE, "end\nendmodule\n")
    for other in (OTHERS[name], fenced(gap.filled(HOLE))):
        assert filled(other + fenced(SETS_DONE), gap) == words_in(gap.filled(SETS_DONE))
