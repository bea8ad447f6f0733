"""Which constants of a gap could not be known from the rest of a prompt."""

import pytest

from pytest_rtlbench.verilog.constants import unshown_constants


def unshown(gap, rest="", given=()):
    before = f"module m(input [7:0] a, input [31:0] w, output reg [7:0] y);\n{rest}\n"
    code = f"{before}{gap}\nendmodule\n"
    return unshown_constants(code, len(before), len(before) + len(gap), given)


def table(target, values):
    items = "".join(f"3'd{n}: {target} = 3'd{value};" for n, value in enumerate(values))
    return f"always @* case (a[2:0]) {items} endcase"


@pytest.mark.parametrize(
    "gap",
    [
        "assign y = a == 0 ? 8'hff : a + 1'b1 | '1 | 8'bx;",
        "assign y = w[23:16] ^ {4{a[7:6]}} ^ a * 2;",
        "assign y = a == 255 || a == 8;",
        "always @* for (int n = 0; n < 8; n++) y[n] = a[7 - n];",
        'always @* begin y = a; $display("%d", 77); end',
        'always @* begin y = a; `CHECK(a, "not zero"); end',
        "always @* casez (a) 8'b1???: y = 8; 8'b01??: y = 4; 8'b001?: y = 2; 8'b1: y = 1; endcase",
    ],
)
def test_plain_values_and_declared_sizes_are_no_secret(gap):
    assert unshown(gap) == []


@pytest.mark.parametrize(
    ("gap", "secrets"),
    [
        ("assign y = a ^ 8'h1b; // 8'h1b is the polynomial", ["8'h1b"]),
        ("assign y = w == 32'hdead_beef;", ["32'hdead_beef"]),
        ("assign y = w[21] ^ w[0];", ["21"]),
        ('assign y = a == "Q";', ['"Q"']),
        ("always @* case (a) 8'd5: y = 1; default: y = 0; endcase", ["8'd5"]),
    ],
)
def test_a_constant_that_stands_nowhere_else(gap, secrets):
    assert unshown(gap) == secrets


@pytest.mark.parametrize(
    "text",
    ["localparam P = 27;", "// Reduced by 0x1B.", "`define P 8'b11011", "wire b = a == 'o33;"],
)
def test_a_value_is_shown_in_any_base_by_the_module_or_a_given_file(text):
    gap = "assign y = a ^ 8'h1b;"
    assert not unshown(gap, text) and not unshown(gap, given=[f"package p;\n{text}\nendpackage"])


def test_a_number_that_stands_elsewhere_by_chance_shows_nothing():
    assert unshown("assign y = a ^ 8'h1b;", "wire b = w[27];")
    assert unshown("assign y = a == 8'd5;", "wire b = a[2:0] == 3'd5;")
    assert not unshown("assign y = a == 8'd5;", "wire b = a != 8'h05;")


def test_a_table_is_shown_only_by_the_same_table():
    mixed = [5, 2, 7, 0, 3, 6, 1, 4]
    assert unshown(table("y", mixed), table("z", range(8)))
    assert unshown(table("y", mixed), table("z", mixed[::-1]))
    assert not unshown(table("y", mixed), table("z", mixed))
    assert not unshown(table("y", range(8)), table("z", mixed))
