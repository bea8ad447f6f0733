"""rtlbench import, from a small repository to runs of its three kinds of problem."""

import json
import subprocess
from contextlib import ExitStack, closing

import pytest
import yaml
from harness import Project, read_rows

from pytest_rtlbench import Reward, load_suite
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.importing.gathering import draft_of
from pytest_rtlbench.importing.own_tests import OwnTests
from pytest_rtlbench.importing.repository import Repository
from pytest_rtlbench.importing.sources import find_sources
from pytest_rtlbench.support.cache import cache_dir

pytestmark = pytest.mark.usefixtures("usual_cache")

LICENCE = "// Copyright 2026 The Example Company.\n// Licensed under the MIT licence.\n\n"
ABOUT = (
    "// A register for one word of a stream. It takes a word whenever it is empty or its own\n"
    "// word is being taken, and may invert the word on its way through.\n"
)
STAGE = f"""{LICENCE}`include "lib/flops.svh"

{ABOUT}module stage import sizes::*; #(
  parameter INVERT = 0  // 1 inverts the data
) (
  input clk, rst_n,
  input in_valid, output in_ready, input word_t in_data,
  output logic out_valid, input out_ready, output word_t out_data
);
  word_t flipped;
  flip inverter(.a(in_data), .y(flipped));

  assign in_ready = !out_valid || out_ready;

  `FLOP(out_valid, in_ready ? in_valid : out_valid)

  always_ff @(posedge clk) begin
    if (in_ready) out_data <= INVERT ? flipped : in_data;
  end

  wire unused;
  assign unused = in_valid & out_ready;
endmodule

module flip(input [3:0] a, output [3:0] y);
  assign y = ~a;
endmodule
"""
FILES = {
    "rtl/stage.sv": STAGE,
    "rtl/sizes.sv": "package sizes;\n  typedef logic [3:0] word_t;\nendpackage\n",
    "inc/lib/flops.svh": "`define FLOP(q, d) always @(posedge clk) q <= rst_n ? (d) : 0;\n",
    "rtl/lost.v": "module lost(input a, output y);\n  vendor_cell c(a, y);\nendmodule\n",
    "rtl/typo.v": "module typo(input a, output y);\n  assign y = a\nendmodule\n",
    "tb/flip_tb.v": """module flip_tb;
  reg [3:0] a; wire [3:0] y; flip dut(a, y);
  initial for (int n = 0; n < 16; n++) begin a = n; #1 if (y !== ~a) $error("wrong"); end
endmodule
""",
}
CONFIG = "--rtlbench-config=out/benchmarks.yaml"


def write_repository(project, files=FILES):
    for name, text in files.items():
        project.write(f"repo/{name}", text)


def settings_of(project, task_id, suite="imported"):
    return yaml.safe_load((project / f"out/{suite}/{task_id}/problem.yaml").read_text())


def task_ids(project, suite="imported"):
    return sorted(path.name for path in (project / "out" / suite).iterdir() if path.is_dir())


@pytest.fixture(scope="module")
def imported(tmp_path_factory, icarus):
    """A suite for each task, and what the first import said."""
    with closing(Project(tmp_path_factory.mktemp("import").resolve(), icarus)) as project:
        project.use_cache(cache_dir())
        write_repository(project)
        project.said = project.rtlbench("import", "repo", "--out=out")
        for task in ("complete", "repair"):
            ran = project.rtlbench(
                "import", "repo", "--out=out", f"--task={task}", f"--name={task}"
            )
            assert ran.status == 0, ran.text
        yield project


def suite_of(project, name="imported"):
    return load_suite(name, config=project / "out/benchmarks.yaml")


def test_it_says_what_it_made_and_left_out_and_its_next_command_runs(imported):
    said = imported.said.out
    assert imported.said.status == 0 and task_ids(imported) == ["flip", "stage"], said
    assert "lost: " in said and "vendor_cell" in said and "repo/rtl/typo.v:2" in said
    assert "2 problems from 2 modules in out/imported; 0 weak" in said
    assert "write description.md for: flip\n" in said
    ran = imported.pytest(*said.strip().split("=")[-1:], CONFIG, "--rtlbench-suite=imported")
    assert f"{CONFIG} --rtlbench-suite=imported" in said and "2 passed" in ran.out, ran.text
    assert {name: (imported / "repo" / name).read_text() for name in FILES} == FILES


