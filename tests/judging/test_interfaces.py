"""Problems whose modules have interface ports, type parameters, or parameters with no default."""

import json

import pytest

from pytest_rtlbench import Reward, RtlbenchError

pytestmark = pytest.mark.usefixtures("usual_cache")

STREAM = """interface stream #(parameter W = 4) ();
  logic [W-1:0] data;
  logic valid, ready;
  modport sink(input data, valid, output ready);
  modport source(output data, valid, input ready);
endinterface
"""
FORK = """module spread #(parameter N = 2) (input clk, rst, stream.sink in, stream.source out [N]);
  logic [N-1:0] ready;
  for (genvar n = 0; n < N; n++) begin
    assign ready[n] = out[n].ready || !out[n].valid;
    always_ff @(posedge clk) begin
      if (ready[n]) out[n].valid <= in.valid && in.ready;
      if (ready[n]) out[n].data <= in.data + n;
      if (rst) out[n].valid <= 0;
    end
  end
  assign in.ready = &ready;
endmodule
"""
SETTINGS = """given: [stream.sv]
parameters: [{}, {N: 3, in.W: 6, out.W: 6}]
valid_when:
  out[*].data: out[*].valid
"""
# It keeps its data while no word comes, which only `valid_when` allows.
THRIFTY = FORK.replace("if (ready[n]) out[n].data", "if (ready[n] && in.valid) out[n].data")


@pytest.fixture
def fork(one_problem):
    return one_problem({"stream.sv": STREAM, "spread.sv": FORK, "problem.yaml": SETTINGS})


def test_a_module_with_interface_ports_is_written_with_its_real_header(fork):
    assert "stream.source out [N]" in fork.prompt("p") and fork.strong_ids == ["p"]
    assert fork.check("p", THRIFTY).passed
    assert fork.check("p", f"```verilog\n{STREAM}\n{THRIFTY}```").passed
    wrong = fork.check("p", FORK.replace("&ready", "|ready"))
    assert wrong.verdict == "mismatch" and "in.ready" in wrong.message


def test_the_interfaces_own_parameters_belong_to_the_problem(fork):
    result = fork.check("p", FORK.replace("in.data + n", "in.data[3:0] + n"))
    assert result.verdict == "mismatch" and "in.W=6" in result.message


def test_each_interface_of_an_array_has_its_own_condition(fork):
    late = FORK.replace("in.data + n", "n && !out[0].ready ? 0 : in.data + n")
    assert "out[1].data" in fork.check("p", late).message


@pytest.mark.parametrize(
    ("old", "new"),
    [("stream.sink in", "stream in"), ("out [N]", "out [N+1]"), ("stream.sink in", "input in")],
)
def test_other_interface_ports_are_not_the_headers(fork, old, new):
    result = fork.check("p", FORK.replace(old, new))
    assert result.verdict == "compile_error" and "not the header's" in result.message, result


WIRE = "module m(stream.sink a, output y); assign y = ^a.data; assign a.ready = a.valid; endmodule"
FLAT = """module m(input [3:0] a_data, input a_valid, output a_ready, output y);
assign y = ^a_data; assign a_ready = a_valid; endmodule"""


@pytest.mark.parametrize(("reference", "design"), [(WIRE, FLAT), (FLAT, WIRE)])
def test_plain_ports_never_stand_for_an_interface(one_problem, reference, design):
    suite = one_problem({"s.sv": STREAM, "m.sv": reference, "problem.yaml": "given: [s.sv]"})
    assert "its ports are not the header's" in suite.check("p", design).message


def test_an_interface_with_a_clock_logic_of_its_own_and_no_modport(one_problem):
    bus = """package ops; typedef enum logic {HOLD, ADD} op_t; endpackage
interface bus(input clk, rst_n);
  ops::op_t op; logic [3:0] terms [2]; logic [3:0] sum;
  wire adds; assign adds = op == ops::ADD;
endinterface"""
    code = """module m(bus b [1:0]);
  for (genvar n = 0; n < 2; n++)
    always_ff @(posedge b[n].clk)
      if (!b[n].rst_n) b[n].sum <= n;
      else if (b[n].adds) b[n].sum <= b[n].sum + b[n].terms[n];
endmodule"""
    suite = one_problem({"bus.sv": bus, "m.sv": code, "problem.yaml": "given: [bus.sv]"})
    assert suite.check("p", code.replace("b[n].adds", "b[n].op != ops::HOLD")).passed
    assert suite.check("p", code.replace("terms[n]", "terms[0]")).verdict == "mismatch"
    assert "b[1].sum" in suite.prompt("p")


