"""CVDP's harnesses, which compile and simulate by themselves."""

from msgspec.structs import replace

from pytest_rtlbench.judging.harnesses.base import Method
from pytest_rtlbench.records import Testbench

# With these too, the harness that draws its design's size takes seconds and not minutes.
_DEEP_SEEDS = (31, 39, 42)


class CvdpHarness(Method):
    """A CVDP harness, which judging/cvdp runs. Its tools are pinned, so verdicts can be saved."""

    runs_by_itself = True

    def __init__(self, testbench: Testbench) -> None:
        self.testbench = testbench

    def harder_testbenches(self) -> list[Testbench]:
        strict = replace(self.testbench, environment={"RTLBENCH_DEEP": "1"})
        return [replace(strict, seed=seed) for seed in _DEEP_SEEDS]
