"""CVDP's lint and synthesis problems, with the real Verilator and Yosys."""

import pytest
from cvdp_rows import COMPOSE, LOGIC, PATH, design, row

from pytest_rtlbench import RtlbenchError
from pytest_rtlbench.judging.harnesses.cvdp.tools import tools_folder
from pytest_rtlbench.judging.harnesses.cvdp.verdicts import verdict_of
from pytest_rtlbench.sandbox.process import ProcessResult
from pytest_rtlbench.verilog.layout import without_hints

SECOND = "  second:\n    env_file: ./src/.env\n    command: pytest /src/second.py\n"
LINT = """import subprocess
def test_lint():
    assert subprocess.call("verilator --lint-only -Wall $VERILOG_SOURCES", shell=True) == 0
"""
# As upstream's does, it returns where it should assert.
SYNTHESIS = """import re, subprocess
def test_size():
    subprocess.run("yosys -s /src/script.ys -l /code/rundir/yosys.log", shell=True)
    log = open("/code/rundir/yosys.log").read()
    if "ERROR" in log:
        return
    assert int(re.findall(r"Number of cells: +(\\d+)", log)[-1]) < 10
"""
SPARE = "wire spare = start;\n"


def judged(project, test, given, *designs):
    harness = {"docker-compose.yml": COMPOSE + SECOND, "src/second.py": test}
    harness["src/script.ys"] = "read_verilog -sv /code/rtl/*.sv\nsynth -top doubler\n"
    problem = {"id": "doubler", "categories": [], "prompt": "", "context": {PATH: given}}
    problem |= {"patch": {PATH: ""}, "harness": row(harness=harness)["harness"]["files"]}
    project.write("rows.jsonl", [problem])
    project.write("benchmarks.yaml", "suites: {own: {kind: cvdp_agentic, path: rows.jsonl}}")
    project.use_cache(tools_folder().parent)
    files = (each if isinstance(each, dict) else {PATH: each} for each in designs)
    rows = [{"id": "doubler", "files": each} for each in files]
    project.replay(rows, "--rtlbench-suite=own", "--rtlbench-out=run", "--rtlbench-no-cache")
    return project.samples(), project.summary()["suites"]["own"]


@pytest.mark.slow
def test_lint_sees_the_design_that_is_simulated(project):
    clean = LOGIC.replace("a + a", "{a, 1'b0}")
    hidden = [f"/* verilator lint_off UNUSED */ {SPARE}", f"`ifndef VERILATOR\n{SPARE}`endif\n"]
    designs = [design(each + clean) for each in ("", SPARE, *hidden)]
    # The harness never compiles the further file, so its macro is not set in the simulation.
    by_a_macro = design(f"`ifndef LINT\n{SPARE}`endif\n{clean}")
    designs.append({PATH: by_a_macro, "rtl/a.svh": "`define LINT"})
    in_one_line = " ".join(designs[1].split())
    designs.append(f"(* a /* *) module doubler; endmodule // */ *) {in_one_line}\n")
    rows, suite = judged(project, LINT, designs[1], *designs)
    assert [each.get("cause") for each in rows] == [None, *["lint warnings"] * 5]
    assert f"{PATH}:3:6: Signal is not used: 'spare'" in rows[1]["message"]
    assert "lint by Verilator 5.034, not upstream's 5.038" in suite["notes"] and not suite["weak"]


@pytest.mark.slow
def test_a_synthesis_test_that_passes_an_error_is_weak(project):

    rows, suite = judged(
        project,
        SYNTHESIS,
        design(""),
        design(LOGIC.replace("a + a", "a << 1")),
        design(LOGIC.replace("y <= a + a", "y <= start ? a + a : a * a")),
    )
    assert [each.get("cause") for each in rows] == [None, "synthesis goal missed"]
    assert "Yosys stops with an error" in suite["weak"]["doubler"]
    assert any("Yosys 0.40 for WebAssembly" in note for note in suite["notes"])


def test_a_tool_that_breaks_down_gives_no_verdict_though_the_harness_passes():
    event = {"kind": "tool ran", "program": "yosys", "status": 1, "text": "wasm trap", "log": ""}
    with pytest.raises(RtlbenchError, match=r"yosys broke down.*wasm trap"):
        verdict_of(ProcessResult(0, "", "", {}, {}, ""), [event], 30)


def test_only_the_given_codes_own_hints_stay():
    given = "wire a; /* lint_off */ wire b = a;"
    assert without_hints(given, given) == given
    moved = '/* lint_off */ (* keep *) wire a; always @(*) $write("// x");'
    assert without_hints(moved, given) == moved[25:].rjust(len(moved))
    for end in ("\n", "\r\n"):
        assert "lint_off" not in without_hints(f'p = "a\\{end}b"; /* lint_off */ //"', "")
    for attribute in ('(* a = "*) wire x; // " *)', "(* a /* *) wire x; // */ *)"):
        assert without_hints(f"{attribute} wire y;", "").strip() == "wire y;"
