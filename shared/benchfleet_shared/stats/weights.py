"""How far to trust each pair, learned from the pairs before it.

A shared machine moves between states. Two processes that ran in the same state agree closely; a
pair that straddles two says almost nothing. The pair's level tells these apart, and since the coin
flip does not touch the level, weighting by it cannot favour a side.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from benchfleet_shared.stats.arrays import Flags, Floats, sum_before
from benchfleet_shared.stats.evidence import ROUNDING, Evidence

_BANDS = 8
_BAND_WIDTH = 0.5
"""In standard deviations of the level."""
_USUAL_WEIGHT = 0.5
_PRIOR_PAIRS = 2
"""A band starts out as if it held this many pairs of the row's usual scatter."""


def weights_of(evidence: Evidence) -> Floats:
    """From 0, for a missing pair, to 1: more where pairs of a like level have scattered less."""
    present = ~np.isnan(evidence.changes)
    changes = np.where(present, evidence.changes, 0)
    sum_in_band = _summing_before_within(_bands(evidence.levels, present))

    earlier = sum_before(present)
    mean = sum_before(changes) / np.maximum(earlier, 1)
    # About the band's own centre: a slowdown that always lands in one band must not be muted.
    miss = np.abs(changes - (sum_in_band(changes) + mean) / (sum_in_band(present) + 1))
    scored = present & (earlier > 0) & (miss > ROUNDING)
    # Averaging logarithms keeps one wild pair from condemning its band.
    scatter = np.log(np.where(scored, miss, 1))
    usual = sum_before(scatter) / np.maximum(sum_before(scored), 1)
    in_band = sum_in_band(scored)
    excess = (sum_in_band(scatter) - in_band * usual) / (in_band + _PRIOR_PAIRS)
    weights: Floats = np.minimum(_USUAL_WEIGHT * np.exp(-excess), 1) * present
    return weights


def _bands(levels: Floats, present: Flags) -> NDArray[np.int8]:
    """Where each pair's level lies among the levels so far."""
    levels = np.where(present, levels, 0)
    count = np.maximum(present.cumsum(axis=-1), 1)
    deviations = (levels - levels.cumsum(axis=-1) / count) * present
    stdev = np.sqrt((deviations**2).cumsum(axis=-1) / count) + ROUNDING
    position: Floats = deviations / stdev / _BAND_WIDTH + _BANDS / 2
    return position.clip(0, _BANDS - 1).astype(np.int8)


def _summing_before_within(bands: NDArray[np.int8]) -> Callable[[Floats | Flags], Floats]:
    """A function like `sum_before` that counts only the earlier rounds of the same band."""
    # With each band's rounds side by side, its totals are the row's, less those at its start.
    flat = np.arange(bands.size).reshape(bands.shape)
    order = bands.argsort(axis=-1, kind="stable") + flat[:, :1]
    opens_band = np.diff(bands.take(order), prepend=np.int8(-1)) != 0
    starts = np.maximum.accumulate(flat * opens_band, axis=-1)
    back = np.empty_like(order)
    back.put(order, flat)

    def sum_within(values: Floats | Flags) -> Floats:
        totals = sum_before(values.take(order))
        return (totals - totals.take(starts)).take(back)

    return sum_within
