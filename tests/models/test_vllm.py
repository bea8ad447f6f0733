"""The life of the vLLM server. vLLM needs a GPU, so a stand-in takes the place of its command."""

import json
import os
import sys

import psutil
import pytest
from harness import ONLY_MAJORITY, ROOT, finish, read_rows, wait_until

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
    print("(EngineCore pid=7) ERROR [core.py:9] torch.OutOfMemoryError: CUDA out of memory.")
    print(*['  File "engine.py", line 1, in start'] * 40, sep="\\n", flush=True)
    sys.exit("RuntimeError: Engine core initialization failed. See root cause above.")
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


def test_a_server_that_cannot_start_is_quoted(project):
    project.write("fail", "")
    ran = project.pytest("base", *ONLY_MAJORITY)
    (log,) = project.scratch.glob("vllm*.log")
    assert ran.refused("base: torch.OutOfMemoryError: CUDA out of memory.", f"log is {log}")
    assert "See root cause above" in log.read_text()
