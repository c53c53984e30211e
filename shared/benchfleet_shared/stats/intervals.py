"""One false-alarm budget, spent on the bets and on a single Student-t look when a run ends."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchfleet_shared.stats.arrays import Counts, Flags, Floats
from benchfleet_shared.stats.betting import Bets, fewest_rounds
from benchfleet_shared.stats.evidence import ROUNDING, Evidence
from benchfleet_shared.stats.order import KEPT_OPENINGS, OPENING_ROUNDS

FEWEST_PAIRS = OPENING_ROUNDS
_BETTING_SHARE = 0.8
_PEAK_GAP_IN_SPREADS = 2.5
"""Two peaks lie about 1.4 of a row's spreads apart; the rest is for error in so few rounds."""


@dataclass(frozen=True)
class Budget:
    """One row's chance of a false alarm in one direction."""

    rate: float

    @classmethod
    def shared(cls, false_alarm_rate: float, rows: int) -> "Budget":
        return cls(false_alarm_rate * KEPT_OPENINGS / (2 * max(rows, 1)))

    @property
    def goal(self) -> float:
        """The wealth at which a bet counts as proof."""
        return 1 / (_BETTING_SHARE * self.rate)

    def last_look(self, pairs: Counts) -> Floats:
        """What is left for Student's t: all of it, where the bets had no chance to spend any."""
        return self.rate * np.where(pairs < fewest_rounds(self.goal), 1, 1 - _BETTING_SHARE)


class Estimates(NamedTuple):
    """Of each row's change in cost. Bounds are infinite where the rounds are too few."""

    centre: Floats
    low: Floats
    high: Floats

    def worse(self, threshold: Floats) -> Flags:
        return (self.low >= ROUNDING) & (self.centre >= threshold)

    def better(self, threshold: Floats) -> Flags:
        return (self.high <= -ROUNDING) & (self.centre <= -threshold)

    def within(self, threshold: Floats) -> Flags:
        return (self.low >= -threshold) & (self.high <= threshold)

    def conclusive(self, threshold: Floats) -> Flags:
        return self.worse(threshold) | self.better(threshold) | self.within(threshold)


def infer(evidence: Evidence, budget: Budget, least_spread: Floats) -> tuple[Estimates, Flags]:
    """Each row's estimate and interval, and whether they assume near-normal noise."""
    free = distribution_free(evidence, budget)
    undecided = ~free.conclusive(evidence.threshold)
    if not (undecided & (count_pairs(evidence.changes) >= FEWEST_PAIRS)).any():
        return free, np.zeros_like(undecided)
    normal = near_normal(evidence.changes, budget, least_spread)
    narrower = normal.high - normal.low < free.high - free.low
    chosen = undecided & (normal.conclusive(evidence.threshold) | narrower)
    return Estimates(*np.where(chosen, normal, free)), chosen


def distribution_free(evidence: Evidence, budget: Budget) -> Estimates:
    bets = Bets.on(evidence)
    return Estimates(
        bets.estimate(), bets.lower_bound(budget.goal), -(-bets).lower_bound(budget.goal)
    )


def near_normal(changes: Floats, budget: Budget, least_spread: Floats) -> Estimates:
    """Student's interval; `least_spread` holds where the rounds are too few for the bets."""
    from scipy.special import stdtrit  # Slow to import, and most runs settle without it.

    pairs = count_pairs(changes)
    spread = spread_of(changes)
    spread = np.where(pairs < fewest_rounds(budget.goal), np.fmax(spread, least_spread), spread)
    usable = np.maximum(pairs, FEWEST_PAIRS)
    reach = -stdtrit(usable - 1, budget.last_look(pairs)) * spread / np.sqrt(usable)
    reach = np.where(pairs >= FEWEST_PAIRS, reach, np.inf)
    mean = _mean(changes)
    return Estimates(mean, mean - reach, mean + reach)


def least_spreads(evidence: Evidence, peers: Flags, false_alarm_rate: float) -> Floats:
    """The least spread to believe of each of `peers` after few rounds, going by the others.

    Noise with two peaks can put base on one and head on the other in every round. That looks like
    a large and very steady change, and only the row's neighbours show how noisy it really is.
    """
    pairs = count_pairs(evidence.changes)
    peers = peers & (pairs >= FEWEST_PAIRS)
    if not peers.any():
        return np.zeros(len(peers))
    spreads = np.sort(spread_of(evidence.changes[peers]))
    least = np.full(len(peers), np.median(spreads))

    # The budget can stand only so many two-peaked rows. If the suite has more rows than that
    # whose noise could have made a change, the change may be one of them in disguise.
    disguise_chance = 2 * 0.25 ** min(int(np.median(pairs[peers])), 30)
    if (affordable := int(false_alarm_rate / disguise_chance)) < len(spreads):
        wild, size = spreads[~affordable], np.abs(_mean(evidence.changes))
        suspect = (size >= evidence.threshold) & (size <= _PEAK_GAP_IN_SPREADS * wild)
        least[suspect] = np.maximum(least[suspect], wild)
    return np.where(peers, least, 0.0)


def count_pairs(changes: Floats) -> Counts:
    pairs: Counts = (~np.isnan(changes)).sum(axis=-1)
    return pairs


def spread_of(changes: Floats) -> Floats:
    """Each row's standard deviation; zero for fewer than two pairs."""
    squares = np.nansum((changes - _mean(changes)[:, None]) ** 2, axis=-1)
    spread: Floats = np.sqrt(squares / np.maximum(count_pairs(changes) - 1, 1))
    return spread


def _mean(changes: Floats) -> Floats:
    mean: Floats = np.nansum(changes, axis=-1) / np.maximum(count_pairs(changes), 1)
    return mean
