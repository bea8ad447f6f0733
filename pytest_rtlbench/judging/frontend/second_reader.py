"""Checking a simulator's reading of a design before a verdict rests on it.

Icarus computes some legal code wrongly and says nothing, and a translation can be wrong too. So
references and failing designs are read a second time, and passing ones where that is cheap.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from msgspec.structs import replace

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.frontend.readers import Readers
from pytest_rtlbench.judging.frontend.readings import Ruling
from pytest_rtlbench.judging.frontend.translator import Attempt, Translator, limit
from pytest_rtlbench.judging.harnesses.base import Harness, Testbench
from pytest_rtlbench.judging.harnesses.recorded.harness import (
    GeneratedTestbench,
    RecordedHarness,
    comparison_for,
)
from pytest_rtlbench.records import SIMULATOR_LIMIT, ZERO_DELAY_LOOP, Answer, Verdict
from pytest_rtlbench.simulators.base import DesignError, Installation
from pytest_rtlbench.verilog.hardware import hardware_text
from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.mismatches import simulation_mismatch
from pytest_rtlbench.verilog.modules import has_delays
from pytest_rtlbench.verilog.plain import is_plain_verilog

_RIGHT_ON_VERILOG_SINCE = 13


class Harnesses(Protocol):
    """What the second reader needs of the front end."""

    prepared: Callable[[Testbench], Harness]

    def with_runnable_reference(self, testbench: Testbench) -> Testbench: ...

    def test(self, testbench: Testbench, design: Answer) -> Verdict: ...

    def test_translation(
        self, testbench: Testbench, translated: Answer, known: Verdict | None = None
    ) -> Verdict: ...


class SecondReader:
    """A checker of readings. Threads may share it."""

    def __init__(
        self, harnesses: Harnesses, translator: Translator, simulator: Installation
    ) -> None:
        self._harnesses, self._translator, self._simulator = harnesses, translator, simulator

    def reference(self, testbench: Testbench) -> Attempt:
        """Give the form in which the reference is read rightly, or the limit if it has none."""
        reference, translator = testbench.reference, self._translator
        attempt = translator.attempt(testbench, reference)
        if not reference or attempt.limit or attempt.illegal:
            return attempt
        first = attempt.translated or reference
        connected = translator.connected(testbench, reference) if first.is_netlist else testbench
        as_it_is = replace(connected, reference=first, rereads_passes=False)
        if not testbench.rereads_passes and self._is_plain(testbench, reference, first):
            readers = self._readers_with(as_it_is, reference) if _is_replayable(testbench) else None
            if not readers or readers.confirms(Verdict("pass")) is not False:
                return attempt
        translated = None if first.is_netlist else translator.forced(testbench, reference)
        if not isinstance(testbench, GeneratedTestbench):
            # Such a test has its own idea of what is right, so a reference must only pass it.
            readings = filter(None, (first, translated))
            if all(self._harnesses.test(as_it_is, each).passed for each in readings):
                return attempt
        found = self._ruling_on_the_reference(self._comparison(testbench, reference))
        is_replaced = found.right == "translation" and translated is not None
        is_in_doubt = found.right == "evaluator" or (
            found.right == "unknown" and not self._is_explained(testbench, reference)
        )
        if not is_replaced and not is_in_doubt:
            return attempt
        if self._harnesses.test(as_it_is, first).verdict == "rejected":
            # Icarus gave no reading because the guard refused it, and that verdict stands.
            return attempt
        return Attempt(translated) if is_replaced else Attempt(limit=_undecided(found))

    def settled(
        self, testbench: Testbench, answer: Answer, first: Answer | None, verdict: Verdict
    ) -> Verdict:
        """Give the verdict that stands. `verdict` is from simulating `first`, if anything ran."""
        if not (_rests_on_a_reading(verdict) if first else verdict.cause == SIMULATOR_LIMIT):
            return verdict
        readers = self._readers(testbench, answer) if _is_replayable(testbench) else None
        if not first:
            return (readers and _by_the_evaluator(readers)) or verdict
        is_thorough = testbench.rereads_passes or bool(testbench.stimulus.trace)
        if not is_thorough and self._needs_no_translation(
            testbench, answer, first, verdict, readers
        ):
            return verdict
        translated = None if first.is_netlist else self._translator.forced(testbench, answer)
        second = None
        if translated:
            second = self._harnesses.test_translation(testbench, translated, verdict)
        if second and not _rests_on_a_reading(second):
            translated = second = None
        if second and second.passed == verdict.passed:
            return verdict
        if not readers:
            return self._under_its_own_test(testbench, answer, first, verdict, second)
        if first.is_netlist:
            found = readers.rule(None, first, is_thorough=is_thorough)
        else:
            found = readers.rule(first, translated, is_thorough=is_thorough, known=verdict)
        if found.right == "evaluator":
            return _by_the_evaluator(readers) or _undecided(found)
        if found.right == "translation":
            return second or verdict
        if found.right == "unknown" and not self._is_explained(testbench, answer):
            return _undecided(found)
        return verdict

    def _needs_no_translation(
        self,
        testbench: Testbench,
        answer: Answer,
        first: Answer,
        verdict: Verdict,
        readers: Readers | None,
    ) -> bool:
        """Whether the evaluator confirms it or, if that cannot tell, a mistake is unlikely."""
        if not readers:
            return verdict.passed or self._is_plain(testbench, answer, first)
        is_confirmed = readers.confirms(verdict)
        if is_confirmed is None:
            return verdict.passed and self._is_plain(testbench, answer, first)
        return is_confirmed

    def _is_plain(self, testbench: Testbench, answer: Answer, first: Answer) -> bool:
        """Whether Icarus has read Verilog-2005, in which no mistake of version 13 is known."""
        is_trusted = int(self._simulator.major) >= _RIGHT_ON_VERILOG_SINCE
        if first.is_netlist or not is_trusted or not testbench.rules.strict_widths:
            return False
        if self._translator.calls_wake(testbench):
            return False
        with suppress(ParserError):
            source = self._translator.preprocessed(answer)
            return is_plain_verilog(source, testbench.design_top, testbench.parameters)
        return False

    def _under_its_own_test(
        self,
        testbench: Testbench,
        answer: Answer,
        first: Answer,
        verdict: Verdict,
        second: Verdict | None,
    ) -> Verdict:
        """The evaluator cannot run a testbench, so it rules on generated stimulus."""
        comparison, found = self._comparison(testbench, answer), Ruling("any")
        if readers := self._readers(comparison, answer):
            forms = self._forms(comparison, answer)
            found = readers.rule(*forms, is_thorough=testbench.rereads_passes)
        if found.right == "evaluator":
            return _undecided(found)
        if found.right == "translation" and not first.is_netlist:
            return second or _undecided(found)
        if not second or found.right == "icarus":
            return verdict
        if self._is_explained(testbench, answer) or not self._takes_translations(testbench):
            return verdict
        failure = verdict if second.passed else second
        return _undecided(found, failure.message)

    def _takes_translations(self, testbench: Testbench) -> bool:
        """Whether the reference's translation passes. A test may race a netlist's longer paths."""
        reference = testbench.reference
        translated = reference and self._translator.forced(testbench, reference)
        return not translated or self._harnesses.test_translation(testbench, translated).passed

    def _is_explained(self, testbench: Testbench, answer: Answer) -> bool:
        """Whether a netlist is known to differ from the design, so that Icarus's reading counts."""
        with suppress(ParserError):
            text = hardware_text(self._translator.preprocessed(answer), keeps_unique=False)
            # A testbench may look before a delay is over, where a generated comparison waits.
            may_be_late = not isinstance(testbench, GeneratedTestbench) and has_delays(text)
            return may_be_late or bool(
                simulation_mismatch(text, testbench.design_top, testbench.parameters)
            )
        return False

    def _ruling_on_the_reference(self, comparison: Testbench) -> Ruling:
        assert comparison.reference
        as_written, translated = self._forms(comparison, comparison.reference)
        # Icarus may misread it so badly that there is nothing to record.
        for recorded in filter(None, (as_written, translated)):
            ready = replace(comparison, reference=recorded, rereads_passes=False)
            if readers := self._readers_with(ready, comparison.reference):
                is_thorough = comparison.rereads_passes or not translated
                return readers.rule(as_written, translated, is_thorough=is_thorough)
        return Ruling("any")

    def _forms(self, testbench: Testbench, answer: Answer) -> tuple[Answer | None, Answer | None]:
        """The design as Icarus reads it, and its translation, where there is one of each."""
        attempt = self._translator.attempt(testbench, answer)
        first = attempt.translated or answer
        if first.is_netlist:
            return None, first
        return first, self._translator.forced(testbench, answer)

    def _comparison(self, testbench: Testbench, answer: Answer) -> Testbench:
        """A generated comparison, with parameters that the test uses."""
        if isinstance(testbench, GeneratedTestbench):
            return testbench
        parameters = self._translator.parameter_sets(testbench, answer)[0]
        stimulus = replace(testbench.stimulus, searches=False, exact=True, starts_at_zero=False)
        return replace(comparison_for(testbench), parameters=parameters, stimulus=stimulus)

    def _readers(self, comparison: Testbench, answer: Answer) -> Readers | None:
        if not comparison.reference:
            return None
        return self._readers_with(self._harnesses.with_runnable_reference(comparison), answer)

    def _readers_with(self, comparison: Testbench, answer: Answer) -> Readers | None:
        """None if the reference cannot be recorded, as with an inout port."""
        try:
            harness = self._harnesses.prepared(comparison)
            assert isinstance(harness, RecordedHarness)
            source, wake = (
                self._translator.preprocessed(answer),
                self._translator.calls_wake(comparison),
            )
            return Readers(comparison, harness, source, calls_wake=wake)
        except FatalError:
            raise
        except (DesignError, RtlbenchError):
            return None


def _rests_on_a_reading(verdict: Verdict) -> bool:
    hangs = verdict.reason == "endless wait" or verdict.cause == ZERO_DELAY_LOOP
    return verdict.verdict in ("pass", "mismatch") or hangs


def _is_replayable(testbench: Testbench) -> bool:
    """Whether outputs alone decide its verdict, so that the evaluator can give one too."""
    stimulus = testbench.stimulus
    return (
        isinstance(testbench, GeneratedTestbench) and stimulus.exact and not stimulus.starts_at_zero
    )


def _by_the_evaluator(readers: Readers) -> Verdict | None:
    verdict = readers.verdict()
    return replace(verdict, translated=True) if verdict else None


def _undecided(found: Ruling, failure: str = "") -> Verdict:
    if found.right in ("evaluator", "translation"):
        return limit(
            "", "slang computes other values than the simulation, and cannot take its place"
        )
    reason = "it and Icarus disagree, and which of them is right cannot be told"
    reason += f", since {found.obstacle}" if found.obstacle else ""
    return limit("", reason + (f". One of them fails the test: {failure}" if failure else ""))
