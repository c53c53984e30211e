"""Segments of a series that stay at one level, and how clearly two of them differ."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

MIN_SEGMENT_POINTS = 5
"""Anything shorter is a spike."""
_STANDARD_ERRORS = 4.25
_FEW_POINTS = 8
"""With this many points, the noise is so poorly known that twice the standard errors are needed."""
_DRIFT = 0.2
"""How far the level of an unchanged machine drifts, as a share of the noise of one point."""
_BURST_CHANCE = 1e-14
_UNCLIPPED_SHARE = 0.9
_CLIP_IN_JITTERS = 3
_MIN_NOISE = 1e-3


class Segment(NamedTuple):
    """Consecutive points at one level, with robust statistics of them."""

    points: Array
    """On a logarithmic scale."""
    median: float
    centre: float
    """The mean. This and the fields below are computed with outliers clipped."""
    variance: float
    covariance: float
    """The covariance of each point with the next."""


def segment_of(points: Array) -> Segment:
    typical = median(points)
    limit = _CLIP_IN_JITTERS * jitter(points)
    rest = _winsorized(points - typical).clip(-limit, limit)
    shift = float(rest.sum()) / len(rest)
    rest -= shift
    squares, products = float(rest @ rest), float(rest[1:] @ rest[:-1])
    degrees_of_freedom = len(rest) - 1
    return Segment(
        points,
        typical,
        typical + shift,
        squares / degrees_of_freedom,
        products / degrees_of_freedom,
    )


def separation(old: Segment, new: Segment) -> float:
    """The distance between two segments' levels, where 1 is just enough to rule out noise."""
    if not (_lasts(old, new) and _lasts(new, old)):
        return 0
    size = len(old.points) + len(new.points)
    variance = sum(len(each.points) * each.variance for each in (old, new)) / size
    variance = max(variance, _MIN_NOISE**2)
    autocorrelation = (
        sum(len(each.points) * each.covariance for each in (old, new)) / size / variance
    )
    # Correlated points count for less. Short segments understate the correlation, so correct it.
    autocorrelation = min(max(autocorrelation + 2 * (1 + 3 * autocorrelation) / size, 0), 0.9)
    inflation = (1 + autocorrelation) / (1 - autocorrelation)
    error = sum(
        max(each.variance, variance) * (min(inflation / len(each.points), 1) + _DRIFT**2)
        for each in (old, new)
    )
    needed = _STANDARD_ERRORS * (1 + _FEW_POINTS / size) * math.sqrt(error)
    return abs(new.centre - old.centre) / needed


def is_burst(segment: Segment, neighbour: Segment) -> bool:
    """Whether a segment could be a run of its neighbour's outliers, given how common they are."""
    as_far = (neighbour.points - segment.median) * (segment.median - neighbour.median) >= 0
    share = int(np.count_nonzero(as_far)) / len(as_far)
    return share ** len(segment.points) > _BURST_CHANCE


def best_split(old: Segment, new: Segment) -> int:
    """How many of the two segments' points most likely belong to the old one.

    The likelihood is Student's t, which gives an outlier little weight.
    """
    points = np.concatenate([old.points, new.points])

    def cost_of(segment: Segment) -> Array:
        uncertainty = (old.variance + new.variance) / len(segment.points) + _MIN_NOISE**2
        variance = segment.variance + uncertainty
        distance: Array = np.log1p((points - segment.centre) ** 2 / (4 * variance))
        return 5 * distance + math.log(variance)

    cost = np.cumsum(cost_of(old) - cost_of(new))
    return MIN_SEGMENT_POINTS + int(cost[MIN_SEGMENT_POINTS - 1 : -MIN_SEGMENT_POINTS].argmin())


def jitter(points: Array) -> float:
    """The noise from one point to the next, which a step or a spike hardly affects."""
    moves = _winsorized(points[1:] - points[:-1])
    return max(math.sqrt(moves @ moves / len(moves) / 2), _MIN_NOISE)


def median(values: Array) -> float:
    """The median. It is several times faster than NumPy's on a short array, and cannot overflow."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)


def _lasts(segment: Segment, neighbour: Segment) -> bool:
    """Whether enough of a segment's points are nearer to its own level than to its neighbour's."""
    nearer = np.abs(segment.points - segment.centre) < np.abs(segment.points - neighbour.centre)
    return int(np.count_nonzero(nearer)) >= MIN_SEGMENT_POINTS


def _winsorized(deviations: Array) -> Array:
    """The deviations, with the largest tenth clipped."""
    limit = np.sort(np.abs(deviations))[int(_UNCLIPPED_SHARE * (len(deviations) - 1))]
    tamed: Array = deviations.clip(-limit, limit)
    return tamed
