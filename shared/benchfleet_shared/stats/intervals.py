"""Confidence intervals. One false-alarm rate is split between two kinds of bets and a t-test."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchfleet_shared.model.order import KEPT_OPENINGS, OPENING_ROUNDS
from benchfleet_shared.stats.arrays import Counts, Flags, Floats
from benchfleet_shared.stats.betting import Bets, fewest_rounds
from benchfleet_shared.stats.evidence import ROUNDING, Evidence
from benchfleet_shared.stats.outliers import slow_outliers

FEWEST_PAIRS = OPENING_ROUNDS
_BETTING_SHARE, _OUTLIER_SHARE, _LAST_LOOK_SHARE = 0.75, 0.1, 0.15
_PEAK_GAP_IN_STDEVS = 2.5
"""Two peaks lie about 1.4 standard deviations apart; the rest allows for error."""


@dataclass(frozen=True)
class AlphaBudget:
    """One row's allowed chance of a false alarm in one direction."""

    rate: float

    @classmethod
    def shared(cls, false_alarm_rate: float, rows: int) -> "AlphaBudget":
        """Split a run's false-alarm rate evenly over its rows and both directions."""
        return cls(false_alarm_rate * KEPT_OPENINGS / (2 * max(rows, 1)))

    @property
    def wealth_threshold(self) -> float:
        """The wealth at which a bet counts as proof."""
        return 1 / (_BETTING_SHARE * self.rate)

    @property
    def outlier_wealth_threshold(self) -> float:
        """The same for the bets on outliers, which never reach it before the others could."""
        return 1 / (_OUTLIER_SHARE * self.rate)

    def last_look(self, pairs: Counts) -> Floats:
        """The chance left for the final t-test: all of it, if the rounds are too few to bet."""
        return self.rate * np.where(
            pairs < fewest_rounds(self.wealth_threshold), 1, _LAST_LOOK_SHARE
        )


class Estimates(NamedTuple):
    """Each row's change in cost, with its interval. Bounds are infinite with too few rounds."""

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


class Inference(NamedTuple):
    """Each row's estimate and interval, and how they were reached."""

    estimates: Estimates
    near_normal: Flags
    """The interval is Student's, around the mean."""
    by_outliers: Flags
    """The row's outliers show a change that its median does not."""


def infer(evidence: Evidence, budget: AlphaBudget, min_stdev: Floats) -> Inference:
    """Each row's interval: the bets', or Student's where that decides more or outliers matter."""
    free = distribution_free(evidence, budget)
    threshold = evidence.threshold
    enough = count_pairs(evidence.changes) >= FEWEST_PAIRS
    slow, fast = (
        slow_outliers(each, budget.outlier_wealth_threshold) for each in (evidence, -evidence)
    )
    by_outliers = enough & (
        (slow.suspected[:, -1] & ~free.worse(threshold))
        | (fast.suspected[:, -1] & ~free.better(threshold))
    )
    undecided = ~free.conclusive(threshold) & enough
    if not (undecided | by_outliers).any():
        return Inference(free, undecided, by_outliers)
    mean, low, high = near_normal(evidence.changes, budget, min_stdev)
    normal = Estimates(
        mean,
        np.where(slow.proven[:, -1], np.maximum(low, ROUNDING), low),
        np.where(fast.proven[:, -1], np.minimum(high, -ROUNDING), high),
    )
    narrower = normal.high - normal.low < free.high - free.low
    chosen = by_outliers | (undecided & (normal.conclusive(threshold) | narrower))
    # Where most rounds have changed, the outliers only repeat what the median says.
    in_minority = np.abs(free.centre) < np.abs(mean) / 2
    return Inference(Estimates(*np.where(chosen, normal, free)), chosen, by_outliers & in_minority)


def distribution_free(evidence: Evidence, budget: AlphaBudget) -> Estimates:
    bets = Bets.on(evidence)
    return Estimates(
        bets.estimate(),
        bets.lower_bound(budget.wealth_threshold),
        -(-bets).lower_bound(budget.wealth_threshold),
    )


def near_normal(changes: Floats, budget: AlphaBudget, min_stdev: Floats) -> Estimates:
    """Student's interval. `min_stdev` applies where the rounds are too few for the bets."""
    from scipy.special import stdtrit  # Slow to import, and most runs settle without it.

    pairs = count_pairs(changes)
    stdev = stdev_of(changes)
    stdev = np.where(
        pairs < fewest_rounds(budget.wealth_threshold), np.fmax(stdev, min_stdev), stdev
    )
    usable = np.maximum(pairs, FEWEST_PAIRS)
    half_width = -stdtrit(usable - 1, budget.last_look(pairs)) * stdev / np.sqrt(usable)
    half_width = np.where(pairs >= FEWEST_PAIRS, half_width, np.inf)
    mean = _mean(changes)
    return Estimates(mean, mean - half_width, mean + half_width)


def min_stdevs(evidence: Evidence, peers: Flags, false_alarm_rate: float) -> Floats:
    """A floor for the standard deviation of each of `peers`, going by the others.

    After few rounds, noise with two peaks can have put base on one and head on the other every
    time. That looks like a large and very steady change, and only the other rows show how noisy it
    really is.
    """
    pairs = count_pairs(evidence.changes)
    peers = peers & (pairs >= FEWEST_PAIRS)
    if not peers.any():
        return np.zeros(len(peers))
    stdevs = np.sort(stdev_of(evidence.changes[peers]))
    least = np.full(len(peers), np.median(stdevs))

    # The false-alarm rate allows for only so many two-peaked rows. If more rows than that are
    # noisy enough to explain a change, assume that the changed row is as noisy as they are.
    mimic_chance = 2 * 0.25 ** min(int(np.median(pairs[peers])), 30)
    if (affordable := int(false_alarm_rate / mimic_chance)) < len(stdevs):
        peer_stdev = stdevs[-1 - affordable]
        size = np.abs(_mean(evidence.changes))
        suspect = (size >= evidence.threshold) & (size <= _PEAK_GAP_IN_STDEVS * peer_stdev)
        least[suspect] = np.maximum(least[suspect], peer_stdev)
    return np.where(peers, least, 0.0)


def count_pairs(changes: Floats) -> Counts:
    pairs: Counts = (~np.isnan(changes)).sum(axis=-1)
    return pairs


def stdev_of(changes: Floats) -> Floats:
    """Each row's standard deviation; zero for fewer than two pairs."""
    squares = np.nansum((changes - _mean(changes)[:, None]) ** 2, axis=-1)
    stdev: Floats = np.sqrt(squares / np.maximum(count_pairs(changes) - 1, 1))
    return stdev


def _mean(changes: Floats) -> Floats:
    mean: Floats = np.nansum(changes, axis=-1) / np.maximum(count_pairs(changes), 1)
    return mean
