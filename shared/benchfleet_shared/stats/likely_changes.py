"""The times that probably changed. An agent has no verdicts, and profiles these instead."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from benchfleet_shared.model.units import OPS_PER_SECOND
from benchfleet_shared.stats.arrays import Floats
from benchfleet_shared.stats.evidence import evidence_of, status_of
from benchfleet_shared.stats.table import SampleTable

_FALSE_ALARM_RATE = 0.05
_SHARE_OF_THRESHOLD = 0.8
"""Both are looser than a verdict's, so that hardly any row with a verdict is missed."""
_FEWEST_PAIRS = 3


class TimeChange(NamedTuple):
    """A row whose time probably changed. For a rate of operations, it is the time for one."""

    benchmark: str
    metric: str
    base: float
    head: float
    error: float
    """The standard error of the logarithm of head / base."""


def likely_changes(table: SampleTable) -> list[TimeChange]:
    """At most one row of each benchmark, the largest change first."""
    if not table.rows:
        return []
    status = status_of(table)
    noisy = np.flatnonzero(status.noisy[:, -1] & status.positive[:, -1])
    evidence = evidence_of(table, np.ones(len(table.rows), dtype=bool))
    least_z = NormalDist().inv_cdf(1 - _FALSE_ALARM_RATE / 2 / max(len(noisy), 1))
    found: dict[str, TimeChange] = {}
    for index in sorted(noisy, key=lambda each: not table.rows[each].primary):
        row = table.rows[index]
        changes = evidence.changes[index][~np.isnan(evidence.changes[index])]
        is_rate = row.unit == OPS_PER_SECOND
        if len(changes) < _FEWEST_PAIRS or not (is_rate or row.unit == "s"):
            continue
        size = float(np.median(changes))
        is_large = max(abs(size), abs(changes.mean())) >= (
            _SHARE_OF_THRESHOLD * evidence.threshold[index]
        )
        if is_large and _stands_out(changes, least_z):
            level = float(np.nanmedian(table.values[0, index]))
            base = 1 / level if is_rate else level
            # The standard error of a median, from the median absolute deviation.
            error = 1.86 * float(np.median(np.abs(changes - size))) / math.sqrt(len(changes))
            change = TimeChange(row.benchmark, row.metric, base, base * math.exp(size), error)
            found.setdefault(row.benchmark, change)
    return sorted(found.values(), key=lambda each: -abs(math.log(each.head / each.base)))


def _stands_out(changes: Floats, least_z: float) -> bool:
    """Whether the signs, the signed ranks or the mean lie that many standard errors from zero."""
    signs = np.sign(changes)
    ranks = np.abs(changes).argsort().argsort() + 1
    root = math.sqrt(len(changes))
    return bool(
        abs(signs.sum()) >= least_z * root
        or abs(signs @ ranks) >= least_z * np.linalg.norm(ranks)
        or abs(changes.mean()) * root > least_z * changes.std(ddof=1)
    )
