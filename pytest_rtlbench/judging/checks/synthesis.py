"""--rtlbench-synth: whether a passing design becomes sound hardware, and how many cells it
takes."""

import json
from typing import TYPE_CHECKING, NamedTuple

from pytest_rtlbench.judging.checks.base import Check
from pytest_rtlbench.judging.checks.yosys import reading, reason, run_yosys, yosys_folder
from pytest_rtlbench.records import Answer, Finding, Problem, Testbench
from pytest_rtlbench.verilog.isolation import ParserError

if TYPE_CHECKING:
    from pytest_rtlbench.judging.simulations import Simulations
    from pytest_rtlbench.sandbox.process import Sandbox

_CPU_SECONDS = 30
# synth itself accepts these, and only `check` reports them.
_WARNINGS = {
    "conflicting drivers": "conflicting drivers",
    "found logic loop": "a combinational loop",
}
_SYNTHESIZE = (
    "tee -q -o check.log check; synth -flatten -auto-top; tee -q -o cells.json stat -json\n"
)


class _Netlist(NamedTuple):
    """What synthesis made of one design."""

    # None if it could not be synthesized.
    cells: int | None
    faults: list[str]


class SynthesisCheck(Check):
    """The synthesis check. A design needs a netlist, with no fault that the reference's lacks."""

    name = "synth"
    title = "synthesis"
    version = 2
    measures = ("synth_pass",)
    facts = ("cells", "reference_cells")

    def prepare(self) -> None:
        yosys_folder()

    def run(
        self, simulations: "Simulations", problem: Problem, answers: list[Answer]
    ) -> list[Finding]:
        assert problem.testbench
        testbench = problem.testbench.variants()[0]
        references: list[_Netlist] = []

        def examine(sandbox: "Sandbox", answer: Answer) -> Finding:
            if not testbench.reference:
                references.append(_Netlist(0, []))
            elif not references:
                references.append(
                    _synthesize(sandbox, testbench, simulations.preprocessed(testbench.reference))
                )
            reference, netlist = (
                references[0],
                _synthesize(sandbox, testbench, simulations.preprocessed(answer)),
            )
            faults = [fault for fault in netlist.faults if fault not in reference.faults]
            if netlist.cells is None:
                # A check that could not run has not passed, even if the reference fares no better.
                faults = netlist.faults
            facts = {"cells": netlist.cells, "reference_cells": reference.cells}
            return Finding(
                not faults, "; ".join(f"it has {fault}" for fault in faults), facts=facts
            )

        return simulations.findings(self.name, testbench, answers, examine, yosys_folder())


def _synthesize(sandbox: "Sandbox", testbench: Testbench, source: str) -> _Netlist:
    from pytest_rtlbench.verilog.hardware import hardware_text

    sandbox.clear()
    try:
        script = reading(sandbox, "design", testbench, hardware_text(source, keeps_unique=True))
    except ParserError as error:
        return _Netlist(None, [f"no netlist: {error}"])
    ran = run_yosys(sandbox, script + _SYNTHESIZE, _CPU_SECONDS)
    if ran.status:
        return _Netlist(None, [f"no netlist: {reason(ran)}"])
    (module,) = json.loads(sandbox.read("cells.json"))["modules"].values()
    cells = {
        kind: count for kind, count in module["num_cells_by_type"].items() if kind.startswith("$_")
    }
    faults = [fault for warning, fault in _WARNINGS.items() if warning in sandbox.read("check.log")]
    if any("DLATCH" in kind for kind in cells):
        faults.append("a latch")
    return _Netlist(sum(cells.values()), faults)
