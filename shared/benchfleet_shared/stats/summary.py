"""One value for a process, from its harness's inner iterations."""

import math
from collections.abc import Sequence

from benchfleet_shared.model.policy import Summary
from benchfleet_shared.model.samples import Better


def summarise(values: Sequence[float], better: Better | None, summary: Summary) -> float:
    """Summarise the finite values; NaN if there is none. With no direction, best is the median."""
    finite = sorted(filter(math.isfinite, values))
    if not finite:
        return math.nan
    if summary is Summary.BEST and better is not None:
        return finite[0] if better is Better.LOWER else finite[-1]
    if finite[0] == finite[-1]:
        return finite[0]  # Averaging could round an exact metric.
    if summary is Summary.MEAN:
        return sum(finite) / len(finite)
    middle = len(finite) // 2
    return (finite[middle] + finite[~middle]) / 2
