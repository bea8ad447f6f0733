"""Telling equal code from code that only looks equal."""

import pytest

from pytest_rtlbench.verilog.layout import without_layout


@pytest.mark.parametrize(
    ("one", "other"),
    [("a & &b", "a && b"), ("a ^ ~b", "a ^~ b"), ("a < = b", "a <= b"), ("1 0", "10")],
)
def test_layout_that_splits_a_token_is_not_equal_code(one, other):
    assert without_layout(one) != without_layout(other)
