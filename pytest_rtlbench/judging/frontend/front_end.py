"""The one way from an answer to a harness. On the way, code that Icarus refuses is translated."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pytest_rtlbench.judging.harnesses.base import Harness, Testbench, VerilogTestbench
from pytest_rtlbench.judging.tools import Tools
from pytest_rtlbench.records import Answer, Verdict
from pytest_rtlbench.simulators.base import DesignError

if TYPE_CHECKING:
    from pytest_rtlbench.judging.frontend.translator import Translator

_TESTBENCHES = ("testbench.sv", "own_testbench.sv")
_DID_NOT_COMPILE = ("syntax_error", "compile_error")


class FrontEnd:
    """The owner of the harnesses, which see only designs that the simulator may take."""

    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self.harness = lru_cache(maxsize=256)(self._new_harness)

    @cached_property
    def _translator(self) -> "Translator":
        # The official suites do not translate, and should not pay for this import.
        from pytest_rtlbench.judging.frontend.translator import Translator

        return Translator(self._tools)

    def _new_harness(self, testbench: Testbench) -> Harness:
        if testbench.reference:
            testbench = replace(testbench, reference=self.runnable(testbench, testbench.reference))
        return testbench.harness(self._tools)

    def runnable(self, testbench: Testbench, answer: Answer) -> Answer:
        """Give the design as it is simulated: its translation if it needs one, or else itself."""
        if not testbench.translates:
            return answer
        return self._translator.attempt(testbench, answer).translated or answer

    def preprocessed(self, answer: Answer) -> str:
        """Give the answer as one text with no macro in it, for slang and Yosys."""
        return self._translator.preprocessed(answer)

    def parameter_sets(self, testbench: Testbench, answer: Answer) -> list[dict[str, str]]:
        """Give each set of parameters that a test gives to this design."""
        return self._translator._parameter_sets(testbench, self.preprocessed(answer))

    def verdict(self, testbench: Testbench, answer: Answer) -> Verdict:
        """Test a design. Most compile as they stand, so that is tried before a translation."""
        if not testbench.translates:
            return self._test(testbench, answer)
        translator, is_reference = self._translator, testbench.is_reference(answer)
        own = translator.attempt(testbench, testbench.reference)
        if is_reference and own.limit:
            return own.limit
        verdict = None
        if not own.translated or not (is_reference or translator.must_flatten(testbench)):
            verdict = self._test(testbench, answer)
            if verdict.verdict not in _DID_NOT_COMPILE and verdict.reason != "compile time":
                return verdict
        attempt = own if is_reference else translator.attempt(testbench, answer)
        if attempt.limit:
            return attempt.limit
        if attempt.translated:
            verdict = self.test_translation(testbench, attempt.translated)
            lost = translator.limit_of_a_translation(testbench, answer, verdict)
            verdict = lost or replace(verdict, translated=True)
        elif attempt.illegal and (own.translated or not _agree(verdict, attempt.illegal)):
            # Icarus may have stopped at legal code, before it came to the error.
            return attempt.illegal
        verdict = verdict or self._test(testbench, answer)
        if is_reference and verdict.verdict in _DID_NOT_COMPILE:
            return translator.limit_of_the_testbench(testbench, verdict) or verdict
        return verdict

    def test_translation(self, testbench: Testbench, design: Answer) -> Verdict:
        """Test a translation with its registers sampling early and, if that fails, late.

        A testbench may race a clock edge, a netlist takes more steps to see a new input, and the
        standard allows either order.
        """
        from pytest_rtlbench.judging.frontend.netlist import sampling_late

        verdict = self._test(testbench, design)
        if verdict.verdict == "mismatch" and isinstance(testbench, VerilogTestbench):
            late = sampling_late(design)
            if late != design and (second := self._test(testbench, late)).passed:
                return second
        return verdict

    def _test(self, testbench: Testbench, design: Answer) -> Verdict:
        try:
            verdict = self.harness(testbench).verdict(design)
        except DesignError as error:
            verdict = error.verdict
        message = verdict.message.replace(self._tools.simulator.secret, "")
        return replace(verdict, message=message.replace("driver_.dut_", testbench.design_top))


def _agree(icarus: Verdict | None, slang: Verdict) -> bool:
    """Whether Icarus's first error is on slang's line, or on one beside it."""
    if not icarus or not icarus.place or not slang.place or icarus.place[0] in _TESTBENCHES:
        return True
    return icarus.place[0] == slang.place[0] and slang.place[1] - icarus.place[1] <= 1
