"""No command writes over a file that is not its own earlier output."""

import shutil

import pytest
from harness import RIGHT, completions, majority_as_v1

pytestmark = pytest.mark.usefixtures("usual_cache")


@pytest.fixture
def runs(project, example_run):
    for name in ("a", "b"):
        shutil.copytree(example_run, project / name)
    project.write("notes.html", "<title>My notes</title>")


@pytest.mark.parametrize("target", ["b/summary.json", "b/report.html", "notes.html"])
@pytest.mark.parametrize(
    "command", ["history a", "report a", "export starter", "overlap a/samples.jsonl"]
)
def test_another_file_is_kept(project, runs, command, target):
    before = (project / target).read_bytes()
    assert project.rtlbench(*command.split(), f"--out={target}").refused(f"{target} already exists")
    assert (project / target).read_bytes() == before


def test_a_page_replaces_only_one_of_its_kind(project, runs):
    for _ in range(2):
        assert project.rtlbench("history", "a", "b").status == 0
        assert project.rtlbench("report", "a", "--out=page.html").status == 0
        assert project.rtlbench("report", "a", "--out=a/report.html").status == 0
    assert project.rtlbench("history", "a", "--out=page.html").refused("not an earlier history")
    assert project.rtlbench("report", "a", "--out=history.html").refused("not an earlier report")
    project.write("history.html", "mine")
    assert project.rtlbench("history", "a").refused("history.html already exists")


def test_score_replaces_only_earlier_results(project):
    project.write("p.jsonl", [majority_as_v1()])
    project.write("s.jsonl", completions("majority3", RIGHT))
    for _ in range(2):
        assert project.rtlbench("score", "s.jsonl", "p.jsonl").status == 0
    project.write("s.jsonl_results.jsonl", "my notes")
    assert project.rtlbench("score", "s.jsonl", "p.jsonl").refused("holds no earlier results")
