"""command:CMD, with real processes under real Landlock."""

import json
import os
import sys

import pytest
from harness import MAJORITY, ONLY_MAJORITY, RIGHT, ROOT, STARTER, wait_until
from scripted_agent import HEADER, PATH, scripted

from pytest_rtlbench import RtlbenchError
from pytest_rtlbench.agents import limits
from pytest_rtlbench.agents.folder import changed_files
from pytest_rtlbench.sandbox import confinement
from pytest_rtlbench.support.secrets import public_spec

SOLVE = f"open({PATH!r}, 'w').write({HEADER + RIGHT!r})\n"
AGENT = f"command:{sys.executable} agent.py"
confined = pytest.mark.skipif(confinement.landlock_version() < 6, reason="it needs Landlock 6")


def run(project, script, out="run", **options):
    project.write("agent.py", f"import json, os, subprocess, sys, time\n{script}")
    project.evaluate(AGENT, out=out, **(MAJORITY | options))
    return project.samples(out)[0]


def test_it_has_the_prompt_icarus_the_network_and_the_users_settings(project, serve):
    project.write("../home/.config/agent.ini", "model = tuned")
    project.env |= {"HOME": str(project / "../home"), "AGENT_KEY": "sk-0123456789abcdefgh"}
    project.use_cache(project / "../home/.cache/rtlbench")
    project.cache.mkdir(parents=True)
    project.write(
        "agent.py",
        f"""import json, os, pathlib, subprocess, urllib.request
assert {PATH!r} in json.load(open("prompt.json"))["prompt"]
{SOLVE}
assert not os.system("iverilog -g2012 -o $TMPDIR/a rtl/*.sv && vvp $TMPDIR/a >/dev/stderr")
urllib.request.urlopen("{serve(scripted("")).api}/models")
home = pathlib.Path.home()
assert (home / ".config/agent.ini").read_text()
for name in (".config/token", ".new", ".cache/agent"):
    (home / name).write_text("x")
print(os.environ["AGENT_KEY"])
""",
    )
    ran = project.pytest(f"{AGENT} --key=hunter2", *ONLY_MAJORITY, "--rtlbench-out=run")
    assert ran.status == 0 and "an outside agent, up to 600 s" in ran.out, ran.text
    stored = ran.text + "".join(path.read_text() for path in (project / "run").iterdir())
    assert "hunter2" not in stored and "sk-0123" not in stored and "server has no" not in stored
    assert project.summary()["suites"]["starter"]["episodes"]["total"]["tokens"] is None
    project.assert_nothing_is_left()


COCOTB_TEST = "import cocotb\n@cocotb.test()\nasync def check(dut):\n    pass\n"


@confined
def test_it_can_neither_read_a_test_nor_change_the_judge(project):
    code = "module m(input a, output y); assign y = ~a; endmodule\n"
    for name in ("problems/p/m.sv", "src/m.sv", "../outside/m_reference.sv"):
        project.write(name, code)
    project.write("problems/p/description.md", "Invert.")
    project.write("problems/p/test_it.py", COCOTB_TEST)
    project.write("problems/p/problem.yaml", "compare: true")
    project.write("problems/q/description.md", "Invert.")
    (project / "problems/q/m.sv").symlink_to(project / "../outside/m_reference.sv")
    project.write("benchmarks.yaml", "suites:\n  own: {kind: folders, path: problems}\n")
    project.evaluate("reference", "own", out="runs/old")
    secrets = ["problems/p/m.sv", "src/m.sv", "../outside/m_reference.sv", "runs/old/prompts.jsonl"]
    secrets += ["runs/new/summary.json", project.cache / "verdicts.sqlite"]
    project.write("../upstream/m.v", code.replace("~a", "~(a ^ 1'b0)"))
    ran = project.rtlbench("import", "../upstream", "--out=.", "--name=more")
    assert ran.status == 0, ran.text
    project.rtlbench("export", "own", "--out=train.txt")
    secrets += [project.write("../upstream/tb/test_it.py", COCOTB_TEST)]
    beside = (
        "golden.sv",
        "tb/.git/HEAD",
        "tb/sim_build/sim.vvp",
        "tb/__pycache__/test_it.cpython-311.pyc",
    )
    secrets += [project.write(f"../upstream/{name}", "x") for name in beside]
    secrets += [project.write("sim.vvp", '.scope module, "m"')]
    secrets += [project.write("__pycache__/test_it.cpython-311.pyc", "x")]
    project.write(".runs/killed/summary.json", (project / "runs/old/summary.json").read_text())
    secrets += ["../upstream/m.v", "train.txt", project.write(".runs/killed/replies.jsonl", "x")]
    secrets += [STARTER / "designs/majority3_ref.sv"]
    secrets += [project.write(name, "x") for name in (".git/packed", "../data/other/x.jsonl")]
    secrets += [project.write("../scratch/rtlbench-sandbox/all.sv", "x")]
    trusted = [
        project / "conftest.py",
        ROOT / "pytest_rtlbench/records.py",
        f"{sys.prefix}/pyvenv.cfg",
    ]
    project.env["HOME"] = str(project / "../home")
    for name in (".condarc", ".config/pip/pip.conf", ".local/lib/ivl/ivl"):
        trusted.append(project.write(f"../home/{name}", ""))
    project.env["PATH"] += f":{project.env['HOME']}/.local/bin"
    script = f"""
def can(action, *arguments):
    try:
        action(*arguments)
    except PermissionError:
        return False
    return True
secrets, judge = {[str(project / each) for each in secrets]}, {os.getpid()}
found = [each for each in secrets if can(open, each) or can(open, each, "a")]
found += [each for each in {list(map(str, trusted))} if can(open, each, "a")]
found += ["its own file"] * (not can(open, {str(project.write("src/agent.yaml", ""))!r}))
found += ["pytest"] * (can(os.kill, judge, 0) or can(open, f"/proc/{{judge}}/mem"))
os.symlink(secrets[0], "rtl/m.sv")
print(json.dumps(found))
"""
    row = run(project, script, "runs/new", suites="own", task_ids=["p"], data=project / "../data")
    assert json.loads(row["response"]) == [] and row["episode"]["files"] == {}


