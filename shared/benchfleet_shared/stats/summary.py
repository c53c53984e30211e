"""One value for a process, from its harness's inner iterations."""

import math
from collections.abc import Sequence
from typing import Protocol

from benchfleet_shared.model.policy import Summary
from benchfleet_shared.model.samples import Better


class Reported(Protocol):
    """What a harness says of one metric in one process."""

    @property
    def value(self) -> float | None: ...
    @property
    def samples(self) -> Sequence[float]: ...
    @property
    def best(self) -> float | None: ...
    @property
    def mean(self) -> float | None: ...
    @property
    def better(self) -> Better | None: ...


def round_value(measured: Reported, summary: Summary) -> float:
    """The value that one round contributes; NaN if the benchmark failed."""
    stated = {Summary.BEST: measured.best, Summary.MEAN: measured.mean}.get(summary)
    if stated is not None:
        return stated
    if measured.samples:
        return summarise(measured.samples, measured.better, summary)
    return math.nan if measured.value is None else measured.value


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
