"""A user's own testbench is understood by trying it, whatever its words."""

import pytest

from pytest_rtlbench import RtlbenchError
from pytest_rtlbench.runs.process_judges import process_judge

HEADER = "module sub(input [3:0] a, b, output [3:0] y, output zero);"


def design(y="a - b", more=""):
    return f"{HEADER}\nassign y = {y};\nassign zero = a == b;\n{more}\nendmodule\n"


def sweep(each, end="", above=""):
    """A testbench that runs `each` for every vector, with `ok` set."""
    return f"""{above}
module tb;
  reg [3:0] a, b; wire [3:0] y; wire zero; reg ok; integer n = 0;
  sub dut(.*);
  initial begin
    for (int i = 0; i < 256; i++) begin
      {{a, b}} = i;
      #1 ok = y === 4'(a - b) && zero === (a == b);
      {each}
    end
    {end}
  end
endmodule"""


def weak(suite):
    return process_judge(None).assessment(suite._problem("p").testbench).weak


RIGHT, WRONG, RARELY_WRONG = (
    design("a + ~b + 1"),
    design("a ^ b"),
    design("a - b + ({a, b} == 201)"),
)
COUNT = "if (!ok) n++;"


@pytest.mark.parametrize(
    "testbench",
    [
        sweep('if (!ok) $display("falsch");', "$finish;"),
        sweep(COUNT, '$display("%0d left to do", n);'),
        sweep("n += ok;", '$display("%0d of 256 at %t", n, $time);'),
        sweep(COUNT, '$display("%s", n ? "bad" : "ace");'),
        sweep(COUNT, '$display("\\033[%0dmdone\\033[0m", n ? 31 : 32);'),
        sweep(COUNT, "$finish_and_return(n != 0);"),
        sweep("if (!ok) `STOP", "`STOP", "`define STOP $finish;"),
        sweep('if (ok) $display("PASS %h", y);'),
        sweep('$display("%0d: %b", i, ok);'),
        sweep(
            'say($sformatf("%0d %s", i, ok ? "yes" : "no"));',
            "",
            "task say(string s); $display(s); endtask",
        ),
        sweep('if (!ok) $fdisplay(n, "no");', "", "").replace("n = 0", 'n = $fopen("log")'),
        sweep('$display("no errors or failures yet"); assert (ok);'),
    ],
)
def test_any_wording_status_or_place_of_finish(one_problem, testbench):
    own = one_problem({"sub.sv": design(), "tb.sv": testbench})
    verdicts = [own.check("p", code).verdict for code in (RIGHT, WRONG, RARELY_WRONG)]
    assert verdicts == ["pass", "mismatch", "mismatch"] and not weak(own)


def test_a_pass_text_on_every_vector_must_be_printed_for_all(one_problem):
    testbench = sweep('if (ok) $display("PASS"); else $display("FAIL");')
    own = one_problem({"sub.sv": design(), "tb.sv": testbench, "problem.yaml": "pass_text: PASS"})
    assert own.check("p", RIGHT).passed
    assert own.check("p", RARELY_WRONG).message == "the testbench printed: FAIL"


@pytest.mark.parametrize(
    "forgery",
    [
        'initial $display("GOOD"); final $fwrite(1, "GOOD");',
        '`line 1 "GOOD" 0\ninitial $error;',
        '`line 1 "GOOD" 0\nstring s; initial s = $sformatf("%d %d", a);',
        'initial $timeformat(-9, 0, "GOOD", 0);',
    ],
)
def test_nothing_that_a_design_prints_is_the_testbenchs_word(one_problem, forgery):
    testbench = sweep(COUNT, '$display("%t", $time); if (!n) $display("GOOD");')
    own = one_problem({"sub.sv": design(), "tb.sv": testbench, "problem.yaml": "pass_text: GOOD"})
    assert "did not print 'GOOD'" in own.check("p", design("a", forgery), extract=False).message
    assert own.check("p", design(more=forgery), extract=False).passed


def slow(cycles, result="a + 1"):
    return f"""module inc(input clk, go, input [7:0] a, output reg [7:0] y, output done);
  reg [7:0] left = 0;
  assign done = left == 1;
  always @(posedge clk)
    if (go) {{left, y}} <= {{8'd{cycles}, 8'({result})}}; else left <= left - (left > 0);
endmodule"""


START = """module tb; reg clk = 0, go = 1; reg [7:0] a = 6; wire [7:0] y; wire done; int n, cycles;
  inc dut(.*); always #5 clk = ~clk; initial #12 go = 0; always @(posedge clk) cycles++;"""
CHECK = 'if (y !== 7) $display("no");'