@pytest.mark.parametrize(
    "extra",
    [
        "initial go = 0;",
        "task automatic send(); go = 1; endtask",
        "clocking cb @(posedge clk); output go; endclocking",
    ],
)
def test_what_an_interface_has_for_testbenches_drives_nothing(one_problem, extra):
    bus = f"interface bus(input clk); logic go, done; {extra} endinterface"
    code = "module m(bus b); assign b.done = !b.go; endmodule"
    suite = one_problem({"bus.sv": bus, "m.sv": code, "problem.yaml": "given: [bus.sv]"})
    assert suite.check("p", code.replace("!", "~")).passed
    assert suite.check("p", code.replace("!b.go", "1")).verdict == "mismatch"


def test_an_interface_within_an_interface(one_problem):
    bus = STREAM + "interface pair; stream up(), down(); endinterface"
    code = "module m(pair p); assign p.down.data = ~p.up.data; endmodule"
    suite = one_problem({"bus.sv": bus, "m.sv": code, "problem.yaml": "given: [bus.sv]"})
    assert "p.down.data" in suite.check("p", code.replace("~", "-")).message


REPLY = """module m #(parameter type req_t = logic, parameter int N) (
  input req_t req, output req_t [N-1:0] out, output req_t last [2]);
  always_comb for (int n = 0; n < N; n++)
    out[n] = '{valid: req.valid && req.data != n, data: ~req.data};
  assign last[0] = req, last[1] = '{valid: !req.valid, data: req.data};
endmodule"""
TYPED = """parameters: [{req_t: "struct packed {logic valid; logic [3:0] data;}", N: 2}]
legal: req.data != 15 // e.g. a reserved code
valid_when:
  out[*].data: out[*].valid
  last[1].data: last[1].valid
"""


def test_a_type_is_given_and_the_members_of_a_struct_have_conditions(one_problem):
    suite = one_problem({"m.sv": REPLY, "problem.yaml": TYPED})
    assert "struct packed {logic valid; logic [3:0] data;}" in suite.prompt("p")
    for old, new, passes in [
        ("data: ~req.data", "data: req.valid && req.data != n ? ~req.data : 0", True),
        ("data: ~req.data", "data: req.data == 15 ? 1 : ~req.data", True),
        ("data: req.data}", "data: req.valid ? 0 : req.data}", True),
        ("data: req.data}", "data: req.valid ? req.data : 0}", False),
        ("data: ~req.data", "data: req.data == 0 ? 1 : ~req.data", False),
    ]:
        assert suite.check("p", REPLY.replace(old, new)).passed == passes, new


def test_a_proof_heeds_the_conditions_on_an_array_of_structs(project, one_problem):
    one_problem({"m.sv": REPLY, "problem.yaml": TYPED})
    design = REPLY.replace("data: req.data}", "data: req.valid ? 0 : req.data}")
    project.write("rows.jsonl", json.dumps({"task_id": "p", "response": design}))
    ran = project.pytest("replay:rows.jsonl", "--rtlbench-suite=own", "--rtlbench-formal")
    assert "proven 1" in ran.out, ran.text


def test_the_lanes_of_a_plain_vector_count_one_by_one(one_problem):
    code = "module m(input [3:0] a, output [1:0] v, output [3:0] d); assign v = a, d = a; endmodule"
    suite = one_problem({"m.v": code, "problem.yaml": "valid_when: {'d[*]': 'v[*]'}"})
    assert suite.check("p", code.replace("d = a", "d = a & {{2{v[1]}}, {2{v[0]}}}")).passed
    assert not suite.check("p", code.replace("d = a", "d = a & {{2{v[0]}}, {2{v[1]}}}")).passed


