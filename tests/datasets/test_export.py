import json

import pytest
from harness import (
    ONLY_MAJORITY,
    RIGHT,
    WRONG,
    completions,
    read_rows,
    write_character_tokenizer,
)
from loopback import model

from pytest_rtlbench import load_suite

pytestmark = pytest.mark.usefixtures("usual_cache")


@pytest.mark.parametrize(("mode", "key"), [("completion", "prompt"), ("chat", "messages")])
def test_the_prompts_are_those_of_evaluation(project, serve, mode, key):
    server = serve(model())
    project.evaluate("tuned", ["starter", "starter_repo"], endpoint=server.api, mode=mode)
    project.rtlbench("export", "starter", "starter_repo", f"--mode={mode}", "-o", "x.jsonl")
    exported = [row["prompt"] for row in read_rows(project / "x.jsonl")]
    assert len(exported) == 13 + 12
    assert sorted(exported, key=str) == sorted((body[key] for body in server.posted), key=str)


def test_with_replies_added_it_replays(project):
    project.rtlbench("export", "starter", "starter_repo", "-o", "x.jsonl")
    rows = [row | {"response": row["completion"]} for row in read_rows(project / "x.jsonl")]
    rows[0]["response"] = "I do not know."
    assert "1 failed, 24 passed" in project.replay(rows).out
    del rows[1]["response"]
    assert project.replay(rows).refused("samples.jsonl:2: this exported row has no 'response'")
    assert project.rtlbench("export", "starter", "-o", "x.jsonl").refused("already exists")


def test_a_runs_samples_as_sft_rows_and_as_preferences(project):
    again, other = RIGHT.replace(" = ", "  =  "), "assign y = a + b + c > 2'd1;\nendmodule\n"
    rows = completions("majority3", RIGHT, again, other, WRONG, "")
    project.replay(rows, *ONLY_MAJORITY, "--rtlbench-out=run")
    ran = project.rtlbench("export", "--run=run", "--as=sft", "--out=sft.jsonl")
    assert "starter, a test suite" in ran.err
    sft = read_rows(project / "sft.jsonl")
    assert [row["completion"] for row in sft] == [
        [{"role": "assistant", "content": code}] for code in (RIGHT, other)
    ]
    assert sft[0]["prompt"] == load_suite("starter").messages("majority3")
    project.rtlbench("export", "--run=run", "--as=preferences", "--out=pairs.jsonl")
    pairs = [(r["chosen"], r["rejected"]) for r in read_rows(project / "pairs.jsonl")]
    assert [(a["content"], b["content"]) for (a,), (b,) in pairs] == [
        (RIGHT, WRONG),
        (other, WRONG),
    ]
    assert project.rtlbench("export", "--run=run").refused("--as=sft")


def test_a_weak_problem_gives_no_rows(with_data):
    options = "--rtlbench-suite=rtllm", "-k", "comparator_3bit or adder_8bit", "--rtlbench-out=run"
    with_data.pytest("reference", *options)
    ran = with_data.rtlbench("export", "--run=run", "--as=sft")
    assert [json.loads(line)["task_id"] for line in ran.out.splitlines()] == ["adder_8bit"]
    assert "weak test left out: comparator_3bit" in ran.err


@pytest.mark.parametrize("name", ["gpt-4o", "a-model-of-next-year"])
def test_a_batch_has_only_the_fields_that_every_api_takes(project, name):
    def fields(*options):
        ran = project.rtlbench("export", "starter_repo", "--batch", f"--model={name}", *options)
        return set(json.loads(ran.out.splitlines()[0])["body"])

    write_character_tokenizer(project / "characters")
    standard = {"model", "messages", "temperature", "top_p", "seed", "max_completion_tokens"}
    assert fields("--tokenizer=characters") == standard
    assert fields("--tokenizer=characters", "--top-k=50") == standard | {"top_k"}
