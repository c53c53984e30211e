"""How a round's slices become one time for each side."""

import random

import pytest

from benchfleet_agent.worker.measuring.modes.lockstep.channel import Slice
from benchfleet_agent.worker.measuring.modes.lockstep.estimate import Estimator, count_rare_costs
from benchfleet_shared.model.samples import Side


def per_call(estimator, base, head):
    slices = {Side.BASE: base, Side.HEAD: head}
    return estimator.per_call({s: [Slice(1, t, t, True) for t in e] for s, e in slices.items()})


def ratio(estimator, base, head):
    times = per_call(estimator, base, head)
    return times[Side.HEAD] / times[Side.BASE]


def test_a_slice_that_noise_has_slowed_is_left_out():
    assert ratio(Estimator(), [1] * 9 + [1.9], [1.05] * 10) == pytest.approx(1.05)


def test_no_side_is_faster_than_its_fastest_slice():
    times = per_call(Estimator(), [1.8] * 8 + [1] * 2, [20] * 10)
    assert times == pytest.approx({Side.BASE: 1.8, Side.HEAD: 20})


def test_a_large_rare_cost_counts_at_once():
    assert ratio(Estimator(), [1] * 10, [1] * 9 + [6]) == pytest.approx(1.5)


def test_a_very_slow_slice_is_noise_if_the_other_side_was_disturbed_too():
    assert ratio(Estimator(), [1, 2] + [1] * 8, [1] * 9 + [6]) == pytest.approx(1)


def test_a_small_rare_cost_counts_once_it_keeps_coming_on_one_side():
    estimator = Estimator()
    ratios = [ratio(estimator, [1] * 10, [1] * 8 + [1.5] * 2) for _ in range(5)]
    assert ratios == pytest.approx([1, 1, 1.1, 1.1, 1.1])


@pytest.mark.parametrize(
    ("seconds", "count"),
    [
        pytest.param([1] * 20 + [2] * 3 + [1] * 20 + [2] * 2 + [1], 0, id="slow periods"),
        pytest.param([1, 1, 1, 2, 1] * 2, 0, id="two slow slices"),
        pytest.param([1, 1, 1, 2, 1] * 3, 3, id="three"),
        pytest.param([1, 1, 1, 4, 1], 1, id="one very slow slice"),
        pytest.param([1, 4] + [1] * 200, 0, id="too little in all"),
        pytest.param([1], 0, id="too few to tell"),
    ],
)
def test_rare_costs_are_told_from_noise(seconds, count):
    assert count_rare_costs([Slice(1, each, each, True) for each in seconds]) == count


def test_swapping_the_sides_inverts_every_round():
    chance, one, other = random.Random(0), Estimator(), Estimator()
    for _ in range(50):
        base, head = ([1 + chance.expovariate(n) for _ in range(9)] for n in (9, 3))
        assert ratio(one, base, head) * ratio(other, head, base) == pytest.approx(1)
