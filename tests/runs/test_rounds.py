"""--rtlbench-samples=auto, and topping a run up, from the command line to the run folder."""

import json
import re
import shutil
import threading
from collections import Counter
from contextlib import closing

import pytest
from checkpoints import DESIGNS, LINES, PROBLEMS, CheckpointServer, usual_rate, write_suites
from harness import Project, properties, read_rows
from loopback import Server, failure

from pytest_rtlbench import evaluate

BOTH = "--rtlbench-suite=designs,lines"
GATED = ("--rtlbench-baseline=old", "--rtlbench-out=run")
TOP_UP = ("--rtlbench-resume", "--rtlbench-samples=4")


@pytest.fixture(scope="module")
def baseline(tmp_path_factory, icarus):
    with closing(Project(tmp_path_factory.mktemp("rounds").resolve(), icarus)) as made:
        write_suites(made)
        with Server(CheckpointServer()) as server:
            made.pytest(
                "tuned", server.endpoint, BOTH, "--rtlbench-samples=6", "--rtlbench-out=old"
            )
    return made.path


@pytest.fixture
def model(project, serve, baseline):
    """A server with a new checkpoint that is as good as the baseline's."""
    shutil.copytree(baseline, project.path, dirs_exist_ok=True)
    model = CheckpointServer()
    model.load("new")
    model.server = serve(model)
    model.run = lambda *options: project.pytest("tuned", model.server.endpoint, *options)
    return model


def counts(rows):
    return Counter(row["task_id"] for row in rows)


def test_an_equal_model_passes_on_few_samples_and_every_output_says_so(project, model):
    ran = model.run(BOTH, *GATED, "--junitxml=out.xml")
    assert ran.status == 0 and ran.out.count("gate PASSED") == 3, ran.text
    summary = project.summary()
    designs, lines = summary["suites"]["designs"], summary["suites"]["lines"]
    assert summary["complete"] and designs["stopped_early"] and lines["stopped_early"]
    assert designs["problems"] == PROBLEMS and designs["samples"] < 4 * PROBLEMS
    in_a_repository = Counter(row["repo"] for row in project.samples() if row["suite"] == "lines")
    assert set(in_a_repository.values()) == {4} and lines["problems"] < 320

    most, took = (
        [int(number.replace(",", "")) for number in re.search(pattern, ran.out).groups()]
        for pattern in (
            r"in rounds, with at most (\S+) requests and about (\S+) prompt tokens",
            r"the run took (\S+) requests and (?:about )?(\S+) prompt tokens",
        )
    )
    assert len(project.samples()) <= len(model.server.posted) <= took[0] < most[0]
    assert took[1] < most[1] and took[0] == summary["cost"]["requests"]

    for text in (
        ran.out,
        *((project / f).read_text() for f in ("run/summary.md", "run/report.html")),
    ):
        assert text.count("STOPPED EARLY") == 2
    junit = project.junit()
    assert properties(junit)["rtlbench.designs.stopped_early"] == "true"
    assert "STOPPED EARLY" in junit.find("testcase[@classname='rtlbench_scores']").get("name")
    compared = project.rtlbench("compare", "old", "run", "--json")
    assert compared.status == 0 and json.loads(compared.out)["gates"] == summary["gates"]
    assert project.pytest("replay:run", "--rtlbench-baseline=old").out.count("STOPPED EARLY") == 2


def test_a_run_that_stopped_early_is_no_baseline_until_it_is_topped_up(project, model):
    model.run(BOTH, *GATED)
    assert project.rtlbench("compare", "run", "old").refused("the baseline stopped early")
    history = json.loads(project.rtlbench("history", "old", "run", "--json").out)["suites"]
    apart = {each["runs"][0]["run"]: each["kept_apart"] for each in history}
    assert len(history) == 4 and apart["old"] is None and "stopped early" in apart["run"]
    assert model.run(BOTH, *GATED, "--rtlbench-resume").refused("that run is finished")

    saved = {row["seed"] for row in read_rows(project / "run/replies.jsonl")}
    asked = len(model.server.posted)
    ran = model.run(BOTH, *GATED, *TOP_UP)
    assert ran.status == 0 and "STOPPED EARLY" not in ran.out, ran.text
    assert not saved & {body["seed"] for body in model.server.posted[asked:]}
    model.run(BOTH, "--rtlbench-samples=4", "--rtlbench-out=whole")
    assert project.samples() == project.samples("whole")
    assert project.rtlbench("compare", "run", "old").status == 0
    assert model.run(BOTH, *GATED, *TOP_UP).refused("that run is finished")
    fewer = model.run(BOTH, *GATED, "--rtlbench-resume", "--rtlbench-samples=3")
    assert fewer.refused("samples: 4, then 3")


def test_a_top_up_by_another_model_is_not_kept(project, model):
    model.run(DESIGNS, *GATED)
    files = {path: path.read_bytes() for path in (project / "run").iterdir()}
    model.load("worse", lambda item: usual_rate(item) * 0.7)
    assert model.run(DESIGNS, *GATED, *TOP_UP).refused("ANOTHER MODEL", "the run is incomplete")
    assert {path: path.read_bytes() for path in (project / "run").iterdir()} == files


