"""Proving that a design equals the reference, or finding inputs on which the two differ."""

import re
from collections import defaultdict
from collections.abc import Callable

from msgspec.structs import replace

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.comparisons import interface_of
from pytest_rtlbench.judging.explanations import with_parameters
from pytest_rtlbench.judging.harnesses.base import Testbench, VerilogTestbench
from pytest_rtlbench.judging.harnesses.recorded.conditions import Conditions
from pytest_rtlbench.judging.harnesses.recorded.harness import comparison_for
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.judging.templates import render
from pytest_rtlbench.judging.yosys import Yosys, flat_reading, reason
from pytest_rtlbench.records import Answer, Finding, Verdict
from pytest_rtlbench.support.text import some
from pytest_rtlbench.verilog.hardware import hardware_text
from pytest_rtlbench.verilog.mismatches import simulation_mismatch
from pytest_rtlbench.verilog.ports import parameters_left_out

_YOSYS_SECONDS, _PROOF_SECONDS = 20, 5
_TO_AIGER = """
read_verilog -sv -formal miter.sv
hierarchy -top miter; proc; flatten; delete t:$print
opt_clean; clk2fflogic -nopeepopt; opt_expr -keepdc; opt_clean
xprop -assume-def-inputs -required; chformal -remove; setundef -zero; opt_clean
simplemap; techmap; aigmap; setundef -zero; opt_clean; write_aiger -zinit -map m.map m.aig
"""
_PROVE = "read m.aig; strash; &get; &scorr; &put; dc2; write_aiger r.aig; pdr; write_cex -a m.cex"

Trace = tuple[dict[str, str], ...]


def _found(result: str, message: str = "") -> Finding:
    return Finding(True, message, facts={"formal": result})


def prove(judge: Judge, testbench: Testbench, answer: Answer) -> list[Finding]:
    """Give a finding for each set of parameters that one variant of a test gives the design."""
    if not testbench.reference:
        return [_found("unsupported", "the problem has no reference")]
    if not testbench.stimulus.exact:
        why = "the description allows designs that differ from the reference"
        return [_found("unsupported", why)]
    try:
        if names := _parameters_out_of_reach(judge, testbench, [testbench.reference, answer]):
            why = f"the testbench sets {some(names)}, and a proof can only set numbers and strings"
            return [_found("unsupported", f"{why} of the top module")]
        sets = judge.front_end(testbench).parameter_sets(testbench, testbench.reference)
        if judge.front_end(testbench).parameter_sets(testbench, answer) != sets:
            return [_found("unsupported", "the testbench sets other parameters in the reference")]
        findings = []
        for parameters in sets:
            comparison = replace(comparison_for(testbench), parameters=parameters)
            finding = _compared_and_proven(judge, comparison, answer)
            if parameters and finding.message:
                finding = replace(finding, message=with_parameters(parameters) + finding.message)
            findings.append(finding)
    except FatalError:
        raise
    except RtlbenchError as error:
        return [_found("unsupported", str(error))]
    return findings


def _parameters_out_of_reach(
    judge: Judge, testbench: Testbench, designs: list[Answer]
) -> list[str]:
    """Give the parameters that the test sets, and that a proof would leave at their defaults."""
    if not isinstance(testbench, VerilogTestbench):
        return []
    simulator, names = judge.tools(testbench).simulator, set[str]()
    own = simulator.preprocess_testbench(testbench.source, testbench.reference).text
    own = own.replace(simulator.secret, "")
    for design in designs:
        both = f"{judge.front_end(testbench).preprocessed(design)}\n{own}"
        names.update(
            parameters_left_out(both, testbench.top, testbench.parameters, testbench.design_top)
        )
    return sorted(names)


def _compared_and_proven(judge: Judge, comparison: Testbench, answer: Answer) -> Finding:
    """What Icarus shows needs no proof, and no proof may contradict it."""
    assert comparison.reference
    if not (own := judge.verdict(comparison, comparison.reference)).passed:
        return _found("unsupported", f"the reference cannot be compared with: {own.message}")
    verdict = judge.verdict(comparison, answer)
    if verdict.verdict == "mismatch":
        return _counterexample(verdict)
    finding = _proof(judge, comparison, answer)
    if finding.facts["formal"] == "proven" and not verdict.passed:
        return _found("undecided", f"it cannot be compared in Icarus: {verdict.message}")
    return finding


def counterexample_for(judge: Judge, testbench: Testbench, answer: Answer) -> Trace:
    """Inputs on which the prover holds that a design differs from the reference, if any."""
    traces: list[Trace] = []
    _proof(judge, testbench, answer, traces.append)
    return traces[-1] if traces else ()


