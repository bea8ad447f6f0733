"""Runs when Python starts inside vvp, which is before vvp opens the design file."""

import os
import sys

sys.path.append(os.environ["RTLBENCH_SITE"])

# Set by hand: the folder above the package may be the user's, which the sandbox cannot list.
sys.modules["pytest_rtlbench"] = package = type(sys)("pytest_rtlbench")
package.__path__ = [os.path.abspath(f"{__file__}/../../../..")]

if "RTLBENCH_SOCKET" in os.environ:
    from pytest_rtlbench.sandbox.server import serve
    from pytest_rtlbench.simulators.icarus.warm_up import warm_up

    serve(warm_up)
