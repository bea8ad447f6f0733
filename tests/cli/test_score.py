"""`rtlbench score`, as scripts written for the upstream harnesses call it."""

import shutil

import pytest
from harness import (
    HUMAN_PROBLEMS,
    HUMAN_SAMPLES,
    RIGHT,
    WRONG,
    completions,
    majority_as_v1,
    read_rows,
)

pytestmark = pytest.mark.usefixtures("usual_cache")


def test_upstreams_example(project, shared):
    example = shared / "data/verilog-eval-v1/data/example"
    shutil.copyfile(example / "ExampleSolution.jsonl", project / "s.jsonl")
    ran = project.rtlbench("score", "s.jsonl", f"--problem_file={example}/ExampleEval.jsonl")
    assert (ran.status, ran.out) == (0, "{'pass@1': 0.5}\n")
    reference = read_rows(example / "ExampleSolution.jsonl_reference.jsonl")
    assert read_rows(project / "s.jsonl_results.jsonl") == reference


def test_rtl_repos_output(project, shared):
    path = shared / "samples/rtl-repo/gpt-3.5-turbo.jsonl"
    lines = project.rtlbench("score", "--prediction_path", path).out.splitlines()
    assert lines[-3:] == ["Total count: 1174", "Edit similarity: 61.37819", "Exact match: 33.816"]


def test_options_and_results(project):
    problem = majority_as_v1()
    project.write("p.jsonl", [problem | {"test": problem["test"].replace("repeat (", "repeat(")}])
    project.write(
        "s.jsonl", completions("majority3", RIGHT, "endmodule", "x", "assign y = q;" + WRONG)
    )
    options = ["--k=1,4,5", "--n_workers=2", "--timeout=9", "--clean_up", "--unit_test"]
    ran = project.rtlbench("score", "s.jsonl", "--problem_file=p.jsonl", *options)
    assert ran.out == "{'pass@1': 0.25, 'pass@4': 1.0}\n"
    assert [row["result"] for row in read_rows(project / "s.jsonl_results.jsonl")] == [
        "passed",
        "failed: 99 out of 100 samples.",
        "failed: syntax error.",
        "failed: compile error.",
    ]


def test_a_problem_that_was_not_attempted(project):
    project.write("p.jsonl", [majority_as_v1()])
    project.write("s.jsonl", "")
    ran = project.rtlbench("score", "s.jsonl", "--problem_file=p.jsonl")
    assert ran.refused("not attempted", "majority3")


@pytest.mark.slow
def test_mismatch_counts_are_upstreams(project, shared):
    theirs = read_rows(shared / HUMAN_SAMPLES)
    theirs = list({row["task_id"]: row for row in theirs}.values())
    project.write("s.jsonl", theirs)
    project.rtlbench("score", "s.jsonl", shared / HUMAN_PROBLEMS)
    rows = read_rows(project / "s.jsonl_results.jsonl")
    assert [row["result"] for row in rows] == [row["upstream_result"] for row in theirs]
