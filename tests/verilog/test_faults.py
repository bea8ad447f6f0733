"""The faults that are put into a module for the task `repair`."""

from difflib import ndiff
from functools import cache
from itertools import islice
from random import Random

import pytest
from text_marks import marks_in

from pytest_rtlbench.records import Answer, File
from pytest_rtlbench.verilog.faults import faulty_versions, possible_faults
from pytest_rtlbench.verilog.faults.live_code import Original
from pytest_rtlbench.verilog.parser import is_legal
from pytest_rtlbench.verilog.preprocessor import expanded

TIMER = """`define STEP 1
module timer #(parameter W = 4, LIMIT = 9, SPARE = 0) (
  input clk, clear, start, stop, hold, input [1:0] mode, input [W-1:0] load_a, load_b,
  output reg busy_q, done_q, output reg [W-1:0] shown, output [7:0] code, output idle, odd
);
  localparam [1:0] MODE_A = 0, MODE_B = 1, MODE_SUM = 2;
  reg [W:0]   count_q;
  reg [W-1:0] last_q;
  reg [7:0]   key_q;
  reg         busy_d, done_d;

  assign idle = !busy_q && !hold;  // neither busy_q nor hold
  assign code = key_q;
  assign odd  = SPARE ? start && hold : ^last_q;

  always @* begin
    busy_d = busy_q;
    done_d = 1'b0;
    if (stop) begin
      // Give up.
      busy_d = 1'b0;
    end else if (start && !busy_q) begin
      busy_d = 1'b1;
    end

    // The time is over.
    if (count_q >= LIMIT && !(hold || stop)) begin
      busy_d = 1'b0;
      done_d = 1'b1;
    end
  end

  always @* begin
    case (mode)
      MODE_A:   shown = load_a;
      MODE_B:   shown = load_b;
      MODE_SUM: shown = load_a + load_b;
      2'd3:     shown = last_q ^ 4'ha;
      default:  shown = 0;
    endcase
  end

  always @(posedge clk) begin
    if (clear) begin
      busy_q  <= 1'b0;
      done_q  <= 1'b0;
      count_q <= 0;
      last_q  <= 0;
      key_q   <= 8'h5b;
    end else begin
      busy_q  <= busy_d;
      done_q  <= done_d;
      count_q <= busy_q ? count_q + `STEP : 0;
      key_q   <= {key_q[6:0], key_q[7]};
      if (done_q && mode != MODE_B) last_q <= load_a;
    end
  end
endmodule
"""
STREAM = """interface stream;
  logic [3:0] data;
  logic valid, ready, last;
  modport sink(input data, valid, last, output ready);
  modport source(output data, valid, last, input ready);
endinterface
"""
STAGE = """module stage #(parameter type word_t = logic) (
  input clk, rst, stream.sink in, stream.source out, input word_t a, output word_t y
);
  typedef struct packed {logic seen_first, seen_last;} flags_t;
  flags_t flags;
  assign in.ready = out.ready || !out.valid;
  assign y = flags.seen_last && !flags.seen_first ? a : '0;
  always_ff @(posedge clk) begin
    if (in.valid && in.ready) flags <= {in.last, flags.seen_first | flags.seen_last};
    if (in.ready) begin
      out.valid <= in.valid;
      out.last <= in.last;
      out.data <= in.data;
    end
    if (rst) begin
      out.valid <= 0;
      flags <= 0;
    end
  end
endmodule
"""


@cache
def versions(code=TIMER, top="timer", given="", resets=None, seed=0, **parameters):
    source = expanded(Answer((File("m.sv", code),), (File("given.sv", given),))).text
    faults = possible_faults(source, Original(top, "m.sv", code, resets), parameters)
    return list(faulty_versions(code, faults, [given], Random(seed)))


