"""The overhead of one variant over another through time."""

import pytest

from benchfleet_coordinator.history import overhead
from tests.support.reports import trend


def test_only_points_that_were_measured_together_count_and_a_join_is_no_step():
    off = trend(levels=[(40, 1)], variant="off")
    on = trend(levels=[(10, 0.8), (10, 1.5), (20, 3)], variant="on")
    on.joins.add(index=20, note="Another machine.")
    off.points[1].value = 0
    del off.points[0]

    [found] = overhead.of_suite([on, off, trend("alone", variant="on")], "off", "on")
    assert (found.series.metric, found.series.unit) == ("time of on over off", "%")
    assert [each.commit for each in found.points] == [each.commit for each in on.points[2:]]
    assert [each.index for each in found.joins] == [18]
    [step] = found.steps
    assert (step.index, step.before, step.after) == pytest.approx((8, -20, 50), rel=0.1)


def test_two_commits_have_no_overhead():
    assert overhead.of_suite([trend()], "", "") == []
