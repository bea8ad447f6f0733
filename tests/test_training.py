"""Inside a training loop: evaluate(), rewards, retries, and the real Trainers."""

import json
import sys
from importlib.util import find_spec

import pytest
from harness import ONLY_MAJORITY, RIGHT, ROOT, WRONG, read_rows
from llama import BASE
from loopback import completion, model

from pytest_rtlbench import RtlbenchError, evaluate, load_suite

BROKEN = "assign y = q;\nendmodule\n"


def test_evaluate_writes_the_same_folder_and_records_only_what_applied(starter, tmp_path):
    def greedy(prompt, task_id, max_tokens):
        return {"text": starter.reference(task_id), "prompt_tokens": 3, "completion_tokens": 2}

    options = {"samples": 2, "k": [1, 2], "min": "starter:pass@1=90", "no_cache": True}
    summary = evaluate(greedy, "starter", out=tmp_path / "run", **options)
    assert summary == json.loads((tmp_path / "run/summary.json").read_text())
    suite = summary["suites"]["starter"]
    assert suite["metrics"] == {"pass@1": 100, "pass@2": 100} and summary["completion_tokens"] == 52
    assert suite["setup"]["sampling"] == dict.fromkeys(["temperature", "top_p", "top_k"]) | {
        "max_tokens": 1024
    }
    assert summary["gates"][0]["status"] == "passed"


def test_evaluate_takes_a_loaded_suite_and_a_slice():
    rows = load_suite("rows", config=ROOT / "examples/own_designs/benchmarks.yaml")
    assert evaluate("reference", rows, task_ids=["larger"])["suites"]["rows"]["problems"] == 1
    with pytest.raises(RtlbenchError, match="Did you mean 'larger'"):
        evaluate("reference", rows, task_ids=["large"])


def test_evaluate_raises_a_fault_and_a_misspelt_option():
    with pytest.raises(RtlbenchError, match="ZeroDivisionError"):
        evaluate(lambda prompt: 1 / 0, "starter_repo")
    with pytest.raises(RtlbenchError, match="Did you mean 'baseline'"):
        evaluate("reference", "starter_repo", basline="old")


def test_unwinnable_problems_can_be_left_out():
    rows = load_suite("rows", config=ROOT / "examples/own_designs/benchmarks.yaml")
    assert (rows.task_ids[-1], rows.winnable_ids) == ("broken", ["inverter", "larger"])


def test_compile_tells_nothing_of_the_test(starter):
    assert starter.compile("majority3", WRONG).passed
    assert "design.sv:1: error: Unable to bind" in starter.compile("majority3", BROKEN).message
    for reply in (
        "assign y = tb.y_ref; endmodule",
        "RefModule r(a, b, c, y); endmodule",
        "assign y = a",
    ):
        result = starter.compile("majority3", reply)
        assert not result.passed and "testbench" not in result.message


def test_turns_go_on_until_the_design_compiles(project, serve):
    def reply(request):
        if len(request.body["messages"]) > 2:
            return completion(request, RIGHT)
        return completion(request, BROKEN if len(server.posted) == 1 else WRONG)

    server = serve(model(reply))
    options = [server.endpoint, *ONLY_MAJORITY, "--rtlbench-samples=2", "--rtlbench-concurrency=1"]
    ran = project.pytest("tuned", *options, "--rtlbench-turns=3", "--rtlbench-out=run")
    assert "1 problem, 2 samples" in ran.out and "4 samples" not in ran.out
    assert (
        project.metrics("starter") == {"pass@1": 50, "first_pass@1": 0} and len(server.posted) == 3
    )
    (turn,) = project.samples()[0]["earlier"]
    assert (
        turn["response"] == BROKEN
        and turn["feedback"] == server.posted[1]["messages"][-1]["content"]
    )
    assert "Unable to bind" in turn["feedback"]
    assert project.pytest("tuned", *options, "--rtlbench-baseline=run").refused(
        "turns: 3, then none"
    )

    project.write("run/summary.json", json.dumps(project.summary() | {"complete": False}))
    project.pytest(
        "tuned", *options, "--rtlbench-turns=3", "--rtlbench-out=run", "--rtlbench-resume"
    )
    assert len(server.posted) == 3 and project.samples()[0]["earlier"] == [turn]


