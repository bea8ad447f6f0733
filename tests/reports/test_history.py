"""rtlbench history, and the list of what got worse."""

import csv
import json

import pytest
from harness import (
    MAJORITY,
    ONLY_STARTER,
    RIGHT,
    ROOT,
    WRONG,
    WRONG_LATE,
    completions,
)

from pytest_rtlbench.gates.history import histories
from pytest_rtlbench.reports.history import cautions
from pytest_rtlbench.reports.short_names import short_names
from pytest_rtlbench.storage.reader import RunFolder

pytestmark = pytest.mark.usefixtures("usual_cache")

LINES = 60


@pytest.fixture
def runs(project):
    """Each step loses three more lines of 60, too few for its own gate. The last gains one."""
    # It must hold no copy of RTL-Repo, to whose rows these would be matched.
    project.use_cache(project.path.parent / "empty")
    for step in range(5):
        right = [n >= 3 * step and (n < LINES - 1 or step == 4) for n in range(LINES)]
        rows = [
            {"generated": f"w{n}" if ok else "no", "label": f"w{n}"} for n, ok in enumerate(right)
        ]
        saved = project.write(f"ckpt-{step}.jsonl", rows)
        project.evaluate(f"replay:{saved}", "rtl_repo", out=project / f"={step}", step=step * 100)
    return [f"={step}" for step in (4, 0, 1, 2, 3)]


def test_the_best_a_slow_slide_and_what_was_learned(project, runs):
    ran = project.rtlbench("history", *runs)
    assert "slow slide: the score has really fallen since =0" in ran.out
    assert "best by EM: =0, which cannot be told from =1\n" in ran.out
    assert "really worse: =2 (-10.0), =3 (-15.0), =4 (-18.3)" in ran.out and "tokens" not in ran.out
    page = (project / "history.html").read_text()
    assert "slow slide" in page and "<polyline" in page
    (history,) = json.loads(project.rtlbench("history", *runs, "--json").out)["suites"]
    assert [point["step"] for point in history["runs"]] == [0, 100, 200, 300, 400]
    assert (history["learned"], len(history["forgotten"])) == (["0059"], 12)
    rows = list(csv.DictReader(project.rtlbench("history", *runs, "--csv").out.splitlines()))
    assert len(rows) == 10 and rows[0]["run"] == "'=0"


def test_other_models_make_a_leaderboard_and_unlike_runs_are_kept_apart(project, example_run):
    project.evaluate("reference", "starter", out="top")
    project.evaluate("reference", "starter", out="slow", timeout=9)
    ran = project.rtlbench(
        "history", example_run, "top", "slow", ROOT / "tests/stored/format-1/run"
    )
    assert "starter: 2 runs on 13 problems, by score" in ran.out and "own: 1 run" in ran.out
    assert "kept apart: timeout: 30.0, then 9.0" in ran.out and "worse than the best" in ran.out
    assert "differ, and fewer give a noisier score: 1 for reference; 2 for starter_sa" in ran.out
    page = (project / "history.html").read_text()
    assert "<h1>Leaderboard" in page and "<polyline" not in page


def majority(project, name, code, **options):
    saved = project.write(f"{name}.jsonl", completions("majority3", code))
    project.evaluate(f"replay:{saved}", **MAJORITY, out=f"runs/{name}", **options)
    return f"runs/{name}"


def test_a_collapse_a_further_check_and_too_few_problems_are_all_said(project):
    runs = [
        majority(project, name, code, deep=True, step=step)
        for step, (name, code) in enumerate(
            {"late": WRONG_LATE, "fine": RIGHT, "bad": WRONG}.items()
        )
    ]
    out = project.rtlbench("history", *runs).out
    assert "best by pass@1: fine, which cannot be told from late\n" in out
    assert "really worse: bad (-100.0)\n  really worse by deep_pass@1: late (-100.0)\n" in out
    assert "too small to tell: for late, a drop of under 100.0 points" in out
    assert "(subset: 1 of 13)" in out


@pytest.mark.parametrize(
    ("models", "steps", "order"),
    [
        (["out/checkpoint-5", "out/checkpoint-10"], [None, None], "time"),
        (["global_step_5.jsonl", "global_step_10.jsonl"], [None, None], "time"),
        (["phi3", "phi4"], [None, None], "score"),
        (["lora", "full"], [5, 5], "score"),
        (["lora", "lora"], [5, 5], "step"),
        (["base", "tuned"], [None, 5], "score"),
    ],
)
def test_only_one_training_is_joined_by_a_line(example_run, models, steps, order):
    runs = {model + str(n): RunFolder(example_run).scored for n, model in enumerate(models)}
    for run, model, step in zip(runs.values(), models, steps, strict=True):
        run.summary.model, run.summary.step = model, step
    history = histories(runs)[0]
    assert history.ordered_by == order
    is_said = "not ordered by step, since there is none for base" in " ".join(cautions(history))
    assert is_said == (steps == [None, 5])


def test_what_else_lies_among_the_runs(project):
    majority(project, "a", RIGHT, step=7)
    project.evaluate("replay:runs/a", **MAJORITY, out="runs/again")
    (project / "runs/latest").symlink_to("again")
    project.write("runs/train.log", "loss 0.1")
    ran = project.rtlbench("history", "--json", *sorted((project / "runs").iterdir()))
    found = json.loads(ran.out)
    assert [point["step"] for point in found["suites"][0]["runs"]] == [7, 7]
    assert "train.log is left out, since it is not a run folder" in found["left_out"][0]
    assert project.rtlbench("history", "runs/a", "runs/typo").refused("typo is not a run folder")


def test_short_names():
    assert short_names(["/a/b/1/out", "/a/c/2/out"]) == {"/a/b/1/out": "b/1", "/a/c/2/out": "c/2"}
    assert list(short_names(["/a/old/out", "/a/new/out"]).values()) == ["old", "new"]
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
