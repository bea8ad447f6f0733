import pytest
from harness import ONLY_MAJORITY, RIGHT, SAVED, WRONG, completions, properties


@pytest.mark.parametrize(
    ("ci", "arguments", "times"),
    [
        ("", [], 1),
        ("true", [], 1),
        ("true", ["-n", "2"], 1),
        ("true", ["--tb=no"], 1),
        ("true", ["-vv"], 2),
        ("true", ["-p", "no:terminal"], 0),
    ],
)
def test_a_miss_is_explained_once_unless_more_is_asked_for(project, ci, arguments, times):
    project.env["CI"] = ci
    ran = project.replay([{"generated": "wire a;", "label": "reg b;"}], *arguments)
    assert ran.status == 1 and ran.out.count("predicted: wire a;") == times


def test_a_users_own_failure_is_summarised_as_without_the_plugin(project):
    project.write("test_own.py", "def test_own():\n    raise ValueError('first\\nsecond')\n")
    ran = project.pytest("reference", "--rtlbench-suite=starter_repo", "test_own.py")
    assert "FAILED test_own.py::test_own - ValueError: first\nsecond\n" in ran.out


@pytest.mark.parametrize("workers", ["0", "2"])
def test_terminal_junit_and_folder_agree(project, workers):
    ran = project.pytest(SAVED, "-n", workers, "--junitxml=out.xml", "--rtlbench-out=run")
    assert ran.status == 1 and "Traceback" not in ran.text

    last = ran.out.rpartition("== rtlbench: ")[2]
    assert "FAILED" not in last and "pass@5" not in last
    for line in (
        "starter: 13 problems, 26 samples (bundled example problems, not an official set)",
        "pass@1 42.31 [",
        "verdicts: pass 11, mismatch 10, syntax_error 2, compile_error 2, no_code 1",
        "wire assigned as a reg 1",
        "EM 66.67 [",
        "ctx_2k",
    ):
        assert line in last

    summary = project.summary()
    assert (summary["format"], summary["complete"]) == (1, True)
    assert project.metrics("starter") == {"pass@1": pytest.approx(100 * 11 / 26)}
    assert project.metrics("starter_repo") == pytest.approx({"em": 200 / 3, "es": 1088 / 12})
    rows = project.samples()
    assert len(rows) == 38 and sum(row["passed"] for row in rows) == 11 + 8
    assert {"suite", "task_id", "sample", "completion", "passed", "verdict"} <= set(rows[0])
    assert (project / "run/report.html").exists()

    junit = project.junit()
    assert (junit.get("tests"), junit.get("failures"), junit.get("errors")) == ("25", "6", "0")
    assert float(properties(junit)["rtlbench.starter.pass@1"]) == pytest.approx(100 * 11 / 26)
    parity = properties(junit.find("testcase[@name='test_design[parity8]']"))
    assert parity == {"pass@1": "50.0", "samples": "2", "passed": "1"}


def test_a_mismatch_shows_time_inputs_and_both_outputs(project):
    ran = project.replay(completions("majority3", "assign y = a & b | c;endmodule"), *ONLY_MAJORITY)
    assert "first mismatch at time " in ran.out
    assert "inputs:   a=0 b=0 c=1\n  expected: y=0\n  actual:   y=1" in ran.out


def test_a_compile_error_points_at_the_candidates_own_line(project):
    ran = project.replay(completions("majority3", "\n\nassign y = d;\nendmodule"), *ONLY_MAJORITY)
    assert "design.sv:3: error: Unable to bind" in ran.out and "3 | assign y = d;" in ran.out


def test_a_line_shows_expected_and_predicted(project):
    ran = project.replay([{"generated": "assign x = 1;", "label": "assign x = 0;\r"}])
    assert "expected:  assign x = 0;\n  predicted: assign x = 1;" in ran.out
    assert "labels taken from the file" in ran.out


def test_the_unbiased_estimate_and_its_k(project):
    rows = completions("majority3", RIGHT, RIGHT, WRONG, WRONG, WRONG)
    ran = project.replay(rows, *ONLY_MAJORITY, "--rtlbench-k=1,2,5,6", "--rtlbench-out=run")
    assert ran.status == 0
    assert project.metrics("starter") == pytest.approx({"pass@1": 40, "pass@2": 70, "pass@5": 100})


def test_model_text_stays_text(project):
    hostile = "\x1b[2J\x00\x07</failure>]]><script>\u202e\ud800"
    project.env["GITHUB_STEP_SUMMARY"] = str(project.write("step.md", "before\n"))
    project.write("<b>|*.jsonl", [{"generated": hostile, "label": "x"}])
    ran = project.pytest("replay:<b>|*.jsonl", "--junitxml=out.xml", "--rtlbench-out=run")
    assert not set("\x1b\x00\x07\u202e") & set(ran.out) and r"\x1b[2J" in ran.out
    assert "</failure>]]><script>" in project.junit().find("testcase/failure").text
    step = (project / "step.md").read_text()
    assert step.startswith("before\n") and r"&lt;b&gt;\|\*" in step and "| all | 0.00" in step
