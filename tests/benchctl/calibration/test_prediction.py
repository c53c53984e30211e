import pytest

from benchctl.calibration.prediction import calibrate
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.verdicts import Verdict
from benchfleet_shared.stats.stopping import replay
from tests.shared.stats.simulated import finding, heavy_tailed, normal, series, simulate, two_peaked


def test_noise_is_the_spread_of_one_rounds_ratio():
    (row,) = calibrate(simulate(normal, 400, 1), Policy(), 30)
    assert row.noise == pytest.approx(0.03 * 2**0.5, rel=0.15)
    assert row.value == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize(
    ("noise", "rounds"), [(normal, 6), (normal, 30), (heavy_tailed, 20), (two_peaked, 15)]
)
def test_the_detectable_change_is_caught_about_four_times_in_five(noise, rounds):
    (row,) = calibrate(simulate(noise, 200, 1, seed=1000), Policy(), rounds)
    runs = [replay(simulate(noise, rounds, 1, row.detectable, s), Policy())[0] for s in range(100)]
    assert 65 <= sum(finding(run).verdict is Verdict.REGRESSED for run in runs) <= 95


def test_the_rounds_for_the_threshold_rule_out_a_change_of_that_size():
    (row,) = calibrate(simulate(normal, 200, 1, seed=1000), Policy(), 30)
    runs = [simulate(normal, row.rounds_for_threshold, 1, 0.02, seed) for seed in range(50)]
    policy = Policy(max_rounds=1000, min_rounds=1000)
    assert sum(finding(replay(run, policy)[0]).interval.low > 0 for run in runs) >= 35


def test_four_rounds_can_detect_nothing():
    (row,) = calibrate(simulate(normal, 20, 1), Policy(), 4)
    assert row.detectable is None


def test_an_exact_metric_needs_one_round_and_a_secondary_one_is_left_out():
    samples = series([5], [5], exact=True) + series([1], [1], metric="cpu-time", primary=False)
    (row,) = calibrate(samples, Policy(), 1)
    assert (row.noise, row.detectable, row.rounds_for_threshold) == (0, 0.02, 1)
