"""A real llama-server for the tests and benchmarks: llama.cpp from conda-forge, and SmolLM2."""

import json
import os
from pathlib import Path

from filelock import FileLock
from harness import read_rows

from pytest_rtlbench.sandbox.installer import install_from_conda_forge
from pytest_rtlbench.support.cache import writable_cache_dir
from pytest_rtlbench.support.files import replacing

BASE, INSTRUCT = "HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-135M-Instruct"
REAL_ITEMS = [
    "--rtlbench-suite=rtl_repo,verilogeval_human",
    *("-k", "0000- or 0001- or [zero] or [andgate]"),
    *("--rtlbench-max-tokens=32", "--rtlbench-samples=2", "--rtlbench-out=run"),
]


def assert_scored(project, ran, mode):
    """A run of REAL_ITEMS, with a context of 512 tokens, went as it should."""
    assert ran.status in (0, 1) and project.summary()["complete"], ran.text
    rows = project.samples()
    assert len(rows) == 2 + 2 * 2 and any(row["response"].strip() for row in rows)
    assert all(row["prompt_tokens"] < 512 - 32 and row["completion_tokens"] <= 32 for row in rows)
    assert max(row["prompt_tokens"] for row in rows) > 350
    designs = [row["response"] for row in rows if row["suite"] == "verilogeval_human"]
    assert len(set(designs)) > 2, "the samples of a problem must differ"
    for suite in project.summary()["suites"].values():
        assert suite["setup"]["prompts"]["mode"] == mode
    assert len(read_rows(project / "run/prompts.jsonl")) == 4


def server_command(model, port, *options):
    """The command that serves a SmolLM2 model. What it needs is installed into the cache."""
    folder = writable_cache_dir() / "test-tools"
    folder.mkdir(exist_ok=True)
    program, weights = folder / "llama/bin/llama-server", folder / f"{Path(model).name}.gguf"
    with FileLock(folder / "llama.lock"):
        if not program.exists():
            install_from_conda_forge(["llama.cpp * cpu*"], folder / "llama")
        if not weights.exists():
            with replacing(weights) as partial:
                convert(model, partial)
    return [os.fspath(program), "-m", os.fspath(weights), "--port", str(port), *options]


def convert(model, path):
    """Write a Hub model of the Llama architecture as GGUF, with 16-bit matrices."""
    import gguf
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    config, tokenizer, settings = (
        json.loads(Path(hf_hub_download(model, f"{name}.json")).read_text())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_theta") or config["rope_parameters"]["rope_theta"])

    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    if "chat_template" in settings:
        writer.add_chat_template(settings["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(hf_hub_download(model, "model.safetensors")).items():
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring rows of a head, and transformers its two halves.
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).flatten(0, 2)
        values = tensor.half() if tensor.ndim == 2 else tensor.float()
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), values.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
