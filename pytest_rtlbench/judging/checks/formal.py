"""--rtlbench-formal: a proof that a passing design equals the reference, or inputs that show it
does not."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.checks.base import Check
from pytest_rtlbench.judging.checks.yosys import reading, reason, run_yosys, yosys_folder
from pytest_rtlbench.records import Answer, Finding, Problem, Testbench, Verdict

if TYPE_CHECKING:
    from pytest_rtlbench.judging.recording.interface import Interface
    from pytest_rtlbench.judging.simulations import Simulations
    from pytest_rtlbench.sandbox.process import Sandbox

_YOSYS_SECONDS, _PROOF_SECONDS = 20, 5
_TO_AIGER = """
read_verilog -sv -formal miter.sv
hierarchy -top miter; proc; flatten; opt_clean; clk2fflogic -nopeepopt; opt_expr -keepdc; opt_clean
xprop -assume-def-inputs -required; chformal -remove; setundef -zero; opt_clean
simplemap; techmap; aigmap; setundef -zero; opt_clean; write_aiger -zinit -map m.map m.aig
"""
_PROVE = "read m.aig; strash; &get; &scorr; &put; dc2; write_aiger r.aig; pdr; write_cex -a m.cex"
PROOF_RESULTS = ("counterexample", "unsupported", "undecided", "proven")

Trace = tuple[dict[str, str], ...]


class FormalCheck(Check):
    """The formal check. Yosys joins two designs, and ABC proves that they never differ."""

    name = "formal"
    title = "the formal check"
    version = 2
    measures = ("formal_pass", "proven")
    facts = ("formal",)

    def prepare(self) -> None:
        yosys_folder()

    def counts_for(self, measure: str, finding: Finding) -> bool:
        return finding.passed if measure == "formal_pass" else finding.facts["formal"] == "proven"

    def aside(self, measure: str, facts: dict[str, int]) -> str:
        unproven = facts.get("unsupported", 0) + facts.get("undecided", 0)
        if measure != "formal_pass" or not unproven:
            return ""
        return f"{unproven:,} of its {unproven + facts.get('proven', 0):,} passes were not proven"

    def run(
        self, simulations: "Simulations", problem: Problem, answers: list[Answer]
    ) -> list[Finding]:
        assert problem.testbench
        variants = problem.testbench.variants()

        def examine(sandbox: "Sandbox", answer: Answer) -> Finding:
            findings = [_examine(simulations, sandbox, variant, answer) for variant in variants]
            return min(findings, key=lambda finding: PROOF_RESULTS.index(finding.facts["formal"]))

        return simulations.findings(self.name, problem.testbench, answers, examine, yosys_folder())


def _found(result: str, message: str = "") -> Finding:
    return Finding(True, message, facts={"formal": result})


def _examine(
    simulations: "Simulations", sandbox: "Sandbox", testbench: Testbench, answer: Answer
) -> Finding:
    if not testbench.reference:
        return _found("unsupported", "the problem has no reference")
    if not testbench.stimulus.exact:
        return _found(
            "unsupported", "the description allows designs that differ from the reference"
        )
    try:
        # What Icarus shows needs no proof, and no proof may contradict it.
        comparison = testbench.generated()
        if not (own := simulations.simulate(comparison, testbench.reference)).passed:
            return _found("unsupported", f"the reference cannot be compared with: {own.message}")
        verdict = simulations.simulate(comparison, answer)
        if verdict.verdict == "mismatch":
            return _counterexample(verdict)
        finding = _proof(simulations, sandbox, testbench, answer)
    except FatalError:
        raise
    except RtlbenchError as error:
        return _found("unsupported", str(error))
    if finding.facts["formal"] == "proven" and not verdict.passed:
        return _found("undecided", f"it cannot be compared in Icarus: {verdict.message}")
    return finding


def telling_trace(simulations: "Simulations", testbench: Testbench, answer: Answer) -> Trace:
    """Inputs on which the prover holds that a design differs from the reference, if any."""
    traces: list[Trace] = []
    sandboxes = simulations.sandboxes(yosys_folder())
    sandboxes.run(lambda sandbox: _proof(simulations, sandbox, testbench, answer, traces.append))
    return traces[-1] if traces else ()


def _proof(
    simulations: "Simulations",
    sandbox: "Sandbox",
    testbench: Testbench,
    answer: Answer,
    on_trace: Callable[[Trace], object] = lambda _: None,
) -> Finding:
    from pytest_rtlbench.judging.templates import render
    from pytest_rtlbench.verilog.hardware import hardware_text
    from pytest_rtlbench.verilog.mismatches import simulation_mismatch

    interface = simulations.interface(testbench)
    reference = testbench.reference
    assert interface and reference
    # A bit of a bus is left to the prover, as any other input is.
    interface = replace(interface, clocks=tuple(c for c in interface.clocks if "[" not in c))
    if interface.powers_up_apart:
        # No reset leads to the reference's first state, so the proof must start from that.
        interface = replace(interface, resets={})
        stated = replace(testbench.stimulus, resets={})
        testbench = replace(testbench, stimulus=stated)
    sandbox.clear()
    sandbox.write("miter.sv", render("miter.sv", testbench=testbench, interface=interface))
    script, texts = "", {}
    for name, each in {"gold": reference, "gate": answer}.items():
        texts[name] = hardware_text(simulations.preprocessed(each), keeps_unique=False)
        script += reading(sandbox, name, testbench, texts[name])
        script += (
            f"check -assert; hierarchy -auto-top; rename -top rtlbench_{name}; design "
            f"-stash {name}\n"
        )
    script += "design -copy-from gold rtlbench_gold; design -copy-from gate rtlbench_gate"
    ran = run_yosys(sandbox, script + _TO_AIGER, _YOSYS_SECONDS)
    if ran.status:
        return _found("unsupported" if ran.status > 0 else "undecided", reason(ran))
    ran = sandbox.run([f"{yosys_folder()}/bin/yosys-abc", "-s", "-c", _PROVE], _PROOF_SECONDS)
    if ran.status:
        return _found("undecided", "the proof ran out of CPU time or memory")
    if "Property proved" in ran.stdout or _is_constant_zero(sandbox.read("r.aig")):
        for whose, text in (("the design", texts["gate"]), ("the reference", texts["gold"])):
            if fault := simulation_mismatch(text, testbench.design_top, testbench.parameters):
                return _found("unsupported", f"{whose} {fault}, which a proof would not see")
        return _found("proven")
    if "was asserted" not in ran.stdout:
        return _found("undecided", "the prover gave no answer")
    on_trace(trace := _trace(sandbox, interface))
    finding = _replayed(simulations, testbench, answer, trace)
    wave = finding.waveform
    actual = [bits for name, bits in wave.signals.items() if name.endswith("_dut")] if wave else []
    if interface.powers_up_apart and any("x" in "".join(bits) for bits in actual):
        return _found("undecided", "the reference has a first state, and the design none")
    return finding


def _counterexample(verdict: Verdict) -> Finding:
    return Finding(False, verdict.message, verdict.waveform, {"formal": "counterexample"})


def _is_constant_zero(aiger: str) -> bool:
    """The prover calls this undecided. AIGER has a header, a line for each latch, then the
    output."""
    header = re.match(r"aig \d+ \d+ (\d+) 1 \d+\n", aiger)
    return bool(header and aiger.split("\n")[1 + int(header[1])] == "0")


def _trace(sandbox: "Sandbox", interface: "Interface") -> Trace:
    """The value of every input at each step of the prover's counterexample."""
    places: dict[str, dict[int, int]] = defaultdict(dict)
    for index, bit, name in re.findall(r"^input (\d+) (-?\d+) (\S+)", sandbox.read("m.map"), re.M):
        places[name][int(bit)] = int(index)
    # The first line is the initial state.
    frames = [line.partition("#")[0].strip() for line in sandbox.read("m.cex").split("\n")[1:]]
    # The miter has an input of its own behind each clock and reset.
    ports = {f"free_{name}": name for name in (*interface.clocks, *interface.resets)}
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


def _replayed(
    simulations: "Simulations", testbench: Testbench, answer: Answer, trace: Trace
) -> Finding:
    """Synthesis and simulation can disagree, so only a mismatch in Icarus counts."""
    replay = replace(testbench.generated(), stimulus=replace(testbench.stimulus, trace=trace))
    verdict = simulations.simulate(replay, answer)
    if verdict.verdict != "mismatch":
        return _found("undecided", "the prover's counterexample does not replay in Icarus")
    return _counterexample(verdict)
