"""Choosing the kind of trial for a way of testing."""

from typing import cast

from pytest_rtlbench.judging.harnesses.base import Harness, Method
from pytest_rtlbench.judging.harnesses.generated import GeneratedComparison
from pytest_rtlbench.judging.harnesses.self_checking import SelfCheckingTestbench
from pytest_rtlbench.judging.icarus.simulator import Simulator
from pytest_rtlbench.judging.trial import HarnessTrial, Trial
from pytest_rtlbench.judging.workbench import Workbench


def trial_for(method: Method, workbench: Workbench, simulator: Simulator) -> Trial:
    # The official suites need neither of these, and should not pay for importing them.
    if isinstance(method, GeneratedComparison):
        from pytest_rtlbench.judging.recording.trial import RecordedTrial

        return RecordedTrial(method, workbench)
    if isinstance(method, SelfCheckingTestbench):
        from pytest_rtlbench.judging.testbenches.trial import TestbenchTrial

        return TestbenchTrial(method, workbench, simulator)
    return HarnessTrial(cast(Harness, method), workbench, simulator)
