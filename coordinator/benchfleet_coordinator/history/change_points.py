"""Finds the lasting changes of level in a series.

ruptures proposes more boundaries than there are. The least convincing one is then dropped, and its
neighbours placed anew, until each that is left stands well clear of the noise beside it.
`python -m benchmarks.steps` shows what a change here, or in `levels`, does.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchfleet_coordinator.history.segments import (
    SHORTEST_LEVEL,
    Array,
    Segment,
    best_split,
    is_burst,
    jitter,
    level_of,
    median,
    separation,
)

_SMALLEST_CHANGE = 0.02
_PENALTY = 1.5


@dataclass(frozen=True)
class ChangePoint:
    index: int
    """Of the first point at the new level."""
    before: float
    after: float
    """Both are medians, as far as the next step on either side."""


def find_change_points(values: Sequence[float], *, exact: bool) -> list[ChangePoint]:
    """`values` are finite. An `exact` series has no noise, so that every change is a step."""
    if exact:
        return [
            ChangePoint(n, old, new)
            for n, (old, new) in enumerate(pairwise(values), 1)
            if old != new
        ]
    if len(values) < 2 * SHORTEST_LEVEL or min(values) == max(values):
        return []
    raw = np.array(values, dtype=np.float64)
    signal = _logarithmic(raw)
    edges = _pruned(raw, signal, _proposed(signal))
    levels = [median(raw[start:end]) for start, end in pairwise(edges)]
    return [ChangePoint(n, *pair) for n, pair in zip(edges[1:-1], pairwise(levels), strict=True)]


def _logarithmic(raw: Array) -> Array:
    """Noise grows with the level, and logarithms even it out. Near zero the scale is linear."""
    logs = np.log(np.abs(raw), where=raw != 0, out=np.full(len(raw), -np.inf))
    sizes = logs[raw != 0]
    knee = np.median(sizes) if raw.min() < 0 else sizes.min() - 3
    signal: Array = np.sign(raw) * np.logaddexp(logs - knee, 0)
    return signal


def _proposed(signal: Array) -> list[int]:
    """Where each level begins, and the last one ends."""
    import ruptures  # It takes over a second to load.

    # A running median removes spikes, and leaves steps where they are.
    width = 2 * SHORTEST_LEVEL - 1
    padded = np.pad(signal, width // 2, mode="median", stat_length=width)
    smooth = np.median(sliding_window_view(padded, width), axis=1) / jitter(signal)
    search = ruptures.KernelCPD("linear", min_size=SHORTEST_LEVEL)
    ends = search.fit_predict(smooth - smooth.mean(), pen=_PENALTY * math.log(len(signal)))
    return [0, *map(int, ends)]


def _pruned(raw: Array, signal: Array, edges: list[int]) -> list[int]:
    @cache
    def level(start: int, end: int) -> Segment:
        return level_of(signal[start:end])

    @cache
    def strength(start: int, at: int, end: int) -> float:
        before, after = median(raw[start:at]), median(raw[at:end])
        if abs(after - before) <= _SMALLEST_CHANGE * min(abs(before), abs(after)):
            return 0
        old, new = level(start, at), level(at, end)
        # Only a level that came and went can be a burst.
        if (start > 0 and is_burst(old, new)) or (end < len(raw) and is_burst(new, old)):
            return 0
        return separation(old, new)

    def place(number: int) -> None:
        if 0 < number < len(edges) - 1:
            start, at, end = edges[number - 1 : number + 2]
            edges[number] = start + best_split(level(start, at), level(at, end))

    for number in range(len(edges)):
        place(number)
    while (strengths := list(map(strength, edges, edges[1:], edges[2:]))) and min(strengths) < 1:
        weakest = 1 + strengths.index(min(strengths))
        del edges[weakest]
        place(weakest - 1)
        place(weakest)
    return edges
