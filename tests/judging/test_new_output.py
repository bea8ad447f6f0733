"""What a user's testbench never said of the reference needs an explanation before it can pass."""

import pytest

from pytest_rtlbench import load_suite

ADVICE = "nothing shows that it is not a complaint"


def design(cycles, result="a + 1", answers="1"):
    return f"""module inc(input clk, go, input [7:0] a, output reg [7:0] y = 0, output done);
  reg [7:0] left = 0;
  assign done = left == 1 && {answers};
  always @(posedge clk)
    if (go) {{left, y}} <= {{8'({cycles}), 8'({result})}}; else left <= left - (left > 0);
endmodule"""


def bench(waiting, end="", beside=""):
    """A testbench that sends 8 requests, and sums up the wrong results."""
    return f"""module tb;
  reg clk = 0, go = 0; reg [7:0] a = 0; wire [7:0] y; wire done; int errors, waited, n, m, ticks;
  inc dut(.*);
  always #5 clk = ~clk;
  always @(posedge clk) begin ticks++; if (ticks == 400) $fatal(1, "watchdog"); end
  task tick; @(negedge clk); waited++; endtask
  task note; n++; endtask
  task say(string text); $display("%s", text); endtask
  {beside}
  initial begin
    for (int i = 0; i < 8; i++) begin
      @(negedge clk) {{go, a, waited}} = {{1'b1, 8'(i * 37), 32'd0}};
      @(negedge clk) go = 0;
      {waiting}
      if (y !== 8'(a + 1)) begin errors++; $display("wrong result for %0d", a); end
      @(negedge clk) if (done !== 0) errors++;
    end
    {end}
    if (errors) $display("%0d are wrong", errors); else $display("all match");
    $finish;
  end
endmodule"""


WAIT = "while (done !== 1) tick;"
WAIT_A_WHILE = "while (done !== 1 && waited < 6) tick;"
# The testbench then keeps its own pace, whatever the design does.
WINDOW = "n = 0; repeat (6) begin if (done === 1) n = waited + 1; tick; end if (!n) errors++;"
COUNT = '$display("count: %0d", n);'


@pytest.fixture(params=["12", "13"])
def problem(request, project, one_problem):
    def make(testbench, cycles=1):
        one_problem({"inc.sv": design(cycles), "tb.sv": testbench})
        return load_suite("own", config=project.path / "benchmarks.yaml", iverilog=request.param)

    return make


def cases(quick, **named):
    slow = pytest.mark.slow
    return [pytest.param(v, id=k, marks=() if k in quick else slow) for k, v in named.items()]


@pytest.mark.parametrize(
    "testbench",
    cases(
        ["latency", "count_of_late", "overdue", "comparison"],
        overdue=bench('while (done !== 1) begin $display("ERROR: overdue"); tick; end'),
        after_a_grace=bench('if (!done) tick; while (!done) begin $display("late"); tick; end'),
        watchdog=bench(WAIT, "", 'always #300 $display("ERROR: timeout");'),
        comparison=bench(WAIT + '$display("%0d: on_time=%b", i, waited < 2);'),
        chosen_flag=bench(WAIT + "m += waited;", '$display("ok=%0d", m < 9 ? 1 : 0);'),
        wired_flag=bench(WAIT + "m += waited;", '$display("ok=%b", ok);', "wire ok = m < 9;"),
        by_an_event=bench(
            WAIT + "if (waited > 1) -> late;", COUNT, "event late; always @(late) n++;"
        ),
        in_the_end=bench(
            WAIT + "if (waited > 1) -> late;", "", f"event late; always @(late) n++; final {COUNT}"
        ),
        sum_of_prompt=bench(WAIT + "n += waited < 2;", COUNT),
        share_of_prompt=bench(WAIT + "n += waited < 2;", '$display("%0.1f%%", n * 12.5);'),
        latency=bench(WAIT + 'if (waited) $display("ERROR: %0d late", waited);'),
        in_the_loop=bench('while (done !== 1) begin tick; if (waited > 1) $display("late"); end'),
        before_waiting=bench('if (done !== 1) begin $display("late"); ' + WAIT + " end"),
        in_a_task=bench(WAIT + 'if (waited) say("late");'),
        as_a_word=bench(WAIT + '$display("%s", waited ? "late" : "good");'),
        in_a_case=bench(WAIT + 'case (waited) 0: ; default: $display("late"); endcase'),
        warning=bench(WAIT + 'if (waited) $warning("late");'),
        monitor=bench(WAIT, "", 'always @(posedge clk) if (waited == 2) $display("late");'),
        event=bench(
            WAIT + "if (waited) -> late;", "", 'event late; always @late $display("late");'
        ),
        deadline=bench(WAIT, "", 'initial #300 $display("too slow");'),
        listed=bench(WAIT + "n += waited;", 'for (int k = 0; k < n; k++) $display("late");'),
        count_of_late=bench(WAIT + "if (waited) n++;", COUNT),
        count_of_prompt=bench(WAIT + "if (!waited) n++;", COUNT),
        count_in_a_task=bench(WAIT + "if (waited) note;", COUNT),
        count_by_a_case=bench(WAIT + "case (waited) 0: ; default: n++; endcase", COUNT),
        count_by_a_sum=bench(WAIT + "n += waited > 0;", COUNT),
        cycles_overdue=bench(WINDOW + "if (n > 1) m++;", '$display("%0d", m);'),
        sum_overdue=bench(WINDOW + "for (int k = 1; k < 6; k++) m += k < n;", "$display(m);"),
        flag=bench(WAIT + "if (waited) n = 1;", 'say($sformatf("flag %0d", n + errors));'),
    ),
)
def test_a_complaint_that_the_summary_leaves_out_is_no_pass(problem, testbench):
    own = problem(testbench)
    assert own.check("p", design(1, "a - 255")).passed
    late = own.check("p", design(3))
    assert late.verdict == "mismatch" and "the testbench printed" in late.message


