"""What users install: the wheel with no extras, on the newest and on the lowest versions."""

import re
import sys
import tomllib
import zipfile
from importlib.util import find_spec

import pytest
from harness import BOTH, ROOT, SAVED, finish, write_character_tokenizer
from llama import BASE, INSTRUCT, REAL_ITEMS, assert_scored, server_command
from loopback import free_port, model, wait_for_health

pytestmark = pytest.mark.slow


def install(project, *pins):
    """Install the package from its git URL, and return a function that runs its pytest."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    pip = [sys.executable, "-m", "pip"]
    built = project.run(*pip, "wheel", "--no-deps", f"git+{ROOT.as_uri()}")
    assert built.status == 0, built.text
    (wheel,) = project.path.glob("*.whl")
    assert "pytest_rtlbench/py.typed" in zipfile.ZipFile(wheel).namelist()
    project.run(sys.executable, "-m", "venv", "--without-pip", "fresh")
    installed = project.run(*pip, "--python=fresh", "install", "--no-compile", wheel, *pins)
    assert installed.status == 0, installed.text
    for name in ("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTEST_PLUGINS"):
        del project.env[name]

    def run(spec, *arguments):
        return project.run("fresh/bin/pytest", f"--rtlbench-model={spec}", *arguments)

    ran = run("reference", BOTH, "--rtlbench-out=reference", "-n", "2")
    assert ran.status == 0 and "25 passed" in ran.out, ran.text
    assert project.run("fresh/bin/rtlbench", "report", "reference").status == 0
    return run


def test_the_newest_versions_score_a_real_model_on_llama_server(with_data, require):
    require(find_spec("gguf") and find_spec("torch"), "gguf, with the extra [local]")
    project, run = with_data, install(with_data)
    del project.env["HF_HUB_OFFLINE"]
    for name, mode in ((BASE, "completion"), (INSTRUCT, "chat")):
        port = free_port()
        server = project.start(*server_command(name, port, "-c", "512", "-t", "1", "--log-disable"))
        wait_for_health(port)
        ran = run(name, f"--rtlbench-endpoint=http://127.0.0.1:{port}/v1", *REAL_ITEMS, "-n", "2")
        server.kill()
        finish(server)
        assert_scored(project, ran, mode)
        assert "context: 512 tokens (from the server)" in ran.out
        (project / "run").rename(project / mode)


def test_the_lowest_versions_run_the_starter_suites(project, serve):
    if sys.version_info >= (3, 13):
        pytest.skip("some of the lowest versions have no wheel for this Python")
    floors = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    run = install(project, *(re.sub("[>~]=", "==", floor) for floor in floors))
    project.write("pytest.ini", "[pytest]\nrtlbench_min = starter:pass@1=42\nrtlbench_k = 1,2")
    ran = run(SAVED, "--rtlbench-baseline=reference", "--junitxml=out.xml", "-n", "2")
    assert "pass@1 = 42.31 meets the floor" in ran.out and "pass@1 = 42.31 against" in ran.out
    assert ran.refused("gate FAILED") and project.junit().get("errors") == "0"
    write_character_tokenizer(project / "tuned")
    ran = run("tuned", serve(model(max_model_len=1024)).endpoint, BOTH, "--rtlbench-out=run")
    assert project.summary()["complete"] and "tokenizer: tuned (from the model's" in ran.out