@pytest.fixture
def online(project, require):
    require(find_spec("trl") and find_spec("peft"), "trl, with the extra [local]")
    del project.env["HF_HUB_OFFLINE"]
    project.env |= {"OMP_NUM_THREADS": "1", "HF_DATASETS_CACHE": str(project / "datasets")}


@pytest.mark.slow
def test_the_manuals_way_from_a_training_file_to_a_gate(project, online):
    project.rtlbench(
        "export", "starter_repo", f"--model={BASE}", "--context=160", "-o", "seen.jsonl"
    )
    own = [{"prompt": f"module m{n};\n", "completion": "endmodule"} for n in range(2)]
    seen = [{key: row[key] for key in own[0]} for row in read_rows(project / "seen.jsonl")]
    project.write("train.jsonl", own + seen)
    ran = project.run(
        sys.executable, ROOT / "examples/training/train.py", "train.jsonl", "starter_repo"
    )
    assert ran.status == 0 and '"status": "inconclusive"' in ran.out, ran.text
    assert len(read_rows(project / "clean.jsonl")) < len(own + seen)
    state = json.loads((project / "checkpoints/checkpoint-2/trainer_state.json").read_text())
    scores = project.metrics("starter_repo", "runs/step-2")
    assert state["best_metric"] == scores["es"] == project.metrics("starter_repo", "gated")["es"]
    assert any("eval_starter_repo_em" in entry for entry in state["log_history"])


GRPO = f"""
import torch
from datasets import Dataset
from peft import LoraConfig
from pytest_rtlbench import Reward, evaluate, load_suite
from trl import GRPOConfig, GRPOTrainer

suite = load_suite("rows")
# So small a model writes a module only by repeating one.
rows = Dataset.from_list([dict(task_id=0, prompt=suite.reference(0) * 3)] * 2)
config = GRPOConfig("out", max_steps=2, num_generations=8, per_device_train_batch_size=8,
    bf16=False, max_completion_length=20, logging_steps=1, report_to="none", save_strategy="no",
    model_init_kwargs=dict(dtype=torch.float32))
trainer = GRPOTrainer({BASE!r}, Reward(suite, shaped=True), config, rows, peft_config=LoraConfig())
trainer.train()
print("gradient", max(entry.get("grad_norm", 0) for entry in trainer.state.log_history) > 0)

trainer.model.train()
state = torch.get_rng_state()
evaluate(trainer.model, "starter", tokenizer=trainer.processing_class, max_tokens=2, shard="1/13")
print("untouched", trainer.model.training and torch.equal(state, torch.get_rng_state()))
"""


@pytest.mark.slow
def test_two_grpo_steps_have_a_gradient(project, online):
    code = "module m(input a, output y); assign y = ~a; endmodule\n"
    project.write("rows.jsonl", [{"description": "Invert.", "code": code}])
    project.write("benchmarks.yaml", "suites: {rows: {kind: folders, path: rows.jsonl}}")
    ran = project.run(sys.executable, "-c", GRPO)
    assert "gradient True" in ran.out and "untouched True" in ran.out, ran.text


@pytest.mark.slow
def test_an_exported_prompt_is_a_token_prefix_of_its_row(with_data, online):
    from pytest_rtlbench.models.tokenizer import named_tokenizer

    with_data.rtlbench(
        "export",
        "verilogeval_human",
        "rtl_repo",
        f"--model={BASE}",
        "--context=2048",
        "-o",
        "x.jsonl",
    )
    encode, rows = named_tokenizer(BASE, None).encode, read_rows(with_data / "x.jsonl")
    for row in rows:
        prompt = encode(row["prompt"])
        assert encode(row["prompt"] + row["completion"])[: len(prompt)] == prompt, row["task_id"]
    assert len(rows) == 156 + 112
