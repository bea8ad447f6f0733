"""The evaluator gives the standard's values, and gives up on what it does not model."""

import pytest

from pytest_rtlbench.verilog.evaluator.playing import Effort, Playback, evaluate
from pytest_rtlbench.verilog.ports import Port

HEADER = "module m(input logic clk, input logic [3:0] a, output logic [3:0] y);"
INPUTS = [Port("clk", True, 1, 0), Port("a", True, 4, 1)]
OUTPUTS = [Port("y", False, 4, 2)]
VALUES = (3, 12, 5, 9)


def played(body, seed=0, effort=Effort(10_000)):  # noqa: B008
    """Gives y after each rising edge, in hexadecimal. `a` has each of VALUES before an edge."""
    words = [clock << 4 | value for value in VALUES for clock in (0, 1)]
    playback = Playback(INPUTS, OUTPUTS, {"clk": 0}, 1 << 4, words)
    outputs, obstacle, _ = evaluate(f"{HEADER}\n{body}\nendmodule", "m", {}, playback, effort, seed)
    rows = [outputs[at : at + 4].decode() for at in range(4, len(outputs), 8)]
    return obstacle or "".join(row[0] if row.strip("01") else f"{int(row, 2):x}" for row in rows)


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("always_comb y = $countones(a ^ 4'd1);", "1311"),
        (
            "logic signed [3:0] w [2]; always_comb begin w[1] = a; w[1] >>>= 1; y = w[1]; end",
            "1e2c",
        ),
        ("logic [3:0] p; always_ff @(posedge clk) begin p <= a; y <= p; end", "x3c5"),
        (
            "logic [3:0] p = 7; always @(posedge clk) p <= #1 a; always @(posedge clk) y <= p;",
            "73c5",
        ),
        ("bit [3:0] n; always_ff @(posedge clk iff a[0]) n <= n + 1; assign y = n;", "1123"),
        ("always @(posedge clk) if (y < 2) y <= y + 1; else y <= 0;", "0120"),
        ("always_ff @(posedge clk) foreach (y[i]) y[i] <= a[3 - i];", "c3a9"),
        (
            "always @(posedge clk) for (int i = 0; i < 4; i++) if (a[i]) begin y <= i; break; end",
            "0200",
        ),
        (
            "always @* casez (a) 4'b1??1: y <= 1; 4'b?1??: y <= 2; default: y <= 3; endcase",
            "3221",
        ),
        ("always @(posedge clk) case (a) inside [3:5]: y <= 1; 4'b11??: y <= 2; endcase", "1211"),
        ("always @(posedge clk) begin : b y <= 1; if (a[3]) disable b; y <= 2; end", "2121"),
        ("always @(posedge clk) begin static int n = 4; n++; y <= n; end", "5678"),
        ("always @(posedge clk) begin automatic int n = 4; n++; y <= n; end", "5555"),
        ("always @(posedge clk) begin int n; n = 0; while (n < a) n += 4; y <= n; end", "4c8c"),
        ("task t(input [3:0] v); y <= ~v; endtask always @(posedge clk) t(a);", "c3a6"),
        ("function [3:0] f(input b); return a + b; endfunction always_comb y = f(1);", "4d6a"),
        ("function void f(output signed [1:0] o); o = a; endfunction always_comb f(y);", "f011"),
        ("wire [3:0] #2 w = ~a; assign #(3) y = w;", "c3a6"),
        (
            "wire #1 late = clk; logic [3:0] p; always @(posedge clk) p <= a; "
            "always @(posedge late) y <= p;",
            "3c59",
        ),
        (
            "wire #1 late = clk; logic [3:0] p; always @(posedge clk) p <= #2 a; "
            "always @(posedge late) y <= p;",
            "x3c5",
        ),
        ("wire [7:0] w = 8'h5a; always_comb y = w[a[0] * 4 +: 4];", "5a55"),
        (
            "not (y[0], y[1], a[0]); nand (y[2], a[0], a[1]); xor #1 (y[3], a[0], a[1], a[2]);",
            "0f4c",
        ),
        (
            "for (genvar i = 0; i < 4; i++) begin : g wire c; "
            "if (i) begin assign c = g[i-1].c ^ a[i]; "
            "end else assign c = a[0]; assign y[i] = c; end",
            "1437",
        ),
        ("if (1) begin : g wire [7:4] w = a; end always @(posedge clk) y <= g.w[5:4] + 1;", "4122"),
        ("always_latch if (a[0]) y = a;", "3359"),
        ("assign y = a[0] ? a : 'z;", "3z59"),
        ("always @(clk) y = a;", "3c59"),
        ("logic never; always @(never) y = a;", "xxxx"),
        ("for (genvar i = 0; i < 4; i++) assign y[i] = ^a[i:0];", "143" + "7"),
        (
            "n u(.a(a[1:0]), .y(y)); endmodule "
            "module n(input signed [1:0] a, output bit signed [1:0] y = 1);"
            "always @* if (a) y = a;",
            "ff11",
        ),
        (
            'always @(posedge clk) begin y <= a; $display("%d", $past(a)); assert (a); end',
            "3c59",
        ),
    ],
)
def test_it_gives_the_standards_values_in_any_order_of_events(body, wanted):
    assert [played(body, seed) for seed in (0, 1)] == [wanted, wanted]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("assign #50 y = a;", "outlasts a step"),
        ("assign #0.5 y = a;", "no whole constant"),
        ("always @(posedge clk) y = #1 a;", "has a delay"),
        ("always begin @(posedge clk) y = a; @(negedge clk) y = 0; end", "waits inside"),
        ("wire [3:0] w = a; assign w = 1; assign y = w;", "two drivers"),
        ("wand [3:0] w = a; assign y = w;", "net of the type wand"),
        ("bufif1 g(y[0], a[0], a[1]);", "a gate of the type bufif1"),
        ("initial force y = 0;", "force y"),
        ("assign y = y === 0;", "do not settle"),
        ("always @(posedge clk) while (1) y <= 0;", "does not end"),
        ("always @(posedge clk) y <= $random;", "cannot evaluate $random"),
        ("if (1) begin : g wire [3:0] w; end assign g.w = a; assign y = g.w;", "cannot"),
        (
            "function int f(int v); int t; t += v; return t; endfunction assign y = f(a);",
            "t remembers",
        ),
        ("function bit f(bit v); if (v) f = 1; endfunction assign y = f(a);", "f remembers"),
        ("missing u(a, y);", "an unknown module"),
    ],
)
def test_it_gives_up_on_what_it_does_not_model(body, words):
    assert words in played(body)


def test_a_race_shows_as_a_difference_between_seeds():
    racing = "logic [3:0] p; always @(posedge clk) p = a; always @(posedge clk) y = p;"
    assert len({played(racing, seed) for seed in range(4)}) > 1


def test_it_stops_when_its_work_is_spent_but_not_before_the_steps_that_are_needed():
    assert played("assign y = a;", effort=Effort(6)) == "3c"
    assert played("assign y = a;", effort=Effort(6, steps=6)) == "3c5"
