"""SmolLM2 by name, on real items of both benchmarks."""

import json
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from harness import ONLY_MAJORITY, ONLY_STARTER
from llama import BASE, INSTRUCT, REAL_ITEMS, assert_scored
from loopback import free_port, wait_for_health

pytestmark = pytest.mark.slow

SHORT = "--rtlbench-context=512"
LOCAL = "--rtlbench-engine=transformers"


@pytest.fixture(autouse=True)
def online(project, require):
    require(find_spec("transformers") and find_spec("peft"), "the extra [local]")
    del project.env["HF_HUB_OFFLINE"]
    # Two tests run at once, and torch's threads wait for each other by spinning.
    project.env["OMP_NUM_THREADS"] = "1"


@pytest.mark.parametrize(("name", "mode"), [(BASE, "completion"), (INSTRUCT, "chat")])
def test_the_local_engine(with_data, name, mode):
    assert_scored(with_data, with_data.pytest(name, LOCAL, SHORT, *REAL_ITEMS, "-n", "2"), mode)


@pytest.mark.parametrize(("name", "mode"), [(BASE, "completion"), (INSTRUCT, "chat")])
def test_transformers_serve(with_data, short_temp, require, name, mode):
    require(find_spec("uvicorn"), "transformers[serving]")
    port = free_port()
    program = Path(sys.executable).with_name("transformers")
    command = f"exec {program} serve --host 127.0.0.1 --port {port} --dtype float32 >log 2>&1"
    with_data.start("/bin/sh", "-c", command)
    wait_for_health(port)
    ran = with_data.pytest(
        name, f"--rtlbench-endpoint=http://127.0.0.1:{port}/v1", SHORT, *REAL_ITEMS
    )
    assert_scored(with_data, ran, mode)


def replies(project, name, folder, *options):
    options = [LOCAL, "--rtlbench-max-tokens=12", f"--rtlbench-out={folder}", *options]
    ran = project.pytest(name, *ONLY_MAJORITY, *options)
    assert project.summary(folder)["complete"], ran.text
    return [row["response"] for row in project.samples(folder)]


def test_a_samples_seed_decides_its_reply_whatever_its_batch(project):
    options = ["--rtlbench-samples=3", "--rtlbench-temperature=1.5"]
    batched = replies(project, BASE, "batched", *options)
    assert len(set(batched)) == 3
    assert replies(project, BASE, "alone", *options, "--rtlbench-concurrency=1") == batched


def test_greedy_replies_in_a_batch_are_those_of_transformers_own_generate(project):
    options = ["--rtlbench-temperature=0", "--rtlbench-max-tokens=12", "--rtlbench-samples=2"]
    selection = [ONLY_STARTER, "-k", "majority3 or parity8", "--rtlbench-out=run"]
    project.pytest(BASE, LOCAL, *selection, *options)
    generate = (
        "import json, torch, transformers\n"
        f"ask = transformers.pipeline('text-generation', {BASE!r}, dtype=torch.float32)\n"
        "prompts = [json.loads(row)['prompt'] for row in open('run/prompts.jsonl')]\n"
        "replies = ask(prompts, max_new_tokens=12, do_sample=False, return_full_text=False)\n"
        "print(json.dumps([reply[0]['generated_text'] for reply in replies]))"
    )
    first, second = json.loads(project.run(sys.executable, "-c", generate).out)
    assert [row["response"] for row in project.samples()] == [first, first, second, second]


def test_stopping_changes_no_line_and_saves_tokens(project):
    for folder, options in {"stopped": [], "whole": ["--rtlbench-no-stop"]}.items():
        selection = ["--rtlbench-suite=starter_repo", "-k", "0000 or 0001 or 0002"]
        project.pytest(BASE, LOCAL, *selection, f"--rtlbench-out={folder}", *options)
    stopped, whole = project.samples("stopped"), project.samples("whole")
    assert [row["completion"] for row in stopped] == [row["completion"] for row in whole]
    assert sum(r["completion_tokens"] for r in stopped) < sum(r["completion_tokens"] for r in whole)


def test_a_lora_adapter_changes_the_reply(project):
    make = (
        "import peft, torch, transformers\ntorch.manual_seed(0)\n"
        f"base = transformers.AutoModelForCausalLM.from_pretrained({BASE!r})\n"
        "config = peft.LoraConfig(init_lora_weights=False, lora_alpha=256)\n"
        "peft.get_peft_model(base, config).save_pretrained('lora')"
    )
    assert project.run(sys.executable, "-c", make).status == 0
    greedy = ["--rtlbench-temperature=0", "--rtlbench-samples=2"]
    base, tuned = replies(project, BASE, "a", *greedy), replies(project, "lora", "b", *greedy)
    assert base[0] == base[1] != tuned[0] == tuned[1]


def test_a_model_that_cannot_fit_gets_a_message(project):
    from huggingface_hub import snapshot_download

    small = snapshot_download(BASE, allow_patterns=["config.json", "tokenizer*"])
    shutil.copytree(small, project / "huge", ignore=shutil.ignore_patterns("*.safetensors"))
    config = json.loads((project / "huge/config.json").read_text())
    project.write("huge/config.json", json.dumps(config | {"intermediate_size": 100_000_000}))
    assert project.pytest("huge", LOCAL, *ONLY_MAJORITY).refused("billion parameters", "is free")


def test_the_size_is_said_before_a_download(project):
    project.env["HF_HUB_CACHE"] = str(project / "hub")
    ran = project.pytest(BASE, LOCAL, *ONLY_MAJORITY, "--rtlbench-max-tokens=1")
    assert f"downloading {BASE}: 0.27 GB" in ran.text