def test_a_parameter_with_no_default_and_an_enum(one_problem):
    package = "package k; typedef enum {UP, DOWN} way_t; endpackage"
    code = """module m #(parameter int W, parameter k::way_t WAY = k::UP) (
  input [W-1:0] a, output [W-1:0] y); assign y = WAY == k::UP ? a + 1 : a - 1; endmodule"""
    settings = "given: [k.sv]\nparameters: [{W: 3}, {W: 4, WAY: 'k::DOWN'}]"
    suite = one_problem({"k.sv": package, "m.sv": code, "problem.yaml": settings})
    assert suite.check("p", code.replace("a - 1", "a + '1")).passed
    assert "WAY=k::DOWN" in suite.check("p", code.replace("a - 1", "a + 1")).message


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("parameters: [{b.W: 3}]", "no interface port b"),
        ("parameters: [{a.W: 3 +}]", "must be a type, an expression"),
        ("parameters: [{a.WIDTH: 3}]", "WIDTH"),
        ("valid_when: {a.data: a.valid}", "a.data is no output"),
        ("valid_when: {y: a.vaild}", "Did you mean 'a.valid'"),
    ],
)
def test_a_wrong_name_in_the_settings_is_named(one_problem, settings, words):
    suite = one_problem(
        {"s.sv": STREAM, "m.sv": WIRE, "problem.yaml": f"given: [s.sv]\n{settings}"}
    )
    with pytest.raises(RtlbenchError, match=words):
        suite.check("p", WIRE)


BENCH = """module tb;
  stream #(.W(6)) s(); wire y;
  m dut(CONNECTIONS);
  initial for (int n = 0; n < 128; n++) begin
    {s.valid, s.data} = n;
    #1 if (y !== ^s.data || s.ready !== s.valid) $error("wrong at %0d", n);
  end
endmodule"""


@pytest.mark.parametrize("connections", [".a(s), .y(y)", "s.sink,\ny", ".a(s), .*"])
def test_a_testbench_connects_its_own_interface(one_problem, connections):
    bench = BENCH.replace("CONNECTIONS", connections)
    files = {"s.sv": STREAM, "m.sv": WIRE, "tb.sv": bench, "problem.yaml": "given: [s.sv]"}
    suite = one_problem(files)
    assert suite.check("p", WIRE.replace("^a.data", "~(~^a.data)")).passed
    assert "wrong at 16" in suite.check("p", WIRE.replace("^a.data", "^a.data[3:0]")).message
    assert suite.strong_ids == ["p"]
    assert "wrong at 1" in suite.simulate("p", WIRE.replace("^", "~^"), bench).message


def test_a_cocotb_test_finds_a_plain_port_for_each_signal(one_problem):
    test = """import cocotb
from cocotb.triggers import Timer
@cocotb.test()
async def parity(dut):
    dut.a_data.value = 32
    await Timer(1, "ns")
    assert dut.y.value == 1
"""
    settings = "given: [s.sv]\nparameters: [{a.W: 6}]"
    suite = one_problem({"s.sv": STREAM, "m.sv": WIRE, "test_m.py": test, "problem.yaml": settings})
    assert suite.check("p", WIRE.replace("^", "|")).passed
    assert suite.check("p", WIRE.replace("^", "&")).verdict == "mismatch"


def test_rewards_pay_a_right_design_alone(fork):
    replies = [THRIFTY, FORK.replace("&ready", "|ready")]
    right, wrong = Reward(fork, shaped=True)(None, replies, task_id=["p"] * 2)
    assert right == 1 and 0 < wrong < 0.7


@pytest.mark.slow
def test_the_further_checks_and_the_audit_see_through_interfaces(project, fork):
    # Only a long run of one word shows this fault.
    count = "logic [4:0] run; always_ff @(posedge clk) run <= rst || in.data != 3 ? 0 : run + 1;"
    rare = FORK.replace("logic [N-1:0] ready;", f"logic [N-1:0] ready; {count}")
    rare = rare.replace("in.data + n", "in.data + n + (run == 9 && in.data == 11)")
    rows = [{"task_id": "p", "response": code} for code in (THRIFTY, rare)]
    checks = ["--rtlbench-formal", "--rtlbench-synth", "--rtlbench-deep"]
    ran = project.replay(rows, "--rtlbench-suite=own", "--rtlbench-out=run", *checks)
    right, wrong = project.samples()
    assert right["formal"] == "proven" and right["synth_passed"] and right["deep_passed"], ran.text
    assert not wrong["passed"] or wrong["formal"] == "counterexample"
    audit = project.rtlbench("audit", "own")
    assert audit.status == 0 and "100" in audit.out, audit.text
