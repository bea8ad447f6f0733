"""Whether Icarus 13 computes plain Verilog rightly: python measurements/plain_verilog.py [MODULES].

Each module has random expressions over signals of mixed widths and signs, in several places. Icarus
and the evaluator read it, and each expression on which they differ in a known value is listed.
"""

import sys
from contextlib import closing
from random import Random

from pytest_rtlbench.judging.frontend.readers import Readers
from pytest_rtlbench.judging.frontend.readings import departure
from pytest_rtlbench.judging.harnesses.recorded.harness import GeneratedTestbench
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.records import Answer, Stimulus
from pytest_rtlbench.simulators.base import DesignError
from pytest_rtlbench.verilog.plain import is_plain_verilog

EXPRESSIONS, WIDTH, STEPS = 20, 40, 64
HEADER = f"""module m(input [7:0] a, input signed [7:0] b, input [2:0] c, input signed [3:0] d,
  input [35:0] e, output [{EXPRESSIONS * WIDTH - 1}:0] y);"""
SHARED = """localparam P = 8'd20 * 8'd20, Q = -3; localparam signed [4:0] R = -5;
  reg signed [5:0] words [0:7]; integer i, n;
  always @* begin n = b; for (i = 0; i < 8; i = i + 1) words[i] = a + i; end
  function signed [11:0] f(input signed [5:0] v); f = v; endfunction"""
HELPER = "module through(input signed [11:0] i, output signed [9:0] o); assign o = i; endmodule"
LEAVES = "a b c d e n P Q R words[c] a[c] b[5:2] e[c*4+:5] 3 -2 4'd9 4'sd9 'hf1 1'b1 1'sb1"
BINARY = "+ - * / % & | ^ ~^ << >> >>> <<< < <= > >= == != === && ||"
FORMS = [
    *("-({})", "~({})", "!({})", "&({})", "^({})", "~|({})", "$signed({})", "$unsigned({})"),
    *("f({})", "({}) ? ({}) : ({})", "({}) ** c", "{{c, f({})}}", "{{2{{a + f({})}}}}"),
]
PLACES = [
    "wire [{top}:0] t{n} = {e};",
    "reg [{top}:0] t{n}; always @(a, b, c, d, e, n, words[c]) t{n} = {e};",
    "wire signed [5:0] t{n} = {e};",
    "wire signed [9:0] t{n}; through u{n}(f({e}), t{n});",
]


def expression(chance, depth):
    if not depth or chance.random() < 0.15:
        return chance.choice(LEAVES.split())
    form = chance.choice(FORMS)
    if chance.random() < 0.6:
        form = f"({{}}) {chance.choice(BINARY.split())} ({{}})"
    return form.format(*(expression(chance, depth - 1) for _ in range(3)))


def differing(judge, seed):
    chance = Random(seed)
    lines = [
        chance.choice(PLACES).format(top=WIDTH - 1, n=n, e=expression(chance, 3))
        for n in range(EXPRESSIONS)
    ]
    outputs = (f"assign y[{n * WIDTH}+:{WIDTH}] = t{n};" for n in range(EXPRESSIONS))
    code = "\n".join([HEADER, SHARED, *lines, *outputs, "endmodule", HELPER])
    assert is_plain_verilog(code, "m", {})
    comparison = GeneratedTestbench(
        design_top="m",
        reference=Answer.of(f"{HEADER} assign y = a; endmodule"),
        stimulus=Stimulus(steps=STEPS, searches=False),
        simulators=("13",),
    )
    readers = Readers(comparison, judge.front_end(comparison).harness(comparison), code)
    steps = readers.recording.steps
    try:
        icarus = judge.front_end(comparison).harness(comparison).outputs(Answer.of(code), steps)
    except DesignError as error:
        return [f"refused: {error.verdict.message}"]
    truth, obstacle, _ = readers.evaluated(steps, 0)
    assert icarus and not obstacle, obstacle

    def column(outputs, n):
        starts = range((EXPRESSIONS - 1 - n) * WIDTH, len(outputs), EXPRESSIONS * WIDTH)
        return b"".join(outputs[start : start + WIDTH] for start in starts)

    return [
        line
        for n, line in enumerate(lines)
        if departure(column(icarus, n), column(truth, n)) is not None
    ]


if __name__ == "__main__":
    modules = int(sys.argv[1]) if sys.argv[1:] else 400
    with closing(Judge(JudgeSettings(no_cache=True))) as judge:
        found = [line for seed in range(modules) for line in differing(judge, seed)]
    print(*sorted(found, key=len), sep="\n")
    print(f"{len(found):,} of {modules * EXPRESSIONS:,} expressions differ")
