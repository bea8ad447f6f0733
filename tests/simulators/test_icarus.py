"""Icarus through the Simulator protocol, with no harness."""

from contextlib import closing

import pytest

from pytest_rtlbench.records import Answer, File
from pytest_rtlbench.simulators.base import DesignError, Watch
from pytest_rtlbench.simulators.installed import open_simulator
from pytest_rtlbench.simulators.limits import Limits
from pytest_rtlbench.simulators.messages import Rules, blames_the_code


@pytest.fixture(scope="module")
def simulator(icarus):
    with closing(open_simulator(icarus, Limits(), warm=True)) as opened:
        yield opened


def compiled(simulator, body, ports="", **options):
    source = simulator.preprocess(Answer.of(f"module m {ports};\n{body}\nendmodule"))
    return simulator.compile(source, ["m"], Rules("1ns/1ps"), **options)


def test_a_run_has_its_output_and_its_simulated_time(simulator):
    run = simulator.run(compiled(simulator, '`define T 5\ninitial #`T $display("hello");'))
    assert (run.stdout, run.failure) == ("hello\n", None)
    assert run.report["seconds"] == pytest.approx(5e-9)


def test_a_run_sees_its_own_files_and_none_of_an_earlier_one(simulator):
    copy = 'int n, f; initial begin f = $fopen("in", "r"); if (f) n = $fgetc(f);\n'
    copy += 'f = $fopen("out", "w"); $fwrite(f, "%0d", n); end'
    program = compiled(simulator, copy, checks_calls=False)
    assert simulator.run(program, files={"in": b"A"}, outputs=["out"]).outputs == {"out": b"65"}
    assert simulator.run(program, outputs=["out", "no"]).outputs == {"out": b"0", "no": b""}


def test_a_program_tells_its_ports_parameters_and_calls(simulator):
    ports = "#(parameter W = 2) (input [W-1:0] a, output y)"
    program = compiled(simulator, "localparam L = 1; initial $stop;", ports, parameters={"W": "5"})
    assert program.design_ports == {"m": {"a": ("input", 5), "y": ("output", 1)}}
    assert program.instance_of("m").parameters == ["W"] and program.instance_of("n") is None
    assert program.design_can_end and (program.precision, program.longest_unit) == (-12, -9)
    assert not compiled(simulator, "").design_has_calls


@pytest.mark.parametrize(
    ("ends_with", "printed", "seconds"), [("bye", "bye\n", 1e-9), (None, "", 2e-9)]
)
def test_a_silenced_design_says_only_that_it_ends(simulator, ends_with, printed, seconds):
    program = compiled(simulator, 'initial begin $display("%d", 1 + $time); #1 $finish; #1; end')
    run = simulator.run(program.silenced(ends_with))
    assert run.stdout.startswith(printed) and "1\n" not in run.stdout
    assert run.report["seconds"] == pytest.approx(seconds)


def test_registers_can_start_at_zero(simulator):
    body = "reg c; reg [1:0] q; reg r; always @(posedge c) q <= 1; initial #1 $displayb(q, r);"
    program = compiled(simulator, body)
    assert simulator.run(program).stdout == "xxx\n"
    assert simulator.run(simulator.starting_at_zero(program)).stdout == "00x\n"


def test_a_flag_is_read_from_inside(simulator):
    watch = Watch("flag", "m", {"passed": "ok"})
    for body, passed in [("initial #1 ok = 1;", True), ("initial ok = 0;", False)]:
        run = simulator.run(compiled(simulator, f"bit ok; {body}"), watch)
        assert run.report["passed"] is passed


def test_a_run_past_its_simulated_time_is_an_endless_wait(simulator):
    run = simulator.run(compiled(simulator, "bit c; always #1 c = !c;"), until=1e-7)
    assert (run.failure.verdict, run.failure.reason) == ("timeout", "endless wait")


@pytest.mark.parametrize(
    ("body", "verdict", "words", "missing"),
    [
        ("assign = 1;", "syntax_error", "design.sv:2: syntax error", None),
        ("gate g();", "compile_error", "Unknown module type", "gate"),
        ("n i(.p(1)); endmodule module n;", "compile_error", "is not a port of", "p"),
        ("initial $invented;", "compile_error", "design.sv:2: error: $invented is not", None),
        ('int f = $fopen("x");', "rejected", "it uses files, with $fopen on line 2", None),
        ('`include "other.sv"', "rejected", "it reads a file", None),
    ],
)
def test_the_compiler_gives_evidence(simulator, body, verdict, words, missing):
    with pytest.raises(DesignError) as raised:
        compiled(simulator, body)
    found = raised.value.verdict
    assert (found.verdict, found.reason, found.missing_name) == (verdict, None, missing)
    assert words in found.message


def test_a_design_may_include_what_its_problem_offers(simulator):
    code = '`include "../h.svh"\nmodule m; initial $display(`WORD); endmodule'
    design = Answer((File("m.sv", code),), includes=(File("../h.svh", '`define WORD "yes"'),))
    assert '$display("yes")' in simulator.expand(design)


@pytest.mark.parametrize(
    ("said", "blames"),
    [
        ("design.sv:3: error: Unable to bind wire/reg/memory `q' in `m'", True),
        ("rtl/top.sv:1: syntax error\nI give up.", True),
        ('error: Unable to find the root module "m" in the Verilog source.', True),
        ("", False),
        ("design.sv:3: warning: implicit definition of wire 'q'.", False),
        ("sh: 1: Cannot fork", False),
        ("ivl: error while loading shared libraries: libm.so.6: Error 24", False),
        ("sim.vvp:812: syntax error", False),
    ],
)
def test_only_an_error_in_the_code_is_evidence(said, blames):
    assert blames_the_code(said) is blames
    assert (Rules().verdict(said, broke=True).reason == "unexplained") is not blames
