"""Making sure that a test fails a design which ignores a parameter, or saying that it does not.

A second value is not enough: another parameter may hide it, or stimulus may never come to it.
"""

from itertools import islice

from pytest_rtlbench.importing.draft import Draft
from pytest_rtlbench.importing.quick_trial import fault_of, without_search
from pytest_rtlbench.judging.comparisons import outputs_of, recording_of
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.records import HEADER, Answer
from pytest_rtlbench.verilog.parameters.declared import Values
from pytest_rtlbench.verilog.parameters.ignoring import with_a_parameter_ignored
from pytest_rtlbench.verilog.parameters.search import ParameterSearch

_MOST_SETS, _MOST_TRIES = 8, 3
_FIRST_STEPS = 512


def with_parameters_checked(
    judge: Judge, draft: Draft, search: ParameterSearch, sets: list[Values], *, is_weak: bool
) -> Draft:
    """Give the draft with these sets, with more where they help, and with what stays untested.

    A weak test is trusted by no gate, so only its first steps are tried.
    """
    first = without_search(draft.with_sets(sets).testbench()).variants()[0]
    assert first.reference
    source, sets, tries = judge.front_end(first).preprocessed(first.reference), list(sets), 0
    written, missed = source.index(f'`line 1 "{HEADER}"'), []
    small = search.small
    texts = with_a_parameter_ignored(source, first.design_top, first.parameters)
    for (name, _), text in texts.items():
        if not search.is_meant_to_be_set(name, sets):
            continue
        mutant = first.reference.with_code(text[written:])
        tests = [draft.with_sets([each]).testbench() for each in search.varying(name, sets)]
        if is_weak:
            if not any(_fails(judge, without_search(t), mutant, _FIRST_STEPS) for t in tests):
                missed.append(name)
            continue
        is_tested = any(_fails(judge, without_search(each), mutant) for each in tests)
        if not is_tested and len(sets) < _MOST_SETS and tries < _MOST_TRIES:
            for alone in islice((s for s in search.second_values(name, small) if s not in sets), 1):
                tries, test = tries + 1, without_search(draft.with_sets([alone]).testbench())
                if is_tested := not fault_of(judge, test) and _fails(judge, test, mutant):
                    sets.append(alone)
        if not is_tested and not any(_fails(judge, each, mutant) for each in tests):
            missed.append(name)
    untested = dict.fromkeys([*search.never_set(sets), *missed])
    return draft.with_sets(sets).with_settings(untested=tuple(untested))


def _fails(judge: Judge, testbench: Testbench, mutant: Answer, most_steps: int = 0) -> bool:
    """One reading is enough, since no design's verdict rests on this."""
    (variant,) = testbench.variants()
    recording = recording_of(judge, variant)
    assert recording
    last = min(most_steps or recording.steps, recording.steps)
    for steps in dict.fromkeys([min(_FIRST_STEPS, last), last]):
        outputs = outputs_of(judge, variant, mutant, steps)
        if outputs is None or recording.first_mismatch(outputs):
            return True
    return False
