"""What makes an imported problem strong and fair: values, own tests, traces and descriptions."""

import re
from contextlib import closing

import pytest
import yaml
from harness import Project, read_rows

from pytest_rtlbench import load_suite
from pytest_rtlbench.importing.descriptions import objection_to
from pytest_rtlbench.support.cache import cache_dir

pytestmark = pytest.mark.usefixtures("usual_cache")

ABOUT = (
    "// At each rising edge of the clock the output takes the input with a step added to it, and\n"
    "// a reset clears it. The sum wraps around.\n"
)
ADDER = """module step(input clk, rst_n, input [3:0] a, output reg [3:0] y);
  parameter STEP = 3;
  always @(posedge clk or negedge rst_n) if (!rst_n) y <= 0; else y <= a + STEP;
endmodule
"""
FILES = {
    "step.v": ABOUT + ADDER,
    "bus.sv": """interface bus #(parameter W = 4); logic [W-1:0] data; logic valid, ready;
  modport sink(input data, valid, output ready); modport source(output data, valid, input ready);
endinterface
""",
    "turn.sv": """// Author: A. Person
module turn(bus.sink s, bus.source m);
  assign m.data = ~s.data, m.valid = s.valid, s.ready = m.ready;
endmodule
""",
    "pick.sv": """module pick #(parameter type req_t = logic, parameter int N, parameter KEY = 9) (
  input req_t req, output logic [N-1:0] hit);
  if (KEY != 9) $fatal(1, "there is only one key");
  assign hit = req.tag == KEY ? N'(req.data) : '0;
endmodule
module pick_tb #(parameter COUNT = 2);
  typedef struct packed {logic [3:0] tag; logic [5:0] data;} own_t;
  pick #(.req_t(own_t), .N(COUNT)) dut(.req(), .hit());
endmodule
""",
    "Makefile": "export PARAM_COUNT := 5\n",
    "both.v": """module both(input [3:0] a, output [3:0] y); assign y = ~a; endmodule
module both_tb; reg [3:0] a; wire [3:0] y; both dut(a, y);
  initial begin a = 0; #1 if (y !== 15) $error("no"); a = 15; #1 if (y !== 0) $error("no"); end
endmodule
""",
    "pin.v": "module pin(inout p, input e); assign p = e ? 1'b0 : 1'bz; endmodule\n",
}
CONFIG = "--rtlbench-config=out/benchmarks.yaml"


def imported_into(project, files, *options):
    for name, text in files.items():
        project.write(f"repo/{name}", text)
    ran = project.rtlbench("import", "repo", "--out=out", *options)
    assert ran.status == 0, ran.text
    return ran


def settings_of(project, task_id):
    return yaml.safe_load((project / f"out/imported/{task_id}/problem.yaml").read_text())


def suite_of(project):
    return load_suite("imported", config=project / "out/benchmarks.yaml")


@pytest.fixture(scope="module")
def imported(tmp_path_factory, icarus):
    with closing(Project(tmp_path_factory.mktemp("fair").resolve(), icarus)) as project:
        project.use_cache(cache_dir())
        project.said = imported_into(project, FILES).out
        yield project


def test_interface_ports_get_their_handshake_and_a_second_width(imported):
    settings = settings_of(imported, "turn")
    assert settings["valid_when"] == {"m.data": "m.valid"}
    assert settings["parameters"] == [{}, {"s.W": 8, "m.W": 8}]
    narrow = FILES["turn.sv"].replace("~s.data", "~s.data & 15")
    assert "s.W=8" in suite_of(imported).check("turn", narrow).message


def test_a_type_and_a_missing_default_come_from_the_repositorys_test_and_makefile(imported):
    first = settings_of(imported, "pick")["parameters"][0]
    assert first == {"req_t": "struct packed {logic [3:0] tag; logic [5:0] data;}", "N": 5}


def test_a_parameter_with_one_value_is_named_everywhere(imported):
    assert settings_of(imported, "pick")["untested"] == ["req_t", "KEY"]
    assert "pick: req_t, KEY" in imported.said
    assert "no second value for these parameters: req_t, KEY" in suite_of(imported).prompt("pick")


