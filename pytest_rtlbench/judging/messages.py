"""Upstream's rules for the compiler's and simulator's messages. They can only fail a design."""

import re

from pytest_rtlbench.judging.icarus.image import Ports
from pytest_rtlbench.records import Answer, Origin, Verdict
from pytest_rtlbench.support.text import clip, plural

# VerilogEval v2's kinds. The first line that has one of these decides.
_KINDS = {
    "syntax error": None,
    "error: This assignment requires an explicit cast": "needs a cast",
    "error: Sized numeric constant must have a size greater than zero": "zero-size constant",
    "warning: always_comb process has no sensitivities": "process with no sensitivities",
    "found no sensitivities so it will never trigger": "process with no sensitivities",
    "is declared here as wire": "wire assigned as a reg",
    "Unknown module type": "unknown module",
    "Unable to bind wire/reg/memory `clk'": "no clk",
}
DECISIVE = re.compile("|".join(map(re.escape, _KINDS)))
WRONG_PORTS = "its ports are not the header's"
VERDICT_LINE = re.compile(r"Mismatches: *\d+ in *\d+ samples|Your Design Passed")
_RESET_EDGE = re.compile(r"(pos|neg)edge reset|posedge r\)")
_SHOWN_LINES = 6


def failure(said: str, *, broke: bool) -> Verdict:
    """Sort a tool's messages into upstream's classes."""
    decisive = DECISIVE.search(said)
    if decisive and decisive[0] == "syntax error":
        return Verdict("syntax_error", most_telling(said))
    if decisive:
        kind = _KINDS[decisive[0]]
    elif "Unable to bind wire/reg" in said:
        kind = "unbound name"
    else:
        kind = "other error" if broke or "error" in said.lower() else "warning"
    return Verdict("compile_error", most_telling(said), kind)


def wrong_ports(wanted: Ports, found: Ports) -> Verdict | None:
    """The verdict for a design whose ports are not the header's."""

    def spelt(port: tuple[str, int]) -> str:
        return f"an {port[0]} of {plural(port[1], 'bit')}"

    for name in wanted | found:
        if name not in found:
            fault = f"the port {name} is missing"
        elif name not in wanted:
            fault = f"the header has no port {name}"
        elif found[name] != wanted[name]:
            fault = f"{name} is {spelt(found[name])}, and must be {spelt(wanted[name])}"
        else:
            continue
        return Verdict("compile_error", f"{WRONG_PORTS}: {fault}", "other error")
    return None


def mismatch_kind(code: str) -> str | None:
    return "with an edge on reset" if _RESET_EDGE.search(code) else None


def most_telling(messages: str) -> str:
    lines = messages.strip().split("\n", 500)[:500]
    errors = [line for line in lines if "warning:" not in line]
    if any("error:" in line for line in errors):
        lines = errors
    lines = [
        line for line in lines if not re.match(r"\d+ error\(s\)|I give up|Elaboration f", line)
    ]
    return "\n".join(clip(line, 300) for line in lines[:_SHOWN_LINES])


def with_source_line(message: str, answer: Answer) -> str:
    """Quote the design's line under the first message that points at one."""
    texts = {file.name: file.text for file in answer.written}
    for found in re.finditer(r"^(.+?):(\d{1,9}):.*", message, re.MULTILINE):
        number, lines = int(found[2]), texts.get(found[1], "").split("\n")
        if 0 < number <= len(lines) and (line := lines[number - 1].strip()):
            quote = f"\n    {number} | {clip(line, 200)}"
            return message[: found.end()] + quote + message[found.end() :]
    return message


def with_origins(message: str, origins: tuple[Origin, ...]) -> str:
    """The message, with each place in the testbench as the user's own file and line."""

    def place(found: re.Match[str]) -> str:
        number = int(found[1])
        origin = next((each for each in reversed(origins) if each.start <= number), None)
        return f"{origin.name}:{origin.line + number - origin.start}" if origin else found[0]

    return re.sub(r"\btestbench\.sv:(\d{1,9})", place, message)
