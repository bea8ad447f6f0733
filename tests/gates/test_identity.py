"""The model that was scored is the model that was named."""

import json

import pytest
from checkpoints import LINES, CheckpointServer, write_suites
from harness import ONLY_STARTER, SAVED, write_character_tokenizer
from loopback import model

from pytest_rtlbench.gates.same_model import is_unchanged
from pytest_rtlbench.models.served import described
from pytest_rtlbench.records import Served

IDENTICAL, NOT_LOADED = "replies are identical to the baseline's", "has not loaded another model"


@pytest.fixture
def gate_twice(project, serve):
    """Makes a baseline, lets `between` change the server, and gates against the baseline."""

    def run(server, between, name="tuned"):
        write_suites(project)
        options = [serve(server).endpoint, LINES, "--rtlbench-samples=1"]
        project.pytest("tuned", *options, "--rtlbench-out=old")
        between()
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
    assert ran.refused("gate INCONCLUSIVE: lines:em: the baseline's model seems to have", sign)
    assert "PASSED" not in ran.out and project.rtlbench("compare", "old", "new").refused(sign)
    assert project.pytest("replay:new", "--rtlbench-baseline=old").refused(sign)
    assert project.rtlbench("compare", "old", "old").status == 0
    assert project.pytest("replay:old", "--rtlbench-baseline=old").status == 0


def test_a_restart_with_the_old_checkpoint_passes_no_gate(project, serve, gate_twice):
    server = CheckpointServer()
    assert gate_twice(server, lambda: server.load("old")).refused("320 of 320 " + IDENTICAL)
    server.load("worse", lambda item: 0)
    options = [LINES, "--rtlbench-baseline=old", "--rtlbench-out=new", "--rtlbench-resume"]
    again = project.pytest("tuned", serve(server).endpoint, *options, "--rtlbench-samples=10")
    assert again.refused("its replies seem to be from its baseline's model")


def test_other_weights_may_give_the_same_replies(gate_twice):
    server = CheckpointServer()
    server.listing["root"] = "/checkpoints/100"
    ran = gate_twice(server, lambda: server.listing.update(root="/checkpoints/200"))
    assert ran.status == 0 and f"WARNING: 320 of 320 {IDENTICAL}" in ran.out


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
    options = [serve(model()).endpoint, ONLY_STARTER, "--rtlbench-out=run"]
    project.pytest("tuned", *options, "--rtlbench-step=100")
    project.write("run/summary.json", json.dumps(project.summary() | {"complete": False}))
    ran = project.pytest("tuned", *options, "--rtlbench-step=200", "--rtlbench-resume")
    assert ran.refused("step: 100, then 200")


def test_shards_of_different_steps_are_not_merged(project):
    for n in (1, 2):
        project.pytest(
            SAVED, f"--rtlbench-shard={n}/2", f"--rtlbench-out={n}", f"--rtlbench-step={n}"
        )
    assert project.rtlbench("merge", "1", "2", "-o", "run").refused("step: 1, then 2")


def test_each_level_says_how_many_of_its_prompts_were_cut(with_data, serve):
    write_character_tokenizer(with_data / "characters")
    options = [serve(model()).endpoint, "--rtlbench-suite=rtl_repo", "-k", "ctx_64k"]
    options += ["--rtlbench-tokenizer=characters", "--rtlbench-context=2000", "--rtlbench-out=run"]
    ran = with_data.pytest("tuned", *options, "--rtlbench-mode=completion")
    count = with_data.summary()["suites"]["rtl_repo"]["problems"]
    assert f"64k: {count} of {count} prompts cut to 1,920 tokens" in ran.out
