"""Stretches of a series at one level, and how far two of them stand apart."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

SHORTEST_LEVEL = 5
"""In points; anything shorter is a spike."""
_STANDARD_ERRORS = 4.25
_FEW_POINTS = 8
"""With this many, the noise is so poorly known that twice the standard errors are needed."""
_WANDER = 0.2
"""How far the level of an unchanged machine strays, as a share of the noise of one point."""
_BURST_CHANCE = 1e-14
_UNTAMED_SHARE = 0.9
_FURTHEST_JITTERS = 3
_LEAST_NOISE = 1e-3


class Segment(NamedTuple):
    points: Array
    """On a logarithmic scale."""
    median: float
    centre: float
    """This and the rest are of the points with their outliers pulled in."""
    variance: float
    covariance: float
    """Of each point with the next."""


def level_of(points: Array) -> Segment:
    typical = median(points)
    limit = _FURTHEST_JITTERS * jitter(points)
    rest = _tamed(points - typical).clip(-limit, limit)
    shift = float(rest.sum()) / len(rest)
    rest -= shift
    squares, products = float(rest @ rest), float(rest[1:] @ rest[:-1])
    freedom = len(rest) - 1
    return Segment(points, typical, typical + shift, squares / freedom, products / freedom)


def separation(old: Segment, new: Segment) -> float:
    """The distance between two levels, where 1 is just enough to rule out noise."""
    if not (_lasts(old, new) and _lasts(new, old)):
        return 0
    size = len(old.points) + len(new.points)
    variance = sum(len(each.points) * each.variance for each in (old, new)) / size
    variance = max(variance, _LEAST_NOISE**2)
    memory = sum(len(each.points) * each.covariance for each in (old, new)) / size / variance
    # Points that follow one another count for less, and short stretches understate how much.
    memory = min(max(memory + 2 * (1 + 3 * memory) / size, 0), 0.9)
    worth_one = (1 + memory) / (1 - memory)
    error = sum(
        max(each.variance, variance) * (min(worth_one / len(each.points), 1) + _WANDER**2)
        for each in (old, new)
    )
    needed = _STANDARD_ERRORS * (1 + _FEW_POINTS / size) * math.sqrt(error)
    return abs(new.centre - old.centre) / needed


def is_burst(level: Segment, beside: Segment) -> bool:
    """Whether the level beside it goes as far often enough to explain so many points in a row."""
    as_far = (beside.points - level.median) * (level.median - beside.median) >= 0
    share = int(np.count_nonzero(as_far)) / len(as_far)
    return share ** len(level.points) > _BURST_CHANCE


def best_split(old: Segment, new: Segment) -> int:
    """How many points are likeliest old, under Student's t, which gives an outlier little say."""
    points = np.concatenate([old.points, new.points])

    def surprise(level: Segment) -> Array:
        doubt = (old.variance + new.variance) / len(level.points) + _LEAST_NOISE**2
        variance = level.variance + doubt
        distance: Array = np.log1p((points - level.centre) ** 2 / (4 * variance))
        return 5 * distance + math.log(variance)

    cost = np.cumsum(surprise(old) - surprise(new))
    return SHORTEST_LEVEL + int(cost[SHORTEST_LEVEL - 1 : -SHORTEST_LEVEL].argmin())


def jitter(points: Array) -> float:
    """The noise from one point to the next, to which a step or a spike adds little."""
    moves = _tamed(points[1:] - points[:-1])
    return max(math.sqrt(moves @ moves / len(moves) / 2), _LEAST_NOISE)


def median(values: Array) -> float:
    """Several times faster than NumPy's on a short array, and it cannot overflow."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)


def _lasts(level: Segment, beside: Segment) -> bool:
    nearer = np.abs(level.points - level.centre) < np.abs(level.points - beside.centre)
    return int(np.count_nonzero(nearer)) >= SHORTEST_LEVEL


def _tamed(deviations: Array) -> Array:
    limit = np.sort(np.abs(deviations))[int(_UNTAMED_SHARE * (len(deviations) - 1))]
    tamed: Array = deviations.clip(-limit, limit)
    return tamed
