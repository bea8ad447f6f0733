"""A failure of a tool or of the machine is never a verdict, and is never saved."""

import json
import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
from cvdp_rows import CHECKS, design, row
from harness import RIGHT, WRONG, wait_until
from short_of import limited

from pytest_rtlbench import load_suite
from pytest_rtlbench.errors import ToolError
from pytest_rtlbench.judging.cache import Cache
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.records import Answer, Verdict
from pytest_rtlbench.sandbox.process import Sandbox
from pytest_rtlbench.simulators.base import Installation, Source
from pytest_rtlbench.simulators.installed import open_simulator
from pytest_rtlbench.simulators.limits import Limits
from pytest_rtlbench.simulators.messages import Rules

VERDICTS = ["pass", "mismatch"]
# It runs for long enough to be found, and goes wrong only late in its test.
BUSY = (
    "int n, m, changes; always @(a, b, c) begin changes++; for (n = 0; n < 9000; n++) m += n; end\n"
    "assign y = changes < 150 && a + b + c > 2'd1;\nendmodule"
)
ENDLESS_RECURSION = (
    "function automatic f(input p); f = !f(p); endfunction\nassign y = f(a);\nendmodule"
)


@pytest.fixture
def verdict(project, starter, icarus, monkeypatch):
    """Judges a body for majority3, with the project's own cache and temporary folder."""
    monkeypatch.setenv("RTLBENCH_CACHE", str(project.cache))
    monkeypatch.setenv("TMPDIR", str(project.scratch))
    monkeypatch.setattr("tempfile.tempdir", None)
    problem = starter._problem("majority3")
    # An endless recursion must have the time to fill the stack, even on a slow machine.
    with closing(Judge(JudgeSettings(icarus.bin, Limits(cpu_seconds=300)))) as judge:
        yield lambda body: judge.verdicts(problem.testbench, [Answer.of(body, problem.header)])[0]


def short_of(project, prefix, what, *levels):
    command = [*prefix, sys.executable, Path(__file__).with_name("short_of.py")]
    ran = subprocess.run(
        [*command, what, "starter", "majority3", *map(str, levels)],
        input=json.dumps([RIGHT, WRONG]),
        env=project.env,
        cwd=project.path,
        capture_output=True,
        text=True,
    )
    rows = list(map(json.loads, ran.stdout.splitlines()))
    assert len(rows) == len(levels), ran.stderr
    assert [afterwards for _, afterwards in rows] == [VERDICTS] * len(levels)
    assert rows[-1][0] == VERDICTS
    errors = [meanwhile for meanwhile, _ in rows if meanwhile != VERDICTS]
    assert errors and all(isinstance(each, str) for each in errors), errors
    return errors


def works(*command):
    with suppress(OSError):
        return not subprocess.run([*command, "true"], capture_output=True).returncode
    return False


def test_a_full_disk(project):
    mount = 'mount -t tmpfs -o size=200k none "$0" && exec "$@"'
    prefix = ["unshare", "-Urm", "sh", "-c", mount, project.scratch]
    if not works(*prefix):
        pytest.skip("this system lets no user mount a small disk")
    errors = short_of(project, prefix, "disk", 4, 56, 160)
    assert all("is nearly full. Make room there, or set TMPDIR" in each for each in errors)


def test_too_few_file_handles(project):
    errors = short_of(project, [], "handles", 2, 7, 16, 48)
    assert "Too many open files" in errors[0] and "could not be started" in errors[-1]


@pytest.mark.slow
def test_too_few_processes(project):
    prefix = []
    if not os.getuid():
        # The limit does not hold for root.
        rights = "+dac_override,+dac_read_search"
        prefix = ["setpriv", "--reuid=54321", f"--inh-caps={rights}", f"--ambient-caps={rights}"]
        if not works(*prefix):
            pytest.skip("root cannot become another user here")
    errors = short_of(project, prefix, "processes", 0, 3, 64)
    assert "Resource temporarily unavailable" in errors[0] or "new thread" in errors[0]


def test_a_crash_under_a_low_limit_of_the_users_shell_is_an_error(verdict):
    with limited(resource.RLIMIT_STACK, 1 << 20), pytest.raises(ToolError, match="`ulimit -s`"):
        verdict(ENDLESS_RECURSION)


