"""Finds the change points of a series of any length, one window at a time.

A search takes time by the square of its points. In windows, the time grows only linearly, and a
new point means searching the last window alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from benchfleet_coordinator.history.change_points import ChangePoint, find_change_points

WINDOW_POINTS = 2000
_MARGIN_POINTS = 200
"""A step this near to the end of a window is left to the next, which sees more of its level."""


class Search(NamedTuple):
    """The change points of some values."""

    change_points: list[ChangePoint]
    last_window: int
    """Where the last window starts. More values change no change point up to that index."""


def search(values: Sequence[float], *, exact: bool) -> Search:
    found: list[ChangePoint] = []
    start = 0
    while True:
        window = values[start : start + WINDOW_POINTS]
        is_last = start + WINDOW_POINTS >= len(values)
        found += [
            replace(each, index=start + each.index)
            for each in find_change_points(window, exact=exact)
            if is_last or each.index < WINDOW_POINTS - _MARGIN_POINTS
        ]
        if is_last:
            return Search(found, start)
        # Starting at the last step, the next window cannot find that step again.
        start = max(start + WINDOW_POINTS - 2 * _MARGIN_POINTS, found[-1].index if found else 0)
