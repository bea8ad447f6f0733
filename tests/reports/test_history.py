"""rtlbench history, and the list of what got worse."""

import csv
import json

import pytest
from harness import ONLY_STARTER, ROOT, completions

from pytest_rtlbench import evaluate
from pytest_rtlbench.reports.short_names import short_names

LINES = 60


@pytest.fixture
def runs(project, monkeypatch):
    """Each step loses three more lines of 60, too few for its own gate. The last gains one."""
    monkeypatch.setenv("RTLBENCH_CACHE", str(project.cache))
    monkeypatch.delenv("RTLBENCH_DATA", raising=False)
    for step in range(5):
        right = [n >= 3 * step and (n < LINES - 1 or step == 4) for n in range(LINES)]
        rows = [
            {"generated": f"w{n}" if ok else "no", "label": f"w{n}"} for n, ok in enumerate(right)
        ]
        saved = project.write(f"ckpt-{step}.jsonl", rows)
        evaluate(f"replay:{saved}", "rtl_repo", out=project / f"={step}", step=step * 100)
    return [f"={step}" for step in (4, 0, 1, 2, 3)]


def test_the_best_a_slow_slide_and_what_was_learned(project, runs):
    ran = project.rtlbench("history", *runs)
    assert "slow slide: the score has really fallen since =0" in ran.out
    assert "best by EM: =0, which cannot be told from =1\n" in ran.out
    assert "really worse: =2 (-10.0), =3 (-15.0), =4 (-18.3)" in ran.out and "tokens" not in ran.out
    assert "slow slide" in (project / "history.html").read_text()
    (history,) = json.loads(project.rtlbench("history", *runs, "--json").out)["suites"]
    assert [point["step"] for point in history["runs"]] == [0, 100, 200, 300, 400]
    assert (history["learned"], len(history["forgotten"])) == (["0059"], 12)
    rows = list(csv.DictReader(project.rtlbench("history", *runs, "--csv").out.splitlines()))
    assert len(rows) == 10 and rows[0]["run"] == "'=0"


def test_other_models_make_a_leaderboard_and_unlike_runs_are_kept_apart(project, example_run):
    project.pytest("reference", ONLY_STARTER, "--rtlbench-out=top")
    project.pytest("reference", ONLY_STARTER, "--rtlbench-out=slow", "--rtlbench-timeout=9")
    ran = project.rtlbench(
        "history", example_run, "top", "slow", ROOT / "tests/stored/format-1/run"
    )
    assert "starter: 2 runs on 13 problems, by score" in ran.out and "own: 1 run" in ran.out
    assert "kept apart: timeout: 30.0, then 9.0" in ran.out and "worse than the best" in ran.out
    assert "differ, and fewer give a noisier score: 1 for reference; 2 for starter_sa" in ran.out
    page = (project / "history.html").read_text()
    assert "<h1>Leaderboard" in page and "<polyline" not in page


def test_short_names():
    assert short_names(["/a/b/1/out", "/a/c/2/out"]) == {"/a/b/1/out": "1", "/a/c/2/out": "2"}
    assert list(short_names(["x/a/1", "x/b/1", "x/b/2"]).values()) == ["a/1", "b/1", "b/2"]


def test_problems_that_still_pass_once_are_named_as_worse(project, starter):
    def save(name, passes, *options):
        rows = [
            row
            for number, key in enumerate(starter.task_ids)
            for row in completions(
                key, *(starter.reference(key) if n < passes(number) else "" for n in range(10))
            )
        ]
        return project.replay(rows, ONLY_STARTER, f"--rtlbench-out={name}", *options)

    save("base", lambda _: 10)
    ran = save(
        "run",
        lambda number: 9 if number == 0 else 1 if number < 12 else 10,
        "--rtlbench-baseline=base",
    )
    assert ran.refused(
        "worse on 12 problems: detect_1001 10/10 -> 1/10 (beyond noise)", "baseline "
    )
    last = project.summary()["comparison"]["starter"]["changes"][-1]
    assert (last["task_id"], last["beyond_noise"]) == ("absolute_difference", False)
    assert "10/10 -&gt; 1/10" in (project / "run/summary.md").read_text()
