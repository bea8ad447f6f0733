"""Finding the problems that a module solves once its ports are connected by direction and width.

When names do not matter, a weak test passes all sorts of modules. So a module must do what the
reference does in the generated comparison, and must pass the problem's own test too.
"""

import re
import threading
from collections import defaultdict
from itertools import islice
from typing import NamedTuple

from pytest_rtlbench.datasets.compared_reference import (
    ComparedReference,
    comparison_digest,
    with_default_parameters,
)
from pytest_rtlbench.datasets.row_modules import RowDesign
from pytest_rtlbench.datasets.targets import Target, exact_ports, signature_of
from pytest_rtlbench.datasets.wiring_probe import Candidate, Trial, probe
from pytest_rtlbench.datasets.wirings import Wiring, choices_for, wirings
from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.recorded.harness import GeneratedTestbench
from pytest_rtlbench.judging.harnesses.recorded.recording import Recording
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Answer, Key
from pytest_rtlbench.simulators.base import DesignError
from pytest_rtlbench.verilog.layout import with_suffix
from pytest_rtlbench.verilog.parser import is_legal

# For one module and one problem: the wirings of the inputs that are probed, which are all those of
# six alike inputs, and the whole wirings that get the real tests.
MOST_WIRINGS, MOST_TESTS = 720, 8
_SUFFIX = "_in_the_row"
_EDGE = re.compile(r"\b(?:pos|neg)edge\b\W*(\w*)")

# Why a search has no result.
TOO_MANY_WIRINGS = f"only {MOST_WIRINGS} wirings of the inputs were tried"
TOO_MANY_TESTS = f"only {MOST_TESTS} of the likely wirings were tested in full"
CANNOT_TELL = "a module passes, but the tests are too weak to tell it from the reference"
NO_COMPARISON = "its reference cannot be simulated for a comparison"


class Outcome(NamedTuple):
    """What the search has found for one module."""

    # For each problem that it solves, how its ports were connected. Empty if by their names.
    solved: dict[Key, str]
    # For each problem that it may or may not solve, why that is not known.
    unknown: dict[Key, str]


