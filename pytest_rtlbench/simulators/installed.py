"""Finding the simulator and starting it. The rest of the package need not know which it is."""

from pytest_rtlbench.sandbox.evidence import retried
from pytest_rtlbench.simulators.base import Installation, Simulator
from pytest_rtlbench.simulators.icarus.toolchain import find_icarus
from pytest_rtlbench.simulators.limits import Limits

UPSTREAM_VERSION = "12"
# For users' own problems. 13 gets more SystemVerilog right, but refuses some code that 12 runs.
OWN_VERSIONS = ("13", UPSTREAM_VERSION)


def find_simulator(wanted: str | None = None) -> Installation:
    """Find or install a major version, or take the one at a path. The default is upstream's."""
    return retried(lambda: find_icarus(wanted or UPSTREAM_VERSION))


def open_simulator(installation: Installation, limits: Limits, *, warm: bool) -> Simulator:
    # A run of saved verdicts should not pay for this import.
    from pytest_rtlbench.simulators.icarus.simulator import Icarus

    return Icarus(installation, limits, warm=warm)
