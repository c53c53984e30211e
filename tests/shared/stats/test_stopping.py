import subprocess
import sys

import pytest

from benchfleet_shared.model.policy import Gate, Policy
from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.verdicts import Basis, StopReason, Verdict
from benchfleet_shared.stats.comparison import compare
from benchfleet_shared.stats.stopping import Experiment, replay
from benchfleet_shared.stats.table import by_round
from tests.shared.stats.simulated import NOISES, failure, finding, normal, series, simulate, steady


def run(samples, policy, *, only_open=False):
    """As the agent does: the samples that it measured, and why it stopped."""
    experiment, measured = Experiment(policy), []
    for offered in by_round(samples):
        skipping = only_open and measured
        taken = [s for s in offered if not skipping or s.benchmark in experiment.open_benchmarks()]
        experiment.add_round(taken)
        measured += taken
        if experiment.stop_reason():
            break
    return measured, experiment.stop_reason()


def rounds_run(samples, policy):
    return len(by_round(run(samples, policy)[0]))


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("only_open", [False, True])
def test_a_settled_run_has_no_inconclusive_row_and_replays_alike(noise, only_open):
    policy = Policy(threshold=0.12, gate=Gate(fail_above=0.2))
    samples = simulate(noise, 200, 3, [0.5, -0.3])
    measured, reason = run(samples, policy, only_open=only_open)
    comparison = compare(measured, policy)
    assert reason is StopReason.SETTLED
    assert [row.verdict for row in comparison.findings] == ["regressed", "improved", "unchanged"]
    assert {row.basis for row in comparison.findings} == {Basis.DISTRIBUTION_FREE}
    assert replay(measured if only_open else samples, policy) == (comparison, reason)


def test_replay_does_not_look_ahead():
    late = [failure(Side.HEAD, 30, "b0"), *series([None] * 40 + [0], [None] * 40 + [0], "b1")]
    samples = simulate(steady, 40) + late
    measured, reason = run(samples, Policy())
    assert replay(samples, Policy()) == (compare(measured, Policy()), reason)


def test_the_near_normal_look_never_stops_a_run():
    samples = simulate(steady, 8, slowdown=0.1)
    comparison, reason = replay(samples, Policy())
    assert (reason, comparison.rounds) == (StopReason.NO_MORE_SAMPLES, 8)
    assert finding(comparison).basis is Basis.NEAR_NORMAL


@pytest.mark.parametrize(("benchmarks", "rounds"), [(1, 10), (10, 14)])
def test_a_clear_result_stops_early(benchmarks, rounds):
    assert rounds_run(simulate(steady, 50, benchmarks, 0.1), Policy()) == rounds


def test_every_noisy_benchmark_gets_min_rounds():
    measured, _ = run(simulate(steady, 50), Policy(min_rounds=30), only_open=True)
    assert {row.rounds for row in compare(measured, Policy()).findings} == {30}


def test_a_run_ends_at_max_rounds():
    samples, policy = simulate(normal, 30), Policy(max_rounds=20)
    measured, reason = run(samples, policy)
    assert (len(by_round(measured)), reason) == (20, StopReason.MAX_ROUNDS)
    assert replay(samples, policy) == (compare(measured, policy), reason)


def test_a_regression_near_fail_above_stays_open():
    samples = simulate(normal, 60, 1, 0.2)
    assert run(samples, Policy(gate=Gate(fail_above=0.5)))[1] is StopReason.SETTLED
    assert run(samples, Policy(gate=Gate(fail_above=0.2)))[1] is None
    row = finding(compare(samples, Policy(gate=Gate(fail_above=0.2))))
    assert row.verdict is Verdict.REGRESSED
    assert "either side of fail-above" in row.note


def test_an_exact_suite_needs_one_round():
    samples = series([7] * 9, [9] * 9, exact=True) + series([1] * 9, [1] * 9, "c", primary=False)
    assert rounds_run(samples, Policy()) == 1


@pytest.mark.parametrize(
    "samples",
    [
        series([], [1] * 9),
        series([], [1] * 9, exact=True),
        series([1] * 9, [2] * 9, better=None),
        [failure(Side.HEAD, number) for number in range(9)],
    ],
)
def test_with_nothing_to_judge_a_run_stops_at_min_rounds(samples):
    assert rounds_run(samples, Policy()) == 5


def test_a_benchmark_that_head_broke_is_not_open():
    experiment = Experiment(Policy())
    assert (experiment.open_benchmarks(), experiment.stop_reason()) == (frozenset(), None)
    experiment.add_round(simulate(normal, 1, 2))
    experiment.add_round([failure(Side.HEAD, 2, "b0")])
    assert experiment.open_benchmarks() == {"b1"}


def test_the_agent_loads_numpy_only_to_experiment_and_scipy_never():
    program = """
import sys
from benchfleet_shared.stats import summary
assert "numpy" not in sys.modules
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.samples import Sample, Side
from benchfleet_shared.stats.stopping import Experiment
experiment = Experiment(Policy())
for number in range(20):
    experiment.add_round([Sample(number, side, "b", "time", "s", 1) for side in Side])
assert "scipy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
