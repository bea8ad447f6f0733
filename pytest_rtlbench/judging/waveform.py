"""A waveform's first mismatch, in words."""

from pytest_rtlbench.records import Waveform
from pytest_rtlbench.support.text import clip, some

# Beyond this many, the outputs that are right would hide those that are not.
_MOST_OUTPUTS = 6
_MOST_CHARACTERS, _BITS_IN_A_SLICE = 270, 64
# VerilogEval compares through a wire, which lags behind an output that the clock itself switches.
_NO_DIFFERENCE = (
    "  there is no difference to show: the outputs agreed when they were read. The testbench may\n"
    "  have caught one while it changed, as an output that the clock selects does at each edge"
)


def literal(bits: str) -> str:
    if len(bits) == 1:
        return bits
    if len(bits) <= 4 or bits.strip("01"):
        return f"{len(bits)}'b{bits[0] if bits[0] in 'xz' and len(set(bits)) == 1 else bits}"
    return f"{len(bits)}'h{int(bits, 2):0{(len(bits) + 3) // 4}x}"


def matches(expected: str, actual: str) -> bool:
    """An x that is expected stands for any value."""
    return all(bit in ("x", other) for bit, other in zip(expected, actual, strict=False))


def differing(waveform: Waveform) -> list[str]:
    """Return the outputs that differ at the first mismatch."""
    now = _at_the_mismatch(waveform)
    return [name for name in _outputs(now) if not matches(now[f"{name}_ref"], now[f"{name}_dut"])]


def describe(waveform: Waveform, *, differing_first: bool = False) -> str:
    """With `differing_first`, it names the outputs that differ, and none that does not count."""
    now, wrong = _at_the_mismatch(waveform), differing(waveform)
    outputs = _outputs(now)
    inputs = [name for name in now if name[:-4] not in outputs or name[-4:] not in ("_ref", "_dut")]
    heading = f"first mismatch at time {waveform.time}"
    if differing_first and wrong:
        outputs = [name for name in outputs if now[f"{name}_ref"].strip("x")]
        heading += f", in {some(wrong)}"
        outputs = outputs if len(outputs) <= _MOST_OUTPUTS else wrong
    given = " ".join(_value(name, now[name]) for name in inputs)
    lines = [heading, f"  inputs:   {given or 'none'}"]
    if not wrong:
        return "\n".join([*lines, _NO_DIFFERENCE])
    pairs = [_both_values(name, now[f"{name}_ref"], now[f"{name}_dut"]) for name in outputs]
    expected, actual = (" ".join(values) for values in zip(*pairs, strict=True))
    return "\n".join([*lines, f"  expected: {expected}", f"  actual:   {actual}"])


def _at_the_mismatch(waveform: Waveform) -> dict[str, str]:
    return {name: values[waveform.failed_at] for name, values in waveform.signals.items()}


def _outputs(now: dict[str, str]) -> list[str]:
    return [name[:-4] for name in now if name.endswith("_ref") and f"{name[:-4]}_dut" in now]


def _value(name: str, bits: str) -> str:
    return f"{name}={clip(literal(bits), _MOST_CHARACTERS)}"


def _both_values(name: str, expected: str, actual: str) -> tuple[str, str]:
    """Of values that are too long to show, the bits from the first wrong one on."""
    is_long = max(len(literal(expected)), len(literal(actual))) > _MOST_CHARACTERS
    if is_long and not matches(expected, actual):
        start = next(n for n in range(len(expected)) if not matches(expected[n], actual[n]))
        end = min(start + _BITS_IN_A_SLICE, len(expected))
        name += f"[{len(expected) - 1 - start}:{len(expected) - end}]"
        expected, actual = expected[start:end], actual[start:end]
    return _value(name, expected), _value(name, actual)
