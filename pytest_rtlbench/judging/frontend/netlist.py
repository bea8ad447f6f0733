"""Running Yosys on a legal design, and giving its netlists the design's own header."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from pytest_rtlbench.judging.templates import render
from pytest_rtlbench.judging.yosys import Yosys, reading, reason
from pytest_rtlbench.records import Answer, File
from pytest_rtlbench.verilog.hardware import hardware_text
from pytest_rtlbench.verilog.mismatches import lost_in_translation
from pytest_rtlbench.verilog.modules import function_names
from pytest_rtlbench.verilog.ports import port_names, settable_parameters
from pytest_rtlbench.verilog.two_state import with_two_states_kept
from pytest_rtlbench.verilog.wrapper import literal_parameters, standalone

# No module has this name, so a test that sets other parameters than were foreseen cannot compile.
OTHER_PARAMETERS = "rtlbench_not_translated_for_these_parameters"
# Icarus sends a whole vector on whenever one bit moves. A tree of 64 inputs that is kept in one
# vector runs 150 times as fast once that is split by its drivers.
_WRITE = (
    "proc; tee -q -o check.log check; techmap -max_iter 1 -map branches.v c:$procmux*\n"
    "opt_clean; bwmuxmap; bmuxmap; demuxmap; opt_expr -keepdc; opt_merge -keepdc\n"
    "splitnets -driver; opt_clean -purge\n"
    "hierarchy -auto-top; rename -top {name}; write_verilog -noattr netlist.v\n"
)
_FLOATS = re.compile(r"\d'[bh][\da-fx]*z")
_PORT = re.compile(r"^  (input|output|inout) (signed )?(?:\[(-?\d+):(-?\d+)\] )?(\S+) ?;$", re.M)


class UntranslatableError(Exception):
    """A legal design has no faithful netlist. The message names the construct."""


class _Port(NamedTuple):
    """A port as Yosys declares it. A single bit has no bounds."""

    direction: str
    sign: str
    left: str
    right: str


class _Netlist(NamedTuple):
    """The design with one set of parameters."""

    name: str
    text: str
    ports: dict[str, _Port]
    # The values of all its parameters, and an expression that is true for those that were set.
    defaults: dict[str, str]
    condition: str


def translation(
    yosys: Yosys,
    source: str,
    top: str,
    sets: list[dict[str, str]],
    cpu_seconds: float,
    data: Mapping[str, bytes],
    *,
    calls_wake: bool,
) -> str:
    """Plain Verilog for the module `top`. `source` must be legal, and free of macros.

    `data` has the files that it may read.
    """
    text = hardware_text(source, keeps_unique=False, keeps_checks=False)
    defaults, netlists = _defaults(text, top, sets), []
    if len({str(literal_parameters(each)) for each in sets}) < len(sets):
        raise UntranslatableError("its test has instances that differ only in their interfaces")
    for number, parameters in enumerate(sets):
        design = standalone(text, top, parameters)
        if construct := lost_in_translation(*design, calls_wake=calls_wake):
            raise UntranslatableError(f"it {construct}, which a translation would lose")
        name = f"rtlbench_translation{number}"
        read, texts = reading("source", design._replace(source=with_two_states_kept(*design)))
        script = f"{read}\n{_WRITE.format(name=name)}"
        texts["branches.v"] = render("branches.v")
        ran = yosys.run(script, texts, cpu_seconds, ["netlist.v", "check.log"], data)
        if ran.status:
            raise UntranslatableError(reason(ran))
        netlist, log = (content.decode(errors="replace") for content in ran.files.values())
        if _has_two_drivers(log, text) and not _FLOATS.search(netlist):
            raise UntranslatableError("one of its signals has two drivers, which a netlist joins")
        # A latch must not open on a glitch of the logic that Yosys has made of its condition.
        netlist = re.sub(r"(?m)^  always @\*$(?=\n    if )", r"\g<0> #0", netlist)
        # The header's own defaults are constants, and do not follow the parameters that are set.
        values = settable_parameters(text, top, parameters)
        wanted = defaults | {k: values[k] for k in literal_parameters(parameters) if k in values}
        condition = " && ".join(_is_equal(key, value) for key, value in wanted.items())
        ports = _ports(netlist, port_names(*design))
        netlists.append(_Netlist(name, netlist, ports, defaults, condition or "1"))
    return render("translation.sv", top=top, netlists=netlists, other_parameters=OTHER_PARAMETERS)


def _defaults(text: str, top: str, sets: list[dict[str, str]]) -> dict[str, str]:
    """Only a test with several sets can tell a default from the value of its first set."""
    first = settable_parameters(text, top, sets[0])
    return first if len(sets) == 1 else first | settable_parameters(text, top, {})


def _has_two_drivers(log: str, source: str) -> bool:
    """Processes often share the counter of their loops, or a static function's variables.

    Neither is a signal.
    """
    counters = set(re.findall(r"\bfor\s*\(\s*(\w+)\s*=", source))
    signals = re.findall(r"conflicting drivers for (\S+)", log)
    paths = [re.split(r"[.\\]", name.rstrip(":")) for name in signals]
    functions = function_names(source) if paths else set()
    return any(path[-1] not in counters and functions.isdisjoint(path[-2:]) for path in paths)


def _is_equal(name: str, literal: str) -> str:
    """A literal may have x in it, and a real cannot be compared with ===."""
    is_real = "'" not in literal and '"' not in literal
    return f"{name} {'==' if is_real else '==='} {literal}"


def sampling_late(design: Answer) -> Answer:
    """A copy whose registers wait until the logic before them has settled, in the same moment."""
    (file,) = design.written
    kept, start, netlists = file.text.partition("module rtlbench_translation")
    late = re.sub(r"(?m)^  always @\((pos|neg)edge .*\)$", r"\g<0> #0", netlists)
    return replace(design, written=(File(file.name, kept + start + late),))


def _ports(netlist: str, names: list[str]) -> dict[str, _Port]:
    """In the order of `names`, since Yosys sorts them and a testbench may connect by position."""
    declared = {name.removeprefix("\\"): _Port(*parts) for *parts, name in _PORT.findall(netlist)}
    if declared.keys() != set(names):
        raise UntranslatableError("one of its ports is an expression")
    return {name if name.isidentifier() else f"\\{name}": declared[name] for name in names}
