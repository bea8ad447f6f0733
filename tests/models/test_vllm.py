"""The life of the vLLM server. vLLM needs a GPU, so a stand-in takes the place of its command.

The logs in vllm_logs are those of vLLM 0.36, without their stack frames and start-up noise.
"""

import json
import os
import sys

import psutil
import pytest
from harness import (
    MAJORITY,
    ONLY_MAJORITY,
    ROOT,
    finish,
    read_rows,
    wait_until,
    write_character_tokenizer,
)

from pytest_rtlbench import RtlbenchError
from pytest_rtlbench.config.catalog import ModelEntry
from pytest_rtlbench.models.vllm import VllmModel
from pytest_rtlbench.models.vllm_log import advice_for, root_cause, stages_in

pytestmark = pytest.mark.usefixtures("usual_cache")

LOGS = ROOT / "tests/models/vllm_logs"
STAND_IN = f"""#!{sys.executable}
import json, os, sys, time
if os.path.exists("fail"):
    print(open("fail").read(), flush=True)
    sys.exit(time.sleep(1) or 1)
sys.path.insert(0, {str(ROOT / "tests")!r})
from loopback import Server, completion, failure, model

def reply(request):
    if request.headers["Authorization"] != "Bearer " + os.environ["VLLM_API_KEY"]:
        return failure(401)
    time.sleep(1000 * os.path.exists("hang"))
    return completion(request)

open("path", "w").write(os.environ["PATH"])
Server(model(reply), int(sys.argv[sys.argv.index("--port") + 1]))
with open("started.jsonl", "a") as log:
    print(json.dumps([os.getpid(), *sys.argv[1:]]), file=log)
time.sleep(1000)
"""


@pytest.fixture(autouse=True)
def vllm(project):
    if os.path.exists(os.path.join(os.path.dirname(sys.executable), "vllm")):
        pytest.skip("the real vLLM is installed, and would be found first")
    project.write("bin/vllm", STAND_IN).chmod(0o755)
    project.env["PATH"] = f"{project / 'bin'}{os.pathsep}{project.env['PATH']}"
    project.write("base/config.json", '{"max_position_embeddings": 4096}')


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_one_server_serves_all_workers_and_ends_with_the_run(project, serve):
    proxy = serve(lambda _: None)
    project.env |= {
        "HTTP_PROXY": proxy.url,
        "http_proxy": proxy.url,
        "NO_PROXY": "",
        "no_proxy": "",
    }
    more = "--rtlbench-engine-args=-tp 2 --hf-overrides '{\"a\": 1}'"
    adapter = {"base_model_name_or_path": str(project / "base"), "r": 24}
    project.write("lora/adapter_config.json", json.dumps(adapter))
    assert project.pytest("lora", *ONLY_MAJORITY, more, "-n", "2").status == 0
    ((pid, *arguments),) = read_rows(project / "started.jsonl")
    command = " ".join(arguments)
    assert command.startswith(f"serve {project / 'base'} --host 127.0.0.1") and is_gone(pid)
    for part in ("--max-model-len 4096", "--max-lora-rank 32", "--generation-config vllm"):
        assert part in command
    assert arguments[-4:] == ["-tp", "2", "--hf-overrides", '{"a": 1}']
    assert not proxy.requests and not list(project.scratch.glob("vllm*"))


def test_the_server_ends_when_the_run_is_killed(project):
    project.write("hang", "")
    log = project.write("started.jsonl", "")
    run = project.start_pytest("base", *ONLY_MAJORITY)
    ((pid, *_),) = wait_until(lambda: read_rows(log))
    run.kill()
    finish(run)
    assert wait_until(lambda: is_gone(pid))


@pytest.mark.parametrize(
    ("name", "reason", "advice"),
    [
        ("out_of_memory", "torch.OutOfMemoryError: CUDA out of memory.", "--rtlbench-context"),
        (
            "no_device",
            "RuntimeError: Failed to infer device type",
            "--rtlbench-engine=transformers",
        ),
        ("too_long", "User-specified max_model_len (16000) is greater", None),
        (
            "unknown_architecture",
            "The checkpoint you are trying to load has model type `odd`",
            None,
        ),
    ],
)
def test_a_failure_has_its_own_reason_and_advice(name, reason, advice):
    log = (LOGS / f"{name}.log").read_text()
    cause = root_cause(log)
    assert cause.startswith(reason)
    assert advice in advice_for(cause) if advice else not advice_for(cause)
    assert ("its engine is starting" in stages_in(log)) == (name == "out_of_memory")


def test_a_failure_is_told_with_its_progress_its_log_and_its_advice(project):
    project.write("fail", (LOGS / "out_of_memory.log").read_text())
    ran = project.pytest("base", *ONLY_MAJORITY)
    (log,) = project.scratch.glob("vllm*.log")
    assert ran.refused(
        f"for base. Its log is {log}",
        "vLLM: its engine is starting",
        "could not serve base: torch.OutOfMemoryError: CUDA out of memory.",
        f"Its full log is {log}. Lower --rtlbench-context",
    )


def test_it_gets_the_context_that_the_items_need_and_the_tools_beside_it(project):
    project.env["PATH"] = f"{project / 'tools'}{os.pathsep}{project.env['PATH']}"
    project.write("base/config.json", '{"max_position_embeddings": 131072}')
    write_character_tokenizer(project / "base")
    ran = project.pytest("base", *ONLY_MAJORITY, "--rtlbench-out=run")
    assert ran.status == 0 and "rtlbench: engine: vLLM" in ran.out, ran.text
    ((_, *arguments),) = read_rows(project / "started.jsonl")
    (asked,) = read_rows(project / "run/prompts.jsonl")
    assert f"--max-model-len {len(asked['prompt']) + 2 * 1024} " in " ".join(arguments)
    assert (project / "path").read_text().startswith(str(project / "bin"))


def command_for(project, entry, *engine_arguments):
    """What vLLM would be started with, before the user's own arguments."""
    with project.entered():
        return " ".join(VllmModel(entry, None, engine_arguments)._command(8000, lambda: 3000))


@pytest.mark.parametrize("own", ["auto", "16k"])
def test_a_users_own_context_is_left_to_stand_alone(project, own):
    assert "--max-model-len 3000" in command_for(project, ModelEntry("base"))
    assert "--max-model-len" not in command_for(project, ModelEntry("base"), "--max-model-len", own)


def test_it_gets_the_tokenizer_that_counts_the_prompts(project):
    project.write("lora/adapter_config.json", '{"base_model_name_or_path": "base", "r": 8}')
    assert "--tokenizer" not in command_for(project, ModelEntry("lora"))
    write_character_tokenizer(project / "lora")
    assert "--tokenizer lora " in command_for(project, ModelEntry("lora"))
    assert "--tokenizer lora " in command_for(project, ModelEntry("base", tokenizer="lora"))


def test_an_adapter_that_it_cannot_run_is_refused_with_the_way_out(project):
    project.write(
        "dora/adapter_config.json", '{"base_model_name_or_path": "base", "use_dora": true}'
    )
    with pytest.raises(RtlbenchError, match=r"DoRA.*--rtlbench-engine=transformers"):
        project.evaluate("dora", **MAJORITY)
