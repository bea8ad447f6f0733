"""Yosys, for the checks and for translation: installing it, and reading a design into it."""

import re
import signal
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_rtlbench.errors import FatalError
from pytest_rtlbench.records import Testbench
from pytest_rtlbench.sandbox.installer import installed_tool
from pytest_rtlbench.support.text import clip

if TYPE_CHECKING:
    from pytest_rtlbench.sandbox.process import ProcessResult, Sandbox

# A finding can change with Yosys's version, so this is a part of the checks' own versions.
_RELEASE = "0.69"
READ = (
    "read_slang -j 1 --compat vcs --allow-use-before-declare --relax-enum-conversions "
    "--ignore-timing --ignore-assertions --allow-dual-edge-ff --unroll-limit 20000"
)
_FLATTEN = "setundef -undriven -undef; proc; flatten; memory -nomap -nordff; memory_map; opt_clean"


@cache
def yosys_folder() -> Path:
    try:
        return installed_tool(f"yosys-{_RELEASE}", f"yosys={_RELEASE}", f"Yosys {_RELEASE}")
    except FatalError as error:
        raise FatalError(
            f"Yosys {_RELEASE} could not be installed from conda-forge ({error}). Without a "
            "network, run `rtlbench fetch --formal` beforehand."
        ) from None


def reading(sandbox: "Sandbox", name: str, testbench: Testbench, source: str) -> str:
    """The commands that read a design as one flat module. `source` is from `hardware_text`."""
    # slang refuses an always_comb that leaves a signal unassigned, which simulation accepts.
    sandbox.write(f"{name}.sv", re.sub(r"\balways_comb\b", "always @*", source))
    overrides = "".join(f" -G {key}={value}" for key, value in testbench.parameters.items())
    read = f"{READ} --no-implicit-memories"
    return f"{read}{overrides} --top {testbench.design_top} {name}.sv\n{_FLATTEN}\n"


def run_yosys(sandbox: "Sandbox", script: str, cpu_seconds: float) -> "ProcessResult":
    sandbox.write("script.ys", script)
    return sandbox.run([f"{yosys_folder()}/bin/yosys", "-Q", "-T", "-s", "script.ys"], cpu_seconds)


def reason(ran: "ProcessResult") -> str:
    """Why Yosys failed, in its own words."""
    if ran.status == -signal.SIGXCPU:
        return "Yosys ran out of CPU time"
    lines = [line.strip() for line in f"{ran.stdout}\n{ran.stderr}".split("\n") if line.strip()]
    if unimplemented := [line for line in lines if line.startswith("Source line ")]:
        return clip(f"Yosys cannot read {unimplemented[0].removeprefix('Source line ')}", 300)
    # Its last error only counts the problems that `check` gave as warnings.
    marks = ("error:", "Warning: multiple", "Warning: found logic loop", "Warning: Wire", "ERROR:")
    if telling := [line for mark in marks for line in lines if mark in line]:
        return clip(telling[0], 300)
    ending = f"crashed with signal {-ran.status}" if ran.status < 0 else f"ended with {ran.status}"
    return clip(f"Yosys {ending}: {lines[-1] if lines else 'no message'}", 300)
