"""A problem's reference, as modules with other ports are compared with it."""

from functools import cached_property
from random import Random

from msgspec.structs import replace

from pytest_rtlbench.datasets.fingerprints import code_tokens
from pytest_rtlbench.datasets.targets import without_macros
from pytest_rtlbench.datasets.wiring_probe import Candidate, Excerpt, excerpt_of, words_in
from pytest_rtlbench.datasets.wirings import Wiring, adapter
from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.comparisons import recording_of
from pytest_rtlbench.judging.harnesses.base import Once, Testbench
from pytest_rtlbench.judging.harnesses.recorded.harness import comparison_for
from pytest_rtlbench.judging.harnesses.recorded.recording import Recording
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Answer
from pytest_rtlbench.support.text import digest
from pytest_rtlbench.verilog.ports import settable_parameters

_SHORT_STEPS, _LONG_STEPS = 64, 1024
# The probes have random stimulus alone, since the search for more can take seconds.
_PROBE_RULES = {"steps": _LONG_STEPS, "searches": False}


class ComparedReference:
    """A reference and its comparison, which the editions of a benchmark often share."""

    def __init__(self, judge: Judge, problem: DesignProblem) -> None:
        self._judge, self._problem = judge, problem
        self.answer = problem.required_reference()
        # The recording for the probes. It gives None if the reference cannot be recorded.
        self.recording = Once(self._record)
        self.is_weak = Once(self._is_weak)
        self._comparison = Once(self._new_comparison)

    @property
    def comparison(self) -> Testbench:
        return self._comparison()

    def _new_comparison(self) -> Testbench:
        testbench = with_default_parameters(self._problem.testbench)
        # Where a description allows other outputs than the reference's, almost anything passes.
        stimulus = replace(testbench.stimulus, exact=True, starts_at_zero=False)
        comparison = replace(comparison_for(testbench), stimulus=stimulus, fixes_ports=False)
        # Choosing a simulator runs the reference, and most references never need the whole run.
        short = replace(comparison, stimulus=replace(stimulus, **_PROBE_RULES))
        return replace(comparison, simulators=self._judge.pinned(short).simulators)

    @cached_property
    def short_excerpt(self) -> Excerpt:
        return self._excerpt(_SHORT_STEPS)

    def long_excerpt(self) -> Excerpt:
        return self._excerpt(_LONG_STEPS)

    def _is_weak(self) -> bool:
        """Return whether a module that differs from the reference may well pass the comparison."""
        recording = recording_of(self._judge, self.comparison)
        return not recording or bool(recording.weak)

    def adapted(self, name: str, module: Candidate, wiring: Wiring) -> Answer:
        """Return the module as an answer to a problem whose module has this name."""
        outer = adapter(name, self._parameters, module.name, wiring)
        return self.answer.with_code(module.code + outer)

    @cached_property
    def _parameters(self) -> dict[str, str]:
        return settable_parameters(without_macros(self.answer), self._problem.module, {})

    def _excerpt(self, steps: int) -> Excerpt:
        recording = self.recording()
        assert recording
        return excerpt_of(recording, steps)

    def _record(self) -> Recording | None:
        try:
            recording = self._recording_with(**_PROBE_RULES)
            if not recording or recording.interface.clocks or recording.interface.resets:
                return recording
            # Most inputs stand still in the first steps, so a short probe would see little. The
            # steps cannot just be picked from this recording, since the reference may have a latch.
            return self._recording_with(trace=_shuffled_trace(recording))
        except FatalError:
            raise
        except RtlbenchError:
            return None

    def _recording_with(self, **rules: object) -> Recording | None:
        stimulus = replace(self.comparison.stimulus, **rules)
        return recording_of(self._judge, replace(self.comparison, stimulus=stimulus))


def _shuffled_trace(recording: Recording) -> tuple[dict[str, str], ...]:
    """Return the inputs of some steps of a recording, in a random order."""
    interface = recording.interface
    places = [
        (port, interface.mask(port.name), interface.offset(port.name)) for port in interface.inputs
    ]
    return tuple(
        {port.name: f"{(word & mask) >> offset:b}" for port, mask, offset in places}
        for word in Random(0).choices(words_in(recording), k=_LONG_STEPS)
    )


def with_default_parameters(testbench: Testbench) -> Testbench:
    """Drop a test's sets of parameters, since a module's parameters may have other names too."""
    stimulus = replace(testbench.stimulus, stored="")
    return replace(testbench, parameter_sets=(), parameters={}, stimulus=stimulus)


def comparison_digest(problem: DesignProblem) -> str:
    """Return a digest of all that makes a problem's comparison, apart from its module's name."""
    testbench, reference = problem.testbench, problem.required_reference()
    words = ["" if word == problem.module else word for word in code_tokens(reference.source)]
    settings = testbench.stimulus, testbench.simulators, testbench.translates, testbench.seed
    return digest(words, repr((settings, reference.given, reference.includes, testbench.files)))
