from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchfleet_coordinator.history.change_points import (
    ChangePoint,
    best_partition,
    find_change_points,
)
from benchfleet_coordinator.history.segments import MIN_SEGMENT_POINTS
from benchmarks.steps import NOISES


def noisy(*levels, noise=0.02):
    """Each level is a value and its number of points."""
    values = np.repeat(*zip(*levels, strict=True))
    return (values * np.exp(noise * np.random.default_rng(0).normal(size=len(values)))).tolist()


def places(values):
    return [step.index for step in find_change_points(values, exact=False)]


def test_a_step_has_its_first_point_and_the_medians_on_both_sides():
    values = noisy((10, 30), (12, 30))
    values[7] = values[45] = 1000

    [step] = find_change_points(values, exact=False)

    assert step == ChangePoint(30, pytest.approx(10, rel=0.02), pytest.approx(12, rel=0.02))


@pytest.mark.parametrize(
    "levels",
    [(1, 1.2, 1), (1e-9, 1e-3, 1.3e-3, 1e6), (-10, -12, 5), (5, 0, 5), (1e-300, 1e308 / 2)],
    ids=str,
)
@pytest.mark.parametrize("noise", [0, 0.02])
def test_steps_are_found_at_any_scale(levels, noise):
    values = noisy(*((level, 20) for level in levels), noise=noise)
    assert places(values) == list(range(20, len(values), 20))


def test_a_step_is_found_in_noise_around_zero():
    values = np.random.default_rng(0).normal(size=60) + np.repeat([0, 8], 30)
    assert places(values.tolist()) == [30]


def test_a_step_is_raised_once_five_points_hold_it():
    assert places(noisy((1, 40), (1.5, 4))) == []
    assert places(noisy((1, 40), (1.5, 5))) == [40]


@pytest.mark.parametrize("width", [1, 2, 3, 4])
@pytest.mark.parametrize("start", [0, 1, 15, 35])
def test_a_spike_is_no_step(start, width):
    assert places(noisy((1, start), (3, width), (1, 36 - start))) == []


def test_a_burst_is_no_step_in_a_series_that_often_goes_there():
    calm = [(1, 8), (2, 1)] * 6
    assert places(noisy(*calm, (1, 8), (2, 6), *calm)) == []
    assert places(noisy((1, 62), (2, 6), (1, 54))) == [62, 68]


def test_a_change_under_two_percent_is_not_raised():
    assert places(noisy((100, 50), (101.5, 50), noise=0.0005)) == []
    assert places(noisy((100, 50), (102.5, 50), noise=0.0005)) == [50]


@pytest.mark.parametrize("kind", NOISES)
def test_noise_alone_is_nearly_always_quiet(kind):
    random = np.random.default_rng(0)
    series = [np.exp(0.05 * NOISES[kind](random, n)) for n in (15, 60, 400) * 20]
    assert sum(bool(places(each.tolist())) for each in series) <= 3


@pytest.mark.parametrize("values", [[], [1.0], [1.0, 9.0], [0.0] * 50, [-3.0] * 50])
def test_a_short_or_constant_series_has_no_step(values):
    assert places(values) == []


def test_every_change_of_an_exact_series_is_a_step():
    steps = find_change_points([1000, 1000, 1001, 1000, 0], exact=True)
    assert steps == [
        ChangePoint(2, 1000, 1001),
        ChangePoint(3, 1001, 1000),
        ChangePoint(4, 1000, 0),
    ]


@pytest.mark.filterwarnings("error")
@settings(deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.floats(allow_nan=False, allow_infinity=False), st.integers(1, 9))))
def test_any_finite_series_gives_ordered_steps_between_finite_levels(runs):
    values = [value for value, count in runs for _ in range(count)]
    steps = find_change_points(values, exact=False)
    assert [step.index for step in steps] == sorted({step.index for step in steps})
    assert all(np.isfinite([step.before, step.after]).all() for step in steps)
    assert all(0 < step.index < len(values) and step.before != step.after for step in steps)


@pytest.mark.parametrize("length", range(5, 24))
def test_no_other_partition_costs_less_than_the_one_found(length):
    values, penalty = np.random.default_rng(length).normal(size=length).cumsum(), 1.5

    def cost(edges):
        return sum(values[a:b].var() * (b - a) + penalty for a, b in pairwise(edges))

    every = ([0, *cuts, length] for n in range(4) for cuts in combinations(range(length), n))
    allowed = (each for each in every if min(np.diff(each)) >= MIN_SEGMENT_POINTS)
    assert best_partition(values, penalty) == min(allowed, key=cost)
