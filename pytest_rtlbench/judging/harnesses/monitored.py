"""The base of the harnesses that read a verdict from inside the simulation, not from its text."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pytest_rtlbench.judging.frontend.builder import Builder
from pytest_rtlbench.judging.harnesses.base import LONGEST_RUN_IN_REFERENCE_RUNS, Harness, Once
from pytest_rtlbench.records import Answer, Verdict
from pytest_rtlbench.simulators.base import DesignError, Program, RejectedError, Run, Watch

_VERDICT_LINE = re.compile(r"Mismatches: *\d+ in *\d+ samples|Your Design Passed")


class MonitoredHarness(Harness):
    """A design is compiled with the testbench, admitted by the guard, simulated and `read`."""

    # Whether the testbench can wait for ever on a wrong design, while time moves on.
    can_wait_for_ever = True
    # How often the testbench itself prints a line that upstream's scripts take for the verdict.
    own_verdict_lines = 0

    def __init__(self, builder: Builder, watch: Watch) -> None:
        self.builder, self._watch = builder, watch
        self.reference_run = Once(lambda: self.simulate(builder.reference()))

    def read(self, run: Run, program: Program) -> Verdict:
        """Give the verdict of a run that came to its end."""
        raise NotImplementedError

    def verdict(self, design: Answer) -> Verdict:
        if self.builder.testbench.is_reference(design):
            return self._checked(self.reference_run(), self.builder.reference())
        return self.test(self.builder.build(design))

    def test(self, program: Program) -> Verdict:
        until = 0
        if self.can_wait_for_ever and (seconds := self.reference_report().get("seconds")):
            # A testbench with no `timescale takes on the design's, and then runs faster or slower.
            pace = 10.0 ** (program.testbench_unit - self.builder.reference().testbench_unit)
            until = seconds * LONGEST_RUN_IN_REFERENCE_RUNS * pace
        return self._checked(self.simulate(program, until), program)

    def simulate(self, program: Program, until: float = 0, more: Mapping[str, bytes] = {}) -> Run:
        files = {**self.builder.testbench.files, **more}
        return self.builder.simulator.run(program, self._watch, files=files, until=until)

    def reference_report(self) -> dict[str, Any]:
        """What was read in the reference's run. Empty if it does not run."""
        with suppress(DesignError):
            return self.reference_run().report
        return {}

    def require_all(self, key: str, noun: str, run: Run, program: Program) -> None:
        """Reject a pass whose report counts less under `key` than the reference's does."""
        full, count = self.reference_report().get(key), run.report[key]
        if full is None and program.design_has_calls:
            raise RejectedError("it calls system tasks, and the reference cannot be run")
        if full is not None and count != full:
            raise RejectedError(f"it ends the simulation after {count} of {full} {noun}")

    def _checked(self, run: Run, program: Program) -> Verdict:
        printed = run.finished().stdout
        if (
            program.design_has_calls
            and len(_VERDICT_LINE.findall(printed)) > self.own_verdict_lines
        ):
            raise RejectedError("it prints the testbench's verdict line")
        return self.read(run, program)
