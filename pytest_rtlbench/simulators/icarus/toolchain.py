"""Finding Icarus Verilog, or installing it into the cache."""

import errno
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

from pytest_rtlbench.errors import FatalError
from pytest_rtlbench.sandbox.installer import installed_tool
from pytest_rtlbench.simulators.base import Installation


def find_icarus(wanted: str) -> Installation:
    """Find the major version that is `wanted`, or the Icarus at that path."""
    if not re.fullmatch(r"\d+(\.0)?", wanted):
        path = Path(shutil.which(wanted) or wanted).expanduser().absolute()
        for folder in (path, path / "bin") if path.is_dir() else (path.parent,):
            if path.exists() and (found := _inspect(folder)):
                return found
        raise FatalError(f"--rtlbench-iverilog: no working iverilog and vvp at {wanted}")
    major = wanted.partition(".")[0]
    on_path = shutil.which("iverilog")
    if on_path and (found := _inspect(Path(on_path).absolute().parent)) and found.major == major:
        return found
    try:
        prefix = installed_tool(f"icarus-{major}", f"iverilog={major}", f"Icarus Verilog {major}")
        if found := _inspect(prefix / "bin"):
            return found
        reason = f"the vvp in {prefix} does not run: remove that folder"
    except FatalError as error:
        reason = str(error)
    raise FatalError(
        f"Icarus Verilog {major} is not on PATH and could not be installed from conda-forge "
        f"({reason}). {_other_ways(major)} --rtlbench-iverilog=PATH accepts any version."
    )


def _inspect(folder: Path) -> Installation | None:
    try:
        ran = subprocess.run([folder / "vvp", "-V"], capture_output=True, text=True, check=False)
    except (FileNotFoundError, PermissionError, NotADirectoryError):
        return None
    except OSError as error:
        # A machine that is out of processes or file handles must not make us install another.
        if error.errno != errno.ENOEXEC:
            raise
        return None
    version = re.search(r"runtime version (\d+\.\d+)", ran.stdout + ran.stderr)
    return (
        Installation(str(folder), version[1])
        if version and (folder / "iverilog").exists()
        else None
    )


def _other_ways(major: str) -> str:
    packaged = "apt install iverilog"
    if sys.platform == "darwin":
        return (
            f"Build the tag v{major}_0 from Icarus's source. Homebrew's Icarus is 13, which runs "
            "with --rtlbench-iverilog=13, and needs --rtlbench-errata for VerilogEval."
        )
    if platform.machine() in ("aarch64", "arm64"):
        return (
            f"conda-forge has no Icarus for ARM. Use `{packaged}` where that gives version {major} "
            f"(Debian 13 and Ubuntu 24.04 have 12), or build the tag v{major}_0 from its source."
        )
    return (
        f"Install it with `conda install -c conda-forge iverilog={major}`, or with `{packaged}` "
        f"where that gives version {major}."
    )
