"""A waveform's first mismatch, in words."""

from pytest_rtlbench.records import Waveform
from pytest_rtlbench.support.text import clip, some

# Beyond this many, the outputs that are right would hide those that are not.
_MOST_OUTPUTS = 6


def literal(bits: str) -> str:
    if len(bits) == 1:
        return bits
    if len(bits) <= 4 or bits.strip("01"):
        return f"{len(bits)}'b{bits[0] if bits[0] in 'xz' and len(set(bits)) == 1 else bits}"
    return f"{len(bits)}'h{int(bits, 2):0{(len(bits) + 3) // 4}x}"


def matches(expected: str, actual: str) -> bool:
    """An x that is expected stands for any value."""
    return all(bit in ("x", other) for bit, other in zip(expected, actual, strict=False))


def describe(waveform: Waveform, *, differing_first: bool = False) -> str:
    """With `differing_first`, it names the outputs that differ, and none that does not count."""
    now = {name: values[waveform.failed_at] for name, values in waveform.signals.items()}
    outputs = [name[:-4] for name in now if name.endswith("_ref") and f"{name[:-4]}_dut" in now]
    inputs = [name for name in now if name[:-4] not in outputs or name[-4:] not in ("_ref", "_dut")]
    heading = f"first mismatch at time {waveform.time}"
    if differing_first:
        outputs = [name for name in outputs if now[f"{name}_ref"].strip("x")]
        differing = [x for x in outputs if not matches(now[f"{x}_ref"], now[f"{x}_dut"])]
        heading += f", in {some(differing)}"
        outputs = outputs if len(outputs) <= _MOST_OUTPUTS else differing

    def values(names: list[str], suffix: str = "") -> str:
        return " ".join(f"{name}={clip(literal(now[name + suffix]), 270)}" for name in names)

    return (
        f"{heading}\n"
        f"  inputs:   {values(inputs) or 'none'}\n"
        f"  expected: {values(outputs, '_ref')}\n"
        f"  actual:   {values(outputs, '_dut')}"
    )
