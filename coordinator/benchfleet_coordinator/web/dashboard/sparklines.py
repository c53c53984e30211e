"""A trend in a table's row. It is plain SVG, so that a page of them needs no script."""

from typing import NamedTuple

from benchfleet_shared.v1.history_pb2 import Trend

# A series that moves by less than this share of its level should look flat.
_LEAST_SPAN = 0.2


class Sparkline(NamedTuple):
    """In a box of 100 by 100."""

    points: str
    steps: list[float]


def sparkline(trend: Trend) -> Sparkline:
    """Of two points or more."""
    values = [point.value for point in trend.points]
    # Halved first, or values near the largest float would overflow.
    low, high = min(values) / 2, max(values) / 2
    middle, stride = low + high, 100 / (len(values) - 1)
    reach = max(high - low, abs(middle) * _LEAST_SPAN / 2) or 1
    points = (
        f"{index * stride:.1f},{50 - (value - middle) / reach * 50:.1f}"
        for index, value in enumerate(values)
    )
    steps = [round((step.index - 0.5) * stride, 1) for step in trend.steps]
    return Sparkline(" ".join(points), steps)
