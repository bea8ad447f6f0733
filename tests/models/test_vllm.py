"""The life of the vLLM server. vLLM needs a GPU, so a stand-in takes the place of its command.

The logs in vllm_logs are those of vLLM 0.36, without their stack frames and start-up noise.
"""

import json
import os
import sys

import psutil
import pytest
from harness import ONLY_MAJORITY, ROOT, finish, read_rows, wait_until, write_character_tokenizer

STAND_IN = f"""#!{sys.executable}
import json, os, sys, time
sys.path.insert(0, {str(ROOT / "tests")!r})
from loopback import Server, completion, failure, model

def reply(request):
    if request.headers["Authorization"] != "Bearer " + os.environ["VLLM_API_KEY"]:
        return failure(401)
    time.sleep(1000 * os.path.exists("hang"))
    return completion(request)

if os.path.exists("fail"):
    print(open("fail").read(), flush=True)
    sys.exit(time.sleep(1) or 1)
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
def test_a_failure_has_its_own_reason_and_advice(project, name, reason, advice):
    project.write("fail", (ROOT / f"tests/models/vllm_logs/{name}.log").read_text())
    ran = project.pytest("base", *ONLY_MAJORITY)
    (log,) = project.scratch.glob("vllm*.log")
    assert ran.refused(f"could not serve base: {reason}", f"for base. Its log is {log}")
    after = ran.err.rpartition(f"Its full log is {log}.")[2]
    assert advice in after if advice else not after.strip()
    assert ("vLLM: its engine is starting" in ran.err) == (name == "out_of_memory")


def started_with(project, *options, model="base"):
    project.write("started.jsonl", "")
    ran = project.pytest(model, *ONLY_MAJORITY, *options)
    assert ran.status == 0 and "rtlbench: engine: vLLM" in ran.out, ran.text
    return " ".join(read_rows(project / "started.jsonl")[0][1:])


def test_it_is_asked_only_for_the_context_that_the_items_need(project):
    project.write("base/config.json", '{"max_position_embeddings": 131072}')
    write_character_tokenizer(project / "base")
    command = started_with(project, "--rtlbench-out=run")
    (asked,) = read_rows(project / "run/prompts.jsonl")
    assert f"--max-model-len {len(asked['prompt']) + 2 * 1024} " in command
    for own in ("auto", "16k"):
        command = started_with(project, f"--rtlbench-engine-args=--max-model-len {own}")
        assert command.count("--max-model-len") == 1 and command.endswith(own)


def test_it_gets_the_tokenizer_that_counts_the_prompts(project):
    project.write("lora/adapter_config.json", '{"base_model_name_or_path": "base", "r": 8}')
    assert "--tokenizer" not in started_with(project, model="lora")
    write_character_tokenizer(project / "lora")
    assert "--tokenizer lora " in started_with(project, model="lora")
    assert "--tokenizer lora " in started_with(project, "--rtlbench-tokenizer=lora")


def test_an_adapter_that_it_cannot_run_is_refused_with_the_way_out(project):
    project.write(
        "dora/adapter_config.json", '{"base_model_name_or_path": "base", "use_dora": true}'
    )
    assert project.pytest("dora", *ONLY_MAJORITY).refused("DoRA", "--rtlbench-engine=transformers")


def test_the_tools_beside_it_come_first_on_its_path(project):
    project.env["PATH"] = f"{project / 'tools'}{os.pathsep}{project.env['PATH']}"
    started_with(project)
    assert (project / "path").read_text().startswith(str(project / "bin"))