def _proof(
    judge: Judge,
    testbench: Testbench,
    answer: Answer,
    on_trace: Callable[[Trace], object] = lambda _: None,
) -> Finding:
    interface = interface_of(judge, testbench)
    reference = testbench.reference
    assert interface and reference
    # A bit of a bus is left to the prover, as any other input is.
    interface = replace(interface, clocks=tuple(c for c in interface.clocks if c[-1] != "]"))
    if interface.powers_up_apart:
        # No reset leads to the reference's first state, so the proof must start from that.
        interface = replace(interface, resets={})
    conditions = Conditions(interface, testbench.stimulus)
    files = {
        "miter.sv": render(
            "miter.sv", testbench=testbench, interface=interface, conditions=conditions
        )
    }
    script, texts, yosys = "", {}, Yosys(judge.tools(testbench))
    for name, each in {"gold": reference, "gate": answer}.items():
        texts[name] = hardware_text(
            judge.front_end(testbench).preprocessed(each), keeps_unique=False
        )
        read, file = flat_reading(name, testbench, texts[name])
        script += f"{read}check -assert; hierarchy -auto-top; rename -top rtlbench_{name}\n"
        script, files = f"{script}design -stash {name}\n", files | file
    script += "design -copy-from gold rtlbench_gold; design -copy-from gate rtlbench_gate"
    joined = yosys.run(script + _TO_AIGER, files, _YOSYS_SECONDS, ["m.aig", "m.map"])
    if joined.status:
        return _found("unsupported" if joined.status > 0 else "undecided", reason(joined))
    ran = yosys.abc(_PROVE, joined.files, _PROOF_SECONDS, ["r.aig", "m.cex"])
    if ran.status:
        return _found("undecided", "the proof ran out of CPU time or memory")
    if "Property proved" in ran.stdout or _is_constant_zero(ran.files["r.aig"].decode("latin-1")):
        return _read_differently(testbench, texts) or _found("proven")
    if "was asserted" not in ran.stdout:
        return _found("undecided", "the prover gave no answer")
    on_trace(
        trace := _trace(joined.files["m.map"].decode(), ran.files["m.cex"].decode(), interface)
    )
    replayed = _replayed(judge, testbench, answer, trace)
    if replayed.facts["formal"] == "undecided":
        return _read_differently(testbench, texts) or replayed
    return replayed


def _read_differently(testbench: Testbench, texts: dict[str, str]) -> Finding | None:
    """A finding if the prover and a simulator need not agree on what one of the designs does."""
    for whose, text in (("the design", texts["gate"]), ("the reference", texts["gold"])):
        if difference := simulation_mismatch(text, testbench.design_top, testbench.parameters):
            return _found("unsupported", f"{whose} {difference}, which a proof would not see")
    return None


def _counterexample(verdict: Verdict) -> Finding:
    return Finding(False, verdict.message, verdict.waveform, {"formal": "counterexample"})


def _is_constant_zero(aiger: str) -> bool:
    """The prover calls this undecided. AIGER has a header, a line for each latch, then the
    output."""
    header = re.match(r"aig \d+ \d+ (\d+) 1 \d+\n", aiger)
    return bool(header and aiger.split("\n")[1 + int(header[1])] == "0")


def _trace(names: str, counterexample: str, interface: Interface) -> Trace:
    """The value of every input at each step of the prover's counterexample."""
    places: dict[str, dict[int, int]] = defaultdict(dict)
    for index, bit, name in re.findall(r"^input (\d+) (-?\d+) (\S+)", names, re.M):
        places[name][int(bit)] = int(index)
    # The first line is the initial state.
    frames = [line.partition("#")[0].strip() for line in counterexample.split("\n")[1:]]
    # The miter has an input of its own behind each clock and reset.
    ports = {port.wire: port.name for port in interface.inputs}
    ports |= {f"free_{interface.wire(n)}": n for n in (*interface.clocks, *interface.resets)}
    steps = []
    for step, frame in enumerate(frame for frame in frames if frame or not places):
        values = {}
        for name, bits in places.items():
            highest_first = sorted(bits, reverse=True)
            values[ports.get(name, name)] = "".join(frame[bits[bit]] for bit in highest_first)
        values |= {name: "0" for name in interface.clocks if not step}
        values |= {name: str(step % 2) for name in interface.clocks[:1]}
        values |= {name: str(level) for name, level in interface.resets.items() if step < 2}
        steps.append(values)
    return tuple(steps)


def _replayed(judge: Judge, testbench: Testbench, answer: Answer, trace: Trace) -> Finding:
    """Synthesis and simulation can disagree, so only a mismatch in Icarus counts."""
    replay = replace(comparison_for(testbench), stimulus=replace(testbench.stimulus, trace=trace))
    verdict = judge.verdict(replay, answer)
    if verdict.verdict != "mismatch":
        return _found("undecided", "the prover's counterexample does not replay in Icarus")
    return _counterexample(verdict)
