"""Why a design failed, its topics, and the faults of the problems themselves."""

import json

import pytest
import yaml
from harness import ALLOW, ONLY_MAJORITY, RIGHT, SAVED, STARTER, completions, majority_as_v1

from pytest_rtlbench import load_suite
from pytest_rtlbench.judging.causes import with_cause
from pytest_rtlbench.records import Answer, Verdict

MAJORITY = {
    "assign y = a\nendmodule": "missing semicolon",
    "assign y = a;": "ends before endmodule",
    "reg r; always @* begin r = a; endmodule": "unbalanced begin and end",
    "reg y; endmodule": "port declared again",
    "always @* y = a; endmodule": "wire assigned as a reg",
    "assign y = q; endmodule": "undeclared name",
    "enum {A, B} e; always @* e = a ? A : B;" + RIGHT: "simulator limit",
    "enum {A, B} e; always @* e = a;" + RIGHT: "enum needs a cast",
    "endmodule": "output stuck at z",
    "reg r; assign y = r; endmodule": "output stuck at x",
    "assign y = !(a & b | c & (a | b)); endmodule": "output inverted",
    "assign y = a; endmodule": None,
}


def test_causes(project):
    cut = {"task_id": "majority3", "response": "assign y = a &", "finish_reason": "length"}
    ran = project.replay(
        [*completions("majority3", *MAJORITY), cut], *ONLY_MAJORITY, "--rtlbench-out=run"
    )
    rows = project.samples()
    assert [row["cause"] for row in rows] == [*MAJORITY.values(), "truncated"]
    assert "causes: " in ran.out and not any("testbench.sv" in row["message"] for row in rows)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("assign y = a nor b;", None),
        ("assign y = a assign z = b;", "missing semicolon"),
        ("always @* if (a) begin y = 1; else y = 0;", "unbalanced begin and end"),
        ("always @* begin if (a) y = 1; y = b; else y = 0; end", None),
        ("always @* begin y = a; wire w; end", "declaration or module item inside a block"),
        ("always @* case (a) 0: y = 0; z = 1; endcase", None),
        ("assign y = {2{a}, b};", "unbalanced brackets or a malformed replication"),
        ("reg byte;", "keyword or symbol where a name belongs"),
        ("assign y = a // ```\n", "missing semicolon"),
        ("module helper; endmodule", "module inside a module"),
    ],
)
def test_a_syntax_error_has_a_cause_only_if_the_text_shows_it(code, cause):
    answer = Answer.of(f"{code}\nendmodule", "module m(input a, b, output reg y, z);")
    assert with_cause(Verdict("syntax_error"), answer).cause == cause


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("warning: implicit definition of wire 'w'.\ndesign.sv:4: error: Unheard of.", None),
        ("warning: implicit definition of wire 'w'.", "undeclared name"),
        ("error: q Unable to assign to unresolved wires.", "signal with conflicting drivers"),
        ("error: 'w' has already been declared.\nheader.sv:1: error: No.", "name declared twice"),
    ],
)
def test_a_warning_or_a_later_message_does_not_give_the_cause(message, cause):
    verdict = Verdict("compile_error", f"design.sv:2: {message}")
    assert with_cause(verdict, Answer.of("")).cause == cause


def test_a_repeated_header_is_named(project):
    problem = majority_as_v1()
    project.write("p.jsonl", [problem])
    project.write("benchmarks.yaml", "suites: {own: {kind: verilogeval_v1, path: p.jsonl}}")
    ran = project.replay(
        completions("majority3", problem["prompt"] + RIGHT), "--rtlbench-suite=own", "-v"
    )
    assert ran.refused("cause: repeats the module header", "name the field `response`")


def test_topics_are_markers_and_take_floors(project):
    project.write("benchmarks.yaml", "suites: {starter: {tags: {ours: [turnstile]}}}")
    floors = ["--rtlbench-min=starter:fsm:pass@1=99", "--rtlbench-min=starter:ours:pass@1=0"]
    ran = project.pytest(SAVED, "-m", "fsm", *floors, "--rtlbench-out=run")
    assert ran.refused("gate FAILED: starter fsm pass@1", "gate PASSED: starter ours pass@1")
    assert {row["task_id"] for row in project.samples()} == {"detect_1001", "turnstile"}
    assert project.pytest(SAVED, "-k", "fsm").refused("matches none")


def test_every_built_in_topic_names_a_real_problem(shared):
    names = ("verilogeval_human", "rtllm", "starter")
    known = {key for name in names for key in load_suite(name, data=shared / "data").task_ids}
    topics = yaml.safe_load((STARTER.parent / "suites/topics.yaml").read_text())
    assert set(" ".join(topics.values()).split()) - known == set()


def test_rtllms_errata(with_data, shared):
    plain, repaired = (load_suite("rtllm", data=shared / "data", errata=x) for x in (False, True))
    as_described = {
        "sequence_detector": plain.reference("sequence_detector").replace("rst_n", "reset_n"),
        "adder_pipe_64bit": "module adder_pipe_64bit(input clk, rst_n, i_en, input [63:0] "
        "adda, addb, "
        "output reg [64:0] result, output reg o_en); always @(posedge clk) "
        "{o_en, result} <= {i_en, 65'(adda) + addb}; endmodule",
    }
    for task_id, code in as_described.items():
        assert repaired.check(task_id, code).passed
        ran = with_data.replay(
            completions(task_id, code), "--rtlbench-suite=rtllm", "--rtlbench-partial"
        )
        assert ran.refused("compile_error", f"{task_id} has a known fault")
    bugs = {
        "ring_counter": ("state[7]}", "1'b0}"),
        "clkgenerator": ("/ 2", "/ 1"),
        "asyn_fifo": ("<= wdata", "<= 0"),
    }
    for task_id, (right, wrong) in bugs.items():
        reference = repaired.reference(task_id)
        assert right in reference and repaired.check(task_id, reference, extract=False).passed
        assert repaired.check(task_id, reference.replace(right, wrong)).verdict == "mismatch"


def test_a_baseline_with_the_first_errata_stays_usable(with_data):
    options = [
        "--rtlbench-suite=verilogeval_v2_spec",
        "--rtlbench-errata",
        "-k",
        "Prob131 or Prob001",
    ]
    with_data.pytest("reference", *options, "--rtlbench-out=base")
    summary = with_data.summary("base")
    summary["suites"]["verilogeval_v2_spec"]["setup"]["errata"] = 1
    del summary["suites"]["verilogeval_v2_spec"]["repaired"]
    with_data.write("base/summary.json", json.dumps(summary))
    ran = with_data.pytest("reference", *options, "--rtlbench-baseline=base", ALLOW)
    assert ran.status == 0 and "errata differ on them: Prob131_mt2015_q4\n" in ran.out, ran.text
