import shutil

import pytest
from harness import ROOT, STARTER, completions

PROBLEM = "problems/credit_counter"
OWN = "--rtlbench-suite=own"


@pytest.fixture(autouse=True)
def example(project):
    shutil.copytree(ROOT / "examples/own_problems", project.path, dirs_exist_ok=True)


def test_the_worked_example(project):
    ran = project.pytest("replay:samples.jsonl", "--rtlbench-out=run", "--rtlbench-deep", "-n", "1")
    assert ran.status == 0 and "gate PASSED: own pass@1 = 50.00" in ran.out
    assert project.metrics("own") == {"pass@1": 50, "deep_pass@1": 50}
    assert "follows_random_traffic: cycle " in project.samples()[1]["message"]


def test_the_example_in_a_subfolder_of_a_project_keeps_its_suite_and_gate(project):
    (project / "pytest.ini").unlink()
    project.write("../pyproject.toml", "[tool.pytest.ini_options]\n")
    ran = project.pytest("replay:samples.jsonl")
    assert f"rootdir: {project.path.parent}\n" in ran.out
    assert "gate PASSED: own pass@1 = 50.00" in ran.out


def test_a_file_that_the_one_in_the_rootdir_hides_is_named(project):
    project.write("../pyproject.toml", "[tool.pytest.ini_options]\n")
    above = project.write("../benchmarks.yaml", "gates: []").resolve()
    assert "gate PASSED: own pass@1 = 50.00" in project.pytest("replay:samples.jsonl").out

    (project / "pytest.ini").unlink()
    notice = f"{project / 'benchmarks.yaml'} is not used, since {above} comes first"
    assert project.pytest("reference", "--rtlbench-suite=own").refused(notice)
    ran = project.pytest("replay:samples.jsonl", "--rtlbench-config=benchmarks.yaml")
    assert ran.status == 0 and "is not used" not in ran.text


def test_forging_hanging_and_file_access(project):
    right = (project / PROBLEM / "reference.sv").read_text()
    extras = {
        "initial $finish;": "rejected",
        "initial #500 $finish;": "rejected",
        "initial force take = 0;": "rejected",
        'int f = $fopen("rtlbench-results.xml", "w");': "rejected",
        "reg x = 0; always @(x, clk) x <= ~x;": "timeout",
        'initial $display("hello");': "pass",
    }
    codes = [right.replace("endmodule", f"{extra}\nendmodule") for extra in extras]
    project.replay(completions("credit_counter", *codes), OWN, "--rtlbench-out=run")
    assert [row["verdict"] for row in project.samples()] == list(extras.values())
    project.assert_nothing_is_left()


@pytest.mark.parametrize(
    ("module", "words"),
    [
        ("import cocotb\n@cocotb.test(skip=True)\nasync def later(dut): pass", "later was skipped"),
        ("import cocotb", "No tests were discovered"),
        ("import nowhere", "No module named 'nowhere'"),
    ],
)
def test_tests_that_do_not_run_are_an_error_and_no_pass(project, module, words):
    project.write(f"{PROBLEM}/test_credit_counter.py", module)
    assert project.pytest("reference", OWN).refused("1 error", words)


def test_a_missing_part_is_named(project):
    (project / PROBLEM / "description.md").unlink()
    assert project.pytest("reference", OWN).refused("has no description.md")


def test_files_in_verilogeval_v2s_layout(project):
    for path in STARTER.glob("designs/parity8_*"):
        project.write(f"v2/{path.name}", path.read_text().replace("\n", "\r\n"))
    project.write("benchmarks.yaml", "suites: {own: {kind: verilogeval_v2, path: v2}}")
    ran = project.pytest("reference", OWN)
    assert ran.status == 0 and "own: 1 problem, 1 sample (own suite" in ran.out
