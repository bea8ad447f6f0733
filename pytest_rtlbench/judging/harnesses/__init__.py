"""The ways of testing a design. Only the choice of a trial asks which one a problem has."""

from collections.abc import Callable

from pytest_rtlbench.judging.harnesses.base import Method
from pytest_rtlbench.judging.harnesses.cocotb_tests import CocotbTests
from pytest_rtlbench.judging.harnesses.counters import VerilogEvalV1, VerilogEvalV2
from pytest_rtlbench.judging.harnesses.cvdp import CvdpHarness
from pytest_rtlbench.judging.harnesses.generated import GeneratedComparison
from pytest_rtlbench.judging.harnesses.pass_line import PassLine
from pytest_rtlbench.judging.harnesses.self_checking import SelfCheckingTestbench
from pytest_rtlbench.records import Testbench

_METHODS: dict[str, Callable[[Testbench], Method]] = {
    "verilogeval_v1": VerilogEvalV1,
    "verilogeval_v2": VerilogEvalV2,
    "pass_line": PassLine,
    "cocotb": CocotbTests,
    "self_checking": SelfCheckingTestbench,
    "generated": GeneratedComparison,
    "cvdp": CvdpHarness,
}


def method_for(testbench: Testbench) -> Method:
    return _METHODS[testbench.harness](testbench)
