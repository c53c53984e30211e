import math

import pytest

from benchfleet_shared.model.policy import Summary
from benchfleet_shared.model.samples import Better
from benchfleet_shared.stats.summary import summarise


@pytest.mark.parametrize(("better", "best"), [(Better.LOWER, 1), (Better.HIGHER, 9), (None, 2.5)])
def test_the_best_iteration_follows_the_direction(better, best):
    assert summarise([3, math.nan, 1, 9, math.inf, 2], better, Summary.BEST) == best


def test_no_usable_iteration_gives_nan():
    assert math.isnan(summarise([math.inf], Better.LOWER, Summary.MEAN))


def test_the_mean_of_equal_values_is_that_value_exactly():
    assert summarise([0.1] * 3, Better.LOWER, Summary.MEAN) == 0.1
