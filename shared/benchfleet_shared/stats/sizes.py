"""From estimates of cost back to the numbers in a report: base, head, change and interval."""

import math
from typing import NamedTuple

import numpy as np

from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.verdicts import Interval
from benchfleet_shared.stats.arrays import Flags, median
from benchfleet_shared.stats.intervals import Estimates
from benchfleet_shared.stats.table import SampleTable


class Sizes(NamedTuple):
    """The numbers of one Finding, in the metric's own direction rather than in cost."""

    base: float | None = None
    head: float | None = None
    change: float | None = None
    interval: Interval | None = None
    difference: float | None = None
    difference_interval: Interval | None = None


def sizes_of(
    table: SampleTable, estimates: Estimates, has_ratio: Flags, steady: Flags
) -> list[Sizes]:
    """Each row's numbers. Base and head are placed so that head / base - 1 is the change.

    Each side's own median would not do: on a machine that drifts, the two can differ by far more
    than the pairs do, and in the other direction.
    """
    higher = np.array([row.better is Better.HIGHER for row in table.rows], dtype=bool)
    shift, low, high = np.where(
        higher, (-estimates.centre, -estimates.high, -estimates.low), estimates
    )
    bases, heads = table.values
    with np.errstate(all="ignore"):  # What overflows is left out of the report.
        factor, offset = np.where(has_ratio, np.exp(shift), 1), np.where(has_ratio, 0, shift)
        base = median(np.hstack([bases, (heads - offset[:, None]) / factor[:, None]]))
        as_measured = steady | np.isnan(shift)
        head = np.where(as_measured, median(heads), base * factor + offset)
        base = np.where(as_measured, median(bases), base)
        change = np.where(has_ratio, head / base - 1, np.nan)
        low, high = np.where(has_ratio, np.expm1([low, high]), [low, high])
        # The estimate may be an end of its interval; rounding must not push it outside.
        centre = np.where(has_ratio, change, head - base)
        columns = base, head, change, np.minimum(low, centre), np.maximum(high, centre)
    return [
        _sizes(ratio, *numbers)
        for ratio, numbers in zip(has_ratio.tolist(), np.transpose(columns).tolist(), strict=True)
    ]


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _sizes(
    has_ratio: bool, base: float, head: float, change: float, low: float, high: float
) -> Sizes:
    interval = Interval(low, high) if math.isfinite(high - low) else None
    return Sizes(
        finite(base),
        finite(head),
        finite(change),
        interval if has_ratio else None,
        finite(head - base),
        None if has_ratio else interval,
    )
