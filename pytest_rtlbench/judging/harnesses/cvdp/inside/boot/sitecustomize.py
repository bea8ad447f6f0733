"""Runs whenever a harness's Python starts, by itself or inside vvp."""

import os
import sys

# Set by hand: the folder above the package may be the user's, which the sandbox cannot list.
sys.modules["pytest_rtlbench"] = package = type(sys)("pytest_rtlbench")
package.__path__ = [os.path.abspath(f"{__file__}/../../../../../..")]

from pytest_rtlbench.judging.harnesses.cvdp.inside import runner  # noqa: E402

runner.install()

if "RTLBENCH_SOCKET" in os.environ:
    from pytest_rtlbench.judging.harnesses.cvdp.inside import warm

    warm.serve_jobs()
