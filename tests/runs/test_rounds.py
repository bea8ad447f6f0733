"""--rtlbench-samples=auto, and topping a run up, from the command line to the run folder."""

import json
import re
import shutil
import threading
from collections import Counter
from contextlib import closing
from functools import partial

import pytest
from checkpoints import (
    ALL_LINES,
    DESIGNS,
    DETECT,
    FEW_LINES,
    PROBLEMS,
    CheckpointServer,
    usual_rate,
    write_suites,
)
from harness import Project, properties, read_rows
from loopback import Server, failure

from pytest_rtlbench import RtlbenchError
from pytest_rtlbench.support.cache import cache_dir

pytestmark = pytest.mark.usefixtures("usual_cache")

BOTH = "--rtlbench-suite=designs,lines"
MARGIN = f"--rtlbench-detect={DETECT}"
AGAINST_OLD = ("--rtlbench-baseline=old", MARGIN)
GATED = (*AGAINST_OLD, "--rtlbench-out=run")
FEW_GATED = (FEW_LINES, "--rtlbench-baseline=old_few", "--rtlbench-out=run")
TOP_UP = ("--rtlbench-resume", "--rtlbench-samples=4")


@pytest.fixture(scope="module")
def baseline(tmp_path_factory, icarus):
    """The suites, the run folder `old` for designs and lines, and `old_few` for the few lines."""
    with closing(Project(tmp_path_factory.mktemp("rounds").resolve(), icarus)) as made:
        made.use_cache(cache_dir())
        write_suites(made)
        with Server(CheckpointServer()) as server:
            made.evaluate("tuned", ["designs", "lines"], endpoint=server.api, samples=6, out="old")
            made.evaluate("tuned", "few", endpoint=server.api, out="old_few")
    return made.path


@pytest.fixture
def model(project, serve, baseline):
    """A server with a new checkpoint that is as good as the baseline's."""
    shutil.copytree(baseline, project.path, dirs_exist_ok=True)
    model = CheckpointServer()
    model.load("new")
    model.server = serve(model)
    model.run = lambda *options: project.pytest("tuned", model.server.endpoint, *options)
    model.evaluate = partial(project.evaluate, "tuned", endpoint=model.server.api, detect=DETECT)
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
    assert set(in_a_repository.values()) == {4} and lines["problems"] < ALL_LINES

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
    compared = project.rtlbench("compare", "old", "run", "--json", MARGIN)
    assert compared.status == 0 and json.loads(compared.out)["gates"] == summary["gates"]
    assert project.pytest("replay:run", *AGAINST_OLD).out.count("STOPPED EARLY") == 2


@pytest.mark.slow
def test_a_run_that_stopped_early_is_no_baseline_until_it_is_topped_up(project, model):
    model.evaluate(["designs", "lines"], baseline="old", out="run")
    assert project.rtlbench("compare", "run", "old").refused("the baseline stopped early")
    history = json.loads(project.rtlbench("history", "old", "run", "--json").out)["suites"]
    apart = {each["runs"][0]["run"]: each["kept_apart"] for each in history}
    assert len(history) == 4 and apart["old"] is None and "stopped early" in apart["run"]
    resume = partial(model.evaluate, ["designs", "lines"], baseline="old", out="run", resume=True)
    with pytest.raises(RtlbenchError, match="that run is finished"):
        resume()

    saved = {row["seed"] for row in read_rows(project / "run/replies.jsonl")}
    asked = len(model.server.posted)
    ran = model.run(BOTH, *GATED, *TOP_UP)
    assert ran.status == 0 and "STOPPED EARLY" not in ran.out, ran.text
    further = {body["seed"] for body in model.server.posted[asked:]}
    assert saved and further and not saved & further
    model.evaluate(["designs", "lines"], samples=4, out="whole")
    assert project.samples() == project.samples("whole")
    assert len(project.samples()) == 4 * PROBLEMS + ALL_LINES
    assert project.rtlbench("compare", "run", "old", MARGIN).status == 0
    for samples, words in ((4, "that run is finished"), (3, "samples: 4, then 3")):
        with pytest.raises(RtlbenchError, match=words):
            resume(samples=samples)


def test_a_top_up_by_another_model_is_not_kept(project, model):
    model.evaluate("designs", baseline="old", out="run")
    files = {path: path.read_bytes() for path in (project / "run").iterdir()}
    model.load("worse", lambda item: usual_rate(item) * 0.4)
    assert model.run(DESIGNS, *GATED, *TOP_UP).refused("ANOTHER MODEL", "the run is incomplete")
    assert {path: path.read_bytes() for path in (project / "run").iterdir()} == files


def test_a_top_up_is_refused_where_the_server_has_other_weights(model):
    model.listing["root"] = "/checkpoints/100"
    model.evaluate("few", baseline="old_few", out="run")
    model.listing["root"] = "/checkpoints/200"
    assert model.run(*FEW_GATED, *TOP_UP).refused("served: /checkpoints/100, then /checkpoints/2")
    with pytest.raises(RtlbenchError, match="both the run's folder and its baseline"):
        model.evaluate("few", baseline="old_few", out="old_few", resume=True, samples=4)


