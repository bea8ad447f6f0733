"""Which signals of a design are counters."""

import pytest

from pytest_rtlbench.verilog.activity import activity_of
from pytest_rtlbench.verilog.counters import Counter
from pytest_rtlbench.verilog.fields import Field


def counters(body):
    header = "module m(input clk, c, input [3:0] a, output logic [7:0] y); logic [7:0] n, next;"
    return activity_of(f"{header} {body} endmodule", "m", {}).counters


@pytest.mark.parametrize(
    ("step", "limit", "is_loaded"),
    [
        ("y <= y + 1;", 0, False),
        ("y--;", 0, False),
        ("y += c;", 0, False),
        ("y <= y + (c ? 1 : -1);", 0, False),
        ("y <= y == 0 ? 99 : y - 1;", 99, False),
        ("y <= (y + 1) % 200;", 200, False),
        ("case (y) 40: y <= 0; default: y <= y + 4; endcase", 40, False),
        ("y <= y == a - 1 ? 0 : y + 1;", 15, False),
        ("y <= c ? a : y - 1;", 15, True),
    ],
)
def test_a_counter_has_the_largest_value_that_it_is_compared_with_or_given(step, limit, is_loaded):
    assert counters(f"always @(posedge clk) {step}") == {"y": Counter(limit, is_loaded)}


@pytest.mark.parametrize(
    "step",
    ["y <= a + 1;", "y <= y + a;", "y <= (y + 1) ^ a;", "for (int i = 0; i < 4; i++) y += a[i];"],
)
def test_other_sums_are_no_counters(step):
    assert counters(f"always @(posedge clk) {step}") == {}


@pytest.mark.parametrize(
    "step",
    [
        "assign next = y + 1;",
        "function [7:0] after(input [7:0] v); return v + 1; endfunction assign next = after(y);",
    ],
)
def test_a_counter_may_get_its_next_value_from_elsewhere(step):
    assert "y" in counters(f"{step} always @(posedge clk) y <= next;")


@pytest.mark.parametrize(
    ("use", "bits"), [("n[2] ^ n[4:3]", 5), ("n[a]", None), ("n[2] + n", None)]
)
def test_a_divider_matters_up_to_the_highest_bit_that_is_read(use, bits):
    assert counters(f"always @(posedge clk) n <= n + 1; assign y = {use};")["n"].bits_read == bits


@pytest.mark.parametrize(
    ("step", "size"),
    [
        ("w <= w + a;", 15),
        ("w -= c ? a : 0;", 15),
        ("w <= a + w + 1;", 15),
        ("w <= w + (a + 1) * 4;", 64),
        ("w <= w + (a << 1);", 30),
        ("w <= w + $countones(a);", 4),
    ],
)
def test_a_step_may_be_a_signal_that_is_much_narrower(step, size):
    found = counters(f"logic [15:0] w; assign y = w + 0; always @(posedge clk) {step}")
    assert found == {"w": Counter(0, False, step=size)}


@pytest.mark.parametrize(
    "step",
    [
        "always @(posedge clk) if (c) r <= '0; else begin r.last <= a; r.in.n <= r.in.n + 1; end",
        "always @(posedge clk) begin r.last <= a; r.in.n++; end",
        "always_comb begin s = r; s.last = a; s.in.n += c; end always @(posedge clk) r <= s;",
        "always @(posedge clk) if (c) r <= '0; else r <= '{last: a, in: '{r.in.n + 1, c}};",
        "always @(posedge clk) r <= {a, r.in.n + 8'd1, c};",
        "assign next = r[8:1] + 1; always @(posedge clk) r <= {a, next, c};",
        "always_comb begin s = r; s.in.n++; end always @(posedge clk) r <= c ? '0 : s;",
        "function t f(t v); v.in.n++; v.last = a; return v; endfunction"
        " always @(posedge clk) r <= f(r);",
    ],
)
def test_a_field_of_a_struct_is_a_counter_of_its_own(step):
    struct = "struct packed {logic [3:0] last; struct packed {logic [7:0] n; logic v;} in;}"
    found = counters(f"typedef {struct} t; t r, s; assign y = r.in.n + r.last; {step}")
    assert found["r[8:1]"] == Counter(0, False, field=Field(1, 8))
    assert [name for name in found if name.startswith("r")] == ["r[8:1]"]


def test_a_struct_counts_as_a_whole_where_its_field_is_short():
    struct = "struct packed {logic v; logic [6:0] n;} r; assign y = r;"
    assert counters(f"{struct} always @(posedge clk) r.n++;").keys() == {"r"}
