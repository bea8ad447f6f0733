import shutil

import pytest
from harness import RIGHT, ROOT, STARTER, WRONG, completions, majority_as_v1, read_rows

from pytest_rtlbench import RtlbenchError, load_suite

pytestmark = pytest.mark.usefixtures("usual_cache")

PROBLEM = "problems/credit_counter"
OWN = "--rtlbench-suite=own"


@pytest.fixture(autouse=True)
def example(project):
    shutil.copytree(ROOT / "examples/own_problems", project.path, dirs_exist_ok=True)


@pytest.fixture
def own(project):
    return load_suite("own", config=project / "benchmarks.yaml")


def test_the_examples_samples(project, own):
    right, wrong = (row["completion"] for row in read_rows(project / "samples.jsonl"))
    assert own.check("credit_counter", right, deep=True).passed
    assert "follows_random_traffic: cycle " in own.check("credit_counter", wrong).message


# A whole run first tries the cocotb test on many designs that it should fail.
@pytest.mark.slow
def test_the_worked_example(project):
    ran = project.pytest("replay:samples.jsonl", "--rtlbench-out=run", "--rtlbench-deep", "-n", "1")
    assert ran.status == 0 and "gate PASSED: own pass@1 = 50.00" in ran.out
    assert project.metrics("own") == {"pass@1": 50, "deep_pass@1": 50}
    assert "follows_random_traffic: cycle " in project.samples()[1]["message"]


@pytest.fixture
def quick_problem(project):
    """Gives the example a problem that needs no cocotb, which takes a second to start."""
    config = (project / "benchmarks.yaml").read_text()
    config = config.replace("cocotb", "verilogeval_v1").replace("problems", "problems.jsonl")
    project.write("benchmarks.yaml", config)
    project.write("problems.jsonl", [majority_as_v1()])
    project.write("samples.jsonl", completions("majority3", RIGHT, WRONG))


def test_the_example_in_a_subfolder_of_a_project_keeps_its_suite_and_gate(project, quick_problem):
    (project / "pytest.ini").unlink()
    project.write("../pyproject.toml", "[tool.pytest.ini_options]\n")
    ran = project.pytest("replay:samples.jsonl")
    assert f"rootdir: {project.path.parent}\n" in ran.out
    assert "gate PASSED: own pass@1 = 50.00" in ran.out


def test_a_file_that_the_one_in_the_rootdir_hides_is_named(project, quick_problem):
    project.write("../pyproject.toml", "[tool.pytest.ini_options]\n")
    above = project.write("../benchmarks.yaml", "gates: []").resolve()
    assert "gate PASSED: own pass@1 = 50.00" in project.pytest("replay:samples.jsonl").out

    (project / "pytest.ini").unlink()
    notice = f"{project / 'benchmarks.yaml'} is not used, since {above} comes first"
    assert project.pytest("reference", "--rtlbench-suite=own").refused(notice)
    ran = project.pytest("replay:samples.jsonl", "--rtlbench-config=benchmarks.yaml")
    assert ran.status == 0 and "is not used" not in ran.text


EXTRAS = {
    "initial $finish;": "rejected",
    "initial #500 $finish;": "rejected",
    "initial force take = 0;": "rejected",
    'int f = $fopen("rtlbench-results.xml", "w");': "rejected",
    "reg x = 0; always @(x, clk) x <= ~x;": "timeout",
    'initial $display("hello");': "pass",
}


def reference_with(project, extra):
    right = (project / PROBLEM / "reference.sv").read_text()
    return right.replace("endmodule", f"{extra}\nendmodule")


@pytest.mark.parametrize(("extra", "verdict"), EXTRAS.items())
def test_forging_hanging_and_file_access(project, own, extra, verdict):
    result = own.check("credit_counter", reference_with(project, extra), extract=False)
    assert result.verdict == verdict, result


@pytest.mark.slow
def test_a_run_of_such_designs_leaves_nothing(project):
    codes = [reference_with(project, extra) for extra in EXTRAS]
    project.replay(completions("credit_counter", *codes), OWN, "--rtlbench-out=run")
    assert [row["verdict"] for row in project.samples()] == list(EXTRAS.values())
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
    own = load_suite("own", config=project / "benchmarks.yaml")
    with pytest.raises(RtlbenchError, match=words):
        own.check("credit_counter", own.reference("credit_counter"))


def test_a_run_counts_such_a_test_as_an_error(project):
    project.write(f"{PROBLEM}/test_credit_counter.py", "import nowhere")
    assert project.pytest("reference", OWN).refused("1 error", "No module named 'nowhere'")


def test_a_missing_part_is_named(project):
    (project / PROBLEM / "description.md").unlink()
    assert project.pytest("reference", OWN).refused("has no description.md")


def test_files_in_verilogeval_v2s_layout(project):
    for path in STARTER.glob("designs/parity8_*"):
        project.write(f"v2/{path.name}", path.read_text().replace("\n", "\r\n"))
    project.write("benchmarks.yaml", "suites: {own: {kind: verilogeval_v2, path: v2}}")
    ran = project.pytest("reference", OWN)
    assert ran.status == 0 and "own: 1 problem, 1 sample (own suite" in ran.out