class RenamedSearch:
    """The search for solutions whose ports have other names. Threads may share it."""

    def __init__(self, judge: Judge) -> None:
        self._judge, self._lock = judge, threading.Lock()
        self._by_digest: dict[str, ComparedReference] = {}
        self._by_key: dict[Key, ComparedReference] = {}
        self._takes_adapters: dict[Key, bool] = {}

    def outcome(self, module: Candidate, targets: list[Target]) -> Outcome:
        """Try a module on the problems whose ports have the directions and widths of its own."""
        outcome, problems = Outcome({}, {}), defaultdict[ComparedReference, list[Target]](list)
        for target in targets:
            if target.problem:
                problems[self._reference(target.key, target.problem)].append(target)
        inputs: dict[ComparedReference, list[Wiring]] = {}
        for reference, own in problems.items():
            if not _may_have_the_same_clocks(module, reference):
                continue
            if recording := reference.recording():
                inputs[reference] = _input_wirings(module, recording)
            else:
                outcome.unknown.update({target.key: NO_COMPARISON for target in own})
        for reference, likely in self._likely_wirings(module, inputs).items():
            doubt = TOO_MANY_WIRINGS if len(inputs[reference]) > MOST_WIRINGS else ""
            if len(likely) > MOST_TESTS:
                doubt = TOO_MANY_TESTS
            try:
                self._test(module, reference, problems[reference], likely[:MOST_TESTS], outcome)
            except FatalError:
                raise
            except RtlbenchError:
                doubt = NO_COMPARISON
            for target in problems[reference]:
                if doubt and target.key not in outcome.solved:
                    outcome.unknown.setdefault(target.key, doubt)
        return outcome

    def _reference(self, key: Key, problem: DesignProblem) -> ComparedReference:
        with self._lock:
            if key not in self._by_key:
                new = ComparedReference(self._judge, problem)
                self._by_key[key] = self._by_digest.setdefault(comparison_digest(problem), new)
            return self._by_key[key]

    def _likely_wirings(
        self, module: Candidate, inputs: dict[ComparedReference, list[Wiring]]
    ) -> dict[ComparedReference, list[Wiring]]:
        """Return for each reference the first whole wirings that the probes do not rule out."""
        # Problems can share a simulation if they have the same simulator and give the same files.
        groups = defaultdict[object, list[tuple[ComparedReference, Trial]]](list)
        for reference, own in inputs.items():
            answer, comparison = reference.answer, reference.comparison
            tools = comparison.simulators, comparison.translates, *comparison.design_files.items()
            trials = [Trial(reference.short_excerpt, each) for each in own[:MOST_WIRINGS]]
            groups[tools, answer.given, answer.includes] += [(reference, each) for each in trials]
        left = defaultdict[ComparedReference, list[tuple[Wiring, list[Wiring]]]](list)
        for pairs in filter(None, groups.values()):
            results = self._probe(module, pairs[0][0], [trial for _, trial in pairs])
            for (reference, trial), whole in zip(pairs, results, strict=True):
                if whole:
                    left[reference].append((trial.inputs, whole))
        likely = {}
        for reference in inputs:
            found = [wiring for _, whole in left[reference] for wiring in whole]
            if len(found) > MOST_TESTS:
                excerpt = reference.long_excerpt()
                trials = [Trial(excerpt, own) for own, _ in left[reference]]
                found = [each for whole in self._probe(module, reference, trials) for each in whole]
            likely[reference] = found[: MOST_TESTS + 1]
        return likely

    def _probe(
        self, module: Candidate, reference: ComparedReference, trials: list[Trial]
    ) -> list[list[Wiring]]:
        """Return for each trial its first few whole wirings, with outputs that did as wanted."""
        comparison = reference.comparison
        try:
            results = probe(self._judge.tools(comparison).simulator, comparison, module, trials)
        except DesignError as error:
            # The real test translates legal code that Icarus refuses, where the suite allows it.
            is_too_large = error.verdict.verdict == "timeout"
            if not is_too_large and not (comparison.translates and is_legal(module.code)):
                return [[] for _ in trials]
            results = [None] * len(trials)
        found = []
        for trial, alike in zip(trials, results, strict=True):
            # A probe that broke down rules nothing out.
            choices = alike or choices_for(trial.excerpt.interface.outputs, module.ports)
            outputs = islice(wirings(choices), MOST_TESTS + 1) if all(choices.values()) else ()
            found.append([trial.inputs | each for each in outputs])
        return found

    def _test(
        self,
        module: Candidate,
        reference: ComparedReference,
        targets: list[Target],
        likely: list[Wiring],
        outcome: Outcome,
    ) -> None:
        """Give the wirings the real tests, and add the results to `outcome`."""
        comparison = reference.comparison
        for wiring in likely:
            if all(target.key in outcome.solved for target in targets):
                return
            if not self._passes(
                comparison, reference.adapted(comparison.design_top, module, wiring)
            ):
                continue
            for target in targets:
                if target.key not in outcome.solved:
                    self._confirm(module, reference, target, wiring, outcome)

    def _confirm(
        self,
        module: Candidate,
        reference: ComparedReference,
        target: Target,
        wiring: Wiring,
        outcome: Outcome,
    ) -> None:
        """Give a wiring that has passed the comparison the problem's own test."""
        assert target.problem
        testbench = with_default_parameters(target.problem.testbench)
        has_passed = False
        if not isinstance(testbench, GeneratedTestbench):
            has_passed = self._passes(
                testbench, reference.adapted(testbench.design_top, module, wiring)
            )
            if not has_passed and self._takes_an_adapter(target, testbench, reference, wiring):
                return
        if reference.is_weak() and (not has_passed or self._judge.assessment(testbench).weak):
            outcome.unknown[target.key] = CANNOT_TELL
            return
        outcome.unknown.pop(target.key, None)
        outcome.solved[target.key] = _in_words(wiring)

    def _takes_an_adapter(
        self, target: Target, testbench: Testbench, reference: ComparedReference, wiring: Wiring
    ) -> bool:
        """Return whether the reference itself passes a test from inside an adapter.

        If not, as where the test sets other widths, a failure says nothing about a module.
        """
        if target.key not in self._takes_adapters:
            name = reference.comparison.design_top
            code = f"{reference.answer.header}\n{reference.answer.code}\n"
            inner = Candidate(name + _SUFFIX, with_suffix(code, {name}, _SUFFIX), list(wiring))
            answer = reference.adapted(testbench.design_top, inner, {p: p for p in wiring})
            self._takes_adapters[target.key] = self._passes(testbench, answer)
        return self._takes_adapters[target.key]

    def _passes(self, testbench: Testbench, answer: Answer) -> bool:
        return self._judge.verdicts(testbench, [answer])[0].passed


def candidate_of(design: RowDesign) -> Candidate:
    """Return a row's design under names that no problem has, with its ports as slang reads them."""
    names = {module.name for module in design.used_modules()}
    code, name = with_suffix(design.code, names, _SUFFIX), design.top.name + _SUFFIX
    return Candidate(name, code, exact_ports(Answer.of(code), name))


def _in_words(wiring: Wiring) -> str:
    """Return the connections of the ports whose names differ, as in "a=x, y=z"."""
    ports = sorted(wiring, key=lambda port: port.position)
    pairs = [(port.name, wiring[port].name.removesuffix(_SUFFIX)) for port in ports]
    return ", ".join(f"{wanted}={own}" for wanted, own in pairs if wanted != own)


def _may_have_the_same_clocks(module: Candidate, reference: ComparedReference) -> bool:
    """Return False if one of the two has registers, and the other plainly has none."""
    if _EDGE.search(reference.answer.source):
        return "@" in module.code
    return not _EDGE.search(module.code)


def _input_wirings(module: Candidate, recording: Recording) -> list[Wiring]:
    """Return the likeliest wirings of the inputs, and one more if the bound leaves some out."""
    interface = recording.interface
    if signature_of(interface.inputs + interface.outputs) != signature_of(module.ports):
        return []
    choices = choices_for(interface.inputs, module.ports)
    edges = set(_EDGE.findall(module.code))
    # A clock can only be an input whose edge the module waits for, unless the edge comes through
    # logic or through a port of another module.
    is_one_module = module.code.count("endmodule") == 1
    if is_one_module and edges and edges <= {port.name for port in module.ports if port.is_input}:
        for port in choices:
            if port.name in interface.clocks:
                choices[port] = [own for own in choices[port] if own.name in edges]
    return list(islice(wirings(choices), MOST_WIRINGS + 1))
