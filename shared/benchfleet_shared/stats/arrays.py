"""The array types of this package. The last axis is rounds; the one before it is rows."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Counts = NDArray[np.intp]


def ever(flags: Flags) -> Flags:
    """True from the first true round on."""
    return np.logical_or.accumulate(flags, axis=-1)


def sum_before(values: Floats | Flags) -> Floats:
    """Each round's total of the rounds before it."""
    totals = np.zeros(values.shape)
    values[..., :-1].cumsum(axis=-1, out=totals[..., 1:])
    return totals


def pick(values: Floats, columns: Counts) -> Floats:
    """One value from each row."""
    return values[np.arange(len(values)), columns]


def median(values: Floats) -> Floats:
    """Each row's median, ignoring NaN. `np.nanmedian` is slower, and warns about an empty row."""
    ordered = np.sort(values, axis=-1)
    count = (~np.isnan(values)).sum(axis=-1)
    return (pick(ordered, (count - 1) // 2) + pick(ordered, count // 2)) / 2