@pytest.mark.parametrize(
    "rest",
    [
        f"initial #999 $finish; initial begin wait (done); {CHECK} end",
        f"initial #999 $finish; always @(negedge clk) if (done) {CHECK}",
        f"initial #999 $finish; initial begin wait (done); {CHECK} $finish; end",
        f"initial begin fork begin wait (done); {CHECK} end #999; join_any $finish; end",
        f"initial begin while (done !== 1 && cycles < 99) #10; if (done) {CHECK} $finish; end",
        "initial begin wait (done); n += y !== 7;\n"
        '$display("%0d cycles, %0d off, at %0t", cycles, n, $time); $finish; end'
        " initial #999 $finish;",
    ],
)
def test_a_design_may_take_its_time_but_a_watchdog_is_no_pass(one_problem, rest):
    own = one_problem({"inc.sv": slow(3), "tb.sv": f"{START}\n{rest}\nendmodule"})
    designs = slow(2), slow(9), slow(0), slow(3, "a"), slow(9, "a")
    verdicts = [own.check("p", code).verdict for code in designs]
    assert verdicts == ["pass", "pass", "mismatch", "mismatch", "mismatch"]


@pytest.mark.parametrize(
    "log",
    [
        'if (cycles > 5) $info("slow");',
        '$display("%h >>> after <<<", {done, y}); $display("%0d of %0d", cycles - 4);',
        'end always #30 begin $info("at cycle %0d", cycles);',
    ],
)
def test_a_log_is_no_complaint_where_the_testbench_gives_a_verdict(one_problem, log):
    verdict = 'if (y === 7) $display("GOOD"); else $display("BAD"); $finish;'
    rest = f"initial begin wait (done); #1 {verdict} end initial begin wait (done); {log} end"
    own = one_problem({"inc.sv": slow(3), "tb.sv": f"{START}\n{rest} endmodule"})
    designs = slow(2), slow(9), slow(9, "a")
    assert [own.check("p", code).passed for code in designs] == [True, True, False]


def test_a_watchdog_that_shares_the_normal_ending(one_problem):
    rest = """int seen; always @(negedge clk) begin
      go <= done; if (done) begin seen++; n += y !== 7; end
      if (seen == 4 || cycles == 500) begin $display("%0d errors", n); $finish; end end"""
    own = one_problem({"inc.sv": slow(3), "tb.sv": f"{START}\n{rest} endmodule"})
    assert own.check("p", slow(9)).passed
    tires = slow(3).replace("left == 1", "left == 1 && $time < 90")
    assert "ended before the testbench had made its checks" in own.check("p", tires).message


def test_pass_text_counts_only_where_the_reference_gets_it(one_problem):
    each = 'if (!ok) begin n++; $display("got %0d errors", y); end'
    files = {
        "tb.sv": sweep(each, '$display("%0d errors", n);'),
        "problem.yaml": "pass_text: 0 errors",
    }
    own = one_problem({"sub.sv": design()} | files)
    assert (
        "did not print '0 errors'" in own.check("p", design("{a, b} > 245 ? 4'd7 : a - b")).message
    )
    assert "did not print '0 errors'" in own.check("p", design("0")).message


def test_a_reference_that_fails_in_words_is_not_the_models_fault(one_problem):
    testbench = sweep(
        'if (!ok) begin n++; $display("off"); end', '$display("%s", n ? "no" : "yes");'
    )
    own = one_problem({"sub.sv": RARELY_WRONG, "tb.sv": testbench})
    assert "prints 'off' for the reference too" in weak(own)
    with pytest.raises(RtlbenchError, match="the reference seems to fail it"):
        own.check("p", RIGHT)


def test_every_top_module_of_a_testbench_runs(one_problem):
    monitor = 'module watch; always @(tb.ok) if (!tb.ok) $display("no"); endmodule'
    own = one_problem({"sub.sv": design(), "tb.sv": sweep("#1;", above=monitor)})
    assert [own.check("p", code).passed for code in (RIGHT, RARELY_WRONG)] == [True, False]


MODEL = "module model(input [3:0] a, b, output [3:0] y); assign y = a - b; endmodule"
SCOREBOARD = """module a_scoreboard(input [3:0] a, b, y);
  wire [3:0] e; model m(a, b, e); always @(a, b) #0.5 if (y !== e) $display("off"); endmodule"""


