"""CVDP's harnesses in the sandbox: verdicts, forgeries, hangs and the harness's own faults."""

import json

import pytest
from cvdp_rows import CHECKS, COMPOSE, LOGIC, PATH, RUNNER, design, row
from msgspec.structs import replace

from pytest_rtlbench import Reward, RtlbenchError, evaluate, load_suite
from pytest_rtlbench.records import Answer, File
from pytest_rtlbench.runs.process_judges import process_judge

# They need CVDP's own tools. test_cvdp_verdicts.py has the rules by themselves.
pytestmark = pytest.mark.slow


@pytest.fixture
def suite_of(project):
    def load(*rows):
        project.write("rows.jsonl", list(rows))
        config = project.write("benchmarks.yaml", "suites: {own: {kind: cvdp, path: rows.jsonl}}")
        return load_suite("own", config=config)

    return load


def test_a_failure_names_its_test_parameters_and_assertion_and_is_the_same_each_time(suite_of):
    suite = suite_of(row())
    narrow = design(LOGIC.replace("a + a", "a[3:0] * 2"))
    first, again = (suite.check("doubler", narrow) for _ in range(2))
    assert first == again and first.verdict == "mismatch"
    assert first.message.startswith("with WIDTH=9: doubles: twice ")
    assert "src/test_doubler.py:19: assert dut.y.value == 2 * a" in first.message
    replies = [f"Here it is:\n```systemverilog\n{design()}```", narrow, "I cannot."]
    assert Reward(suite)(completions=replies, task_id=["doubler"] * 3) == [1, 0, 0]
    assert "rtl/doubler.sv:3: syntax error" in suite.compile("doubler", design("assign;")).message


@pytest.mark.parametrize(
    ("logic", "reason"),
    [
        ("initial $finish;", "it ends the simulation"),
        ("always @(posedge start) $finish(0);", "it ends the simulation"),
        ('integer f; initial f = $fopen("results.xml", "w");', "it uses files, with $fopen"),
        ('initial $system("true");', "it runs a command"),
        ('string s; always @a begin s = "%vpi_call 3 1 "; $deposit(a, 0); end', "with $deposit"),
        (
            '\n`define L(include, code) `include "/code/x.sv" 0\n`L(line 1, src)\n'
            'integer f; initial f = $fopen("results.xml", "w");',
            "it uses files, with $fopen",
        ),
        ("initial begin force a = 0; done = 1; y = 0; end", "it forces a"),
        ("assign a = clk ? 0 : 'z; initial begin done = 1; y = 0; end", "it drives a"),
        ("reg [WIDTH-1:0] k[2]; assign a = {k[0]}; initial done = 1;", "it drives a"),
        ("short s(clk, start); endmodule module short(w, w); inout w;", "it joins clk to start"),
        ('always @(a) $sformat(a, ""); initial begin done = 1; y = 0; end', "it forces a"),
    ],
)
def test_a_forged_pass_is_rejected(suite_of, logic, reason):
    result = suite_of(row()).check("doubler", design(logic))
    assert result.verdict == "rejected" and reason in result.message


@pytest.mark.parametrize(
    ("checks", "logic", "reason"),
    [
        (CHECKS, "initial done = 0;", "it waits for something that never happens, at src/"),
        (CHECKS, "always_comb done = 0 & start;", "it waits for something that never happens"),
        ("await ClockCycles(dut.clk, 2**40)", LOGIC, "more rounds than could be run in hours"),
    ],
)
def test_a_hang_is_noticed_before_any_limit(suite_of, checks, logic, reason):
    result = suite_of(row(checks=checks)).check("doubler", design(logic))
    assert result.verdict == "timeout" and reason in result.message


def test_a_zero_delay_loop_ends_long_before_the_limit(suite_of, project):
    endless = design("reg [1:0] i; always @(posedge start) for (i = 0; i < 4; i++) y = i;")
    suite_of(row())
    summary = evaluate(lambda _: endless, "own", config=project / "benchmarks.yaml", timeout=6)
    assert summary["suites"]["own"]["causes"] == {"zero-delay loop": 1}


def test_the_deep_check_catches_a_parameter_that_is_cut_short(suite_of):
    suite, narrow = suite_of(row()), design().replace("parameter WIDTH", "parameter [2:0] WIDTH")
    assert suite.check("doubler", narrow).passed
    assert (
        "WIDTH is 1, and the test sets it to 9" in suite.check("doubler", narrow, deep=True).message
    )


def test_a_parameter_that_the_test_reads_back_must_keep_its_value(suite_of):
    suite = suite_of(row(checks=CHECKS.replace("range(20)", "range(int(dut.WIDTH.value) - 1)")))
    assert suite.check("doubler", design()).passed
    narrow = design().replace("parameter WIDTH", "parameter [2:0] WIDTH")
    for forged in (design("defparam WIDTH = 1;"), narrow):
        assert "WIDTH is 1, and the test sets it to" in suite.check("doubler", forged).message


def test_a_repair_counts_and_not_what_the_reply_quotes(suite_of):
    faulty, right = design(LOGIC.replace("a + a", "a")), design()
    suite, abridged = (
        suite_of(row(given={PATH: faulty})),
        "module doubler (...);\n  ...\nendmodule\n",
    )
    for reply in (
        f"```\n{faulty}```\nCorrected:\n{right}",
        f"Before:\n```\n{abridged}```\nAfter:\n```\n{right}```",
        f"```\n{right}```\nWhat was fixed:\n```\n{abridged}```",
        f"```\n{PATH}\n{right}```",
        f"```verilog {right}```",
        json.dumps({"why": "a typo", "code": [{"doubler.v": right}]}),
    ):
        assert suite.check("doubler", reply).passed, reply