@pytest.mark.parametrize("listing", [{"id": "tuned"}, {"id": "tuned", "owned_by": "vllm"}])
def test_a_run_with_nothing_to_add_is_promoted_only_by_its_own_model(model, listing):
    model.listing = listing
    options = [*FEW_GATED, "--rtlbench-min=few:em=1"]
    ran = model.run(*options)
    assert ran.status == 0 and "STOPPED EARLY" not in ran.out, ran.text
    model.load("worse", lambda item: 0)
    assert model.run(*options, *TOP_UP).refused("repeats only 0 of 32 saved replies")
    model.load("new")
    ran = model.run(*options, *TOP_UP)
    assert ran.status == 0 and "the run took 32 requests" in ran.out


def test_an_interrupted_gate_is_not_resumed_on_a_new_checkpoint(model):
    model.before_reply = lambda _: len(model.server.posted) > 50 and failure(401)
    assert model.run(*FEW_GATED).refused("HTTP 401", "the run is incomplete")
    model.before_reply = lambda _: None
    model.load("worse", lambda item: 0)
    assert model.run(*FEW_GATED, "--rtlbench-resume").refused("may be another checkpoint")


def test_a_large_drop_fails_in_the_first_round(project, model):
    model.load("worse", lambda item: usual_rate(item) / 2)
    ran = model.run(DESIGNS, *GATED)
    assert ran.refused("round 1: 30 samples so far, decided", "gate FAILED: designs pass@1")
    assert len(project.samples()) == PROBLEMS
    # One failed sample of a toss-up is no lost problem.
    lost = project.summary()["comparison"]["designs"]["lost"]
    assert {usual_rate(int(task_id[1:])) for task_id in lost} == {1}


def test_rounds_end_where_problems_were_traded(project, model):
    model.load("other", lambda item: usual_rate(item + 5))
    ran = model.run(DESIGNS, *GATED)
    assert ran.refused("more samples would not decide it", "supports --rtlbench-detect=")
    assert "gate INCONCLUSIVE" in ran.out and len(project.samples()) < 3 * PROBLEMS


@pytest.mark.slow
def test_workers_concurrency_and_interruptions_change_nothing(project, model):
    model.load("a little worse", lambda item: usual_rate(item) * 0.96)
    # A narrower margin takes a second round, in which the server then fails.
    options = [DESIGNS, "--rtlbench-baseline=old", "--rtlbench-detect=10"]
    first = model.run(*options, "--rtlbench-out=first")
    assert "round 2" in first.out
    options.append("--rtlbench-out=run")
    sent = len(model.server.posted)
    model.before_reply = lambda _: len(model.server.posted) > sent + PROBLEMS + 1 and failure(401)
    broken = model.run(*options, "--rtlbench-concurrency=1")
    assert broken.refused("HTTP 401", "gate FAILED: the run is incomplete")
    model.before_reply = lambda _: None
    again = model.run(*options, "--rtlbench-resume", "-n", "2", "--junitxml=out.xml")
    assert again.status == first.status and project.samples() == project.samples("first")
    assert project.summary()["complete"]
    assert project.summary()["gates"] == project.summary("first")["gates"]
    item = project.junit().find("testcase[@name='test_design[p5]']")
    assert int(properties(item)["samples"]) == counts(project.samples())["p5"]


def test_the_server_works_on_the_next_round_while_one_reply_is_slow(model):
    next_round_is_asked, waited = threading.Event(), []

    def hold_the_first(request):
        # The first round has 152 lines, and the second has the rest.
        if len(model.server.posted) == ALL_LINES:
            next_round_is_asked.set()
        if request.body is model.server.posted[0]:
            waited.append(next_round_is_asked.wait(60))

    model.before_reply = hold_the_first
    # It trades lines for others, so the first round decides nothing.
    model.load("other", lambda item: usual_rate(item + 5))
    summary = model.evaluate("lines", baseline="old", detect=7, concurrency=4)
    assert waited == [True] and summary["suites"]["lines"]["samples"] == ALL_LINES


def test_floors_get_their_samples(project, model):
    floors = ["designs:pass@3=50", "lines:em=50"]
    summary = model.evaluate(["designs", "lines"], baseline="old", min=floors, out="run")
    assert [gate["status"] for gate in summary["gates"]] == ["passed"] * 5
    assert min(counts(r for r in project.samples() if r["suite"] == "designs").values()) == 3
    lines = project.summary()["suites"]["lines"]
    assert lines["problems"] == ALL_LINES and not lines["stopped_early"]


@pytest.mark.parametrize(
    ("options", "samples"), [(["--rtlbench-samples=2"], 2), (["--rtlbench-shard=1/4"], 6)]
)
def test_a_count_or_a_shard_is_not_drawn_in_rounds(project, model, options, samples):
    ran = model.run(DESIGNS, *GATED, *options)
    assert ran.status == 0, ran.text
    assert set(counts(project.samples()).values()) == {samples} and "round" not in ran.out
    assert f"at most {len(model.server.posted)} requests" in ran.out
    assert not project.summary()["suites"]["designs"]["stopped_early"]


@pytest.mark.parametrize(
    ("samples", "words"), [("auto", "Add --rtlbench-baseline"), ("many", "or the word auto")]
)
def test_auto_needs_a_baseline(model, samples, words):
    with pytest.raises(RtlbenchError, match=words):
        model.evaluate("designs", samples=samples)


def test_evaluate_draws_the_same_rounds(project, model):
    assert model.run(DESIGNS, *GATED).status == 0
    summary = model.evaluate("designs", baseline="old", out="evaluated")
    assert summary["gates"] == project.summary()["gates"]
    assert project.samples("evaluated") == project.samples()
    assert summary["suites"]["designs"]["stopped_early"]
