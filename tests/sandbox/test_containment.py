import os
import signal
import sys
import tempfile
from contextlib import closing, suppress

import psutil
import pytest
from harness import ONLY_MAJORITY, RIGHT, WRONG, completions, finish, wait_until

from pytest_rtlbench.sandbox.confinement import landlock_version
from pytest_rtlbench.sandbox.process import Sandbox
from pytest_rtlbench.simulators.icarus.sandbox import IcarusSandbox
from pytest_rtlbench.support.machine import cores

# Runs for long enough to be found on a busy machine, and passes in the end.
BUSY = "int n, m; always @(a, b, c) for (n = 0; n < 16000; n++) m += n;\n" + RIGHT


@pytest.mark.parametrize(
    "access",
    [
        '`include "{secret}"',
        'reg [7:0] m [0:0]; initial $readmemh("{secret}", m);',
        'int f; initial begin f = $fopen("{target}", "w"); $fdisplay(f, "x"); end',
        'reg [7:0] m [0:0]; initial $writememh("{target}", m);',
        'initial begin $dumpfile("{target}"); $dumpvars; end',
        '`define OPEN(x) $fo``x\nint f = `OPEN(pen)("{target}", "w");',
        'initial $system("touch {target}");',
    ],
)
def test_file_access_is_refused(starter, tmp_path, access):
    secret, target = tmp_path / "secret", tmp_path / "target"
    secret.write_text("hunter2")
    code = access.format(secret=secret, target=target)
    result = starter.check("majority3", f"{code}\n{RIGHT}", extract=False)
    assert result.verdict == "rejected" and "hunter2" not in result.message
    assert result.message.startswith(("it uses files", "it reads a file"))
    assert not target.exists()


def test_the_sandbox_holds_without_the_guard(icarus, tmp_path, monkeypatch):
    if not landlock_version():
        pytest.skip("this system has no Landlock")
    monkeypatch.setenv("OPENAI_API_KEY", "hunter2")
    secret, target = tmp_path / "secret", tmp_path / "target"
    secret.write_text("hunter2\n")
    script = f"export -p; read line <{secret} && echo $line; echo x >{target}; echo x >own"
    with closing(IcarusSandbox(icarus, [], warm=True, whole_cocotb=False)) as simulator:
        ran = simulator.run(["/bin/sh", "-c", script], 5)
        assert simulator.read("own") == "x\n"
    assert "hunter2" not in ran.stdout and ran.stderr.count("Permission denied") == 2
    assert not target.exists()


def test_a_job_cannot_remove_a_folder_beside_its_own():
    if not landlock_version():
        pytest.skip("this system has no Landlock")
    with closing(Sandbox([])) as sandbox:
        other = tempfile.mkdtemp(dir=os.path.dirname(sandbox.folder))
        ran = sandbox.run([sys.executable, "-c", f"import os; os.rmdir({other!r})"], 5)
    os.rmdir(other)
    assert "PermissionError" in ran.stderr


def test_a_killed_import_leaves_nothing_running(project):
    counter = "module c{}(input clk, input [7:0] a, output reg [63:0] q);\n"
    counter += "always @(posedge clk) q <= q * a + {}; endmodule"
    for number in range(40):
        project.write(f"rtl/c{number}.v", counter.format(number, number))
    run = project.start(sys.executable, "-m", "pytest_rtlbench.cli", "import", "rtl", "-o", "out")

    def workers_with_a_sandbox():
        # A sandbox's shell leads a session, unlike the command that asks Icarus for its settings.
        with suppress(psutil.Error, ProcessLookupError):
            return {each.ppid() for each in project.simulators() if os.getsid(each.pid) == each.pid}
        return set()

    wait_until(lambda: len(workers_with_a_sandbox()) >= min(cores(), 4))
    family = psutil.Process(run.pid).children(recursive=True)
    run.kill()
    assert finish(run).status == -signal.SIGKILL
    wait_until(lambda: not any(map(is_alive, family)), 20)
    project.assert_nothing_is_left()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_the_header_says_which_protection_is_on(project):
    expected = "Landlock on" if landlock_version() else "NO Landlock"
    assert f"protection: {expected}" in project.pytest("reference", *ONLY_MAJORITY).out


@pytest.mark.parametrize(
    ("greed", "words"),
    [
        ("//" + "x" * 300_000, "larger than the limit of 256 KiB"),
        ("longint m []; initial m = new [1000000000];", "more memory than the limit of 2 GiB"),
        (f'initial repeat (100000) $display("{"x" * 1000}");', "larger than the limit of 64 MiB"),
    ],
    ids=["size", "memory", "output"],
)
def test_limits(starter, greed, words):
    result = starter.check("majority3", f"{greed}\n{RIGHT}", extract=False)
    assert result.verdict == "rejected" and words in result.message, result


def test_macros_that_expand_without_end(project):
    rows = completions("majority3", f"`define A `A `A\n`A\n{RIGHT}")
    project.replay(rows, *ONLY_MAJORITY, "--rtlbench-out=run", "--rtlbench-timeout=1")
    assert [row["verdict"] for row in project.samples()] == ["rejected"]


def start_busy(project, *arguments):
    """A run, and the process of a simulation that it is in the middle of."""
    project.write("samples.jsonl", completions("majority3", BUSY, WRONG))
    run = project.start_pytest(
        "replay:samples.jsonl", *ONLY_MAJORITY, "--rtlbench-out=run", *arguments
    )

    def simulation():
        for process in project.simulators():
            with suppress(psutil.Error):
                parent = process.parent()
                if parent and parent.name() == "vvp" and process.cpu_times().user > 0.1:
                    return process
        return None

    return run, wait_until(simulation)


@pytest.mark.parametrize("workers", ["0", pytest.param("2", marks=pytest.mark.slow)])
def test_ctrl_c(project, workers):
    run, _ = start_busy(project, "-n", workers, "--rtlbench-min=starter:pass@1=0")
    os.killpg(run.pid, signal.SIGINT)
    ran = finish(run)
    assert ran.status == 2 and "gate FAILED: the run is incomplete" in ran.out
    assert not project.summary()["complete"] and not project.samples()
    project.assert_nothing_is_left()


@pytest.mark.parametrize("workers", ["0", pytest.param("2", marks=pytest.mark.slow)])
def test_a_killed_run(project, workers):
    run, _ = start_busy(project, "-n", workers)
    run.kill()
    finish(run)
    project.assert_nothing_is_left()
    assert not project.summary()["complete"]


def test_a_killed_worker_shrinks_no_denominator(project):
    run, simulation = start_busy(project, "-n", "1", "--rtlbench-min=starter:pass@1=0")
    worker = simulation.parents()[2]
    assert worker.ppid() == run.pid and worker.exe() == os.path.realpath(sys.executable)
    worker.kill()
    ran = finish(run)
    assert ran.status == 1 and "INCOMPLETE: 0 of 1 scored" in ran.out
    project.assert_nothing_is_left()


def test_a_killed_warm_simulator_loses_and_invents_nothing(project):
    run, simulation = start_busy(project)
    simulation.parent().kill()
    assert finish(run).status == 0
    assert [row["verdict"] for row in project.samples()] == ["pass", "mismatch"]
    project.assert_nothing_is_left()