def test_a_parameter_in_the_body_is_shown_and_tested(imported):
    suite = suite_of(imported)
    assert "parameter STEP = 3;" in suite.prompt("step")
    assert suite.check("step", ADDER.replace("a + STEP", "STEP + a")).passed
    assert "STEP=" in suite.check("step", ADDER.replace("a + STEP", "a + 3")).message


def test_an_own_testbench_stands_beside_the_comparison(imported):
    assert settings_of(imported, "both")["compare"] is True
    two_vectors = "module both(input [3:0] a, output [3:0] y); assign y = {4{!a}}; endmodule"
    assert suite_of(imported).check("both", two_vectors).verdict == "mismatch"


def test_a_design_must_pass_the_own_test_too(one_problem):
    code = "module m(input a, output v, y); assign v = a, y = a; endmodule"
    bench = (
        'module tb; wire v, y; m d(1\'b0, v, y); initial #1 if (y !== 0) $error("idle"); endmodule'
    )
    settings = "compare: true\nvalid_when: {y: v}"
    suite = one_problem({"m.v": code, "tb.v": bench, "problem.yaml": settings})
    assert "idle" in suite.check("p", code.replace("y = a", "y = 1")).message


def test_the_trace_is_true_and_tells_the_kind_of_reset(imported):
    prompt = suite_of(imported).prompt("step")
    table = prompt.split("```")[3]
    rows = {name: cells.split() for name, cells in re.findall(r"^(\w+): (.*)$", table, re.M)}
    assert "With STEP=" in prompt
    for cycle in range(3, len(rows["y"]) - 1):
        assert int(rows["y"][cycle], 16) == (int(rows["a"][cycle - 1], 16) + 3) % 16
    assert rows["y"][-1] == "0" and "rst_n is an asynchronous reset, and active at 0" in prompt


def test_no_model_is_asked_a_problem_with_no_description(imported):
    imported.write("model.py", "def reply(prompt): return 'no'")
    ran = imported.pytest(
        "python:model:reply", CONFIG, "--rtlbench-suite=imported", "--rtlbench-out=run"
    )
    assert [row["task_id"] for row in read_rows(imported / "run/prompts.jsonl")] == ["step"]
    assert "WITHOUT 3 problems with no description" in ran.out, ran.text
    assert imported.summary()["suites"]["imported"]["left_out"] == ["both", "pick", "turn"]
    assert suite_of(imported).task_ids == ["step"]
    assert "3 skipped" in imported.pytest("replay:run", CONFIG).out
    assert "4 passed" in imported.pytest("reference", CONFIG, "--rtlbench-suite=imported").out
    imported.rtlbench("export", "imported", "--config=out/benchmarks.yaml", "--out=rows.jsonl")
    assert [row["task_id"] for row in read_rows(imported / "rows.jsonl")] == ["step"]


def test_what_is_left_out_has_a_reason_that_says_what_to_do(imported):
    assert "add a testbench of it to the sources (1)\n    pin: the port p " in imported.said


def test_a_user_gives_the_interface_of_a_generic_port_and_the_file_of_a_rom(project):
    files = {
        "bus.sv": FILES["bus.sv"],
        "any.sv": "module any(interface b); assign b.ready = ^b.data; endmodule",
        "rom.sv": """module rom #(parameter FILE = "") (input [1:0] a, output [1:0] y);
  logic [1:0] words [4]; initial if (FILE != "") $readmemh(FILE, words); assign y = words[a];
endmodule""",
        "words.hex": "2 0 3 1",
        "tb.sv": 'module tb; bus b(); any u(b); rom #("words.hex") r(.a(), .y()); endmodule',
    }
    imported_into(project, files)
    assert settings_of(project, "any")["parameters"][0] == {"b": "bus"}
    assert {"FILE": '"words.hex"'} in settings_of(project, "rom")["parameters"]
    assert "in the format of $readmemh" in suite_of(project).prompt("rom")


