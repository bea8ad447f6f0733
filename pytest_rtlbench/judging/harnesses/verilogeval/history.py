"""Keeping recent values inside the testbench, so that Python need not wake on every clock edge."""

import re
from itertools import accumulate, pairwise
from typing import Any

from pytest_rtlbench.records import Waveform
from pytest_rtlbench.verilog.layout import blanked

HISTORY = 16
# The monitor's names for what it reads, and the testbench's.
WATCHED = {
    "stats": "stats1",
    "since_failure": "rtlbench_since_failure",
    # Icarus elaborates signals in the order of their names, and this one needs the others' widths.
    "history": "zzz_rtlbench_history",
}

_CHECKER = re.compile(r"always\s*@\s*\([^)]*\)\s*begin\s*stats1\.clocks\s*\+\+\s*;")
_DUMPED = re.compile(r"\$dumpvars\s*\(([^)]*)\)")


def with_history(source: str) -> tuple[str, list[str]]:
    """The source with a ring of recent values and a count of samples since the first error.

    Also the names of the signals in the ring: those that the testbench dumps. The additions only
    read, inside the comparing process and on its own line, so no event or line number moves.
    """
    code = blanked(source)
    if not (checker := _CHECKER.search(code)):
        return source, []
    dumped = _DUMPED.search(code)
    listed = [name.strip() for name in dumped[1].split(",")[1:]] if dumped else []
    signals = [name for name in listed if name.isidentifier() and name not in ("tb", "tb_mismatch")]
    declare, record = "int rtlbench_since_failure; ", ""
    if signals:
        values = "{" + ", ".join(signals) + "}"
        declare += f"reg [$bits({values})-1:0] zzz_rtlbench_history [0:{HISTORY - 1}]; "
        record = f" zzz_rtlbench_history[stats1.clocks & {HISTORY - 1}] = {values};"
    record += " if (stats1.errors != 0) rtlbench_since_failure++;"
    start, end = checker.span()
    return source[:start] + declare + source[start:end] + record + source[end:], signals


def read_waveform(report: dict[str, Any], names: list[str]) -> Waveform | None:
    if "history" not in report or len(report["history"][0]) != sum(report["widths"]):
        return None
    spans = pairwise(accumulate(report["widths"], initial=0))
    signals = {
        name: [word[start:end].lower() for word in report["history"]]
        for name, (start, end) in zip(names, spans, strict=True)
    }
    return Waveform(report["time"], report["failed_at"], signals)