def test_it_writes_down_what_it_inferred(imported):
    settings = settings_of(imported, "stage")
    assert (settings["clocks"], settings["resets"]) == (["clk"], {"rst_n": 0})
    assert settings["valid_when"] == {"out_data": "out_valid"}
    assert settings["parameters"] == [{}, {"INVERT": 1}]
    assert settings_of(imported, "flip")["testbench"] == ["test/flip_tb.v"]
    suite, reference = suite_of(imported), STAGE.partition("module flip")[0]
    assert suite.check(
        "stage", reference.replace("if (in_ready)", "if (in_ready && in_valid)")
    ).passed
    assert "INVERT=1" in suite.check("stage", reference.replace("? flipped", "? in_data")).message


def test_a_description_has_the_comments_and_neither_licence_nor_answer(imported):
    description = (imported / "out/imported/stage/description.md").read_text()
    assert "A register for one word" in description and "1 inverts the data" in description
    assert "Copyright" not in description and "MIT" not in description
    prompt = suite_of(imported).prompt("stage")
    assert "package sizes" in prompt and "module flip" in prompt and "always_ff" not in prompt
    assert "A register" not in suite_of(imported).prompt("flip")


def test_a_gap_is_filled_by_its_lines_or_by_the_whole_module(imported):
    suite, task_id = suite_of(imported, "complete"), "stage-complete-in_ready"
    # The assignment to `unused` makes no problem.
    assert suite.task_ids == ["flip-complete-y", task_id, "stage-complete-out_data"]
    prompt, lines = suite.prompt(task_id), "assign in_ready = ~out_valid | out_ready;"
    assert "out_valid || out_ready" not in prompt and "Copyright" not in prompt.split("This is")[1]
    for reply in (
        lines,
        f"Here it is:\n```verilog\n{lines}\n```\nIt works;",
        suite.reference(task_id),
    ):
        assert suite.check(task_id, reply).passed, reply
    for reply in ("", "// nothing", prompt, "assign in_ready = 1;"):
        assert not suite.check(task_id, reply).passed, reply


RIGHT, WRONG = "assign in_ready = ~out_valid | out_ready;", "assign in_ready = out_ready;"
fenced = "```verilog\n{}\n```\n".format


@pytest.mark.parametrize(
    ("reply", "passes"),
    [
        (f"Answer: {RIGHT}", True),
        (
            f"It is ready; that is all.\n\n{RIGHT}\n\nThis handles two cases:\n- empty; taken\n",
            True,
        ),
        (f"{RIGHT}\n\nQuestion:\n{STAGE.replace('!out_valid || ', '')}", True),
        (
            fenced(RIGHT) + "In context:\n" + fenced(f"module stage;\n// ...\n{RIGHT}\nendmodule"),
            True,
        ),
        (fenced("word_t flipped;") + "is there, so add\n" + fenced(RIGHT), True),
        (fenced(f"word_t flipped;\nflip inverter(.a(in_data), .y(flipped));\n{RIGHT}"), True),
        (
            fenced("wire e = !out_valid;") + "and\n" + fenced("assign in_ready = e | out_ready;"),
            True,
        ),
        (fenced(WRONG) + "Wait, that is wrong. The corrected line:\n" + fenced(RIGHT), True),
        (fenced(RIGHT) + "Wait, that is wrong. The corrected line:\n" + fenced(WRONG), False),
        (fenced(WRONG) + "Alternatively:\n" + fenced(RIGHT), False),
    ],
)
def test_replies_to_a_gap_as_models_write_them(imported, reply, passes):
    result = suite_of(imported, "complete").check("stage-complete-in_ready", reply)
    assert result.verdict == ("pass" if passes else "mismatch"), result


def test_a_quote_of_the_faulty_module_gives_way_to_the_repair(imported):
    suite, task_id = suite_of(imported, "repair"), "stage-repair-1"
    faulty = fenced(suite.prompt(task_id).split("```")[1].removeprefix("verilog"))
    repaired = fenced(suite.reference(task_id))
    for reply in (f"Before:\n{faulty}After:\n{repaired}", f"{repaired}What I fixed:\n{faulty}"):
        assert suite.check(task_id, reply).passed, reply