POLL = "while dut.done.value != 1:\n    await FallingEdge(dut.clk)\n"
LATE_START = """
async def start():
    await {}
    dut.start.value = 1
cocotb.start_soon(start())
"""
IDLE = "while {}:\n    n += 1\n    await FallingEdge(dut.clk)\n    if {}:\n        break\n"


@pytest.mark.parametrize(
    ("checks", "logic"),
    [
        (POLL, "integer n = 0; always @(posedge clk) begin n <= n + 1; done <= n == 90000; end"),
        (POLL, "initial done = 0; always @(posedge clk) done <= #900000 1;"),
        (LATE_START.format("cocotb.triggers.Timer(900, 'us')") + POLL, LOGIC),
        (LATE_START.format("ClockCycles(dut.clk, 90000)") + POLL, LOGIC),
        ("await cocotb.triggers.Timer(1500, 'us')", LOGIC),
        ("n = 0\n" + IDLE.format("True", "n > 90000"), LOGIC),
        ("n = 0\n" + IDLE.format("cocotb.utils.get_sim_time('us') < 900", "False"), LOGIC),
        ("for _, a in enumerate([0] * 90000):\n    await FallingEdge(dut.clk)", LOGIC),
        ("n, left = 0, [0] * 90000\n" + IDLE.format("left", "left.pop()"), LOGIC),
    ],
    ids=[
        "a count",
        "a delay",
        "a timer",
        "cycles",
        "a sleep",
        "its own count",
        "the time",
        "vectors",
        "a list",
    ],
)
def test_a_long_wait_that_ends_is_no_hang(suite_of, project, checks, logic):
    once = {"src/test_runner.py": RUNNER.replace("[4, 9]", "[4]")}
    problem = suite_of(row(checks=checks, harness=once))._problem("doubler")
    # Each of these waits takes several times as long.
    impatient = replace(problem.testbench, settings={"RTLBENCH_STANDSTILL_SECONDS": "0.3"})
    verdict = process_judge(None).verdict(impatient, Answer((File(PATH, design(logic)),)))
    assert verdict.passed, verdict


def test_the_deep_check_draws_other_numbers(suite_of):
    suite = suite_of(row(checks="assert dut.y.value == random.getrandbits(30), 'drew'"))
    first = suite.check("doubler", design()).message.split("== ")[1].split()[0]
    suite = suite_of(row(checks=f"assert random.getrandbits(30) == {first} or len(dut.a) == 9"))
    assert suite.check("doubler", design()).passed
    assert "assert" in suite.check("doubler", design(), deep=True).message


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"checks": "import no_such_package"}, "No module named 'no_such_package'"),
        ({"checks": "print(misspelt)"}, "NameError: name 'misspelt' is not defined"),
        ({"checks": "def"}, "its tests cannot be loaded: SyntaxError"),
        ({"harness": {"src/test_runner.py": RUNNER + "1 / 0"}}, "ZeroDivisionError"),
        ({"harness": {"docker-compose.yml": COMPOSE.replace("pytest", "xrun")}}, "xrun"),
    ],
)
def test_a_harness_that_is_at_fault_is_an_error(suite_of, changes, reason):
    with pytest.raises(RtlbenchError, match="harness is at fault, and not the design") as raised:
        suite_of(row(**changes)).check("doubler", design())
    assert reason in str(raised.value)


def test_a_test_that_passes_an_empty_or_unchanged_design_is_weak(suite_of):
    wrong = {PATH: design(LOGIC.replace("a + a", "a"))}
    checks_little = "assert dut.done.value == 0 and dut.y.value == 0"
    suite = suite_of(
        row("asserts_nothing", checks="pass"),
        row("misses_the_fault", checks=checks_little, given=wrong),
        row("finds_the_fault", given=wrong),
    )
    assert suite.strong_ids == ["finds_the_fault"]


def test_a_test_that_passes_constant_outputs_is_weak(suite_of):
    suite = suite_of(row("only_reads", checks="int(dut.y.value)"), row("compares"))
    assert suite.strong_ids == ["compares"]
    assert "outputs are constant passes" in suite._weakness("only_reads")


def test_several_files_as_json_or_as_named_fences(suite_of):
    helper = "module twice(input [31:0] a, output [32:0] y); assign y = a + a; endmodule\n"
    top = design("wire [32:0] t; twice u(32'(a), t);\n" + LOGIC.replace("a + a", "t"))
    suite = suite_of(row(paths=(PATH, "rtl/twice.sv")))
    as_json = repr({"code": [{PATH: "TOP"}, {"twice.sv": helper}]}).replace("'", '"')
    assert suite.check("doubler", as_json.replace("TOP", top)).passed
    fenced = f"**rtl/twice.sv**\n```\n{helper}```\n```verilog\n// {PATH}\n{top}```"
    assert suite.check("doubler", fenced).passed
    assert suite.check("doubler", f"```\n{helper}{top}```").passed
    assert suite.check("doubler", f"It uses twice.sv:\n```\n{top}```\n```\n{helper}```").passed
    assert suite.check("doubler", helper + top, extract=False).passed
    lacking = suite.check("doubler", f"```\n{top}```")
    assert (lacking.verdict, lacking.message) == (
        "no_code",
        "the reply lacks the file rtl/twice.sv",
    )
