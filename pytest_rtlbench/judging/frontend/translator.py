"""Deciding which designs are translated, and what to say of those that still cannot run."""

import re
from contextlib import suppress
from functools import lru_cache, partial

from msgspec import Struct
from msgspec.structs import replace

from pytest_rtlbench.judging.frontend.netlist import (
    OTHER_PARAMETERS,
    UntranslatableError,
    translation,
)
from pytest_rtlbench.judging.harnesses.base import Testbench, VerilogTestbench
from pytest_rtlbench.judging.ports import other_interfaces
from pytest_rtlbench.judging.tools import Tools
from pytest_rtlbench.judging.yosys import Yosys
from pytest_rtlbench.records import HEADER, SIMULATOR_LIMIT, Answer, File, Stimulus, Verdict
from pytest_rtlbench.simulators.base import DesignError, RejectedError, Source
from pytest_rtlbench.simulators.messages import Rules, most_telling
from pytest_rtlbench.support.text import clip
from pytest_rtlbench.verilog.connections import with_plain_connections
from pytest_rtlbench.verilog.definitions import only_what_is_used
from pytest_rtlbench.verilog.files import words_of
from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.legality import Violation, violations
from pytest_rtlbench.verilog.lines import line_at, place_of
from pytest_rtlbench.verilog.mismatches import relies_on_calls_to_wake
from pytest_rtlbench.verilog.ports import has_array_ports, parameters_given
from pytest_rtlbench.verilog.preprocessor import expanded
from pytest_rtlbench.verilog.signals import WrapperError
from pytest_rtlbench.verilog.wrapper import interface_ports, needs_a_wrapper

_SHOWN_ERRORS = 4
_NEVER_TRANSLATED = "a testbench is never translated, and sees only a translated design's ports"
# In a preprocessed answer, the given files end here.
_WRITTEN_FROM = f'`line 1 "{HEADER}"'


class Attempt(Struct, frozen=True):
    """What came of offering a design for translation. All is empty if Icarus takes it as it is."""

    translated: Answer | None = None
    # The verdict for legal code that cannot run.
    limit: Verdict | None = None
    # slang's verdict on code that is not legal.
    illegal: Verdict | None = None


