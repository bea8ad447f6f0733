"""Which signals can change, and which code can reach an output."""

import pytest

from pytest_rtlbench.verilog.dataflow import Dataflow
from pytest_rtlbench.verilog.parser import elaborate

LEAF = "module leaf(input [1:0] i, spare, output [1:0] o); assign o = i | 2'b10; endmodule"


def flow_of(body):
    header = "module m #(P = 0) (input clk, c, input [1:0] a, b, output logic [1:0] y);"
    compilation = elaborate(f"{header} logic [1:0] t, u; {body} endmodule {LEAF}", {}, "m")
    flow = Dataflow(compilation.getRoot().topInstances[0])
    # The flow's nodes point into it.
    flow.compilation = compilation
    return flow


def names(paths):
    return " ".join(sorted(path.removeprefix("m.") for path in paths))


@pytest.mark.parametrize(
    ("body", "bits", "sources"),
    [
        ("assign y = a & 2'b01; assign t = b;", "0x", "a"),
        ("wire [1:0] w = {1'b1, c}; assign y = w;", "1x", "c w"),
        ("assign y = t; assign t = u; assign u = 3;", "11", "t u"),
        ("assign y = P ? a : 2'd2;", "10", ""),
        ("always @(a or b) y = a;", "xx", "a"),
        ("always @(posedge clk) if (c) y <= 1; else y <= 3;", "x1", "c clk"),
        ("always @(posedge clk or posedge c) y <= y + 1;", "xx", "c clk"),
        ("always @* if (P) y = a; else y = 1;", "01", ""),
        ("always @* if (!P) y = 1; else y = a;", "01", ""),
        ("always @* if (c) y = 1; else y = 'x;", "01", "c"),
        ("always @* case ({1'b0, c}) 2'd2: y = a; 2'd1: y = 0; default: y = 1; endcase", "0x", "c"),
        ("always @* begin y = 0; y |= a; end", "xx", "a"),
        ("always @* begin y = 0; y[c] = 1; end", "xx", "c"),
        ("always @* begin y = 0; repeat (a) y++; end", "xx", "a"),
        ("if (P) assign y = a; else assign y = b;", "xx", "b"),
        ("leaf l(.i(a), .spare(), .o(y));", "1x", "a l.i l.o"),
        ("and (y[0], c, clk);", "xx", "c clk"),
        (
            "task k(input [1:0] i, output [1:0] o); o = i; endtask always @* k(a, y);",
            "xx",
            "a k.i k.o",
        ),
        (
            "function automatic f(i); return i ? f(0) : c; endfunction assign y = {2{f(clk)}};",
            "xx",
            "c clk f.i f.return",
        ),
    ],
)
def test_an_output_has_the_bits_and_the_sources_that_its_live_code_gives(body, bits, sources):
    flow = flow_of(body)
    assert (flow.values["m.y"], names(flow.observable - {"m.y"})) == (bits, sources)
    assert flow.is_whole


def test_a_change_is_followed_through_a_chain_that_is_written_backwards():
    chain = "".join(f"always @(posedge clk) s{n} <= s{n + 1};" for n in range(8))
    signals = ", ".join(f"s{n}" for n in range(9))
    flow = flow_of(f"logic {signals}; assign y = s0; {chain} assign s8 = c;")
    assert flow.values["m.y"] == "0x"


def test_only_a_signal_that_an_output_needs_and_nothing_sets_is_undriven():
    flow = flow_of("assign y = t; wire [1:0] w = u;")
    assert (flow.undriven(), flow.values["m.y"]) == ({"m.t"}, "xx")


def test_the_variable_of_a_loop_is_only_its_counter():
    flow = flow_of("integer i; always @* for (i = 0; i < 2; i++) y[i] = c;")
    assert (flow.loop_counters, names(flow.observable)) == ({"m.i"}, "c i y")


def test_signals_reach_only_as_far_as_the_given_writes_take_them():
    flow = flow_of("assign t = a; assign y = t; assign u = 1;")
    assert [names(flow.reads(write)) for write in flow.writes] == ["a", "t", ""]
    assert list(map(flow.never_changes, flow.writes)) == [False, False, True]
    assert flow.downstream({"m.a"}, flow.writes) == {"m.t", "m.y"}
    assert flow.downstream({"m.a"}, flow.writes[:1]) == {"m.t"}


@pytest.mark.parametrize(
    "body", ["missing x(y);", "assign y = unknown;", "always @* if (unknown) y = 1;"]
)
def test_a_design_with_an_unknown_name_is_not_whole(body):
    assert flow_of(body).is_whole is False
