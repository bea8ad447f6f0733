"""Only Verilog-2005 counts as plain."""

import pytest

from pytest_rtlbench.verilog.plain import is_plain_verilog


def is_plain(body):
    header = "module m(input logic [7:0] a, output reg [7:0] y);"
    return is_plain_verilog(f"{header}\n{body}\nendmodule\n", "m", {})


@pytest.mark.parametrize(
    "body",
    [
        "always @(*) y = $signed(a[3+:4]) >>> 1;",
        "reg [7:0] words [0:3]; always @(posedge a[0]) y <= words[a[2:1]][1] + 8'hf0;",
        "n u(~a, 0); endmodule module n(input [7:0] same, input narrower);",
        "integer i; always @* for (i = 0; i < 8; i = i + 1) casez (a) 8'b1?: y[i] = 1; endcase",
    ],
)
def test_verilog_is_plain(body):
    assert is_plain(body)


@pytest.mark.parametrize(
    "body",
    [
        "always_comb y = a;",
        "always @* y = '1;",
        "always @* y = 4'(a);",
        "always @* y >>>= 1;",
        "always @* y = $countones(a);",
        "reg [7:0] words [0:3][0:2]; always @* y = words[a[1:0]][a[3:2]];",
        "n u(~a); endmodule module n(input [8:0] wider);",
        "bit b; always @* y = b;",
        "wire [1:0][3:0] w = a; always @* y = w[1];",
        "reg [7:0] p [0:1], q [1:0]; always @* p = q;",
        "always @* begin : b reg t = 0; y = t; end",
        "n u(); endmodule module n(output [7:0] o [0:1]);",
    ],
)
def test_systemverilog_and_what_icarus_treats_in_its_own_way_are_not(body):
    assert not is_plain(body)
