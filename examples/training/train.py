"""From a training file to a gated checkpoint, small enough for a CPU.

usage: python train.py TRAIN.jsonl SUITE

TRAIN.jsonl has rows of `prompt` and `completion`. docs/guides/fine-tune.md explains each step.
"""

import json
import subprocess
import sys

import torch
from datasets import load_dataset
from peft import LoraConfig
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import SFTConfig, SFTTrainer

from pytest_rtlbench import evaluate
from pytest_rtlbench.trainer import RtlbenchCallback

MODEL = "HuggingFaceTB/SmolLM2-135M"
# A real run leaves the limits alone, and takes about 10 samples of each design.
ASKING = {"max_tokens": 12, "context": 160, "temperature": 0}


def main(training_file, suite):
    # 1. Take the test's problems out of the training data. The status is 1 if there were any.
    overlap = ["overlap", training_file, f"--suite={suite}", "--out=clean.jsonl"]
    if subprocess.run([sys.executable, "-m", "pytest_rtlbench.cli", *overlap]).returncode > 1:
        sys.exit("the training data could not be read")

    # 2. Score the model as it is. That run is the baseline.
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    evaluate(model, suite, tokenizer=tokenizer, out="runs/step-0", step=0, **ASKING)

    # 3. Train, and keep the checkpoint with the best score.
    rows = load_dataset("json", data_files="clean.jsonl", split="train")
    trainer = SFTTrainer(
        model,
        SFTConfig(
            "checkpoints",
            max_steps=2,
            per_device_train_batch_size=1,
            learning_rate=1e-3,
            eval_strategy="steps",
            eval_steps=2,
            save_steps=2,
            metric_for_best_model=f"eval_{suite}_es",
            load_best_model_at_end=True,
            bf16=False,
            report_to="none",
        ),
        train_dataset=rows,
        eval_dataset=rows.select([0]),
        processing_class=tokenizer,
        peft_config=LoraConfig(task_type="CAUSAL_LM"),
        callbacks=[RtlbenchCallback(suite, every=2, out="runs", **ASKING)],
    )
    trainer.train()
    print("best:", trainer.state.best_metric, trainer.state.best_model_checkpoint)

    # 4. Gate that checkpoint, as CI would.
    summary = evaluate(
        trainer.state.best_model_checkpoint,
        suite,
        engine="transformers",
        baseline="runs/step-0",
        train_data="clean.jsonl",
        out="gated",
        # A demonstration is too small to decide a gate. Leave this out for a real one.
        allow_inconclusive=True,
        **ASKING,
    )
    print(json.dumps(summary["gates"], indent=1))
    sys.exit(not all(gate["passed"] for gate in summary["gates"]))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
