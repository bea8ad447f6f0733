"""Finding out what a generated comparison must know of a module, to be written down."""

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.importing.draft import Draft
from pytest_rtlbench.importing.handshakes import valid_when
from pytest_rtlbench.importing.ignored_parameters import with_parameters_checked
from pytest_rtlbench.importing.left_out import DOES_NOT_COMPILE, NOT_IN_THE_SOURCES, LeftOutError
from pytest_rtlbench.importing.quick_trial import fault_of, weakness_of, without_search
from pytest_rtlbench.judging.comparisons import likely_interface_of, recording_of
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.support.text import some
from pytest_rtlbench.verilog.parameters.declared import Values
from pytest_rtlbench.verilog.parameters.search import ParameterSearch

_NO_VALUES = "no values were found for its parameters: add a file that instantiates it"


def with_inferences(judge: Judge, draft: Draft, search: ParameterSearch) -> Draft:
    """Raises if the reference works with none of the sets of parameters."""
    sets = search.sets()
    sets += search.parted(sets)
    draft = _with_ports_explained(judge, draft, sets)
    faults = [
        fault_of(judge, draft.with_sets([each]).testbench(), as_an_answer=each is sets[0])
        for each in sets
    ]
    working = [each for each, fault in zip(sets, faults, strict=True) if not fault]
    if not working:
        raise _explained(next(filter(None, faults)), draft, search)
    if is_weak := bool(weakness_of(judge, draft.with_sets(working).testbench())):
        smallest = search.smallest(working[-1])
        small = draft.with_sets([smallest]).testbench()
        is_new = smallest not in sets and not fault_of(judge, small)
        if is_new and not weakness_of(judge, small):
            working, is_weak = [*working, smallest], False
    return with_parameters_checked(judge, draft, search, working, is_weak=is_weak)


def _explained(fault: LeftOutError, draft: Draft, search: ParameterSearch) -> LeftOutError:
    """The compiler's message tells less than what is known to be lacking."""
    if fault.reason == DOES_NOT_COMPILE and draft.missing:
        return LeftOutError(NOT_IN_THE_SOURCES, some(draft.missing))
    if fault.reason == DOES_NOT_COMPILE and (names := search.in_need_of_values()):
        return LeftOutError(_NO_VALUES, f"{some(names)}. {fault.detail}")
    return fault


def _with_ports_explained(judge: Judge, draft: Draft, sets: list[Values]) -> Draft:
    """A set may switch a clock or a reset off, so those of all sets are stated."""
    variants = draft.with_sets(sets).testbench().variants()
    found = [(variant, each) for variant in variants if (each := _interface(judge, variant))]
    if not found:
        return draft
    interfaces = [each for _, each in found]
    clocks = tuple(dict.fromkeys(name for each in interfaces for name in each.clocks))
    resets = {n: level for each in reversed(interfaces) for n, level in each.resets.items()}
    bits = [{port.name for port in each.inputs if port.width == 1} for each in interfaces]
    is_plain = all(own.issuperset([*clocks, *resets]) for own in bits)
    if is_plain and not any(each.is_uncertain for each in interfaces):
        draft = draft.with_settings(clocks=clocks, resets=resets)
    recordings = (recording_of(judge, without_search(variant)) for variant, _ in found)
    return draft.with_settings(valid_when=valid_when(interfaces, filter(None, recordings)))


def _interface(judge: Judge, testbench: Testbench) -> Interface | None:
    try:
        return likely_interface_of(judge, without_search(testbench))
    except FatalError:
        raise
    except RtlbenchError:
        return None