def test_a_commands_output_does_not_pass_through_the_disk():
    script = "echo one; echo two >&2; echo three >result; [ -p result ] && [ -p /dev/fd/1 ]"
    with closing(Sandbox([])) as sandbox:
        ran = sandbox.run(["/bin/sh", "-c", script], 5, outputs=["result"])
    assert ran[:3] == (0, "one\n", "two\n") and ran.files == {"result": b"three\n"}


def test_an_icarus_that_lacks_a_module_is_refused(icarus, tmp_path):
    driver = tmp_path / "iverilog"
    driver.write_text(f'#!/bin/sh\nexec {icarus.bin}/iverilog -m missing "$@"\n')
    driver.chmod(0o755)
    simulator = open_simulator(Installation(str(tmp_path), "12.0"), Limits(), warm=True)
    with pytest.raises(ToolError, match=r"iverilog does not work: .*missing"):
        simulator.compile(Source("module m; endmodule"), ["m"], Rules())


@pytest.mark.slow
def test_a_design_cannot_pose_as_a_broken_tool(verdict):
    poses = 'initial $fdisplay(32\'h80000002, "Traceback (most recent call last)");\n'
    assert "the simulator crashed" in verdict(poses + ENDLESS_RECURSION).message
    assert verdict("assign bad_alloc.x = 1;" + RIGHT).verdict == "compile_error"


@pytest.mark.parametrize("name", ["KILL", "SEGV", "XCPU", "TERM", "HUP"])
def test_a_signal_to_a_simulation_changes_no_verdict(project, verdict, name):
    def simulation():
        for process in project.simulators():
            with suppress(psutil.Error):
                if process.parent().name() == "vvp" and process.cpu_times().user > 0.02:
                    return process
        return None

    with ThreadPoolExecutor(1) as thread:
        judged = thread.submit(verdict, BUSY)
        wait_until(simulation).send_signal(signal.Signals[f"SIG{name}"])
        assert judged.result().verdict == "mismatch"
    assert project.saved_verdicts() == 1


@pytest.mark.parametrize("status", [1, -signal.SIGSEGV])
@pytest.mark.parametrize("program", ["ivlpp", "ivl"])
def test_a_tool_that_always_fails_in_silence_is_an_error(
    project, verdict, monkeypatch, program, status
):
    run = Sandbox.run

    def broken(sandbox, command, *arguments):
        ran = run(sandbox, command, *arguments)
        is_broken = command[0].endswith(f"/{program}")
        return ran._replace(status=status, stdout="", stderr="") if is_broken else ran

    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(Sandbox, "run", broken)
        with pytest.raises(ToolError, match=f"known to be right: .*/{program} ended with"):
            verdict(RIGHT)
    assert project.saved_verdicts() == 0 and verdict(RIGHT).passed


def test_a_design_that_always_crashes_a_sound_simulator_fails_and_is_not_saved(project, verdict):
    found = verdict(ENDLESS_RECURSION)
    assert not found.passed and "the simulator crashed with signal" in found.message
    assert found.cause == "simulator limit" and project.saved_verdicts() == 0


def test_what_another_version_of_the_judge_saved_is_not_read(tmp_path, monkeypatch):
    def opened():
        return closing(Cache(tmp_path / "verdicts.sqlite", "the same setup"))

    with opened() as cache, cache.saving() as results:
        results[cache.key("a design")] = Verdict("compile_error")
    with opened() as cache:
        assert cache.get(cache.key("a design"), Verdict) == Verdict("compile_error")
    read = Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda p: read(p) + b" " * (p.name == "monitor.py"))
    with opened() as cache:
        assert cache.get(cache.key("a design"), Verdict) is None


def test_a_cocotb_test_that_runs_out_of_handles_fails_no_design(one_problem):
    test = """import cocotb
@cocotb.test()
async def opens(dut):
    raise OSError(24, "Too many open files")
"""
    suite = one_problem({"m.sv": "module m(output y); assign y = 1; endmodule", "test_m.py": test})
    with pytest.raises(ToolError, match="the test opens could not run: OSError"):
        suite.check("p", "module m(output y); endmodule")


@pytest.mark.slow
def test_a_crash_of_cvdps_simulator_that_only_our_watch_causes_fails_no_design(project):
    crash = "import os\nif 'RTLBENCH_UNWATCHED' not in os.environ:\n    os.abort()"
    project.write("rows.jsonl", [row(checks=crash + CHECKS)])
    config = project.write("benchmarks.yaml", "suites: {own: {kind: cvdp, path: rows.jsonl}}")
    assert load_suite("own", config=config).check("doubler", design()).passed