class Translator:
    """A translator of legal SystemVerilog into Verilog that Icarus runs. Threads may share it."""

    def __init__(self, tools: Tools) -> None:
        self._tools, self._simulator = tools, tools.simulator
        self._attempts = lru_cache(maxsize=256)(self._saved_attempt)
        self._calls_wake = lru_cache(maxsize=256)(self._relies_on_calls)

    def attempt(self, testbench: Testbench, answer: Answer | None) -> Attempt:
        """Translate a design if Icarus refuses it."""
        if not answer:
            return Attempt()
        return self._attempts(_bare(testbench), replace(answer, truncated=False), False)

    def forced(self, testbench: Testbench, answer: Answer) -> Answer | None:
        """Give the netlist of a design that Icarus takes, or None if it has no faithful one."""
        return self._attempts(_bare(testbench), replace(answer, truncated=False), True).translated

    def preprocessed(self, answer: Answer) -> str:
        """Give the answer as one text with no macros, whose lines are marked with their files."""
        if _has_macros(answer):
            with suppress(ParserError):
                if text := expanded(answer).text:
                    return text
        return self._simulator.preprocess(answer).text

    def must_flatten(self, testbench: Testbench) -> bool:
        """Whether every design must be translated, for its ports to become plain bits."""
        if not testbench.reference:
            return False
        source, top = self.preprocessed(testbench.reference), testbench.design_top
        # A testbench in Verilog has parameters of its own.
        parameters = {} if isinstance(testbench, VerilogTestbench) else testbench.parameters
        if needs_a_wrapper(source, top, parameters):
            return True
        return testbench.flattens_ports and has_array_ports(source, top)

    def calls_wake(self, testbench: Testbench) -> bool:
        """Whether logic is to follow the signals that its functions read, as the reference needs.

        Its authors meant the hardware. A problem's own test may mean the standard's simulation.
        """
        reference = testbench.reference
        if not reference or not testbench.compares_outputs or testbench.verilog:
            return False
        return self._calls_wake(
            reference.original or reference,
            testbench.design_top,
            tuple(testbench.parameters.items()),
        )

    def _relies_on_calls(
        self, reference: Answer, top: str, values: tuple[tuple[str, str], ...]
    ) -> bool:
        with suppress(DesignError, ParserError, WrapperError):
            source = self.preprocessed(reference)
            return "endfunction" in source and relies_on_calls_to_wake(source, top, dict(values))
        return False

    def connected(self, testbench: Testbench, answer: Answer) -> Testbench:
        """Give the testbench with its interfaces connected to the design's translation."""
        if not isinstance(testbench, VerilogTestbench):
            return testbench
        source, module = self.preprocessed(answer), testbench.design_top
        if not interface_ports(source, module, {}):
            return testbench
        text = with_plain_connections(
            testbench.source, source, testbench.top, testbench.parameters, module
        )
        return replace(testbench, source=text)

    def limit_of_a_translation(
        self, testbench: Testbench, answer: Answer, verdict: Verdict
    ) -> Verdict | None:
        """Give the limit, if a translation's failure may come from what it lacks of the design."""
        if verdict.passed or verdict.verdict == "rejected":
            return None
        if verdict.missing_name == OTHER_PARAMETERS:
            return limit("", "its test sets parameters in a way that a translation cannot follow")
        if verdict.reason in ("compile time", "simulation time"):
            return limit("", f"its translation is too slow: {verdict.message}")
        source = self.preprocessed(answer)
        if not testbench.flattens_ports and has_array_ports(source, testbench.design_top):
            return limit("", "its test uses a port that is an array, which becomes plain bits")
        if verdict.verdict == "mismatch" and verdict.missing_name in words_of(source):
            return limit("", f"its test reads {verdict.missing_name}, and only ports are left")
        return None

    def limit_of_the_testbench(self, testbench: Testbench, verdict: Verdict) -> Verdict | None:
        """Give the limit, if the reference did not compile with a testbench that is legal."""
        if not isinstance(testbench, VerilogTestbench) or not testbench.reference:
            return None
        both = self._with_testbench(self.preprocessed(testbench.reference), testbench)
        with suppress(ParserError):
            if not violations(both, testbench.top, testbench.parameters):
                return limit(_with_construct(verdict.message, both), _NEVER_TRANSLATED)
        return None

    def _saved_attempt(self, testbench: Testbench, answer: Answer, is_forced: bool) -> Attempt:
        with suppress(DesignError, ParserError):
            new = partial(self._netlist if is_forced else self._new_attempt, testbench, answer)
            return self._tools.cache.remember([testbench, answer, is_forced], Attempt, new)
        return Attempt()

    def _new_attempt(self, testbench: Testbench, answer: Answer) -> Attempt:
        source, flattens = self.preprocessed(answer), self.must_flatten(testbench)
        sets = self.parameter_sets(testbench, answer)
        said = (
            ""
            if flattens
            else self._refusal(testbench, self._simulator.preprocess(answer).text, sets)
        )
        if not said and not flattens:
            return Attempt()
        errors = expanded(answer).syntax_errors if "`" in answer.source else []
        errors = errors or self._new_violations(testbench, answer, source, sets)
        if not any(each.is_syntax for each in errors) and testbench.reference:
            top, own = testbench.design_top, self.preprocessed(testbench.reference)
            ports = (interface_ports(each, top, sets[0]) for each in (own, source))
            if verdict := other_interfaces(*ports):
                return Attempt(illegal=verdict)
        if errors:
            return Attempt(illegal=_illegal(errors))
        if _has_macros(answer) and not flattens:
            said = self._refusal(testbench, source, sets)
            if not said:
                # Only Icarus's preprocessor was in the way.
                given, mark, written = source.partition(_WRITTEN_FROM)
                return Attempt(_translated(answer, given, mark + written))
        return self._netlist(testbench, answer, said)

    def _netlist(self, testbench: Testbench, answer: Answer, said: str = "") -> Attempt:
        """`said` is what Icarus has against the design."""
        source, top = self.preprocessed(answer), testbench.design_top
        sets, seconds = self.parameter_sets(testbench, answer), self._tools.limits.cpu_seconds
        if testbench.uses_paths and interface_ports(source, top, sets[0]):
            return Attempt(limit=limit(said, "its test cannot connect an interface to plain ports"))
        try:
            netlist = translation(
                Yosys(self._tools),
                source,
                top,
                sets,
                seconds,
                testbench.design_files,
                calls_wake=self.calls_wake(testbench),
            )
        except (UntranslatableError, ParserError, WrapperError) as error:
            return Attempt(limit=limit(_with_construct(said, source), _in_own_lines(error, source)))
        # A testbench may use the design's packages, and the modules that it was given.
        given, written = only_what_is_used(source, testbench.verilog, top, _WRITTEN_FROM)
        made = _translated(answer, given, f'{written}\n`line 1 "translation.v" 0\n{netlist}')
        return Attempt(replace(made, is_netlist=True))

    def parameter_sets(self, testbench: Testbench, answer: Answer) -> list[dict[str, str]]:
        """Give the sets that a design is tested with. A testbench in Verilog chooses by itself."""
        if not isinstance(testbench, VerilogTestbench):
            return [testbench.parameters]
        sets_some = re.search(rf"\bdefparam\b|\b{testbench.design_top}\b[^;(]*#", testbench.source)
        if not sets_some and "endinterface" not in answer.source:
            return [{}]
        both = self._with_testbench(self.preprocessed(answer), testbench)
        given = parameters_given(both, testbench.top, testbench.parameters, testbench.design_top)
        return [each for n, each in enumerate(given) if each not in given[:n]] or [{}]

    def _with_testbench(self, source: str, testbench: VerilogTestbench) -> str:
        own = self._simulator.preprocess_testbench(testbench.source, testbench.reference).text
        return f"{source}\n{own.replace(self._simulator.secret, '')}"

    def _refusal(self, testbench: Testbench, text: str, sets: list[dict[str, str]]) -> str:
        """Give what Icarus has against the design by itself. Empty if it has nothing."""
        source, tops = Source(text), [testbench.design_top]
        rules = Rules(testbench.rules.timescale, strict_widths=testbench.rules.strict_widths)
        for parameters in sets:
            try:
                program = self._simulator.compile(
                    source, tops, rules, parameters, given_files=testbench.design_files
                )
            except RejectedError:
                return ""
            except DesignError as error:
                return error.verdict.message
            # Upstream fails a design for Icarus's apology too.
            apologies = "\n".join(line for line in program.warnings.split("\n") if "sorry:" in line)
            if apologies and testbench.rules.fails_on(apologies):
                return most_telling(apologies)
        return ""

    def _new_violations(
        self, testbench: Testbench, answer: Answer, source: str, sets: list[dict[str, str]]
    ) -> list[Violation]:
        """A liberty that Icarus allows the problem's own code is allowed to a design too."""
        top, reference = testbench.design_top, testbench.reference
        found = [each for one in sets for each in violations(source, top, one)]
        if not found or not reference or testbench.is_reference(answer):
            return found
        if self.attempt(testbench, reference) != Attempt():
            return found
        own = self.preprocessed(reference)
        allowed = {(v.message, v.code) for one in sets for v in violations(own, top, one)}
        return [v for v in found if v.is_syntax or (v.message, v.code) not in allowed]