def test_the_module_to_repair_always_fails_as_it_is_shown(imported):
    suite = suite_of(imported, "repair")
    assert len(suite.task_ids) >= 3
    for task_id in suite.task_ids:
        faulty = suite.prompt(task_id).split("```")[1].removeprefix("verilog")
        assert "This is how it fails" in suite.prompt(task_id)
        rewards = Reward(suite)(None, [faulty, "", suite.reference(task_id)], task_id=[task_id] * 3)
        assert rewards == [0, 0, 1]


@pytest.mark.parametrize("name", ["imported", "complete", "repair"])
def test_each_task_works_with_export_overlap_and_gates(imported, name):
    config = CONFIG.replace("rtlbench-", "")
    assert imported.rtlbench("export", name, config, f"--out={name}.jsonl").status == 0
    rows = read_rows(imported / f"{name}.jsonl")
    found = imported.rtlbench("overlap", f"{name}.jsonl", config, f"--suite={name}", "--json")
    assert any(each["task_id"].startswith("stage") for each in json.loads(found.out)), found.text
    replies = [{"task_id": row["task_id"], "response": row["completion"]} for row in rows]
    floor = {"config": "out/benchmarks.yaml", "min": f"{name}:pass@1=100"}
    for saved, outcome in (
        (replies, "= 100.00 meets the floor"),
        ([row | {"response": "no"} for row in replies], "= 0.00 is below the floor"),
    ):
        imported.write("samples.jsonl", saved)
        (gate,) = imported.evaluate("replay:samples.jsonl", name, **floor)["gates"]
        assert outcome in gate["message"]


def test_a_prompt_is_cut_to_fit_or_its_problem_says_that_it_cannot(imported):
    imported.write("model.py", "def reply(prompt): return 'no'")
    options = [CONFIG, "--rtlbench-suite=imported", "-k", "stage"]
    imported.pytest("python:model:reply", *options, "--rtlbench-context=560", "--rtlbench-out=run")
    assert imported.summary()["suites"]["imported"]["cut_prompts"] == 1
    (row,) = read_rows(imported / "run/prompts.jsonl")
    assert "module flip" in row["prompt"] and "assign y = ~a" not in row["prompt"]
    ran = imported.pytest("python:model:reply", *options, "--rtlbench-context=300")
    assert "does not fit the model's context" in ran.out and "1 error" in ran.out


def test_a_second_import_keeps_edits_and_follows_the_source(project):
    gates = {
        f"{n}.v": f"module {n}(input a, output y);\n  assign y = ~a;\nendmodule\n" for n in "abc"
    }
    gates = {name: text.replace("module ", "module m") for name, text in gates.items()}
    write_repository(project, gates)
    project.write("repo/benchmarks.yaml", "# Ours.\ngates: []\n")
    command = ["import", "repo", "--out=repo"]
    assert project.rtlbench(*command).status == 0
    project.write("repo/imported/ma/description.md", "An inverter.")
    subprocess.run(["rm", "-r", project / "repo/imported/mb"], check=True)
    write_repository(project, {name: text.replace("~", "!") for name, text in gates.items()})
    ran = project.rtlbench(*command)
    assert "ma/description.md" in ran.out and "mb (removed)" in ran.out, ran.text
    assert "description.md for: mc\n" in ran.out
    suite = load_suite("imported", config=project / "repo/benchmarks.yaml")
    assert (
        suite.task_ids == ["ma"] and suite.reference("mc") and "An inverter." in suite.prompt("ma")
    )
    assert "!a" in suite.reference("ma")
    assert (project / "repo/benchmarks.yaml").read_text().startswith("# Ours.\n")