def test_the_prompt_has_the_import_that_the_header_needs(one_problem):
    code = "import k::*;\nmodule m(input word_t a, output y); assign y = ^a; endmodule"
    package = "package k; typedef logic [2:0] word_t; endpackage"
    suite = one_problem({"k.sv": package, "m.sv": code, "problem.yaml": "given: [k.sv]"})
    assert "needs these lines above it:\nimport k::*;" in suite.prompt("p")


def test_any_edit_counts_as_a_description(project):
    imported_into(project, {"both.v": FILES["both.v"].partition("\n")[0]})
    path = project / "out/imported/both/description.md"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert suite_of(project).task_ids == []
    path.write_text(path.read_text() + "It inverts each bit.")
    assert suite_of(project).task_ids == ["both"] and "<!--" not in suite_of(project).prompt("both")


def test_the_audit_has_a_mutant_that_ignores_a_parameter(project, one_problem):
    code = (
        "module m #(parameter K = 3) (input [3:0] a, output [3:0] y); assign y = a + K; endmodule"
    )
    one_problem({"m.v": code})
    assert "survives at each use of K (it really differs)" in project.rtlbench("audit", "own").out
    one_problem({"problem.yaml": "parameters: [{}, {K: 5}]"})
    assert "each use of K" not in project.rtlbench("audit", "own").out


GATES = {
    f"{n}.v": f"module {n}(input a, b, output y);\nassign y = a {op} b;\nendmodule\n"
    for n, op in (("both", "&"), ("any", "|"), ("one", "^"))
}
MODEL = """def reply(prompt):
    with open("asked.txt", "a") as log:
        log.write("describe\\n" if "Describe the" in prompt else "solve\\n")
    if "a ^ b" in prompt:
        return "The module has the line y = a ^ b, and that is all that it does."
    if "a & b" in prompt or "a | b" in prompt:
        return "<think>y = a & b;</think>The output is high just when both of the inputs are high."
    name = "both" if "module both" in prompt else "any"
    return f"module {name}(input a, b, output y); assign y = b && a; endmodule"
"""


def test_a_model_describes_and_tries_blind_and_is_not_asked_twice(project):
    project.write("model.py", MODEL)
    ran = imported_into(project, GATES, "--model=python:model:reply")
    assert "one: its description was refused 3 times: it quotes code" in ran.out
    tags = {
        "both": ["write", "described", "solved"],
        "any": ["write", "described"],
        "one": ["write"],
    }
    for options in ([], ["--model=python:model:reply"]):
        (project / "asked.txt").write_text("")
        again = imported_into(project, GATES, *options)
        assert {name: settings_of(project, name)["tags"] for name in tags} == tags
        assert (project / "asked.txt").read_text().split() == ["describe"] * 3 * len(options)
        assert "Your edits" not in again.out
    description = (project / "out/imported/both/description.md").read_text()
    assert "Model-written by python:model:reply" in description and "just when" in description
    chosen = project.pytest("reference", CONFIG, "--rtlbench-suite=imported", "-m", "solved")
    assert "1 passed" in chosen.out, chosen.text
    # A description of another design is worse than none.
    imported_into(project, {"both.v": GATES["both.v"].replace("&", "~^")})
    assert suite_of(project).task_ids == ["any"] and settings_of(project, "both")["tags"] == [
        "write"
    ]


@pytest.mark.parametrize(
    ("description", "objection"),
    [
        ("At each edge `y` takes `a` plus STEP, and rst_n clears it at once.", ""),
        ("At each edge it does `y <= a+STEP`, unless it is in reset.", "it quotes code"),
        ("Just write this:\nalways_ff @(posedge clk) q <= d;", "it quotes code"),
        ("An adder.", "it says too little"),
        ("I'm sorry, but I cannot describe that module for you.", "the model declined"),
    ],
)
def test_a_description_that_quotes_the_code_is_refused(imported, description, objection):
    assert objection_to(description, suite_of(imported)._problem("step")) == objection
