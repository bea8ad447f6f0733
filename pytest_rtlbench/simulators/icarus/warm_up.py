"""What vvp does once, before it forks for each design."""

from __future__ import annotations

import ctypes
import sys
from importlib import import_module

from pytest_rtlbench.sandbox.confinement import libc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def warm_up(setup: dict[str, Any]) -> dict[str, Any]:
    """Returns the monitor's job, which each fork fills in."""
    monitor = _import_monitor(whole_cocotb=setup["whole_cocotb"])
    if setup["icarus"] == "12":
        _reserve_nets()
    job: dict[str, Any] = monitor.job
    return job


def _import_monitor(*, whole_cocotb: bool) -> Any:
    if whole_cocotb:
        # Every simulation starts pytest, which would import the others each time.
        for name in ("cocotb.regression", "pdb", "unittest", "_pytest.helpconfig"):
            import_module(name)
    else:
        # The monitor needs only cocotb's simulator interface. The package's __init__ would bring
        # in pytest and 300 more modules, which make every fork nearly three times as slow.
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec("cocotb")
        assert spec and spec.submodule_search_locations
        sys.modules["cocotb"] = package = type(sys)("cocotb")
        package.__path__ = spec.submodule_search_locations
    from pytest_rtlbench.simulators.icarus import monitor

    if not whole_cocotb:
        # cocotb imports these in every fork, which would search the disk for them.
        sys.modules["pygpi"] = type(sys)("pygpi")
        sys.modules["pygpi.entry"] = monitor
    return monitor


def _reserve_nets() -> None:
    """With its first net, vvp fills a megabyte. Asking for one now saves every fork that work."""
    # This is vvp_net_t::operator new. In Icarus 12, a net is seven pointers.
    if new_net := getattr(libc, "_ZN9vvp_net_tnwEm", None):
        new_net(ctypes.c_size_t(7 * ctypes.sizeof(ctypes.c_void_p)))
