"""The metrics and their intervals."""

from itertools import combinations

import pytest
from harness import SEEDED
from hypothesis import given
from hypothesis import strategies as st

from pytest_rtlbench import pass_at_k
from pytest_rtlbench.scoring.stats import t_quantile


@SEEDED
@given(st.lists(st.booleans(), min_size=1, max_size=9), st.integers(1, 9))
def test_pass_at_k_is_the_share_of_draws_with_a_pass(passes, k):
    k = min(k, len(passes))
    draws = list(map(any, combinations(passes, k)))
    assert pass_at_k(len(passes), sum(passes), k) == pytest.approx(sum(draws) / len(draws))


@pytest.mark.parametrize(
    ("probability", "freedom", "t"),
    [
        (0.975, 1, 12.7062),
        (0.975, 12, 2.1788),
        (0.8, 155, 0.8439),
        (0.999, 2, 22.3271),
        (0.975, 11739, 1.9602),
    ],
)
def test_students_t_agrees_with_the_tables(probability, freedom, t):
    assert t_quantile(probability, freedom) == pytest.approx(t, abs=1e-4)