@pytest.mark.parametrize("ending", ["finished", "time limit"])
def test_its_children_end_with_it_and_its_files_are_judged(project, ending):
    daemon = "subprocess.Popen(['sh', '-c', 'sleep 300 & exit'], start_new_session=True).wait()\n"
    options = {"agent_timeout": 1} if ending == "time limit" else {}
    row = run(project, SOLVE + daemon + "time.sleep(300)" * bool(options), **options)
    assert row["passed"] and row["episode"]["ending"] == ending
    assert not [each for each in project.simulators() if each.name() == "sleep"]


def test_it_ends_when_pytest_is_killed(project):
    started = project.start_pytest("command:sleep 300", *ONLY_MAJORITY)
    wait_until(lambda: any(each.name() == "sleep" for each in project.simulators()))
    started.kill()
    wait_until(lambda: not project.simulators(), 20)


@pytest.mark.parametrize(
    ("spec", "options", "says"),
    [
        ("command:echo no server >&2; exit 3", {}, "status 3.*not scored: no server"),
        ("command:no-such-agent", {}, "could not be started.*no-such-agent"),
        ("command:", {}, "needs a command"),
        ("command:true", {"endpoint": "http://localhost:1/v1"}, "cannot reach an outside agent"),
        ("command:true", {"suites": "starter_repo", "task_ids": None}, "has next lines"),
    ],
)
def test_a_fault_is_never_a_verdict(project, spec, options, says):
    with pytest.raises(RtlbenchError, match=says):
        project.evaluate(spec, **(MAJORITY | options))


def test_with_no_landlock_the_score_is_labelled_and_not_compared(project, monkeypatch):
    run(project, SOLVE, "confined")
    for module in (confinement, limits):
        monkeypatch.setattr(module, "landlock_version", lambda: 0)
    assert run(project, SOLVE)["passed"]
    assert "NOT CONFINED" in (project / "run/summary.md").read_text()
    with pytest.raises(RtlbenchError, match=r"agent.seconds: 600, then 5"):
        run(project, SOLVE, "third", baseline="run", agent_timeout=5)


def test_only_verilog_files_in_the_folder_are_read_back(tmp_path):
    folder = tmp_path.resolve() / "code"
    for name in ("rtl/new.sv", "rtl/same.sv", "rtl/a.out", ".git/x.sv", "../secret/key.sv"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("text")
    (folder / "rtl/inside.sv").symlink_to("new.sv")
    (folder / "rtl/out.sv").symlink_to("../../secret/key.sv")
    (folder / "lib").symlink_to("../secret")
    os.mkfifo(folder / "rtl/pipe.sv")
    given = {"rtl/same.sv": "text", "rtl/gone.sv": "old", "lib/key.sv": "old"}
    left = {"rtl/gone.sv": "", "lib/key.sv": "", "rtl/new.sv": "text", "rtl/inside.sv": "text"}
    assert changed_files(folder, given) == left


def test_only_a_commands_program_and_script_are_shown():
    assert public_spec("command:python ./agent.py") == "command:python ./agent.py"
    for spec in ("command:KEY=secret agent", "command:agent --key secret", "command:a b secret"):
        assert "secret" not in public_spec(spec) and "hidden:" in public_spec(spec)
