"""The callback in transformers' own Trainer, with a tiny model."""

import sys
from importlib.util import find_spec

import pytest
from harness import write_character_tokenizer
from loopback import free_port

pytestmark = pytest.mark.slow

TRAIN = """
import sys
import transformers as t
from pytest_rtlbench import RtlbenchError
from pytest_rtlbench.trainer import RtlbenchCallback

tokenizer = t.PreTrainedTokenizerFast(tokenizer_file="characters/tokenizer.json",
    eos_token="~", pad_token="~", model_input_names=["input_ids", "attention_mask"])
size = dict(hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1)
model = t.LlamaForCausalLM(t.LlamaConfig(vocab_size=100, max_position_embeddings=200, **size))
rows = [dict(input_ids=[1, 2], labels=[1, 2])] * 4

def trainer(suite):
    arguments = t.TrainingArguments("out", max_steps=9, learning_rate=0, eval_strategy="steps",
        eval_steps=1, save_steps=1, metric_for_best_model="starter_repo_es", greater_is_better=True,
        use_cpu=True, report_to="none", disable_tqdm=True)
    made = t.Trainer(model, arguments, train_dataset=rows, eval_dataset=rows,
        processing_class=tokenizer, callbacks=[t.EarlyStoppingCallback(2)])
    made.add_callback(RtlbenchCallback(suite, max_tokens=2, temperature=0, task_ids=[0]))
    return made

def say(*words):
    sys.stdout.write(" ".join(map(str, words)) + "\\n")
    sys.stdout.flush()

say("transformers", t.__version__, "stopped at", trainer("starter_repo").train().global_step)
# FSDP needs GPUs, so the Trainer is only told that it is on.
split = trainer("starter_repo")
split.is_fsdp_enabled = True
def begin(self=split):
    self.callback_handler.on_train_begin(self.args, self.state, self.control)
for failing in (trainer("no_such_suite").evaluate, begin):
    try:
        failing()
    except RtlbenchError as error:
        say("refused:", error)
"""


@pytest.fixture
def script(project, require):
    require(find_spec("transformers") and find_spec("accelerate"), "the extra [local]")
    write_character_tokenizer(project / "characters", truncation=None)
    project.env["OMP_NUM_THREADS"] = "1"
    return project.write("train.py", TRAIN)


def test_two_processes_stop_early_and_fail_together(project, script):
    launch = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    ran = project.run(sys.executable, "-m", "torch.distributed.run", *launch, script)
    assert ran.out.count("stopped at 3") == 2, ran.text
    assert "no_such_suite" in ran.out and "scoring failed in the first process" in ran.out
    assert ran.out.count("cannot score a model that FSDP or ZeRO-3 has split") == 2


def test_the_lowest_transformers(project, script):
    lowest = ["transformers==4.56.0", "huggingface-hub<1", "tokenizers==0.22.*"]
    lowest += ["peft==0.17.0", "datasets==4.0.0"]
    ran = project.run(sys.executable, "-m", "pip", "install", "--no-deps", "-t", "old", *lowest)
    assert ran.status == 0, ran.text
    project.env["PYTHONPATH"] = str(project / "old")
    ran = project.run(sys.executable, script)
    assert "transformers 4.56.0 stopped at 3" in ran.out, ran.text
