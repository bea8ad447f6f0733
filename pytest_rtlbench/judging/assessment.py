"""Whether a problem's test can be trusted, from what its trials have found."""

from collections.abc import Callable

from msgspec.structs import replace

from pytest_rtlbench.records import Answer, Assessment, Testbench
from pytest_rtlbench.verilog.modules import emptied

_EMPTY_PASSES = "an empty module passes: make the test fail an output that is x or z"


def assess(
    testbench: Testbench,
    of_variant: Callable[[Testbench], Assessment],
    passes: Callable[[Answer], bool],
) -> Assessment:
    """A design must pass with every set of parameters, so one sound test among them will do."""
    variants = testbench.variants()
    found = list(map(of_variant, variants))
    weak = found[0].weak if all(each.weak for each in found) else ""
    if testbench.stimulus.stored:
        from pytest_rtlbench.judging.recording.stored import never_played

        if place := never_played(testbench.stimulus.stored, [v.parameters for v in variants]):
            weak = f"{place} is for parameters that the problem does not have: correct or remove it"
    if (empty := _empty_module(testbench)) and passes(empty):
        return replace(found[0], weak=weak or _EMPTY_PASSES, empty_passes=True)
    return replace(found[0], weak=weak)


def _empty_module(testbench: Testbench) -> Answer | None:
    """The reference with no logic in its top module. A generated comparison always fails that."""
    if not (reference := testbench.reference) or testbench.harness == "generated":
        return None
    code = emptied(f"{reference.header}\n{reference.code}", testbench.design_top)
    return reference.with_code(code)
