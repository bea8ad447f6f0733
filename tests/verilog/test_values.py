"""What is known of signals' bits, and of expressions over them."""

import pytest

from pytest_rtlbench.verilog.parser import elaborate
from pytest_rtlbench.verilog.values import Values, is_signal

SIGNALS = "logic [3:0] a, b, y, mem [2]; logic signed [3:0] s; logic [1024:0] wide; real r;"


class Design(Values):
    """The values of a module with these signals, and the assignments of one process."""

    def __init__(self, statements, **bits):
        source = f"module m; localparam P = 2; {SIGNALS} initial begin {statements} ; end endmodule"
        self.compilation = elaborate(source)
        self.top = self.compilation.getRoot().topInstances[0]
        super().__init__(self.top)
        listed = list(self.top.body)[-1].body.body.list
        self.assignments = [each.expr for each in listed if each.kind.name != "Empty"]
        for name, value in bits.items():
            self.join(self.top.body.find(name), value)


def read(expression, **bits):
    design = Design(f"$display({expression});", **bits)
    return design, design.assignments[0].arguments[0]


@pytest.mark.parametrize(
    ("expression", "bits", "truth"),
    [
        ("a & b", "00x0", None),
        ("a | b", "1x11", True),
        ("a & 4'b0100", "0x00", None),
        ("b & 4'b1000", "0000", False),
        ("s >>> 1", "1100", True),
        ("$unsigned(b)", "0011", True),
        ("2'bz0", "x0", None),
        ("4'd1 === 4'd1", "1", True),
    ],
)
def test_an_expression_has_the_bits_that_its_signals_leave_certain(expression, bits, truth):
    design, node = read(expression, a="1xx0", b="0011", s="1000")
    assert (design.value(node), design.truth(node)) == (bits, truth)
    assert design.is_constant(node) is ("x" not in bits)


@pytest.mark.parametrize(
    "expression", ["a === b", "a ==? b", "int'(a)", "$countones(a)", "a inside {1}", "r", "wide"]
)
def test_nothing_is_known_where_an_x_would_give_a_false_certainty_or_nothing_is_tracked(expression):
    design, node = read(expression, a="xxxx", b="0000")
    assert (design.value(node), design.truth(node), design.is_constant(node)) == (None, None, False)


def test_a_signal_keeps_only_the_bits_on_which_all_its_values_agree():
    design = Design("y = 0;", a="0011", b=None, y="01", wide="0")
    before = design.snapshot()
    design.join(design.top.body.find("a"), "0011")
    assert design.snapshot() == before
    design.join(design.top.body.find("a"), "0101")
    assert design.snapshot() != before
    assert design.values == {"m.a": "0xx1", "m.b": "xxxx", "m.y": "xxxx", "m.wide": "x"}


def test_a_signal_that_is_not_set_is_guessed_to_be_zero_until_guesses_are_forgotten():
    design, node = read("{a, b}", b="0011")
    assert (design.value(node), design.unset()) == ("00000011", {"m.a"})
    design.start_over()
    assert (design.value(node), design.unset()) == ("00000011", {"m.a", "m.b"})
    design.forget_guesses()
    assert design.value(node) == "xxxxxxxx"


@pytest.mark.parametrize(
    ("target", "bits", "values", "indices"),
    [
        ("y", "0110", {"m.y": "0110"}, []),
        ("y[1:0]", "11", {"m.y": "1111"}, ["1"]),
        ("y[a+:2]", "10", {"m.y": "xxxx"}, ["a"]),
        ("{y[a], b}", "00000", {"m.y": "0000", "m.b": "0000"}, ["a"]),
    ],
)
def test_a_part_of_a_signal_stays_certain_only_if_its_bits_are_alike(target, bits, values, indices):
    design = Design(f"{target} = 0;")
    signals, found = design.assign(design.assignments[0].left, bits)
    assert (signals, design.values) == (values.keys(), values)
    assert [str(each.syntax) for each in found] == indices


def test_the_words_of_an_array_are_known_apart_until_one_is_set_at_a_varying_index():
    design = Design("mem[0] = 0; mem[1] = 0; mem[a] = 0;", a=None)
    first, second, varying = (each.left for each in design.assignments)
    for target, bits in [(first, "0001"), (second, "1000"), (second, "1100")]:
        assert design.assign(target, bits) == ({"m.mem"}, [])
    assert (design.value(first), design.value(second)) == ("0001", "1x00")
    design.assign(varying, "0000")
    assert (design.value(first), design.value(second)) == (None, None)


def test_live_parts_leave_out_dead_arms_and_the_insides_of_constants():
    design, node = read("P ? a ^ (b + b) : y", a=None, b="0001", y=None)
    parts = design.live_parts(node)
    assert [str(each.syntax).strip() for each in parts] == ["a ^ (b + b)", "a", "(b + b)"]
    assert list(map(is_signal, parts)) == [False, True, False]


@pytest.mark.parametrize(("expression", "is_literal"), [("P ? 4'bx : a", True), ("~a", False)])
def test_a_literal_has_no_live_signal(expression, is_literal):
    design, node = read(expression, a=None)
    assert design.is_literal(node) is is_literal
