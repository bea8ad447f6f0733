"""A sandbox that can run Icarus's programs, and vvp with cocotb's library, warm or cold."""

import os
import sys
import sysconfig
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from pytest_rtlbench.errors import FatalError
from pytest_rtlbench.sandbox.process import Sandbox
from pytest_rtlbench.simulators.base import Installation
from pytest_rtlbench.simulators.icarus.compiler import IMAGE

_COCOTB_ENTRIES = [
    "cocotb.logging:_configure",
    "cocotb._init:init_package_from_simulation",
    "cocotb.regression:_run_regression",
]


class IcarusSandbox(Sandbox):
    """A sandbox for Icarus. Warm, its server lives inside vvp and forks for each design."""

    def __init__(self, icarus: Installation, modules: list[str], *, warm: bool, whole_cocotb: bool):
        """`modules` are Icarus's own VPI modules. Loaded before the fork, they cost nothing."""
        environment, _ = _cocotb_environment()
        entries = ["pytest_rtlbench.simulators.icarus.monitor:load_entry"]
        if whole_cocotb:
            entries += _COCOTB_ENTRIES
        environment = environment | {"PYGPI_USERS": ",".join(entries)}
        if warm:
            # Symbols are then looked up once, and not again in every fork.
            environment["LD_BIND_NOW"] = "1"
        readable = [
            *(f"{icarus.bin}/{program}" for program in ("iverilog", "vvp")),
            *{os.path.dirname(module) for module in modules},
            str(Path(icarus.bin, "vvp").resolve().parent.parent / "lib"),
            environment["RTLBENCH_SITE"],
            environment["GPI_USERS"].partition(";")[0],
        ]
        super().__init__(
            readable,
            host=vvp_command(icarus, modules) if warm else [sys.executable, "-c", ""],
            environment=environment,
            setup={"whole_cocotb": whole_cocotb, "icarus": icarus.major} if warm else None,
        )


def vvp_command(icarus: Installation, modules: list[str]) -> list[str]:
    loads = [f"-m{module}" for module in [*modules, _cocotb_environment()[1]]]
    return [f"{icarus.bin}/vvp", "-n", *loads, IMAGE, "-none"]


@cache
def _cocotb_environment() -> tuple[dict[str, str], str]:
    """The variables that cocotb needs inside vvp, and its VPI library."""
    import find_libpython

    libpython = os.environ.get("LIBPYTHON_LOC") or find_libpython.find_libpython()
    if not libpython:
        raise FatalError(
            f"cocotb needs a shared libpython, and {sys.executable} has none. Install it (Debian: "
            f"apt install libpython3.{sys.version_info.minor}) or set LIBPYTHON_LOC to its path."
        )
    # cocotb_tools.config knows these paths too, but takes a quarter of a second to import.
    cocotb = _package_folder("cocotb")
    extension = cocotb / f"simulator{sysconfig.get_config_var('EXT_SUFFIX')}"
    environment = {
        "GPI_USERS": f"{libpython};{extension},initialize",
        "GPI_LOG_LEVEL": "ERROR",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": str(Path(__file__).with_name("boot")),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "RTLBENCH_SITE": str(cocotb.parent),
        "OPENBLAS_NUM_THREADS": "1",
        # cocotb starts pytest in each simulation, and needs none of the user's plugins for that.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    return environment, str(next((cocotb / "libs").glob("libcocotbvpi_icarus.*")))


def _package_folder(name: str) -> Path:
    spec = find_spec(name)
    assert spec and spec.origin
    return Path(spec.origin).parent
