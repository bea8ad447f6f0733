"""A problem with no testbench: a design is compared with a recording of the reference."""

from msgspec.structs import replace

from pytest_rtlbench.judging.harnesses.base import Method
from pytest_rtlbench.records import Testbench

_DEEP_TIMES_LONGER = 5


class GeneratedComparison(Method):
    """The generated comparison. judging/recording makes and plays its stimulus."""

    timescale = "1ns/1ps"

    def __init__(self, testbench: Testbench) -> None:
        self.testbench = testbench

    def harder_testbenches(self) -> list[Testbench]:
        stimulus = self.testbench.stimulus
        longer = replace(stimulus, steps=stimulus.steps * _DEEP_TIMES_LONGER)
        return [replace(self.testbench, seed=self.testbench.seed + 1, stimulus=longer)]
