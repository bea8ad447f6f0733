"""Deciding which designs are translated, and what to say of those that still cannot run."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pytest_rtlbench.errors import RejectedError
from pytest_rtlbench.judging.checks.yosys import yosys_folder
from pytest_rtlbench.judging.harnesses import method_for
from pytest_rtlbench.judging.icarus.simulator import Simulator
from pytest_rtlbench.judging.messages import most_telling
from pytest_rtlbench.judging.translation.netlist import (
    OTHER_PARAMETERS,
    UntranslatableError,
    sampling_late,
    translation,
)
from pytest_rtlbench.judging.workbench import Workbench
from pytest_rtlbench.records import HEADER, SIMULATOR_LIMIT, Answer, File, Testbench, Verdict
from pytest_rtlbench.sandbox.pool import Pool
from pytest_rtlbench.sandbox.process import Sandbox
from pytest_rtlbench.support.text import clip
from pytest_rtlbench.verilog.definitions import only_what_is_used
from pytest_rtlbench.verilog.files import words_of
from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.legality import Violation, violations
from pytest_rtlbench.verilog.lines import line_at, place_of
from pytest_rtlbench.verilog.ports import has_array_ports, parameters_given
from pytest_rtlbench.verilog.preprocessor import expanded

_DID_NOT_COMPILE = ("syntax_error", "compile_error")
_SHOWN_ERRORS = 4
# In a preprocessed answer, the given files end here.
_WRITTEN_FROM = f'`line 1 "{HEADER}"'


class _Attempt(Struct, frozen=True):
    """What came of offering a design for translation. All is empty if Icarus takes it as it is."""

    translated: Answer | None = None
    # slang's verdict on code that is not legal, and the verdict for legal code that cannot run.
    illegal: Verdict | None = None
    limit: Verdict | None = None


class Translator:
    """A translator in front of the trials, which see only what Icarus takes. Thread-safe."""

    def __init__(
        self,
        workbench: Workbench,
        simulators: Pool[Simulator],
        sandboxes: Callable[[Path], Pool[Sandbox]],
    ) -> None:
        self._workbench, self._simulators, self._sandboxes = workbench, simulators, sandboxes
        self._attempts = lru_cache(maxsize=256)(self._saved_attempt)

    def runnable(self, testbench: Testbench) -> Testbench:
        """The testbench, with its reference translated if that is needed and can be done."""
        if translated := self._of_the_reference(testbench).translated:
            return replace(testbench, reference=translated, original=testbench.reference)
        return testbench

    def design(self, testbench: Testbench, answer: Answer) -> Answer:
        """The design as it is simulated."""
        return self._attempt(testbench, answer).translated or answer

    def verdict(
        self, testbench: Testbench, answer: Answer, run: Callable[[Testbench, Answer], Verdict]
    ) -> Verdict:
        """`run` gives a verdict on the code as it stands."""
        own, runnable = self._of_the_reference(testbench), self.runnable(testbench)
        is_reference = bool(testbench.reference and answer.files == testbench.reference.files)
        if is_reference and own.limit:
            return own.limit
        if own.translated and (is_reference or self._is_flattened(testbench)):
            verdict = Verdict("compile_error")
        else:
            verdict = run(runnable, answer)
        if verdict.verdict not in _DID_NOT_COMPILE and not _broke_icarus(verdict):
            return verdict
        attempt = own if is_reference else self._attempt(testbench, answer)
        if attempt.translated:
            verdict = run_translation(runnable, attempt.translated, run)
            verdict = self._lost_on_the_way(testbench, answer, verdict) or replace(
                verdict, translated=True
            )
        elif attempt.limit:
            return attempt.limit
        elif attempt.illegal and (own.translated or not _agree(verdict, attempt.illegal)):
            # Icarus may have stopped at legal code, before it came to the error.
            return attempt.illegal
        elif not verdict.message:
            verdict = run(runnable, answer)
        if is_reference and testbench.source and verdict.verdict in _DID_NOT_COMPILE:
            return self._limit_of_the_testbench(testbench, verdict) or verdict
        return verdict

    def _lost_on_the_way(
        self, testbench: Testbench, answer: Answer, verdict: Verdict
    ) -> Verdict | None:
        """The limit, if a translation's failure may come from what it lacks of the design."""
        if verdict.passed or verdict.verdict == "rejected":
            return None
        if OTHER_PARAMETERS in verdict.message:
            return _limit("", "its test sets parameters in a way that a translation cannot follow")
        if verdict.verdict == "timeout" and "CPU time" in verdict.message:
            return _limit("", f"its translation is too slow: {verdict.message}")
        source, top = self.preprocessed(answer), testbench.design_top
        if testbench.harness != "generated" and has_array_ports(source, top):
            return _limit("", "its test uses a port that is an array, which becomes plain bits")
        missing = re.search(r"AttributeError: .* no child object named (\w+)", verdict.message)
        if missing and missing[1] in words_of(source):
            return _limit("", f"its test reads {missing[1]}, and only ports are left")
        return None

    def _of_the_reference(self, testbench: Testbench) -> _Attempt:
        return self._attempt(testbench, testbench.reference) if testbench.reference else _Attempt()

    def _attempt(self, testbench: Testbench, answer: Answer) -> _Attempt:
        """Stimulus and data files have no part in it."""
        bare = Testbench(testbench.harness, testbench.source, testbench.top, testbench.reference)
        bare = replace(bare, design_top=testbench.design_top, parameters=testbench.parameters)
        return self._attempts(msgspec.msgpack.encode(bare), replace(answer, truncated=False))

    def _saved_attempt(self, packed: bytes, answer: Answer) -> _Attempt:
        testbench = msgspec.msgpack.decode(packed, type=Testbench)

        def learn() -> _Attempt:
            try:
                return self._new_attempt(testbench, answer)
            except RejectedError:
                return _Attempt()

        return self._workbench.lesson([testbench, answer], _Attempt, learn)

    def _new_attempt(self, testbench: Testbench, answer: Answer) -> _Attempt:
        top = testbench.design_top
        try:
            source = self.preprocessed(answer)
            sets = self._parameter_sets(testbench, source)
            said = self._refusal(testbench, self._as_icarus_reads(answer), sets)
            if not said and not self._is_flattened(testbench):
                return _Attempt()
            errors = expanded(answer).syntax_errors if _has_macros(answer) else []
            errors = errors or self._new_violations(testbench, answer, source, sets)
        except ParserError:
            return _Attempt()
        if errors:
            return _Attempt(illegal=_illegal(errors))
        if _has_macros(answer) and not self._is_flattened(testbench):
            said = self._refusal(testbench, source, sets)
            if not said:
                # Only Icarus's preprocessor was in the way.
                given, mark, written = source.partition(_WRITTEN_FROM)
                return _Attempt(_answer_of(given, mark + written))

        def translate(sandbox: Sandbox) -> str:
            return translation(sandbox, source, top, sets, self._workbench.limits.cpu_seconds)

        try:
            netlist = self._sandboxes(yosys_folder()).run(translate)
        except (UntranslatableError, ParserError) as error:
            return _Attempt(
                limit=_limit(_with_construct(said, source), _in_own_lines(error, source))
            )
        # A testbench may use the design's packages, and the modules that it was given.
        given, written = only_what_is_used(source, testbench.source, top, _WRITTEN_FROM)
        return _Attempt(_answer_of(given, f'{written}\n`line 1 "translation.v" 0\n{netlist}'))

    def preprocessed(self, answer: Answer) -> str:
        """The answer as one text with no macro in it, whose lines are marked with their files."""
        if _has_macros(answer):
            with suppress(ParserError):
                if text := expanded(answer).text:
                    return text
        return self._as_icarus_reads(answer)

    def _as_icarus_reads(self, answer: Answer) -> str:
        compiler = self._workbench.compiler
        return self._simulators.run(lambda simulator: compiler.design_text(simulator, answer)[0])

    def _parameter_sets(self, testbench: Testbench, source: str) -> list[dict[str, str]]:
        """A testbench in Verilog chooses the design's parameters by itself."""
        if not testbench.source:
            return [testbench.parameters]
        if not re.search(rf"\bdefparam\b|\b{testbench.design_top}\b[^;(]*#", testbench.source):
            return [{}]
        both, top = f"{source}\n{self._bench(testbench)}", testbench.design_top
        given = parameters_given(both, testbench.top, testbench.parameters, top)
        return [each for n, each in enumerate(given) if each not in given[:n]] or [{}]

    def _bench(self, testbench: Testbench) -> str:
        compiler = self._workbench.compiler
        ran = self._simulators.run(
            lambda each: compiler.preprocess_testbench(each, testbench.source, testbench.reference)
        )
        return compiler.readable(ran.stdout)

    def _refusal(self, testbench: Testbench, source: str, sets: list[dict[str, str]]) -> str:
        """What Icarus has against the design by itself. Empty if it has nothing."""
        return next(filter(None, (self._complaint(testbench, source, each) for each in sets)), "")

    def _complaint(self, testbench: Testbench, source: str, parameters: dict[str, str]) -> str:
        compiler, method = self._workbench.compiler, method_for(testbench)
        ran = self._simulators.run(
            lambda simulator: compiler.compile(
                simulator,
                source,
                testbench.design_top,
                plain=False,
                timescale=method.timescale,
                parameters=parameters,
            )
        )
        if ran.status or not ran.stdout:
            return most_telling(ran.stderr) or "the compiler crashed, or ran out of CPU time"
        # Upstream fails a design for Icarus's apology too.
        apologies = "\n".join(line for line in ran.stderr.split("\n") if "sorry:" in line)
        return most_telling(apologies) if apologies and method.fails_on(apologies) else ""

    def _is_flattened(self, testbench: Testbench) -> bool:
        """A generated comparison drives plain bits, which a translation makes of an array."""
        if testbench.harness != "generated" or not testbench.reference:
            return False
        return has_array_ports(self.preprocessed(testbench.reference), testbench.design_top)

    def _new_violations(
        self, testbench: Testbench, answer: Answer, source: str, sets: list[dict[str, str]]
    ) -> list[Violation]:
        """A liberty that Icarus allows the problem's own code is allowed to a design too."""
        found = [each for one in sets for each in violations(source, testbench.design_top, one)]
        reference = testbench.reference
        if not found or not reference or answer.files == reference.files:
            return found
        if self._of_the_reference(testbench) != _Attempt():
            return found
        own, top = self.preprocessed(reference), testbench.design_top
        allowed = {(v.message, v.code) for one in sets for v in violations(own, top, one)}
        return [v for v in found if v.is_syntax or (v.message, v.code) not in allowed]

    def _limit_of_the_testbench(self, testbench: Testbench, verdict: Verdict) -> Verdict | None:
        assert testbench.reference
        both = f"{self.preprocessed(testbench.reference)}\n{self._bench(testbench)}"
        try:
            if violations(both, testbench.top, testbench.parameters):
                return None
        except ParserError:
            return None
        why = "a testbench is never translated, and sees only the ports of a translated design"
        return _limit(_with_construct(verdict.message, both), why)


