"""A failure of a tool or of the machine is never a verdict, and is never saved."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
from cvdp_rows import CHECKS, design, row
from harness import ONLY_MAJORITY, RIGHT, WRONG, completions, wait_until

from pytest_rtlbench import load_suite
from pytest_rtlbench.errors import ToolError
from pytest_rtlbench.judging.cache import Cache
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.records import Answer, Verdict
from pytest_rtlbench.sandbox.process import Sandbox

VERDICTS = ["pass", "mismatch"]
# It runs for long enough to be found, and passes.
BUSY = "int n, m; always @(a, b, c) for (n = 0; n < 1000; n++) m += n;\n" + RIGHT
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
    with closing(Judge(JudgeSettings(icarus.bin))) as judge:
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
    errors = short_of(project, [], "handles", 2, 7, 16)
    assert all("Too many open files" in each for each in errors)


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


def test_a_lower_limit_of_the_users_shell_is_not_held_against_a_design(project, verdict):
    talks = f'initial repeat (2000) $display("{"x" * 1000}");\n{RIGHT}'
    rows = completions("majority3", talks)
    project.write("samples.jsonl", rows)
    command = [sys.executable, "-m", "pytest", "--rtlbench-model=replay:samples.jsonl"]
    ran = project.run("sh", "-c", 'ulimit -f 1024; exec "$@"', "sh", *command, *ONLY_MAJORITY)
    assert ran.refused("met this shell's `ulimit -f`", "INCOMPLETE")
    assert verdict(talks).passed


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV, signal.SIGABRT])
def test_a_simulation_that_dies_once_is_run_again(project, verdict, number):
    def simulation():
        for process in project.simulators():
            with suppress(psutil.Error):
                if process.parent().name() == "vvp" and process.cpu_times().user > 0.02:
                    return process
        return None

    with ThreadPoolExecutor(1) as thread:
        judged = thread.submit(verdict, BUSY)
        wait_until(simulation).send_signal(number)
        assert judged.result().passed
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
