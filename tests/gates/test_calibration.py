"""The statistics of the baseline gate, without a pytest process."""

import math
import random
from collections import Counter

import pytest
from calibration import CELLS, calibrate, read_verdicts
from harness import SEEDED
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_rtlbench.gates.baseline import Change, baseline_gates
from pytest_rtlbench.scoring.metrics import Tally, grouping
from pytest_rtlbench.scoring.summary import GateSettings


def paired(counts, samples, per_repository=1):
    """`counts` has each problem's passes before and after."""
    return [
        tuple(
            Tally(
                str(n), repo=str(n // per_repository), samples=samples, points=Counter({"pass": c})
            )
            for c in both
        )
        for n, both in enumerate(counts)
    ]


def status(counts, samples, per_repository=1, **options):
    pairs = paired(counts, samples, per_repository)
    return baseline_gates([Change("s", "pass@1", pairs)], GateSettings(**options))[0].status


def test_a_drop_that_passes_only_because_gates_share_their_rate_is_named():
    dropped = Change("small", "pass@1", paired([(1, 0)] * 7 + [(1, 1)] * 5, 1))
    steady = Change("other", "pass@1", paired([(1, 1)] * 12, 1))
    assert baseline_gates([dropped], GateSettings())[0].status == "failed"
    first, second, *_ = baseline_gates([dropped, *[steady] * 5], GateSettings())
    assert first.status == "inconclusive" and "the 6 gates share one rate" in first.message
    assert "share" not in second.message


@settings(SEEDED, max_examples=150)
@given(
    st.sampled_from([1, 4, 10]),
    st.sampled_from([6, 13, 50, 156]),
    st.sampled_from([1, 4, 100]),
    st.sampled_from([0, 10]),
    st.integers(0, 2**32),
)
def test_turning_passes_into_failures_never_helps(samples, items, per_repository, max_drop, seed):
    chance = random.Random(seed)
    before = [chance.choice([0, samples, chance.randint(0, samples)]) for _ in range(items)]
    after = [passes if chance.random() < 0.8 else chance.randint(0, samples) for passes in before]
    order, seen = ["passed", "inconclusive", "failed"], []
    for _ in range(12):
        counts = list(zip(before, after, strict=True))
        seen.append(order.index(status(counts, samples, per_repository, max_drop=max_drop)))
        for n in chance.sample(range(items), 1 + items // 30):
            after[n] = chance.randint(0, after[n])
    assert seen == sorted(seen)


@pytest.mark.parametrize(
    ("counts", "samples", "expected"),
    [
        ([(10, 0)] * 4 + [(10, 10)] * 9, 10, "failed"),
        ([(1, 0)] * 4 + [(1, 1)] * 9, 1, "inconclusive"),
        ([(1, 0)] * 6 + [(1, 1)] * 7, 1, "failed"),
        ([(1, 0)], 1, "failed"),
        ([(1, 1)] * 156, 1, "passed"),
        ([(0, 1)] * 8 + [(1, 1)] * 5, 1, "passed"),
    ],
)
def test_what_the_gate_says(counts, samples, expected):
    assert status(counts, samples) == expected


@pytest.mark.parametrize(
    ("sizes", "lines_per_file", "expected"),
    [
        ([4] * 10, 1, "repository"),
        ([40], 4, "file"),
        ([40], 10, "item"),
        ([200] + [1] * 20, 1, "file"),
    ],
)
def test_the_grouping_is_one_that_the_data_supports(sizes, lines_per_file, expected):
    problems = [
        Tally("", repo=f"r{repo}", file=f"f{n // lines_per_file}")
        for repo, size in enumerate(sizes)
        for n in range(size)
    ]
    assert grouping(problems)[0] == expected


@pytest.mark.slow
@pytest.mark.parametrize("cell", CELLS, ids=str)
def test_calibration_on_real_verdicts(shared, cell):
    trials = 15 if cell[0] > 1000 else 100
    shares = calibrate(read_verdicts(shared), *cell, trials)
    assert shares["same", "failed"] <= 0.05 + 2 * math.sqrt(0.05 * 0.95 / trials)
    assert shares["collapse", "failed"] == 1 and shares["drop", "passed"] <= 0.2
    if shares["drop", "failed"] < 0.7:
        assert shares["same", "inconclusive"] >= 0.9
