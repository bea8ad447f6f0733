"""What earlier releases stored, as it is read today."""

import json

import pytest
from harness import ROOT

from pytest_rtlbench import load_suite
from pytest_rtlbench.storage.format import summary_from_json, summary_to_json
from pytest_rtlbench.storage.reader import read_summary

STORED = ROOT / "tests/stored"


def first_release(**changes):
    content = json.loads((STORED / "format-1/run/summary.json").read_text())
    return summary_from_json(content | changes, "summary.json")


def test_what_the_first_release_could_not_record_is_known_and_never_written():
    summary = first_release()
    assert summary.suites_were_named and summary.suites["own"].unrecorded == ("causes",)
    assert "unrecorded" not in summary_to_json(summary)["suites"]["own"]
    assert read_summary(STORED / "format-1-0ecf237/run").suites["own"].unrecorded == ()


def test_its_replays_did_not_name_their_suites():
    assert not first_release(model="replay:samples.jsonl").suites_were_named


def test_its_gates_gain_the_third_state():
    gate = {
        "name": "own pass@1",
        "suite": "own",
        "metric": "pass@1",
        "kind": "baseline",
        "message": "own pass@1",
    }
    undecided = gate | {"passed": True, "message": "Too small to tell"}
    summary = first_release(gates=[gate | {"passed": True}, gate | {"passed": False}, undecided])
    assert [each.status for each in summary.gates] == ["passed", "failed", "inconclusive"]


@pytest.mark.parametrize("release", ["format-1", "format-1-0ecf237"])
def test_problem_folders_keep_the_digest_that_was_stored(release):
    suite = load_suite("own", config=STORED / release / "benchmarks.yaml")._suite
    assert suite.digest == read_summary(STORED / release / "run").suites["own"].setup.data


MODULE = '`include "w.svh"\nmodule m(output [`W:0] y);\n{}assign y = 1;\n{}endmodule\n'
WITH_A_GAP = {"m.sv": MODULE.format("// rtlbench: the gap begins\n", "// rtlbench: the gap ends\n")}
WITH_A_CHECKER = {
    "m.sv": MODULE.format("", ""),
    "tb.sv": "module tb; wire [3:0] y; m dut(y); check c(y); endmodule\n",
    "lib/check.sv": "module check(input [3:0] y); endmodule\n",
}


@pytest.mark.parametrize(
    ("files", "digest"), [(WITH_A_GAP, "a9066c884fa7b518"), (WITH_A_CHECKER, "070070d2530eb3b7")]
)
def test_a_folder_that_is_posed_otherwise_has_the_digest_of_release_0_2(one_problem, files, digest):
    suite = one_problem(files | {"w.svh": "`define W 3\n", "problem.yaml": "top: m\n"})
    assert suite._suite.digest[:16] == digest