def test_a_timeout_for_one_value_is_no_pass_and_the_message_says_what_to_do(problem):
    testbench = bench(f'if (i == 0) {WAIT} {WAIT_A_WHILE} if (!done) $display("none");')
    said = problem(testbench).check("p", design(1, answers="a != 111")).message
    assert said.startswith("the testbench printed, at tb.sv:14: none\n") and ADVICE in said


@pytest.mark.parametrize("reference", [1, pytest.param(2, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "testbench",
    cases(
        ["average", "window_total"],
        polling_count=bench("#1 while (done !== 1) begin #10 n++; end", COUNT),
        info=bench('if (done !== 1) $info("a stall"); ' + WAIT),
        info_in_a_monitor=bench(WAIT, "", 'always @(posedge clk) if (waited == 2) $info("slow");'),
        info_of_a_count=bench(WAIT + "if (waited) n++;", '$info("%0d stalls", n);'),
        heartbeat=bench(WAIT, "", 'always #350 $info("still running at %0t", $time);'),
        waiting=bench('while (done !== 1) begin $info("waiting"); tick; end'),
        average=bench(WAIT + "n += waited + 1;", '$display("%0.2f on average", n / 8.0);'),
        throughput=bench(WAIT + "n += waited + 1;", '$display("%f in a cycle", 4.0 / n);'),
        each_latency=bench(WAIT + '$display("%0d took %0d cycles", a, waited + 1);'),
        window=bench(WINDOW + '$display("latency %0d", n);').replace("errors++;", "$error;"),
        window_total=bench(WINDOW + "m += n;", '$display("%0d errors in %0d", errors, m);'),
        total=bench(WAIT + "n += waited;", '$display("%0d errors, %0d waits", errors, n);'),
        guarded_total=bench("if (done !== 1) while (done !== 1) begin tick; n++; end", COUNT),
        longest=bench(WAIT + "if (waited > n) n = waited;", COUNT),
        longest_by_choice=bench(WAIT + "n = waited > n ? waited : n;", COUNT),
        trace=bench(WAIT, "", 'always @(posedge clk) $display("%0d: %b %h", ticks, done, y);'),
        monitor=bench(WAIT, "", 'initial $monitor("%t %b %h", $time, done, y);'),
    ),
)
def test_a_log_of_other_timing_is_allowed(problem, testbench, reference):
    own = problem(testbench, reference)
    for cycles in (3 - reference, 5, "1 + a[1:0]"):
        assert own.check("p", design(cycles)).message == ""
        assert not own.check("p", design(cycles, "a + 1 + (a == 111)")).passed
    assert not own.check("p", design(1, answers="a != 111")).passed


@pytest.mark.parametrize(
    "testbench",
    cases(
        [],
        loop=bench('while (done !== 1 && waited < 6) begin $display("none yet"); tick; end'),
        info=bench(WAIT_A_WHILE + 'if (done !== 1) $info("no answer");'),
    ),
)
def test_a_log_that_alone_tells_of_a_wrong_design_is_a_complaint(problem, testbench):
    said = problem(testbench).check("p", design(1, answers="a != 111")).message
    assert said.startswith("the testbench printed") and "no" in said.partition("\n")[0]