def changes(found, kind=None, code=TIMER):
    """Each fault's lines that are taken out or put in, with single spaces."""
    diffs = (
        ndiff(code.split("\n"), text.split("\n")) for f, text in found if kind in (None, f.kind)
    )
    return [" ".join(" ".join(x for x in diff if x[0] in "+-").split()) for diff in diffs]


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("wrong signal", "+ MODE_B: shown = load_a;"),
        ("off by one", "+ if (count_q > LIMIT && !(hold || stop)) begin"),
        ("off by one", "+ key_q <= {key_q[6:0], key_q[6]};"),
        ("swapped priority", "+ end else if (stop) begin"),
        ("swapped priority", "// The time is over."),
        ("missing reset", "- last_q <= 0;"),
        ("missing case", "- MODE_B: shown = load_b;"),
        ("wrong width", "+ reg [W-1:0] count_q;"),
        ("wrong operator", "+ end else if (start || !busy_q) begin"),
        ("forgotten term", "+ if (count_q >= LIMIT && !hold) begin"),
    ],
)
def test_faults_are_those_that_people_make(kind, change):
    assert any(change in each for each in changes(versions(), kind))


def test_no_fault_leaves_a_mark_or_an_error():
    usual, plain = marks_in(TIMER), [text for fault, text in versions() if not fault.stands_out]
    assert len(plain) > 30
    for text in plain:
        assert not marks_in(text) - usual, text
        assert text != TIMER and is_legal(text.replace("`STEP", "1")), text
        assert "`STEP :" in text and "// Give up." in text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("!busy_q && !hold;", "~(!busy_q && !hold);"),
        ("done_q  <= 1'b0", "done_q  <= 1'b1"),
        ("      busy_d = 1'b1;\n", ""),
        ("busy_q  <= busy_d", "busy_q  <= done_d"),
        ("count_q >= LIMIT", "count_q  > LIMIT"),
    ],
)
def test_the_solver_sees_marks(old, new):
    assert marks_in(TIMER.replace(old, new)) - marks_in(TIMER)


def test_kinds_take_turns_in_an_order_that_the_seed_chooses():
    first = [[fault.kind for fault, _ in islice(versions(seed=seed), 8)] for seed in (0, 1)]
    assert len(set(first[0])) >= 7 and first[0] != first[1]
    late = [fault.stands_out for fault, _ in versions()]
    assert late == sorted(late) and any(late)


def test_nothing_is_taken_that_only_the_failure_could_tell():
    assert all("8'h5b" in text and "4'ha" in text for _, text in versions())


def test_a_line_with_a_comment_and_code_that_is_switched_off_stay_as_they_are():
    assert all("!busy_q && !hold;" in text and "start && hold" in text for _, text in versions())
    assert any("start || hold" in text for _, text in versions(SPARE="1"))


def test_a_reset_is_the_one_that_is_stated_or_else_found_by_what_it_does():
    assert changes(versions(), "missing reset") and all("if (clear)" in t for _, t in versions())
    assert changes(versions(resets=("clear",)), "missing reset")
    assert not changes(versions(resets=()), "missing reset")


def test_interface_ports_type_parameters_and_members():
    found = versions(STAGE, "stage", STREAM, ("rst",), word_t="logic [2:0]")
    made = " ".join(changes(found, code=STAGE))
    assert "- out.valid <= 0;" in changes(found, "missing reset", STAGE)
    assert "+ assign in.ready = out.ready && !out.valid;" in made
    assert "+ out.last <= in.valid;" in made
    assert "flags <= {in.last, flags.seen_first};" in made


def test_a_wrong_signal_is_in_scope_and_closes_no_loop():
    code = """module m(input a_in, b_in, output x_out, y_out, z_out);
  wire a_mid = a_in ^ b_in;
  if (1) begin : g
    wire a_inner = !a_mid;
    assign x_out = a_inner ^ a_in;
  end
  assign y_out = a_mid ^ b_in;
  wire a_late = a_in & b_in;
  assign z_out = a_late ^ a_mid;
endmodule
"""
    texts = [text for fault, text in versions(code, "m") if fault.kind == "wrong signal"]
    assert len(texts) > 3
    for text in texts:
        assert is_legal(text) and "a_mid = a_inner" not in text, text