def run_translation(
    testbench: Testbench, design: Answer, run: Callable[[Testbench, Answer], Verdict]
) -> Verdict:
    """A testbench may race a clock edge, and a netlist takes more steps to see a new input.

    The standard allows either order, so a design that fails in one is tried in the other.
    """
    verdict = run(testbench, design)
    if verdict.verdict != "mismatch" or not testbench.source:
        return verdict
    late = replace(
        design, written=tuple(File(f.name, sampling_late(f.text)) for f in design.written)
    )
    if late != design and (second := run(testbench, late)).passed:
        return second
    return verdict


def _has_macros(answer: Answer) -> bool:
    return "`include" in answer.source or "`define" in answer.source


def _answer_of(given: str, written: str) -> Answer:
    return Answer((File("translated.sv", written),), (File("given.sv", given),))


def _broke_icarus(verdict: Verdict) -> bool:
    return verdict.verdict == "timeout" and verdict.message.startswith("compiling")


def _agree(icarus: Verdict, slang: Verdict) -> bool:
    """Whether Icarus's first message is about slang's line, or about one beside it."""
    places = [re.match(r"(\S+):(\d+):", each.message) for each in (icarus, slang)]
    if not places[0] or not places[1] or places[0][1].startswith("testbench"):
        return True
    return places[0][1] == places[1][1] and int(places[1][2]) - int(places[0][2]) <= 1


