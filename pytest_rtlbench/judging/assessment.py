"""Whether a problem's test can be trusted, from what its trials have found."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.records import Answer, Assessment, Testbench
from pytest_rtlbench.verilog.modules import emptied
from pytest_rtlbench.verilog.ports import ports_of

_EMPTY_PASSES = "an empty module passes: make the test fail an output that is x or z"
_CONSTANT_PASSES = "a module whose outputs are constant passes"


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
        from pytest_rtlbench.judging.recording.stored_stimulus import never_played

        if place := never_played(testbench.stimulus.stored, [v.parameters for v in variants]):
            weak = f"{place} is for parameters that the problem does not have: correct or remove it"
    if (empty := _empty_module(testbench)) and passes(empty):
        return replace(found[0], weak=weak or _EMPTY_PASSES, empty_passes=True)
    if not weak and empty and testbench.harness == "pass_line":
        weak = _CONSTANT_PASSES if any(map(passes, _constants(empty, testbench))) else ""
    return replace(found[0], weak=weak)


def _empty_module(testbench: Testbench) -> Answer | None:
    """The reference with no logic in its top module. A generated comparison always fails that."""
    if not (reference := testbench.reference) or testbench.harness == "generated":
        return None
    code = emptied(f"{reference.header}\n{reference.code}", testbench.design_top)
    return reference.with_code(code)


def _constants(empty: Answer, testbench: Testbench) -> Iterator[Answer]:
    """For RTLLM's testbenches. A user's own are tried with stuck outputs as they are learned."""
    try:
        ports = ports_of(empty.code, testbench.design_top, {})
    except RtlbenchError:
        return
    for value in ("'0", "'1"):
        ties = "".join(f"assign {port.name} = {value};\n" for port in ports if not port.is_input)
        yield empty.with_code(emptied(empty.code, testbench.design_top, ties))
