"""Running a VerilogEval testbench to its end on a design that has failed, to see the cause."""

from itertools import pairwise

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.harnesses.base import Once, VerilogTestbench
from pytest_rtlbench.judging.harnesses.verilogeval.history import read_waveform
from pytest_rtlbench.judging.harnesses.verilogeval.stimulus import length
from pytest_rtlbench.judging.mismatch_causes import Controls, seen_cause
from pytest_rtlbench.judging.tools import Tools
from pytest_rtlbench.records import Waveform
from pytest_rtlbench.simulators.base import DesignError, Program, Watch

# The few longer tests would take seconds for each wrong design.
_MOST_STEPS = 8000
# The names that the official problems use. An experiment would add a tenth to a run's time.
_OFFICIAL = Controls(
    ("clk",), {"reset": 1, "areset": 1, "ar": 1, "r": 1, "resetn": 0, "aresetn": 0}
)


class CauseFinder:
    """A finder of the causes of one testbench's mismatches."""

    def __init__(
        self, testbench: VerilogTestbench, tools: Tools, watch: Watch, *, is_official: bool
    ) -> None:
        self._testbench, self._tools, self._is_official = testbench, tools, is_official
        self._watch = watch._replace(whole_history=True)
        self._is_too_long = Once(lambda: length(testbench.source) > _MOST_STEPS)
        self._controls = Once(self._find_controls)

    def cause(self, program: Program, window: Waveform) -> str | None:
        """Return the cause. None is looked for in a very long test."""
        if self._is_too_long():
            return None
        # Finding the controls takes an experiment, which is of no use if nothing ticks.
        has_a_clock = any(map(_alternates, window.signals.values()))
        controls = self._controls() if has_a_clock else Controls()
        return seen_cause(window, controls, lambda: self._whole_run(program))

    def _whole_run(self, program: Program) -> Waveform | None:
        run = self._tools.simulator.run(program, self._watch, files=self._testbench.files)
        return None if run.failure else read_waveform(run.report, list(self._watch.signals))

    def _find_controls(self) -> Controls:
        if self._is_official:
            return _OFFICIAL
        # Only other problems should pay for this import.
        from pytest_rtlbench.judging.harnesses.recorded.harness import (
            RecordedHarness,
            comparison_for,
        )

        if not self._testbench.reference:
            return Controls()
        try:
            interface = RecordedHarness(comparison_for(self._testbench), self._tools).interface()
        except FatalError:
            raise
        except (DesignError, RtlbenchError):
            return Controls()
        return Controls(interface.clocks, interface.resets)


def _alternates(values: list[str]) -> bool:
    return all({first, then} == {"0", "1"} for first, then in pairwise(values))
