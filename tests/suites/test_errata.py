"""Errata and stimulus settings: each official problem has its own, and no other problem has any."""

import re
import shutil

import pytest
from fingerprints import LISTING, listing

from pytest_rtlbench import load_suite
from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.runs.process_judges import process_judge
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.suites.errata import erratum_of
from pytest_rtlbench.suites.known_faults import ERRATA

pytestmark = pytest.mark.usefixtures("usual_cache")

AS_DESCRIBED = {
    "LFSR": """module LFSR (input clk, input rst, output reg [3:0] out);
        always @(posedge clk) out <= rst ? 0 : {out[2:0], !(out[3] ^ out[2])};
        endmodule""",
    "freq_divbyeven": """module freq_diveven #(NUM_DIV = 6) (input clk, rst_n, output reg clk_div);
        reg [3:0] cnt;
        always @(posedge clk or negedge rst_n)
          if (!rst_n) {cnt, clk_div} <= 0;
          else if (cnt < (NUM_DIV - 1) / 2) cnt <= cnt + 1;
          else {cnt, clk_div} <= {4'd0, !clk_div};
        endmodule""",
}


def test_the_fingerprints_are_up_to_date(shared):
    assert LISTING.read_text() == listing(shared)


def test_each_edit_finds_its_place_in_each_suite(shared):
    found = set()
    for name in {suite for erratum in ERRATA for suite in erratum.suites}:
        for problem in open_suite(name, load_config(None, shared), shared / "data").read():
            if erratum := erratum_of(problem):
                found.add(erratum.problem)
                assert all(re.search(each, problem.question) for each in erratum.description)
                assert all(re.search(each, problem.testbench.source) for each in erratum.testbench)
                assert all(re.search(each, problem.reference.code) for each in erratum.reference)
    assert found == {erratum.problem for erratum in ERRATA}


def test_a_design_as_described_passes_with_errata_and_its_fault_is_named_without(with_data):
    rows = [{"task_id": name, "response": code} for name, code in AS_DESCRIBED.items()]
    options = "--rtlbench-suite=rtllm", "--rtlbench-partial"
    ran = with_data.replay(rows, *options, "-v")
    assert "2 failed" in ran.out and "known fault: its testbench wires the ports by" in ran.out
    assert "known fault: its description asks for the name freq_diveven" in ran.out
    ran = with_data.replay(rows, *options, "--rtlbench-errata", "--rtlbench-deep")
    assert "errata v4" in ran.out and "deep_pass@1 100.00" in ran.out, ran.text


@pytest.mark.parametrize(("errata", "word"), [(False, "lower"), (True, "higher")])
def test_a_description_that_contradicts_its_reference(shared, errata, word):
    suite = load_suite("verilogeval_v2_spec", data=shared / "data", errata=errata)
    assert f"previous level was {word}" in suite.prompt("Prob149_ece241_2013_q4")


def test_an_own_problem_with_an_official_name_is_left_alone(project, shared):
    (official,) = (shared / "data/rtllm").rglob("sequence_detector")
    own = shutil.copytree(
        official, project / "own/sequence_detector", copy_function=shutil.copyfile
    )
    (own / "design_description.txt").write_text("Module name: sequence_detector. It has rst_n.")
    config = project.write("benchmarks.yaml", "suites: {own: {kind: rtllm, path: own}}")
    right = load_suite("own", config=config).reference("sequence_detector")
    assert load_suite("own", config=config, errata=True).check("sequence_detector", right).passed
    (problem,) = open_suite("own", load_config(config, project.path), None).problems.values()
    assert problem.known_fault is None


def test_a_name_that_a_cvdp_prompt_never_gives(shared):
    suite = load_suite("cvdp", data=shared / "data", errata=True)
    assert "the top module field_extract." in suite.prompt(
        "cvdp_copilot_ethernet_packet_parser_0001"
    )
    assert "top module: one_sec_pulse." in suite.prompt("cvdp_copilot_digital_stopwatch_0001")


SIGN_AND_MAGNITUDE = """module NAME #(Q = 1, N = 8) (input [N-1:0] a, b, output [N-1:0] c);
  wire signed [N:0] x = a[N-1] ? -a[N-2:0] : a[N-2:0], y = b[N-1] ? -b[N-2:0] : b[N-2:0];
  wire signed [N:0] sum = x OPERATOR y, size = sum < 0 ? -sum : sum;
  assign c = {sum[N], size[N-2:0]};
endmodule"""


@pytest.mark.parametrize(
    ("task_id", "name", "operator"),
    [
        ("fixed_point_adder", "fixed_point_adder", "+"),
        ("fixed_point_substractor", "fixed_point_subtractor", "-"),
    ],
)
def test_a_testbench_that_drives_only_x_is_weak_until_repaired(shared, task_id, name, operator):
    plain, repaired = (load_suite("rtllm", data=shared / "data", errata=e) for e in (False, True))
    assert "drives only x" in plain._weakness(task_id) and not repaired._weakness(task_id)
    for each in "+-*":
        code = SIGN_AND_MAGNITUDE.replace("NAME", name).replace("OPERATOR", each)
        assert repaired.check(task_id, code).verdict == ("pass" if each == operator else "mismatch")
    assert repaired.check(task_id, repaired._problem(task_id).reference.code).passed


def test_a_constant_that_passes_makes_a_problem_weak_unless_it_is_right(shared):
    suite = load_suite("verilogeval_human", data=shared / "data")
    assert suite._weakness("m2014_q4d") == "a module whose outputs are constant passes"
    assert not process_judge(None).assessment(suite._problem("zero").testbench).weak
