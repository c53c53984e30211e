"""Draws a trend small enough for a table's row, as plain SVG that needs no script."""

from typing import NamedTuple

from benchfleet_shared.v1.history_pb2 import Trend

# A series that moves by less than this share of its level should look flat.
_LEAST_SPAN = 0.2


class Sparkline(NamedTuple):
    """The coordinates of a trend's line and of its steps, in a box of 100 by 100."""

    points: str
    steps: list[float]
    joins: list[float]


def sparkline(trend: Trend) -> Sparkline:
    """Scale a trend of at least two points into the box."""
    values = [point.value for point in trend.points]
    # Halved first, so that values near the largest float do not overflow.
    low, high = min(values) / 2, max(values) / 2
    middle = low + high
    stride = 100 / (len(values) - 1)
    half_span = max(high - low, abs(middle) * _LEAST_SPAN / 2) or 1
    points = (
        f"{index * stride:.1f},{50 - (value - middle) / half_span * 50:.1f}"
        for index, value in enumerate(values)
    )
    steps = [round((step.index - 0.5) * stride, 1) for step in trend.steps]
    joins = [round((join.index - 0.5) * stride, 1) for join in trend.joins]
    return Sparkline(" ".join(points), steps, joins)
