"""Finds change points: the lasting changes of level in a series, which reports call steps.

A least-squares fit proposes more boundaries than there are. The weakest is then dropped and its
neighbours are moved to their best places, until each that is left stands well clear of the noise.
`python -m benchmarks.steps` shows the effect of a change here or in `segments`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchfleet_coordinator.history.segments import (
    MIN_SEGMENT_POINTS,
    Array,
    Segment,
    best_split,
    is_burst,
    jitter,
    median,
    segment_of,
    separation,
)

_SMALLEST_CHANGE = 0.02
_PENALTY = 1.5


@dataclass(frozen=True)
class ChangePoint:
    """A lasting change of level in a series."""

    index: int
    """The index of the first point at the new level."""
    before: float
    after: float
    """`before` and `after` are the medians of the segments on either side."""


def find_change_points(values: Sequence[float], *, exact: bool) -> list[ChangePoint]:
    """The change points of finite values. In an `exact` series, every change is one."""
    if exact:
        return [
            ChangePoint(n, old, new)
            for n, (old, new) in enumerate(pairwise(values), 1)
            if old != new
        ]
    if len(values) < 2 * MIN_SEGMENT_POINTS or min(values) == max(values):
        return []
    raw = np.array(values, dtype=np.float64)
    signal = _logarithmic(raw)
    edges = _pruned(raw, signal, _proposed(signal))
    medians = [median(raw[start:end]) for start, end in pairwise(edges)]
    return [ChangePoint(n, *pair) for n, pair in zip(edges[1:-1], pairwise(medians), strict=True)]


def _logarithmic(raw: Array) -> Array:
    """The values on a log scale, which evens out noise that grows with the level.

    Near zero the scale is linear.
    """
    logs = np.log(np.abs(raw), where=raw != 0, out=np.full(len(raw), -np.inf))
    sizes = logs[raw != 0]
    knee = np.median(sizes) if raw.min() < 0 else sizes.min() - 3
    signal: Array = np.sign(raw) * np.logaddexp(logs - knee, 0)
    return signal


def _proposed(signal: Array) -> list[int]:
    """Candidate boundaries: where each segment begins, and where the last one ends."""
    # A running median removes spikes, and leaves steps where they are.
    width = 2 * MIN_SEGMENT_POINTS - 1
    padded = np.pad(signal, width // 2, mode="median", stat_length=width)
    smooth = np.median(sliding_window_view(padded, width), axis=1) / jitter(signal)
    return best_partition(smooth - smooth.mean(), _PENALTY * math.log(len(signal)))


def best_partition(values: Array, penalty: float) -> list[int]:
    """The boundaries with the least squared error, counting `penalty` for each segment.

    This is optimal partitioning (Jackson et al., 2005). Its time is quadratic in the length.
    """
    sums = np.concatenate([[0], values.cumsum()])
    # For each prefix: its least cost, less its sum of squares, and where its last segment starts.
    costs, starts = np.full(len(sums), np.inf), np.zeros(len(sums), dtype=int)
    costs[0] = 0
    # Prefixes that differ by less than a segment cannot build on each other, so they go together.
    for first in range(MIN_SEGMENT_POINTS, len(sums), MIN_SEGMENT_POINTS):
        ends = np.arange(first, min(first + MIN_SEGMENT_POINTS, len(sums)))
        lengths = ends[:, None] - np.arange(first, dtype=np.float64)
        choices = costs[:first] - (sums[ends, None] - sums[:first]) ** 2 / lengths
        choices[lengths < MIN_SEGMENT_POINTS] = np.inf
        costs[ends], starts[ends] = choices.min(axis=1) + penalty, choices.argmin(axis=1)
    edges = [len(values)]
    while edges[-1]:
        edges.append(int(starts[edges[-1]]))
    return edges[::-1]


def _pruned(raw: Array, signal: Array, edges: list[int]) -> list[int]:
    """The boundaries that are left after dropping, weakest first, those that noise explains."""

    @cache
    def segment(start: int, end: int) -> Segment:
        return segment_of(signal[start:end])

    @cache
    def strength(start: int, at: int, end: int) -> float:
        before, after = median(raw[start:at]), median(raw[at:end])
        if abs(after - before) <= _SMALLEST_CHANGE * min(abs(before), abs(after)):
            return 0
        old, new = segment(start, at), segment(at, end)
        # Only a segment with neighbours on both sides can be a burst.
        if (start > 0 and is_burst(old, new)) or (end < len(raw) and is_burst(new, old)):
            return 0
        return separation(old, new)

    def move_to_best_split(number: int) -> None:
        if 0 < number < len(edges) - 1:
            start, at, end = edges[number - 1 : number + 2]
            edges[number] = start + best_split(segment(start, at), segment(at, end))

    for number in range(len(edges)):
        move_to_best_split(number)
    while (strengths := list(map(strength, edges, edges[1:], edges[2:]))) and min(strengths) < 1:
        weakest = 1 + strengths.index(min(strengths))
        del edges[weakest]
        move_to_best_split(weakest - 1)
        move_to_best_split(weakest)
    return edges
