"""Seeded simulations. A limit on a count is what a true rate at the budget rarely exceeds."""

import pytest
from scipy.special import bdtrik

from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.verdicts import Basis, Verdict
from benchfleet_shared.stats.comparison import compare
from benchfleet_shared.stats.stopping import replay
from tests.shared.stats.simulated import (
    NOISES,
    finding,
    normal,
    partly_two_peaked,
    simulate,
    steady,
    two_peaked,
)

pytestmark = pytest.mark.slow

FLAGS = (Verdict.REGRESSED, Verdict.IMPROVED)


def allowed(trials, rate):
    return bdtrik(0.99, trials, rate) + 1


def flags_anything(comparison):
    return any(row.verdict in FLAGS for row in comparison.findings)


@pytest.mark.parametrize("noise", NOISES)
def test_false_alarms_stay_within_the_budget_however_early_a_run_stops(noise):
    # A large budget and no threshold to hide behind, so that a few trials can show an excess.
    policy = Policy(threshold=0, false_alarm_rate=0.1)
    runs = (replay(simulate(noise, 60, 3, seed=seed), policy)[0] for seed in range(100))
    assert sum(map(flags_anything, runs)) <= allowed(100, 0.1)


@pytest.mark.parametrize("noise", NOISES)
def test_five_rounds_stay_within_the_budget(noise):
    runs = (compare(simulate(noise, 5, seed=seed), Policy(threshold=0)) for seed in range(200))
    assert sum(map(flags_anything, runs)) <= allowed(200, 0.01)


def test_a_minority_of_two_peaked_benchmarks_does_not_pass_for_changes():
    runs = (compare(simulate(partly_two_peaked, 5, 200, seed=s), Policy()) for s in range(60))
    assert sum(map(flags_anything, runs)) <= allowed(60, 0.01)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("rounds", [6, 40])
def test_all_intervals_of_a_comparison_cover_their_true_changes_at_once(noise, rounds):
    truths = [0.1, 0.02, 0, -0.05]
    misses = 0
    for seed in range(60):
        samples = simulate(noise, rounds, len(truths), truths, seed)
        comparison, _ = replay(samples, Policy(false_alarm_rate=0.1))
        intervals = [finding(comparison, f"b{index}").interval for index in range(len(truths))]
        misses += not all(i.low <= t <= i.high for i, t in zip(intervals, truths, strict=True))
    assert misses <= allowed(60, 0.1)


@pytest.mark.parametrize("noise", NOISES)
def test_a_ten_percent_slowdown_is_caught_in_any_noise(noise):
    for seed in range(5):
        comparison, _ = replay(simulate(noise, 200, slowdown=0.1, seed=seed), Policy())
        assert finding(comparison).verdict is Verdict.REGRESSED


def test_a_change_far_smaller_than_the_gap_between_two_peaks_is_caught():
    comparison, _ = replay(simulate(two_peaked, 120, slowdown=0.03), Policy())
    assert finding(comparison).verdict is Verdict.REGRESSED
    assert finding(comparison).change == pytest.approx(0.03, abs=0.003)


@pytest.mark.parametrize("benchmarks", [1, 10, 50])
def test_five_steady_rounds_call_ten_percent_and_say_what_that_assumes(benchmarks):
    for seed in range(20):
        row = finding(compare(simulate(steady, 5, benchmarks, 0.1, seed), Policy()))
        assert (row.verdict, row.basis) == (Verdict.REGRESSED, Basis.NEAR_NORMAL)


def test_five_steady_rounds_show_most_of_the_rest_unchanged():
    runs = [compare(simulate(steady, 5, slowdown=0.1, seed=seed), Policy()) for seed in range(40)]
    rest = [row.verdict for run in runs for row in run.findings if row.name != "b0"]
    assert set(rest) <= {Verdict.UNCHANGED, Verdict.INCONCLUSIVE}
    assert rest.count(Verdict.UNCHANGED) > len(rest) / 2


def test_stopping_early_does_not_inflate_the_estimate():
    runs = (replay(simulate(normal, 100, 1, 0.05, seed), Policy())[0] for seed in range(100))
    assert sum(finding(run).change for run in runs) / 100 == pytest.approx(0.05, abs=0.005)
