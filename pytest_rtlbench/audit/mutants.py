"""Mutants of a problem's reference, as answers and as diffs."""

from collections.abc import Iterator
from random import Random

from msgspec import Struct

from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.testbench.harness import SelfCheckingTestbench
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import HEADER, Answer
from pytest_rtlbench.support.text import clip
from pytest_rtlbench.verilog.files import words_of
from pytest_rtlbench.verilog.lines import place_of
from pytest_rtlbench.verilog.mutants import Edit, possible_edits
from pytest_rtlbench.verilog.parameters.ignoring import with_a_parameter_ignored
from pytest_rtlbench.verilog.parameters.uses import parameter_uses
from pytest_rtlbench.verilog.ports import parameters_given


class Mutant(Struct, frozen=True):
    """The reference with one small change."""

    answer: Answer
    kind: str
    diff: str
    # The name of the parameter that it ignores, if that is its change.
    ignores: str = ""


def mutants_of(judge: Judge, testbench: Testbench, seed: int) -> Iterator[Mutant]:
    """In a random order that is the same on every machine. Given files are not changed."""
    assert testbench.reference
    source = judge.front_end(testbench).preprocessed(testbench.reference)
    written = source.index(f'`line 1 "{HEADER}"')
    edits = {
        edit
        for parameters in tested_parameters(judge, testbench)
        for edit in possible_edits(source, testbench.design_top, parameters)
        if edit.start > written
    }
    for edit in Random(seed).sample(sorted(edits), len(edits)):
        code = source[written : edit.start] + edit.text + source[edit.end :]
        yield Mutant(testbench.reference.with_code(code), edit.kind, _diff(source, edit))


def ignoring_mutants(judge: Judge, problem: DesignProblem) -> Iterator[Mutant]:
    """One for each parameter that the prompt shows or the test sets, which the logic reads."""
    testbench, reference = problem.testbench, problem.required_reference()
    source, top = judge.front_end(testbench).preprocessed(reference), testbench.design_top
    sets, written = tested_parameters(judge, testbench), source.index(f'`line 1 "{HEADER}"')
    known = words_of(problem.interface + problem.header).union(*sets)
    # The code of a state is the design's own affair.
    known -= parameter_uses(source, top).labels.difference(*sets)
    for (name, value), text in with_a_parameter_ignored(source, top, sets[0]).items():
        if name in known:
            diff = f"@@ each use of {name} @@\n- {name}\n+ {clip(value, 240)}"
            yield Mutant(reference.with_code(text[written:]), "ignored parameter", diff, name)


def tested_parameters(judge: Judge, testbench: Testbench) -> list[dict[str, str]]:
    """The sets of parameters that the design gets, which a user's testbench chooses by itself."""
    stated = [each.parameters for each in testbench.variants() if type(each) is type(testbench)]
    if not isinstance(testbench, SelfCheckingTestbench) or not testbench.reference:
        return stated
    both = f"{judge.front_end(testbench).preprocessed(testbench.reference)}\n{testbench.source}"
    found: list[dict[str, str]] = []
    for parameters in stated:
        given = parameters_given(both, testbench.top, parameters, testbench.design_top)
        found += [each for each in given if each not in found]
    return found or stated


def _diff(source: str, edit: Edit) -> str:
    _, number = place_of(source, source.count("\n", 0, edit.start) + 1)
    before = source[source.rfind("\n", 0, edit.start) + 1 : edit.start]
    after = source[edit.end :].partition("\n")[0]
    old, new = (
        clip(" ".join((before + middle + after).split()), 240)
        for middle in (source[edit.start : edit.end], edit.text)
    )
    return f"@@ line {number} @@\n- {old}\n+ {new}"
