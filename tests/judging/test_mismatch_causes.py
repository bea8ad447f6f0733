"""A mismatch's cause holds in the whole run, and its message shows a real difference."""

from contextlib import closing

import pytest

from pytest_rtlbench.judging.harnesses.recorded.harness import comparison_for
from pytest_rtlbench.judging.harnesses.verilogeval.harness import VerilogEvalTestbench
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.judging.waveform import describe
from pytest_rtlbench.records import Answer, Waveform

# The names mislead: `tick` is the clock, `run` the reset, and `rst` an enable.
PORTS = "(input tick, run, rst, output logic [3:0] q);"
COUNTS = "reg [3:0] n; always @(posedge tick) if (!run) n <= 0; else if (rst) n <= n + 1;"
REFERENCE = f"{PORTS} {COUNTS} assign q = n; endmodule\n"
TESTBENCH = f"""module RefModule{REFERENCE}
module tb;
  struct packed {{ int errors; int errortime; int clocks; }} stats1;
  reg tick = 0, run = 0, rst = 1;
  wire [3:0] q_ref, q_dut;
  always #5 tick = ~tick;
  RefModule good(.q(q_ref), .*);
  TopModule dut(.q(q_dut), .*);
  initial if (0) $dumpvars(1, tick, run, rst, q_ref, q_dut);
  initial begin
    for (int i = 1; i < 100; i++) @(negedge tick) {{run, rst}} <= {{i % 23 != 0, i % 5 != 0}};
    #1 $finish;
  end
  always @(posedge tick, negedge tick) begin
    stats1.clocks++;
    if (q_ref !== (q_ref ^ q_dut ^ q_ref)) begin
      if (stats1.errors == 0) stats1.errortime = $time;
      stats1.errors++;
    end
  end
endmodule
"""
AT_FIRST = "reg early = 1; always @(posedge tick) if (n == 9) early <= 0;"
DELAYS = "reg [3:0] m; always @(posedge tick) m <= run ? n : 0;"
CAUSES = {
    "assign q = 'z;": "output stuck at z",
    "assign q = 'x;": "output stuck at x",
    f"{COUNTS} {AT_FIRST} assign q = early ? 'x : n;": "output is x or z",
    f"{COUNTS} assign q = n > 3 ? 'x : n;": "output is x or z",
    f"{COUNTS} assign q = ~n;": "output inverted",
    f"{COUNTS} {DELAYS} assign q = m;": "one cycle late",
    f"{COUNTS} {DELAYS} assign q = n < 9 ? m : n;": None,
    f"{COUNTS} assign q = n ^ (n == 4);": None,
    f"{COUNTS.replace('n <= 0', 'n <= 1')} assign q = n;": "wrong around reset",
    f"{COUNTS.replace('tick', 'tick, negedge run')} assign q = n;": "wrong around reset",
}


@pytest.mark.parametrize("is_generated", [False, True])
def test_a_cause_holds_in_the_whole_run(icarus, is_generated):
    reference = Answer.of(f"module TopModule{REFERENCE}")
    testbench = VerilogEvalTestbench(
        source=TESTBENCH, top="tb", design_top="TopModule", reference=reference, version=2
    )
    answers = [Answer.of(f"module TopModule{PORTS} {logic} endmodule\n") for logic in CAUSES]
    with closing(Judge(JudgeSettings(icarus.bin, no_cache=True))) as judge:
        verdicts = judge.verdicts(comparison_for(testbench) if is_generated else testbench, answers)
    assert {verdict.verdict for verdict in verdicts} == {"mismatch"}, verdicts
    assert [verdict.cause for verdict in verdicts] == list(CAUSES.values())


def message(expected, actual):
    return describe(Waveform(10, 0, {"d": ["1"], "q_ref": [expected], "q_dut": [actual]}))


@pytest.mark.parametrize(("expected", "actual"), [("0", "0"), ("1x", "10")])
def test_values_that_agree_are_not_shown_as_a_mismatch(expected, actual):
    assert "no difference to show" in message(expected, actual)
    assert "expected" not in message(expected, actual)


def test_a_wide_value_is_shown_where_it_differs():
    lines = message("0" * 2000 + "1010", "0" * 2000 + "1x10").split("\n")
    assert lines[2:] == ["  expected: q[2:0]=3'b010", "  actual:   q[2:0]=3'bx10"]
