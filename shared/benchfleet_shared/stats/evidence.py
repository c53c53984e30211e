"""Which rows are judged, and what each round says about them.

A round's entries depend on that round and earlier ones alone, so that one pass over a finished
table gives what the agent saw after each round.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from benchfleet_shared.model.samples import Better
from benchfleet_shared.stats.arrays import Flags, Floats, ever, pick
from benchfleet_shared.stats.table import SampleTable

ROUNDING = 1e-12
"""Changes closer than this are equal, so that 100 to 102 reaches a threshold of 2%."""


class RowStatus(NamedTuple):
    """How each row is to be judged, as of each round."""

    exact: Flags
    """Judged, declared exact, and has not varied."""
    noisy: Flags
    """Judged by statistics. These rows share the false-alarm rate."""
    positive: Flags
    """Every value is above zero, so that there is a ratio."""
    steady: Flags
    """Neither side's value has varied."""


@dataclass(frozen=True)
class Evidence:
    """Each round's change in each row, with the limits against which it is judged.

    The values are logarithms for a row that has a ratio, and otherwise in the row's unit.
    """

    changes: Floats
    """Each pair's change in cost, so that more is worse; NaN where a side is missing."""
    levels: Floats
    """Each pair's midpoint, which does not depend on which side ran first."""
    threshold: Floats
    fail_above: Floats
    """NaN for a row that has no such limit."""
    has_ratio: Flags

    def __getitem__(self, rows: Flags | slice) -> "Evidence":
        return Evidence(*(column[rows] for column in vars(self).values()))

    def __neg__(self) -> "Evidence":
        return replace(self, changes=-self.changes)


def status_of(table: SampleTable) -> RowStatus:
    values = table.values
    lowest, highest = np.fmin.accumulate(values, axis=-1), np.fmax.accumulate(values, axis=-1)
    steady = ~_on_either_side(lowest < highest)
    paired = ever(~_on_either_side(np.isnan(values)))
    judged = ~_on_either_side(np.isnan(lowest)) & table.comparable()
    declared_exact = np.array([row.exact for row in table.rows], dtype=bool)
    exact = judged & declared_exact[:, None] & steady & paired
    return RowStatus(exact, judged & ~exact, ~_on_either_side(lowest <= 0), steady)


def evidence_of(table: SampleTable, has_ratio: Flags) -> Evidence:
    values = table.values
    logarithms = np.log(np.where(values > 0, values, np.nan))
    base, head = np.where(has_ratio[:, None], logarithms, values)
    higher = np.array([row.better is Better.HIGHER for row in table.rows], dtype=bool)
    changes = np.where(higher[:, None], base - head, head - base)

    fractions = np.array([(r.rule.threshold, r.rule.fail_above) for r in table.rows], dtype=float).T
    # With no ratio, a percentage is of base's first value, since a bet's null must stay fixed.
    size = np.abs(pick(base, np.isnan(base).argmin(axis=-1)))
    of_size = size * np.where(higher, fractions / (1 + fractions), fractions)
    threshold, fail_above = np.where(has_ratio, np.log1p(fractions), of_size)
    return Evidence(
        changes,
        levels=(base + head) / 2,
        threshold=np.maximum(threshold - ROUNDING, ROUNDING),
        fail_above=fail_above + ROUNDING,
        has_ratio=has_ratio,
    )


def _on_either_side(flags: Flags) -> Flags:
    either: Flags = flags[0] | flags[1]
    return either
