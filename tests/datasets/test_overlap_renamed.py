"""Finding solutions whose ports have other names, or another order."""

import json
from itertools import islice

import pytest
from harness import ONLY_STARTER, SAVED
from overlap import simulated

from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.datasets import renamed
from pytest_rtlbench.datasets.wirings import choices_for, wirings
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.verilog.ports import Port

pytestmark = pytest.mark.usefixtures("usual_cache")

# Each is written in another way than its reference, so that only a simulation can find it.
REWRITTEN = {
    "absolute_difference": """module gap #(parameter W = 8) (output [W-1:0] o, input [W-1:0] p, q);
        wire [W:0] d = p - q; assign o = d[W] ? -d[W-1:0] : d[W-1:0]; endmodule""",
    "detect_1001": """module hunt (hit, din, clr, ck); input ck, clr, din; output hit; reg [3:0] h;
        always @(posedge ck) h <= clr ? 4'd0 : {h[2:0], din}; assign hit = h == 9; endmodule""",
    "enabled_register": """module keep (o, i, x, y, z); parameter N = 8; input x, y, z;
        input [N-1:0] i; output reg [N-1:0] o;
        always @(posedge z) o <= y ? 90 : x ? i : o; endmodule""",
    "gray_to_binary": """`define TOP 3
        module g2b (output [`TOP:0] o, input [`TOP:0] g);
        assign o = {g[3], ^g[3:2], ^g[3:1], ^g}; endmodule""",
    "lowest_set_bit": """module pick (output [0:7] o, input [8:1] i);
        assign o = i & ~(i - 8'd1); endmodule""",
    "majority3": """module TopModule (input p, q, output r); assign r = p & q; endmodule
        module vote (output won, input x, y, z); wire both; TopModule u (x, y, both);
        assign won = both | z & (x ^ y); endmodule""",
    "modulo6_counter": """module dice (input go, zero, tick, output reg [2:0] n);
        always @(posedge tick) n <= zero ? 0 : (n + go) % 6; endmodule""",
    "parity8": """module parity (output parity, input [7:0] v);
        assign parity = ^v[7:4] != ^v[3:0]; endmodule""",
    "pulse_stretcher": """module hold (input x, y, z, output o); reg [2:0] s;
        always @(posedge y) s <= z ? 3'd0 : {s[1:0], x}; assign o = |s; endmodule""",
    "rotate_left": """module rol #(parameter W = 8) (input [$clog2(W)-1:0] n, input [W-1:0] v,
        output [W-1:0] o); assign o = v << n | v >> W - n; endmodule""",
    "running_maximum": """module peak (output reg [7:0] top, input [7:0] v, input c, r);
        always @(posedge r) top <= c ? 8'd0 : top < v ? v : top; endmodule""",
    "saturating_add": """module clip (s, x, y); output [7:0] s; input [7:0] x; input [7:0] y;
        assign s = x > ~y ? 255 : x + y; endmodule""",
    "turnstile": """module gate (output reg m, n, input w, x, y, z);
        always @(posedge y) begin
          n <= !x && (n ? !w : !m && z);
          m <= !x && !m && !n && !z && w;
        end endmodule""",
}


def own_suite(project, **references):
    for name, files in references.items():
        files = files if isinstance(files, dict) else {"ref.sv": files}
        for file, text in ({"description.md": "Write it."} | files).items():
            project.write(f"problems/{name}/{file}", text)
    project.write("benchmarks.yaml", "suites: {own: {kind: folders, path: problems}}")


def overlap(project, texts, *options):
    project.write("train.jsonl", [{"text": text} for text in texts])
    return project.rtlbench("overlap", "train.jsonl", *options)


def test_all_of_starter_is_found_and_its_near_misses_are_not(project):
    near_misses = [
        REWRITTEN["enabled_register"].replace("90", "91"),
        # It differs in one of 65,536 pairs, which no short probe meets.
        REWRITTEN["saturating_add"].replace("x > ~y", "x > ~y || x == 0 && y == 0"),
        "module hollow (input [7:0] v, output p); endmodule",
        "module broken (input [7:0] v, output p); assign p = ^; endmodule",
    ]
    ran = overlap(project, [*REWRITTEN.values(), *near_misses], "--suite=starter", "--json")
    finds = json.loads(ran.out)
    assert [(find["row"], find["task_id"]) for find in finds] == list(enumerate(REWRITTEN))
    assert {find["how"] for find in finds} == {"solves"} and "unknown" not in ran.err
    assert list(finds[0]) == ["suite", "task_id", "file", "row", "matched", "share", "how"]


def test_a_run_leaves_out_a_problem_that_is_solved_with_other_ports(project):
    ran = overlap(project, [REWRITTEN["pulse_stretcher"]], "--suite=starter")
    assert "train.jsonl, row 0 (with clk=y, reset=z, trigger=x, busy=o)" in ran.out
    ran = project.pytest(SAVED, ONLY_STARTER, "-k", "pulse", "--rtlbench-train-data=train.jsonl")
    assert "1 problem SEEN IN THE TRAINING DATA" in ran.out


