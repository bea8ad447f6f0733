"""The model that was scored is the model that was named."""

import json

import pytest
from checkpoints import FEW, FEW_LINES, CheckpointServer, write_suites
from harness import MAJORITY, SAVED, write_character_tokenizer
from loopback import model

from pytest_rtlbench import RtlbenchError
from pytest_rtlbench.gates.same_model import is_unchanged
from pytest_rtlbench.models.served import described
from pytest_rtlbench.records import Served

pytestmark = pytest.mark.usefixtures("usual_cache")

IDENTICAL, NOT_LOADED = "replies are identical to the baseline's", "has not loaded another model"


@pytest.fixture
def gate_twice(project, serve):
    """Makes a baseline, lets `between` change the server, and gates against the baseline."""

    def run(server, between, name="tuned"):
        write_suites(project)
        served = serve(server)
        project.evaluate("tuned", "few", endpoint=served.api, out="old")
        between()
        options = [served.endpoint, FEW_LINES, "--rtlbench-samples=1"]
        return project.pytest(name, *options, "--rtlbench-baseline=old", "--rtlbench-out=new")

    return run


@pytest.mark.parametrize(
    ("listing", "ignores_seeds", "name", "sign"),
    [
        ({"id": "tuned"}, False, "tuned", IDENTICAL),
        ({"id": "tuned"}, False, "not-listed", IDENTICAL),
        ({"id": "tuned", "owned_by": "vllm"}, True, "tuned", NOT_LOADED),
        ({"id": "tuned", "created": 1790000000}, True, "tuned", NOT_LOADED),
    ],
)
def test_a_server_that_was_never_restarted_passes_no_gate(
    project, gate_twice, listing, ignores_seeds, name, sign
):
    server = CheckpointServer()
    server.listing, server.ignores_seeds = listing, ignores_seeds
    ran = gate_twice(server, lambda: None, name)
    assert ran.refused("gate INCONCLUSIVE: few:em: the baseline's model seems to have", sign)
    assert "PASSED" not in ran.out and project.rtlbench("compare", "old", "new").refused(sign)
    replayed = project.evaluate("replay:new", baseline="old")["gates"]
    assert [(gate["passed"], sign in gate["message"]) for gate in replayed] == [(False, True)] * 2
    assert project.rtlbench("compare", "old", "old").status == 0
    itself = project.evaluate("replay:old", baseline="old")["gates"]
    assert [gate["status"] for gate in itself] == ["passed"] * 2


def test_a_restart_with_the_old_checkpoint_passes_no_gate(project, serve, gate_twice):
    server = CheckpointServer()
    assert gate_twice(server, lambda: server.load("old")).refused(f"{FEW} of {FEW} {IDENTICAL}")
    server.load("worse", lambda item: 0)
    options = [FEW_LINES, "--rtlbench-baseline=old", "--rtlbench-out=new", "--rtlbench-resume"]
    again = project.pytest("tuned", serve(server).endpoint, *options, "--rtlbench-samples=10")
    assert again.refused("its replies seem to be from its baseline's model")


def test_other_weights_may_give_the_same_replies(gate_twice):
    server = CheckpointServer()
    server.listing["root"] = "/checkpoints/100"
    ran = gate_twice(server, lambda: server.listing.update(root="/checkpoints/200"))
    assert ran.status == 0 and f"WARNING: {FEW} of {FEW} {IDENTICAL}" in ran.out


def test_a_second_name_for_the_same_weights_is_the_same_model():
    assert is_unchanged(Served("a", "/latest", process="1"), Served("b", "/latest", process="1"))
    assert not is_unchanged(Served("a", "/base", process="1"), Served("b", "/lora", process="1"))


def test_llama_cpp_says_what_it_has_loaded_and_whether_it_was_restarted():
    def served(marker):
        pages = {"/props": json.dumps({"model_path": "a.gguf", "media_marker": marker})}
        return described({"id": "tuned", "owned_by": "llamacpp"}, pages.get)

    assert served("<__media_A__>") == served("<__media_A__>") != served("<__media_B__>")
    assert served("<__media__>") == Served("tuned", "a.gguf")


def test_a_time_that_every_model_has_says_nothing():
    assert described({"id": "tuned", "created": 1677610602}, str) == Served("tuned")


def test_a_run_is_not_resumed_at_another_step(project, serve):
    options = MAJORITY | {"endpoint": serve(model()).api, "out": "run"}
    summary = project.evaluate("tuned", step=100, **options)
    project.write("run/summary.json", json.dumps(summary | {"complete": False}))
    with pytest.raises(RtlbenchError, match="step: 100, then 200"):
        project.evaluate("tuned", step=200, resume=True, **options)


def test_shards_of_different_steps_are_not_merged(project):
    for n in (1, 2):
        project.evaluate(SAVED, "starter_repo", shard=f"{n}/2", out=str(n), step=n)
    assert project.rtlbench("merge", "1", "2", "-o", "run").refused("step: 1, then 2")


def test_each_level_says_how_many_of_its_prompts_were_cut(with_data, serve):
    write_character_tokenizer(with_data / "characters")
    options = [serve(model()).endpoint, "--rtlbench-suite=rtl_repo", "-k", "ctx_64k"]
    options += ["--rtlbench-tokenizer=characters", "--rtlbench-context=2000"]
    ran = with_data.pytest("tuned", *options, "--rtlbench-mode=completion")
    assert "64k: 27 of 27 prompts cut to 1,920 tokens" in ran.out
