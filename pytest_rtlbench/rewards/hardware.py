"""Finding a design that only a simulator could run."""

from msgspec.structs import replace

from pytest_rtlbench.judging.harnesses.base import Once, Testbench
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.records import Answer, File
from pytest_rtlbench.verilog.hardware import hardware_text
from pytest_rtlbench.verilog.simulation_only import (
    as_synthesis_is_given,
    simulation_only,
    without_delays,
)


class HardwareCheck:
    """A check of the design as synthesis reads it: that must be hardware, and pass the test too.

    No one tool is asked, since each refuses some designs that others take.
    """

    def __init__(self, judge: Judge, testbench: Testbench) -> None:
        self._judge, self._testbench = judge, testbench
        self._reference_is_hardware = Once(self._check_the_reference)

    def needs_a_simulator(self, answer: Answer) -> bool:
        """Whether the design is no hardware, though the reference is."""
        return not self._is_hardware(answer) and self._reference_is_hardware()

    def _check_the_reference(self) -> bool:
        assert self._testbench.reference
        return self._is_hardware(self._testbench.reference)

    def _is_hardware(self, answer: Answer) -> bool:
        files = (
            File(f.name, without_delays(as_synthesis_is_given(f.text))) for f in answer.written
        )
        read = replace(answer, written=tuple(files))
        if read != answer and not self._judge.verdicts(self._testbench, [read])[0].passed:
            return False
        source = without_delays(self._judge.front_end(self._testbench).preprocessed(read))
        text = hardware_text(source, keeps_unique=False, keeps_checks=False)
        top = self._testbench.design_top
        return not any(simulation_only(text, top, v.parameters) for v in self._testbench.variants())