def ports(*names):
    return [Port(name, True, 1, position) for position, name in enumerate(names)]


def test_the_likeliest_wirings_come_first_and_each_comes_once():
    wanted = ports("x", "clk", "a", "reset")
    found = wirings(choices_for(wanted, ports("a", "reset_i", "other", "clk")))
    names = [tuple(wiring[port].name for port in wanted) for wiring in found]
    assert names[:2] == [("other", "clk", "a", "reset_i"), ("a", "reset_i", "other", "clk")]
    assert len(names) == len(set(names)) == 24


def test_many_ports_that_lack_one_partner_have_no_wiring():
    many = ports(*(f"p{number}" for number in range(30)))
    assert list(islice(wirings(dict.fromkeys(many, many[1:])), 1)) == []


@pytest.mark.slow
def test_a_search_that_the_bound_cuts_short_is_not_called_clean(project):
    body = "assign y = {a, b, c, d, e, f, g}; endmodule"
    own_suite(project, join=f"module join7 (input a, b, c, d, e, f, g, output [6:0] y); {body}")
    header = "module m (input p, q, r, s, t, u, v, output [6:0] o);"
    orders = "p, v, u, t, s, r, q", "v, u, t, s, r, q, p"
    texts = [f"{header} assign o = {{{order}}}; endmodule" for order in orders]
    ran = overlap(project, texts, "--suite=own")
    assert "solves own join: train.jsonl, row 0 (with a=p, b=v," in ran.out
    assert "unknown own join: train.jsonl, row 1: only 720 wirings" in ran.out
    assert "no result for 1 more row, which may not be clean" in ran.out


@pytest.mark.slow
def test_a_weak_test_makes_no_find(project):
    lax = "module tb; wire y; inv u (1'b0, y); initial #1 $finish; endmodule"
    rare = """module rare (input clk, input [63:0] k, output reg y = 0);
        always @(posedge clk) if (k * k * k == 64'h123456789abcdef1) y <= 1; endmodule"""
    inverter = "module inv (input a, output y); assign y = ~a; endmodule"
    own_suite(project, inv={"ref.sv": inverter, "tb.sv": lax}, rare=rare)
    texts = [
        "module m (input i, output o); assign o = i; endmodule",
        "module m (input i, output o); assign o = i ^ 1; endmodule",
        "module m (input c, input [63:0] i, output reg o = 0); always @(posedge c); endmodule",
    ]
    ran = overlap(project, texts, "--suite=own", "--json")
    assert [(find["task_id"], find["row"]) for find in json.loads(ran.out)] == [("inv", 1)]
    assert f"unknown own rare: train.jsonl, row 2: {renamed.CANNOT_TELL}" in ran.err


@pytest.mark.slow
def test_latches_parameters_and_legal_code_that_icarus_refuses(project):
    latch = """module l (input [15:0] k, d, output reg [15:0] q);
        always @* if (k[3:0] == 3) q = d; endmodule"""
    wide = "module w #(parameter W = 4) (input [W-1:0] a, output y); assign y = a > 2; endmodule"
    sets = "parameters: [{W: 4}, {W: 6}]"
    own_suite(project, latch=latch, wide={"ref.sv": wide, "problem.yaml": sets})
    texts = [
        "module m (output reg [15:0] o, input [15:0] x, y); always @* if (y % 16 == 3) o = x;",
        "module m #(N = 4) (output o, input [N-1:0] i); assign o = !(i inside {[0:2]});",
    ]
    ran = overlap(project, [f"{text} endmodule" for text in texts], "--suite=own", "--json")
    assert [find["task_id"] for find in json.loads(ran.out)] == ["latch", "wide"], ran.text


@pytest.mark.slow
def test_a_large_suite_of_rows_is_tried_on_its_likeliest_problems(project):
    code = "module m (input [15:0] {0}, output [15:0] {1}); assign {1} = {0} + {2}; endmodule"
    rows = [{"description": "Add.", "code": code.format("a", "y", n)} for n in range(3000)]
    project.write("rows.jsonl", rows)
    project.write("benchmarks.yaml", "suites: {own: {kind: folders, path: rows.jsonl}}")
    ran = overlap(project, [code.format("i", "o", 2718)], "--suite=own")
    assert "solves own 2718: train.jsonl, row 0" in ran.out
    assert "unknown own: train.jsonl, row 0: only 20 of its problems" in ran.out


@pytest.mark.slow
def test_rtllm_tests_that_pass_anything_make_no_find(shared, tmp_path):
    suite = open_suite("rtllm", load_config(None, tmp_path), shared / "data")
    header = "module m (input p, q, r, output reg s = 0, t = 0); reg last;"
    right = """always @(posedge r or negedge q)
        if (!q) {s, t} <= 0; else {s, t} <= {!p && last, p && !last};
        always @(posedge r or negedge q) last <= q && p;"""
    constant = "always @(posedge r) {s, t} <= 0;"
    results = simulated(suite, [f"{header} {body} endmodule" for body in (right, constant)])
    assert [list(result.solved) for result in results] == [[("rtllm", "edge_detect")], []]