def _has_macros(answer: Answer) -> bool:
    return "`include" in answer.source or "`define" in answer.source


def _bare(testbench: Testbench) -> Testbench:
    """Stimulus and the test's own files have no part in a translation."""
    return replace(
        testbench, files={}, seed=0, stimulus=Stimulus(), parameter_sets=(), rereads_passes=False
    )


def _translated(original: Answer, given: str, written: str) -> Answer:
    return Answer((File("translated.sv", written),), (File("given.sv", given),), original=original)


def _illegal(errors: list[Violation]) -> Verdict:
    message = "\n".join(
        clip(str(each), 300) for each in list(dict.fromkeys(errors))[:_SHOWN_ERRORS]
    )
    place = (errors[0].file, errors[0].line) if errors[0].file else None
    if errors[0].is_syntax:
        return Verdict("syntax_error", message, place=place)
    return Verdict("compile_error", message, "other error", place=place)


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


def limit(icarus: str, translation: str) -> Verdict:
    """Give the verdict for legal code that cannot run, with what each reader had against it."""
    lines = ["the code is legal, but a limit of the simulator keeps it from running"]
    lines += [f"  Icarus: {icarus}"] if icarus else []
    lines.append(f"  translation: {translation}")
    return Verdict("compile_error", "\n".join(lines), "other error", SIMULATOR_LIMIT)