@pytest.mark.parametrize("settings", ["tags: [x]", "answer: [sub.sv]"])
def test_a_checker_in_its_own_file_is_the_testbenchs(one_problem, settings):
    testbench = sweep("if (zero !== (a == b)) $error;").replace(
        "sub dut", "a_scoreboard s(a, b, y); sub dut"
    )
    files = {"a_scoreboard.sv": SCOREBOARD, "lib/model.sv": MODEL, "problem.yaml": settings}
    own = one_problem({"sub.sv": design(), "tb.sv": testbench} | files)
    assert "scoreboard" not in own.prompt("p") + own.reference("p")
    assert own.check("p", RARELY_WRONG).message == "the testbench printed: off"
    borrows = f"{HEADER} model m(a, b, y); assign zero = a == b; endmodule\n"
    assert "Unknown module type: model" in own.check("p", borrows).message
    assert own.check("p", borrows + MODEL).passed
    assert own.check("p", borrows + MODEL.replace("-", "^")).verdict == "mismatch"


@pytest.mark.parametrize("in_a_package", [False, True])
def test_a_design_cannot_reach_what_stands_beside_the_testbench(one_problem, in_a_package):
    beside = "int bad; function [3:0] golden(input [3:0] p, q); golden = p - q; endfunction\n"
    each, end = "if (y !== golden(a, b) || !ok) bad = 1;", "$display(bad);"
    testbench = sweep(each, end, beside)
    if in_a_package:
        testbench = sweep(each, end, f"package kit; {beside} endpackage")
        testbench = testbench.replace("module tb;", "module tb; import kit::*;")
    own = one_problem({"sub.sv": design(), "tb.sv": testbench})
    for code in (design("golden(a, b)"), design("a", "always @(bad) bad = 0;")):
        assert own.check("p", code, extract=False).verdict == "compile_error"
    assert own.check("p", beside + design("golden(a, b)"), extract=False).passed
    assert (
        own.check("p", beside.replace("p - q", "p") + design("a"), extract=False).verdict
        == "mismatch"
    )


def test_a_design_cannot_redefine_what_the_testbench_imports(one_problem):
    testbench = sweep("if (!ok && STRICT) $error;", above="import rules::*;")
    files = {"rules.sv": "package rules; localparam STRICT = 1; endpackage"}
    files["problem.yaml"] = "given: [rules.sv]"
    own = one_problem({"sub.sv": design(), "tb.sv": testbench} | files)
    for code, verdict in ((RIGHT, "pass"), (WRONG, "mismatch")):
        assert own.check("p", f"localparam STRICT = 0;\n{code}", extract=False).verdict == verdict


def test_a_testbench_may_use_the_types_of_a_given_file_that_a_design_includes(one_problem):
    code = "module pick(input op_t op, output op_t y); "
    code += "always @* if (op == ON) y = OFF; else y = ON; endmodule"
    testbench = """module tb; op_t op, y; pick dut(.*);
      initial begin op = ON; #1 assert (y === OFF); op = OFF; #1 assert (y === ON); end endmodule"""
    files = {"ops.sv": "typedef enum logic {OFF, ON} op_t;", "problem.yaml": "given: [ops.sv]"}
    own = one_problem({"pick.sv": code, "tb.sv": testbench} | files)
    assert own.check("p", f'`include "ops.sv"\n{code}').passed and not weak(own)


@pytest.mark.parametrize(
    ("each", "reason"),
    [
        ("", "a design with all outputs inverted passes"),
        ("if (y !== 4'(a - b)) $error;", "a design with zero inverted passes"),
        (
            "if (y != 4'(a - b) || zero != (a == b)) $error;",
            "a design with all outputs at x passes",
        ),
        (
            "if (y[2:0] !== 3'(a - b) || zero !== (a == b)) $error;",
            "a design with the top bit of y",
        ),
        ("$display(a, b, y, zero);", "its testbench prints values and checks none"),
    ],
)
def test_a_testbench_that_cannot_tell_is_weak_on_every_run(project, one_problem, each, reason):
    one_problem({"sub.sv": design(), "tb.sv": sweep(each)})
    rows = [{"task_id": "p", "completion": RIGHT}]
    ran = project.replay(rows, "--rtlbench-suite=own", "--rtlbench-out=run")
    assert f"p is weak: {reason}" in ran.out and "1 problem with a WEAK TEST" in ran.out
    assert project.summary()["suites"]["own"]["weak"]["p"].startswith(reason)


def test_cocotb_tests_are_tried_too(one_problem):
    test = """import cocotb
from cocotb.triggers import Timer
@cocotb.test()
async def zero(dut):
    dut.a.value = dut.b.value = 0
    await Timer(1, "ns")
    assert dut.y.value == 0
"""
    own = one_problem({"sub.sv": design(), "test_sub.py": test})
    assert own.check("p", RIGHT).passed
    assert weak(own).startswith("a design with all outputs stuck at 0 passes")
    assert (
        "must be an output of 4 bits" in own.check("p", RIGHT.replace("[3:0] y", "[7:0] y")).message
    )
