"""The names that a design uses without defining them."""

import pytest

from pytest_rtlbench.verilog.names import undefined_names


@pytest.mark.parametrize(
    ("body", "modules", "others"),
    [
        ("assign y = a;", "", ""),
        ("leaf u(.p(a), .q(w));", "leaf", "w"),
        ("leaf leaf(a);", "leaf", ""),
        ("wire leaf; leaf u(leaf);", "leaf", ""),
        ("import pkg::*;", "", "pkg"),
        ("word v; assign y = f(rom[a]) + LIMIT;", "", "word f rom LIMIT"),
        ("assign y = late; wire late;", "", ""),
        ("assign y = ;", "", ""),
    ],
)
def test_missing_modules_are_told_from_other_missing_names(body, modules, others):
    found = undefined_names(f"module m(input a, output y); {body} endmodule")
    assert found == (set(modules.split()), set(others.split()))


def test_a_name_counts_as_defined_in_whatever_scope():
    source = "module m; leaf u(inner); endmodule module leaf; wire inner; endmodule"
    assert undefined_names(source) == (set(), set())
