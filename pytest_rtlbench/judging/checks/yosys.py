"""Yosys, for the checks that need it: installing it, and reading a design into it."""

import re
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
_READ = (
    "read_slang -j 1 --compat vcs --allow-use-before-declare --relax-enum-conversions "
    "--ignore-timing --ignore-assertions --no-implicit-memories --allow-dual-edge-ff "
    "--unroll-limit 20000"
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
    """The commands that read a preprocessed design as one flat module."""
    # Yosys must read the code that was simulated, and not another that is meant for synthesis.
    source = source.replace("translate_off", "")
    # slang refuses an always_comb that leaves a signal unassigned, which simulation accepts.
    sandbox.write(f"{name}.sv", re.sub(r"\balways_comb\b", "always @*", source))
    overrides = "".join(f" -G {key}={value}" for key, value in testbench.parameters.items())
    return f"{_READ}{overrides} --top {testbench.design_top} {name}.sv\n{_FLATTEN}\n"


def run_yosys(sandbox: "Sandbox", script: str, cpu_seconds: float) -> "ProcessResult":
    sandbox.write("script.ys", script)
    return sandbox.run([f"{yosys_folder()}/bin/yosys", "-q", "-s", "script.ys"], cpu_seconds)


def first_error(ran: "ProcessResult") -> str:
    lines = (ran.stdout + ran.stderr).strip().split("\n")
    return clip(
        next((line for line in lines if re.search("error:|Warning: mul", line, re.I)), lines[-1]),
        300,
    )
