"""The model that was scored is the model that was named."""

import json

from harness import ONLY_STARTER, SAVED, write_character_tokenizer
from loopback import Response, completion, model


def test_a_gate_says_when_another_model_gives_the_same_replies(project, serve):
    def answer(request):
        return completion(request) if request.body else Response({"data": []})

    options = [serve(answer).endpoint, ONLY_STARTER]
    project.pytest("base", *options, "--rtlbench-out=old")
    warning = "13 of 13 replies are identical to the baseline's, though the model differs"
    assert warning in project.pytest("tuned", *options, "--rtlbench-baseline=old").out
    assert "identical" not in project.pytest("base", *options, "--rtlbench-baseline=old").out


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
