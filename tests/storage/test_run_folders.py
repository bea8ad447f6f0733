"""Run folders, those of earlier releases included."""

import json
import shutil

import pytest
from harness import ALLOW, ONLY_MAJORITY, ROOT

pytestmark = pytest.mark.usefixtures("usual_cache")


def test_a_run_folder_replays_to_the_same_scores(project, example_run):
    project.pytest(f"replay:{example_run}", "--rtlbench-out=run")
    assert project.samples() == project.samples(example_run) and len(project.samples()) == 38


def test_a_used_folder_is_never_overwritten(project):
    kept = project.write("run/notes.txt", "mine")
    ran = project.pytest("reference", *ONLY_MAJORITY, "--rtlbench-out=run")
    assert ran.refused("already exists") and list(kept.parent.iterdir()) == [kept]


def test_a_folder_of_format_1_still_opens(project):
    shutil.copytree(ROOT / "tests/stored/format-1", project.path, dirs_exist_ok=True)
    assert project.rtlbench("report", "run").status == 0
    compared = project.rtlbench("compare", "run", "run", ALLOW)
    assert compared.status == 0 and "own pass@1 = 50.00 against" in compared.out, compared.text
    # benchmarks.yaml has a floor for the suite that this leaves out.
    config = (project / "benchmarks.yaml").read_text()
    project.write("benchmarks.yaml", config.partition("gates:")[0])
    summary = project.evaluate("replay:run", "built", baseline="run", allow_inconclusive=True)
    assert summary["suites"]["built"]["metrics"] == project.metrics("built")
    assert [gate["passed"] for gate in summary["gates"]] == [True, True]


# Its cocotb test is run many times.
@pytest.mark.slow
def test_a_folder_of_format_1_is_judged_again_to_the_same_scores(project):
    shutil.copytree(ROOT / "tests/stored/format-1", project.path, dirs_exist_ok=True)
    ran = project.pytest("replay:run", "--rtlbench-baseline=run", "--rtlbench-out=again", ALLOW)
    assert ran.status == 0, ran.text
    for suite in ("built", "own"):
        assert project.metrics(suite, "again") == project.metrics(suite)
    assert project.rtlbench("report", "run").status == 0


def test_a_newer_format_gets_a_clear_message(project):
    project.write("later/summary.json", json.dumps({"format": 2, "suites": []}))
    assert project.rtlbench("report", "later").refused("format 2", "Upgrade")
    assert project.pytest("reference", "--rtlbench-baseline=later").refused("format 2")


@pytest.mark.slow
def test_a_folder_with_checks_tags_and_turns_is_still_a_baseline(project):
    shutil.copytree(ROOT / "tests/stored/format-1-0ecf237", project.path, dirs_exist_ok=True)
    options = ["suite=own", "samples=2", "turns=2", "deep", "formal", "synth", "step=200"]
    options = [f"--rtlbench-{option}" for option in [*options, "baseline=run", "out=again"]]
    ran = project.pytest("python:agent:ask", *options, ALLOW)
    assert ran.status == 0 and "4 stored answers again" in ran.out, ran.text
    assert project.metrics("own", "again") == project.metrics("own")
    old, new = (project.summary(folder)["suites"]["own"] for folder in ("run", "again"))
    assert old["tags"] == new["tags"] and old.keys() <= new.keys()
    assert project.rtlbench("report", "run").status == 0
    assert "Turn" in (project / "run/report.html").read_text()
    assert project.rtlbench("history", "run", "again").status == 0
