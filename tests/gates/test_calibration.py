"""The statistics of the baseline gate, without a pytest process."""

import math
import random
from collections import Counter

import pytest
from calibration import SIZES, Cell, calibrate, cells, read_rates
from harness import SEEDED
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_rtlbench.gates.baseline import BaselineGate
from pytest_rtlbench.gates.change import Change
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


def gate_on(counts, samples, per_repository=1, gates=1, **options):
    change = Change("s", "pass@1", paired(counts, samples, per_repository))
    return BaselineGate(change, GateSettings(**options), gates)


def status(*arguments, **options):
    return gate_on(*arguments, **options).status


def test_a_drop_that_is_undecided_only_because_gates_share_their_rate_is_named():
    dropped = [(1, 0)] * 5 + [(1, 1)] * 7
    assert status(dropped, 1) == "failed"
    shared = gate_on(dropped, 1, gates=6).gate()
    assert shared.status == "inconclusive" and "the 6 gates share one rate" in shared.message
    assert "share" not in gate_on([(1, 1)] * 12, 1, gates=6).gate().message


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
        ([(1, 0)] * 3 + [(1, 1)] * 10, 1, "inconclusive"),
        ([(1, 0)] * 6 + [(1, 1)] * 7, 1, "failed"),
        ([(1, 0)], 1, "failed"),
        ([(1, 1)] * 156, 1, "passed"),
        ([(0, 1)] * 8 + [(1, 1)] * 5, 1, "passed"),
        # Equal scores are not certainty on few problems.
        ([(1, 1)] * 52, 1, "inconclusive"),
        ([(1, 1)] * 53, 1, "passed"),
        # 0 against 0 shows nothing, and a low score must not be all but lost.
        ([(0, 0)] * 156, 10, "inconclusive"),
        ([(2, 0)] * 3 + [(0, 1)] + [(0, 0)] * 152, 10, "inconclusive"),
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


def test_one_repository_is_one_piece_of_evidence():
    one_fell = [(1, 0)] * 20 + [(1, 1)] * 380
    assert status(one_fell, 1) == "failed"
    assert status(one_fell, 1, per_repository=20) == "inconclusive"


def test_a_repository_that_was_not_drawn_may_have_lost_all_it_had():
    pairs = paired([(1, 1)] * 600, 1, per_repository=20)
    assert Change("s", "em", pairs[:200]).rules_out_drop(5)
    undrawn = [before for before, _ in pairs[200:]]
    assert not Change("s", "em", pairs[:200], undrawn).rules_out_drop(5)


def test_one_sample_of_problems_that_rarely_pass_is_no_drop():
    pairs = paired([(1, 0)] * 12 + [(10, 1)], 10)
    for _, after in pairs:
        after.samples = 1
    assert not Change("s", "pass@1", pairs).is_drop()


def test_more_samples_do_not_help_where_problems_were_traded():
    traded = gate_on([(4, 0), (0, 4)] * 20 + [(2, 2)] * 16 + [(0, 0)] * 100, 4)
    assert traded.status == "inconclusive" and not traded.needs_more()
    assert "this suite supports --rtlbench-detect=15" in traded.gate().message
    assert status([(4, 0), (0, 4)] * 20 + [(2, 2)] * 16 + [(0, 0)] * 100, 4, detect=25) == "passed"


def test_a_noisy_baseline_is_named_as_what_to_top_up():
    noisy = gate_on([(1, 0)] * 14 + [(0, 1)] * 11 + [(1, 1)] * 30 + [(0, 0)] * 101, 1)
    assert noisy.needs_more()
    assert noisy.gate(can_resume=True).message.endswith(
        "repeat the baseline's command with --rtlbench-resume --rtlbench-samples=10. Then repeat "
        "this run's command with --rtlbench-resume --rtlbench-samples=10"
    )


def test_a_baseline_of_one_sample_is_topped_up_before_the_suite_is_blamed():
    counts = [(1, 1)] * 20 + [(1, 4)] * 20 + [(0, 2)] * 24 + [(0, 0)] * 92
    pairs = paired(counts, 4)
    for before, _ in pairs:
        before.samples = 1
    message = BaselineGate(Change("s", "pass@1", pairs), GateSettings()).gate().message
    assert "repeat the baseline's command" in message and "--rtlbench-detect" not in message


def test_a_mostly_truncated_baseline_passes_nothing():
    pairs = paired([(3, 4)] * 156, 10)
    for before, _ in pairs:
        before.counts["truncated"] = 7
    gate = BaselineGate(Change("s", "pass@1", pairs), GateSettings()).gate()
    assert not gate.passed and "70% of the baseline's replies were truncated" in gate.message


def test_a_model_that_looks_worse_is_not_shown_how_to_pass():
    counts = [(1, 0)] * 3 + [(1, 1)] * 10
    detect = int(gate_on(counts, 1).gate().message.rpartition("--rtlbench-detect=")[2])
    assert status(counts, 1, detect=detect) == "inconclusive"


def at_most(share, trials):
    """What so many trials may show of a true share."""
    return share + 2 * math.sqrt(share * (1 - share) / trials)


@pytest.mark.slow
@pytest.mark.parametrize(
    "cell", [cell for n in SIZES for samples in (1, 10) for cell in cells(n, samples)], ids=str
)
def test_calibration_on_real_verdicts(shared, cell):
    trials = 10 if cell.items > 1000 else 60
    shares = calibrate(read_rates(shared), trials, cell)
    # A case that was never tried would have a share of 0.
    assert all(
        shares[case, "cost"] for case in ("equal", "traded", "5-point drop", "5 points on few")
    )
    for wrong in [("equal", "failed"), ("traded", "failed")]:
        assert shares[wrong] <= at_most(0.05, trials), wrong
    for wrong in [("5-point drop", "passed"), ("5 points on few", "passed")]:
        assert shares[wrong] <= at_most(0.05, trials), wrong
    assert shares["collapse", "failed"] == pytest.approx(1)


@pytest.mark.slow
def test_what_a_gate_on_verilogeval_costs(shared):
    cases = ("equal", "5-point drop", "10-point drop")
    shares = calibrate(read_rates(shared), 300, Cell(156, 10, "designs"), cases)
    assert shares["equal", "passed"] >= 0.9 and shares["5-point drop", "passed"] <= 0.05
    assert shares["equal", "cost"] <= 0.2 and shares["5-point drop", "cost"] <= 0.25
    assert 0 < shares["10-point drop", "cost"] <= 0.15
