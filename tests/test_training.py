"""From a training file to a gate, and GRPO steps, with the real trainers."""

import json
import sys
from importlib.util import find_spec

import pytest
from harness import ROOT, read_rows
from llama import BASE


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
