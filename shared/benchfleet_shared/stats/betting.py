"""The distribution-free test: bet, round by round, that the change is at least a null value.

If the true change is below the null, the random order of the sides makes that bet no better than
fair, whatever the noise. By Ville's inequality, wealth that starts at 1 then reaches
`wealth_threshold` with a chance of at most 1 / `wealth_threshold`, so a run may check after every
round. The highest null that is rejected is the low end of a confidence sequence. The high end is
found in the same way with the signs reversed.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np

from benchfleet_shared.stats.arrays import Flags, Floats, pick
from benchfleet_shared.stats.evidence import Evidence
from benchfleet_shared.stats.weights import weights_of


class _Strategy(NamedTuple):
    share: float
    """Its share of the starting wealth."""
    stake: float
    """The part of its wealth that it bets on a round."""
    weighted: bool


# Bold stakes settle a clear change in few rounds; cautious ones find a faint one in many.
_STRATEGIES = (
    _Strategy(share=0.30, stake=0.98, weighted=False),
    _Strategy(share=0.15, stake=0.60, weighted=False),
    _Strategy(share=0.25, stake=0.90, weighted=True),
    _Strategy(share=0.25, stake=0.50, weighted=True),
    _Strategy(share=0.05, stake=0.20, weighted=True),
)
_SHARES = np.array([[strategy.share] for strategy in _STRATEGIES])
_TIE = 1e-9


@lru_cache
def fewest_rounds(wealth_threshold: float) -> int:
    """The fewest rounds in which winning every bet reaches `wealth_threshold`."""
    return next(
        rounds
        for rounds in count(1)
        if math.fsum(s.share * (1 + s.stake) ** rounds for s in _STRATEGIES) >= wealth_threshold
    )


@dataclass(frozen=True)
class Bets:
    """The stakes of every strategy on each row and round, from which intervals follow."""

    changes: Floats
    weights: Floats
    stakes: Floats
    """Indexed by strategy, row and round."""

    @classmethod
    def on(cls, evidence: Evidence) -> "Bets":
        weights = weights_of(evidence)
        present = ~np.isnan(evidence.changes)
        stakes = [s.stake * (weights if s.weighted else present) for s in _STRATEGIES]
        return cls(evidence.changes, weights, np.array(stakes))

    def __neg__(self) -> "Bets":
        return Bets(-self.changes, self.weights, self.stakes)

    def estimate(self) -> Floats:
        """Each row's weighted median."""
        order = np.argsort(self.changes, axis=-1)
        ordered = np.take_along_axis(self.changes, order, axis=-1)
        below = np.take_along_axis(self.weights, order, axis=-1).cumsum(axis=-1)
        lead = 2 * below - below[:, -1:]
        first, last = (lead >= -_TIE).argmax(axis=-1), (lead > _TIE).argmax(axis=-1)
        return (pick(ordered, first) + pick(ordered, last)) / 2

    def estimate_reaches(self, nulls: Floats) -> Flags:
        """After each round, whether the estimate is at least the row's null."""
        return self._leans(self._outcomes(nulls))

    def proves(self, nulls: Floats, wealth_threshold: Floats | float) -> Flags:
        """After each round, whether the interval lies at or above the row's null."""
        outcomes = self._outcomes(nulls)
        peak = np.fmax.accumulate(self._wealth(outcomes), axis=-1)
        # Later rounds may contradict early ones, and an interval must still hold its estimate.
        return (peak >= wealth_threshold) & self._leans(outcomes)

    def lower_bound(self, wealth_threshold: float) -> Floats:
        """Each row's highest null that the rounds reject, or -inf.

        Wealth falls as the null rises, and moves only where the null crosses a change. So a binary
        search of the sorted changes finds the bound exactly.
        """
        ordered = np.sort(self.changes, axis=-1)
        proven = np.full(len(ordered), -1)
        refused = (~np.isnan(ordered)).sum(axis=-1)
        while (searching := refused - proven > 1).any():
            middle = (proven + refused) // 2
            holds = self.proves(pick(ordered, middle), wealth_threshold)[:, -1]
            proven = np.where(searching & holds, middle, proven)
            refused = np.where(searching & ~holds, middle, refused)
        return np.where(proven >= 0, pick(ordered, proven), -np.inf)

    def _outcomes(self, nulls: Floats) -> Floats:
        return np.where(self.changes >= nulls[:, None], 1.0, -1.0)

    def _leans(self, outcomes: Floats) -> Flags:
        return (self.weights * outcomes).cumsum(axis=-1) > _TIE

    def _wealth(self, outcomes: Floats) -> Floats:
        wealth = self.stakes * outcomes
        wealth += 1
        wealth[:, :, 0] *= _SHARES
        with np.errstate(over="ignore"):  # Infinite wealth has reached any threshold.
            total: Floats = wealth.cumprod(axis=-1, out=wealth).sum(axis=0)
        return total
