import pytest
from harness import ONLY_MAJORITY, RIGHT, SAVED, WRONG, completions, properties

pytestmark = pytest.mark.usefixtures("usual_cache")


@pytest.mark.parametrize(
    ("arguments", "lines", "in_full"),
    [
        ([], 5, 0),
        (["-n", "1"], 5, 0),
        (["--tb=no"], 5, 0),
        (["-ra"], 7, 0),
        (["--tb=short"], 7, 7),
        (["-v"], 14, 7),
        (["-p", "no:terminal"], 0, 0),
    ],
)
def test_only_the_first_misses_get_a_line_unless_more_is_asked_for(
    project, arguments, lines, in_full
):
    ran = project.replay([{"generated": "wire a;", "label": "reg b;"}] * 7, *arguments)
    assert ran.status == 1 and "Traceback" not in ran.text, ran.text
    assert ran.out.count("not an exact match") == lines
    assert ran.out.count("predicted: wire a;") == in_full
    assert ("and 2 more" in ran.out) == (lines == 5) and ("7 failed" in ran.out) == bool(lines)


@pytest.mark.parametrize(("arguments", "in_full"), [([], 0), (["--tb=short"], 4), (["-v"], 4)])
def test_a_run_with_a_gate_shows_its_misses_in_the_same_way(project, arguments, in_full):
    ran = project.pytest(SAVED, "--rtlbench-min=starter:pass@1=40", *arguments)
    assert ran.out.count("  predicted: ") == in_full and ("and 1 more" in ran.out) == (not in_full)


@pytest.mark.parametrize("arguments", [[], ["--tb=no", "-rN"]])
def test_a_fault_always_shows(project, arguments):
    project.write("agent.py", "def ask(prompt): raise OSError('no GPU')")
    assert project.pytest("python:agent:ask", *ONLY_MAJORITY, *arguments).refused("OSError: no GPU")


def test_the_log_ends_with_the_gates_and_fits_the_terminal(project, example_run):
    project.env["COLUMNS"] = "60"
    ran = project.pytest(SAVED, f"--rtlbench-baseline={example_run}")
    compared = project.rtlbench("compare", example_run, example_run)
    for log in (ran.out.partition("[100%]")[2], compared.out):
        # A word is never broken, and a path may be a long one.
        assert max(len(line) for line in log.splitlines() if "/" not in line) <= 60
        assert log.count("gate INCONCLUSIVE") == 3 and "--rtlbench-detect=" in log
    assert "FAILURES" not in ran.out and ran.out.rindex("gate ") > ran.out.rindex("verdicts: ")


def test_junit_has_each_figure_in_a_name_and_as_a_property(project, example_run):
    project.pytest(SAVED, f"--rtlbench-baseline={example_run}", "--junitxml=out.xml")
    junit = project.junit()
    assert junit.find("testcase[@classname='rtlbench_scores']").get("name") == (
        "score[starter pass@1 = 42.31 [31.0, 53.7], baseline 42.31 [31.0, 53.7], change +0.00 "
        "[-24.71, +24.71] (bundled example problems, not an official set)]"
    )
    expected = {"low": 31.0, "high": 53.7, "baseline": 42.3, "baseline.low": 31.0}
    expected |= {"change": 0, "change.low": -24.7, "change.high": 24.7}
    found = properties(junit)
    assert {
        key: round(float(found[f"rtlbench.starter.pass@1.{key}"]), 1) for key in expected
    } == expected


def test_strict_junit_has_no_properties_in_test_cases(project):
    options = ["--rtlbench-min=starter:pass@1=40", "--junitxml=out.xml", "--rtlbench-strict-junit"]
    project.pytest(SAVED, *options, "-n", "1")
    junit = project.junit()
    assert len(junit.findall("testcase")) == 29 and not junit.findall("testcase/properties")
    assert "rtlbench.starter.pass@1" in properties(junit)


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
    assert (junit.get("tests"), junit.get("failures"), junit.get("errors")) == ("28", "6", "0")
    assert float(properties(junit)["rtlbench.starter.pass@1"]) == pytest.approx(100 * 11 / 26)
    parity = properties(junit.find("testcase[@name='test_design[parity8]']"))
    assert parity == {"pass@1": "50.0", "samples": "2", "passed": "1"}


def test_a_mismatch_shows_time_inputs_and_both_outputs(project):
    ran = project.replay(
        completions("majority3", "assign y = a & b | c;endmodule"), *ONLY_MAJORITY, "-v"
    )
    assert "first mismatch at time " in ran.out
    assert "inputs:   a=0 b=0 c=1\n  expected: y=0\n  actual:   y=1" in ran.out


def test_a_compile_error_points_at_the_candidates_own_line(project):
    ran = project.replay(
        completions("majority3", "\n\nassign y = d;\nendmodule"), *ONLY_MAJORITY, "-v"
    )
    assert "design.sv:3: error: Unable to bind" in ran.out and "3 | assign y = d;" in ran.out


def test_a_line_shows_expected_and_predicted(project):
    ran = project.replay([{"generated": "assign x = 1;", "label": "assign x = 0;\r"}], "-v")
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
    ran = project.pytest("replay:<b>|*.jsonl", "-v", "--junitxml=out.xml", "--rtlbench-out=run")
    assert not set("\x1b\x00\x07\u202e") & set(ran.out) and r"\x1b[2J" in ran.out
    assert "</failure>]]><script>" in project.junit().find("testcase/failure").text
    step = (project / "step.md").read_text()
    assert step.startswith("before\n") and r"&lt;b&gt;\|\*" in step and "| all | 0.00" in step
