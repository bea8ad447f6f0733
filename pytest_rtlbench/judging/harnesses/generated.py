"""A problem with no testbench: the design and the reference get the same generated stimulus."""

import re

from msgspec.structs import replace

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.harnesses.base import Preprocess
from pytest_rtlbench.judging.harnesses.counters import Counters
from pytest_rtlbench.judging.harnesses.probe import with_probe
from pytest_rtlbench.judging.interface import interface_of, render
from pytest_rtlbench.records import File, Testbench
from pytest_rtlbench.verilog.files import defined_names, renamed

# The reference's modules and packages get this prefix, to stand beside the design's.
_PREFIX = "rtlbench_ref_"
# A design with no clock and at most this many input bits is given every input.
_EXHAUSTIVE_BITS = 12
_DEEP_TIMES_LONGER = 5


class Generated(Counters):
    """Its testbench is made from templates/generated.sv, and counts as VerilogEval's do."""

    timescale = "1ns/1ps"
    is_preprocessed_apart = True

    def context(self) -> tuple[File, ...]:
        assert self.testbench.reference
        return self.testbench.reference.given

    def top_parameters(self) -> dict[str, str]:
        """The generated text sets them itself."""
        return {}

    def source(self, preprocess: Preprocess) -> str:
        testbench, reference = self.testbench, self.testbench.reference
        assert reference
        interface = interface_of(testbench, preprocess(reference.files))
        if not interface.outputs:
            raise RtlbenchError(f"{testbench.design_top} has no output to compare")
        own = f"{reference.header}\n{reference.code}"
        names = defined_names(own)
        bits = sum(port.width for port in interface.inputs)
        text = render(
            "generated.sv",
            testbench,
            interface,
            in_reference=lambda name: _PREFIX + name if name in names else name,
            exhaustive_steps=2**bits if not interface.clocks and bits <= _EXHAUSTIVE_BITS else 0,
            checks_floating=bool(re.search(r"(?i)[=?:]\s*(?:\{\w*\{)?\d*'[bh]?z", own)),
        )
        source, self._signals = with_probe(text)
        return f"{renamed(own, names, _PREFIX)}\n{source}"

    def harder_testbenches(self) -> list[Testbench]:
        stimulus = self.testbench.stimulus
        longer = replace(stimulus, steps=stimulus.steps * _DEEP_TIMES_LONGER)
        return [replace(self.testbench, seed=self.testbench.seed + 1, stimulus=longer)]

    def is_long(self) -> bool:
        return False