def _illegal(errors: list[Violation]) -> Verdict:
    message = "\n".join(
        clip(str(each), 300) for each in list(dict.fromkeys(errors))[:_SHOWN_ERRORS]
    )
    if errors[0].is_syntax:
        return Verdict("syntax_error", message)
    return Verdict("compile_error", message, "other error")


def _with_construct(said: str, source: str) -> str:
    """Icarus's first message, and the code that it is about."""
    first = said.partition("\n")[0]
    place = re.match(r"(\S+):(\d+):", first)
    code = line_at(source, place[1], int(place[2])) if place else ""
    return f"{first} ({clip(code, 200)})" if code else first


def _in_own_lines(error: Exception, source: str) -> str:
    def own(found: re.Match[str]) -> str:
        return "{}:{}".format(*place_of(source, int(found[1])))

    return re.sub(r"source\.sv:(\d+)(?:[:.]\d+(?:-\d+\.\d+)?)?", own, str(error))


def _limit(icarus: str, translation: str) -> Verdict:
    lines = ["the code is legal, but a limit of the simulator keeps it from running"]
    lines += [f"  Icarus: {icarus}"] if icarus else []
    lines.append(f"  translation: {translation}")
    return Verdict("compile_error", "\n".join(lines), "other error", SIMULATOR_LIMIT)