def test_a_file_list_with_its_options_and_a_first_file_of_macros(project):
    files = {
        "all.f": "// Top.\r\n+incdir+inc +define+WIDE\r\n-timescale=1ns/1ps\r\n-f sub/more.f\r\n",
        "sub/more.f": "macros.v\n$TOP_DIR/top.v # the design\n-y ..\\cells\n",
        "sub/macros.v": "`define OP ^\n",
        "inc/w.vh": "`ifdef WIDE\n`define W 4\n`endif\n",
        "top.v": '`include "w.vh"\nmodule top(input [`W-1:0] a, output y);\n'
        "  buffer b(`OP a[`TOP:0], y);\nendmodule\n",
        "cells/buffer.v": "module buffer(input a, output y); assign y = a; endmodule\n",
    }
    write_repository(project, files)
    assert project.rtlbench("import", "repo/all.f", "--out=out").refused("more.f:2", "TOP_DIR")
    project.env["TOP_DIR"] = str(project / "repo")
    ran = project.rtlbench("import", "repo/all.f", "--out=out", "--define=TOP=3")
    assert task_ids(project) == ["top"] and "ignored in the file lists: -timescale" in ran.out
    right = "module top(input [3:0] a, output y); assign y = ^a; endmodule"
    assert suite_of(project).check("top", right).passed


FLIP = {"flip.v": "module flip" + STAGE.partition("module flip")[2]}
COCOTB_TEST = {
    "tb/check.py": """import os, cocotb
from cocotb.triggers import Timer
from golden import flipped
@cocotb.test()
async def every_input(dut):
    for a in range(int(os.environ["COUNT"])):
        dut.a.value = a
        await Timer(1, "ns")
        assert dut.y.value == flipped(a)
""",
    "tb/golden.py": "def flipped(a): return 15 - a\n",
    "tb/Makefile": "DUT = flip\nTOPLEVEL = $(DUT)\nMODULE = check\nexport COUNT := 16\n",
}


def import_from_git(project, files):
    write_repository(project, files)
    git = ["git", "-C", project / "repo", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        subprocess.run([*git, *step], check=True)
    return project.rtlbench("import", f"file://{project / 'repo'}", "--out=out")


def test_a_git_url_includes_nothing_from_outside(project):
    secret = project.write("secret.vh", "// not the repository's\n")
    nosy = f'`include "{secret}"\nmodule nosy(input a, output y); endmodule'
    ran = import_from_git(project, FLIP | {"nosy.v": nosy})
    assert "outside the repository" in ran.out and task_ids(project) == ["flip"], ran.text


def test_a_cocotb_test_is_found_by_its_makefile_and_brings_what_it_needs(project):
    write_repository(project, FLIP | COCOTB_TEST)
    with ExitStack() as stack:
        repository = Repository(find_sources([str(project / "repo")], [], [], stack))
        (flip,) = repository.modules()
        ((path, draft),) = OwnTests(repository).drafts(flip, draft_of(repository, flip))
    assert path == project / "repo/tb/check.py" and draft.settings.env == {"COUNT": "16"}
    assert sorted(draft.data) == ["golden.py", "test_check.py"]


@pytest.mark.slow
def test_a_git_url_with_a_cocotb_test(project):
    ran = import_from_git(project, FLIP | COCOTB_TEST)
    assert "flip: project/repo/tb/check.py" in ran.out, ran.text
    assert settings_of(project, "flip")["env"] == {"COUNT": "16"}
    suite = suite_of(project)
    assert suite.check("flip", FLIP["flip.v"]).passed
    assert suite.check("flip", FLIP["flip.v"].replace("~a", "a")).verdict == "mismatch"
    # The generated comparison finds any wrong design first, so only a changed test shows itself.
    (golden,) = (project / "out").rglob("golden.py")
    golden.write_text("def flipped(a): return a\n")
    with pytest.raises(RtlbenchError, match="every_input"):
        suite_of(project).check("flip", FLIP["flip.v"])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere"], "nowhere is no folder, file or git URL"),
        (["repo", "--module=stag"], "Did you mean 'stage'"),
        (["repo", "--name=rtllm"], "built-in suite"),
        (["repo", "--define=1"], "NAME=VALUE"),
        (["repo/inc"], "no module"),
        (["repo", "--module=lost"], "no module could become a problem"),
        (["repo", "--out=.", "--name=repo"], "was not written by an import"),
    ],
)
def test_bad_input_writes_nothing(project, arguments, words):
    write_repository(project)
    assert project.rtlbench("import", "--out=out", *arguments).refused(words)
    assert [path.name for path in project.path.iterdir()] == ["repo"]
