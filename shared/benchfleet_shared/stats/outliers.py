"""The test for a change that shows in only some runs, and so leaves the median where it was.

It bets only on outliers: rounds in which one side took much longer than the other. The coin flip
does not change how far apart a round's sides are, so if the builds are equal, an outlier is as
likely to be base's as head's, and these bets are fair too.
"""

import math
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np

from benchfleet_shared.stats.arrays import Flags, Floats
from benchfleet_shared.stats.evidence import Evidence

SMALLEST_OUTLIER = 0.1
"""The least gap that makes a round an outlier, as a fraction of the faster side's cost."""


class _Strategy(NamedTuple):
    share: float
    stake: float
    gap: float
    """It bets on the rounds whose sides are at least this far apart."""


# On a noisy machine, gaps of 10% are common and only larger ones say anything.
_STRATEGIES = tuple(
    _Strategy(share, stake, math.log1p(gap))
    for gap in (SMALLEST_OUTLIER, 0.4)
    for share, stake in ((0.35, 0.95), (0.15, 0.6))
)
_ROUNDS_PER_WEALTH = 6
"""Wealth above rounds / this is a suspicion. Equal builds raise one in at most 6 / rounds of runs.
"""
_ONE_SIDED_95 = 1.645


class Outliers(NamedTuple):
    """After each round, whether each row's outliers show a slowdown past its threshold."""

    proven: Flags
    suspected: Flags
    """A slowdown is likely, proven or not. This keeps the row from any other verdict."""


def slow_outliers(evidence: Evidence, wealth_threshold: Floats | float) -> Outliers:
    """Test for slowdowns that show only in outliers. For speed-ups, pass `-evidence`."""
    present = ~np.isnan(evidence.changes) & evidence.has_ratio[:, None]
    changes = np.where(present, evidence.changes, 0)
    pairs = present.cumsum(axis=-1)
    large_on_average = changes.cumsum(axis=-1) >= pairs.clip(1) * evidence.threshold[:, None]
    signs = np.sign(changes)
    gaps = np.abs(changes)
    wealth = np.zeros(changes.shape)
    with np.errstate(over="ignore"):  # Infinite wealth has reached any threshold.
        for each in _STRATEGIES:
            wealth += each.share * (1 + each.stake * signs * (gaps >= each.gap)).cumprod(axis=-1)
    proven = large_on_average & (np.maximum.accumulate(wealth, axis=-1) >= wealth_threshold)
    lead = wealth > np.maximum(pairs / _ROUNDS_PER_WEALTH, 1.01)
    return Outliers(proven, proven | (large_on_average & lead))


@lru_cache(maxsize=1024)
def detectable_share(pairs: int, threshold: float) -> float:
    """The least share of runs that, by taking twice as long, would prevent `unchanged`.

    That holds 19 times in 20, by the Poisson bound on a count of such runs.
    """
    outliers = next(
        number
        for number in count(max(math.ceil(pairs * threshold / math.log(2)), 1))
        if sum(s.share * (1 + s.stake) ** min(number, 99) for s in _STRATEGIES)
        > pairs / _ROUNDS_PER_WEALTH
    )
    return -math.expm1(-((math.sqrt(outliers) + _ONE_SIDED_95 / 2) ** 2) / pairs)


def count_outliers(changes: Floats) -> tuple[int, int]:
    """In how many of one row's rounds head was much slower, and in how many base was."""
    gap = math.log1p(SMALLEST_OUTLIER)
    return int((changes >= gap).sum()), int((changes <= -gap).sum())
