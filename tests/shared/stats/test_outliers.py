"""A slowdown in only some of head's runs."""

from collections import Counter

import numpy as np
import pytest

from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.verdicts import Verdict
from benchfleet_shared.stats.comparison import compare
from benchfleet_shared.stats.stopping import replay
from tests.shared.stats.simulated import finding, heavy_tailed, normal, series, simulate, steady

pytestmark = pytest.mark.slow


def sometimes_slow(noise, share, seed, benchmarks=1, side=Side.HEAD):
    random = np.random.default_rng([seed, 1])
    return [
        each._replace(value=each.value * 1.8)
        if (each.side, each.benchmark) == (side, "b0") and random.random() < share
        else each
        for each in simulate(noise, 200, benchmarks, seed=seed)
    ]


@pytest.mark.parametrize("noise", [steady, normal, heavy_tailed])
@pytest.mark.parametrize("benchmarks", [1, 5])
def test_a_slowdown_in_a_third_of_the_runs_is_a_regression(noise, benchmarks):
    runs = (
        replay(sometimes_slow(noise, 0.35, seed, benchmarks), Policy())[0] for seed in range(40)
    )
    verdicts = Counter(finding(run).verdict for run in runs)
    assert verdicts[Verdict.REGRESSED] >= 30
    assert verdicts[Verdict.UNCHANGED] <= 4


def test_the_row_says_how_often_and_its_change_is_the_mean():
    row = finding(compare(series([1] * 60, [1, 1, 2] * 20), Policy()), "b")
    assert (row.verdict, row.change) == (Verdict.REGRESSED, pytest.approx(2 ** (1 / 3) - 1))
    assert 0 < row.interval.low < row.change < row.interval.high
    assert "over 10% slower in 20 of 60 rounds" in row.note


def test_curing_such_a_slowdown_is_an_improvement():
    comparison, _ = replay(sometimes_slow(steady, 0.35, 0, side=Side.BASE), Policy())
    assert finding(comparison).verdict is Verdict.IMPROVED


def test_outliers_on_both_sides_leave_a_row_unchanged():
    base, head = ([1] * 4 + [2] + [1] * 5) * 6, ([1] * 9 + [2]) * 6
    assert finding(compare(series(base, head), Policy()), "b").verdict is Verdict.UNCHANGED


@pytest.mark.parametrize("rounds", [10, 40, 200])
def test_the_stated_share_is_one_that_the_run_would_have_seen(rounds):
    share = finding(compare(series([1] * rounds, [1] * rounds), Policy()), "b").detectable_share
    heads = 1 + (np.random.default_rng(0).random((100, rounds)) < share)
    rows = (finding(compare(series([1] * rounds, e.tolist()), Policy()), "b") for e in heads)
    assert sum(row.verdict is Verdict.UNCHANGED for row in rows) <= 8
    assert share < 4 / rounds + 0.1
