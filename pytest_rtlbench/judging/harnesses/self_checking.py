"""A user's own SystemVerilog testbench, which checks the design itself."""

from pytest_rtlbench.judging.harnesses.base import Method
from pytest_rtlbench.records import Testbench


class SelfCheckingTestbench(Method):
    """A user's own testbench. judging/testbenches learns how it tells wrong from right."""

    timescale = "1ns/1ps"

    def __init__(self, testbench: Testbench) -> None:
        self.testbench = testbench