def test_a_top_up_is_refused_where_the_server_has_other_weights(project, model):
    model.listing["root"] = "/checkpoints/100"
    model.run(LINES, *GATED)
    model.listing["root"] = "/checkpoints/200"
    assert model.run(LINES, *GATED, *TOP_UP).refused(
        "served: /checkpoints/100, then /checkpoints/2"
    )
    itself = model.run(LINES, "--rtlbench-baseline=old", "--rtlbench-out=old", *TOP_UP)
    assert itself.refused("both the run's folder and its baseline")


@pytest.mark.parametrize("listing", [{"id": "tuned"}, {"id": "tuned", "owned_by": "vllm"}])
def test_a_run_with_nothing_to_add_is_promoted_only_by_its_own_model(model, listing):
    model.listing = listing
    options = [LINES, *GATED, "--rtlbench-min=lines:em=1"]
    assert "STOPPED EARLY" not in model.run(*options).out
    model.load("worse", lambda item: 0)
    assert model.run(*options, *TOP_UP).refused("repeats only 0 of 32 saved replies")
    model.load("new")
    ran = model.run(*options, *TOP_UP)
    assert ran.status == 0 and "the run took 32 requests" in ran.out


def test_an_interrupted_gate_is_not_resumed_on_a_new_checkpoint(model):
    model.before_reply = lambda _: len(model.server.posted) > 140 and failure(401)
    assert model.run(LINES, *GATED).refused("the run is incomplete")
    model.before_reply = lambda _: None
    model.load("worse", lambda item: 0)
    assert model.run(LINES, *GATED, "--rtlbench-resume").refused("may be another checkpoint")


def test_a_large_drop_fails_in_the_first_round(project, model):
    model.load("worse", lambda item: usual_rate(item) / 2)
    ran = model.run(DESIGNS, *GATED)
    assert ran.refused("round 1: 100 samples so far, decided", "gate FAILED: designs pass@1")
    assert len(project.samples()) == PROBLEMS
    # One failed sample of a toss-up is no lost problem.
    lost = project.summary()["comparison"]["designs"]["lost"]
    assert {usual_rate(int(task_id[1:])) for task_id in lost} == {1}


def test_rounds_end_where_problems_were_traded(project, model):
    model.load("other", lambda item: usual_rate(item + 5))
    ran = model.run(DESIGNS, *GATED)
    assert ran.refused("more samples would not decide it", "supports --rtlbench-detect=")
    assert "gate INCONCLUSIVE" in ran.out and len(project.samples()) < 3 * PROBLEMS


def test_workers_concurrency_and_interruptions_change_nothing(project, model):
    model.load("a little worse", lambda item: usual_rate(item) * 0.96)
    first = model.run(DESIGNS, "--rtlbench-baseline=old", "--rtlbench-out=first")
    assert "round 2" in first.out
    sent = len(model.server.posted)
    model.before_reply = lambda _: len(model.server.posted) > sent + 110 and failure(401)
    broken = model.run(DESIGNS, *GATED, "--rtlbench-concurrency=1")
    assert broken.refused("HTTP 401", "gate FAILED: the run is incomplete")
    model.before_reply = lambda _: None
    again = model.run(DESIGNS, *GATED, "--rtlbench-resume", "-n", "2", "--junitxml=out.xml")
    assert again.status == first.status and project.samples() == project.samples("first")
    assert project.summary()["gates"] == project.summary("first")["gates"]
    item = project.junit().find("testcase[@name='test_design[p5]']")
    assert int(properties(item)["samples"]) == counts(project.samples())["p5"]


def test_the_server_works_on_the_next_round_while_one_reply_is_slow(project, model):
    next_round_is_asked, waited = threading.Event(), []

    def hold_the_first(request):
        # The first round has 152 lines, and the second 228.
        if len(model.server.posted) == 228:
            next_round_is_asked.set()
        if request.body is model.server.posted[0]:
            waited.append(next_round_is_asked.wait(60))

    model.before_reply = hold_the_first
    model.run(LINES, *GATED, "--rtlbench-concurrency=4")
    assert waited == [True] and len(project.samples()) == 228


def test_floors_get_their_samples(project, model):
    floors = ["--rtlbench-min=designs:pass@3=50", "--rtlbench-min=lines:em=50"]
    assert model.run(BOTH, *GATED, *floors).status == 0
    assert min(counts(r for r in project.samples() if r["suite"] == "designs").values()) == 3
    lines = project.summary()["suites"]["lines"]
    assert lines["problems"] == 320 and not lines["stopped_early"]


@pytest.mark.parametrize(
    ("options", "samples"), [(["--rtlbench-samples=2"], 2), (["--rtlbench-shard=1/4"], 6)]
)
def test_a_count_or_a_shard_is_not_drawn_in_rounds(project, model, options, samples):
    ran = model.run(DESIGNS, *GATED, *options)
    assert set(counts(project.samples()).values()) == {samples} and "round" not in ran.out
    assert f"at most {len(model.server.posted)} requests" in ran.out
    assert not project.summary()["suites"]["designs"]["stopped_early"]


def test_auto_needs_a_baseline(model):
    assert model.run(DESIGNS, "--rtlbench-samples=auto").refused("Add --rtlbench-baseline")
    assert model.run(DESIGNS, "--rtlbench-samples=many").refused("or the word auto")


def test_evaluate_draws_the_same_rounds(project, model, monkeypatch):
    model.run(LINES, *GATED)
    monkeypatch.chdir(project.path)
    summary = evaluate("tuned", "lines", endpoint=f"{model.server.url}/v1", baseline="old")
    assert summary["gates"] == project.summary()["gates"]
    assert summary["suites"]["lines"]["stopped_early"]
