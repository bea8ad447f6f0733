"""Finding out what a generated comparison must know of a module, to be written down."""

from functools import partial

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.importing.draft import Draft
from pytest_rtlbench.importing.handshakes import valid_when
from pytest_rtlbench.importing.parameter_sets import ParameterSearch, Values
from pytest_rtlbench.importing.quick_trial import fault_of, weakness_of, without_search
from pytest_rtlbench.judging.comparisons import interface_of, recording_of
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.judge import Judge


def with_inferences(judge: Judge, draft: Draft) -> Draft:
    """Raises if the reference works with none of the sets of parameters."""
    testbench = draft.testbench()
    assert testbench.reference
    search = ParameterSearch(
        judge.front_end(testbench).preprocessed(testbench.reference), testbench.design_top
    )
    sets = search.sets()
    draft = _with_ports_explained(judge, draft, sets)
    faults = [fault_of(judge, _with_sets(draft, [each]).testbench()) for each in sets]
    working = [each for each, fault in zip(sets, faults, strict=True) if not fault]
    if not working:
        raise RtlbenchError(faults[0])
    if weakness_of(judge, _with_sets(draft, working).testbench()):
        smallest = search.smallest(working[-1])
        small = _with_sets(draft, [smallest]).testbench()
        is_new = smallest not in sets and not fault_of(judge, small)
        if is_new and not weakness_of(judge, small):
            working.append(smallest)
    return _with_sets(draft, working)


def _with_sets(draft: Draft, sets: list[Values]) -> Draft:
    return draft.with_settings(parameters=() if sets == [{}] else tuple(sets))


def _with_ports_explained(judge: Judge, draft: Draft, sets: list[Values]) -> Draft:
    """A set may switch a clock or a reset off, so those of all sets are stated."""
    variants = _with_sets(draft, sets).testbench().variants()
    found = {n: each for n, v in enumerate(variants) if (each := _interface(judge, v))}
    if not found:
        return draft
    clocks = tuple(dict.fromkeys(name for each in found.values() for name in each.clocks))
    resets = {n: level for each in reversed(found.values()) for n, level in each.resets.items()}
    widths = {(port.name, port.width) for each in found.values() for port in each.inputs}
    is_plain = all(width == 1 for name, width in widths if name in (*clocks, *resets))
    is_certain = not any(each.is_uncertain for each in found.values())
    if is_plain and is_certain and all(name.isidentifier() for name in clocks):
        draft = draft.with_settings(clocks=clocks, resets=resets)
    number, interface = next(iter(found.items()))
    record = partial(recording_of, judge, without_search(variants[number]))
    return draft.with_settings(valid_when=valid_when(interface, record))


def _interface(judge: Judge, testbench: Testbench) -> Interface | None:
    try:
        return interface_of(judge, testbench)
    except FatalError:
        raise
    except RtlbenchError:
        return None
