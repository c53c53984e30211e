"""When to stop measuring. Only the bets may end a run early, as only they allow repeated tests."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.samples import Sample
from benchfleet_shared.model.verdicts import Comparison, StopReason
from benchfleet_shared.stats.arrays import Flags, Floats, median
from benchfleet_shared.stats.betting import Bets
from benchfleet_shared.stats.comparison import compare_table
from benchfleet_shared.stats.evidence import ROUNDING, Evidence, evidence_of, status_of
from benchfleet_shared.stats.intervals import AlphaBudget, count_pairs
from benchfleet_shared.stats.likely_changes import TimeChange, likely_changes
from benchfleet_shared.stats.outliers import slow_outliers
from benchfleet_shared.stats.table import SampleTable, by_round

_SUSPECT_LEAD = 1.7
"""In standard deviations of a fair coin: three rounds of three, or six of seven."""


class Experiment:
    """The stopping rule, fed a round at a time."""

    def __init__(self, policy: Policy) -> None:
        self._table = SampleTable(policy)
        self._unsettled = np.zeros(0, dtype=bool)
        self._has_ratio = np.zeros(0, dtype=bool)
        self._settled = False

    def add_round(self, samples: Sequence[Sample]) -> None:
        self._table.add_round(samples)
        progress = _progress(self._table)
        self._unsettled = progress.unsettled[:, -1]
        self._has_ratio = progress.has_ratio[:, -1]
        self._settled = bool(progress.may_stop[-1])

    def open_benchmarks(self) -> frozenset[str]:
        """The benchmarks with a judged metric that needs more rounds. A settled one may reopen."""
        return self._benchmarks(self._unsettled)

    def suspects(self) -> frozenset[str]:
        """The open benchmarks whose rounds so far nearly all show a change past the threshold."""
        if not self._unsettled.any():
            return frozenset()
        evidence = evidence_of(self._table, self._has_ratio)
        lead = np.abs(np.nansum(np.sign(evidence.changes), axis=-1))
        one_sided = lead >= _SUSPECT_LEAD * np.sqrt(count_pairs(evidence.changes))
        large = np.abs(median(evidence.changes)) >= evidence.threshold
        return self._benchmarks(self._unsettled & one_sided & large)

    def likely_changes(self) -> list[TimeChange]:
        return likely_changes(self._table)

    def stop_reason(self) -> StopReason | None:
        if self._settled:
            return StopReason.SETTLED
        if self._table.rounds >= self._table.policy.max_rounds:
            return StopReason.MAX_ROUNDS
        return None

    def _benchmarks(self, rows: Flags) -> frozenset[str]:
        return frozenset(self._table.rows[index].benchmark for index in np.flatnonzero(rows))


def replay(samples: Iterable[Sample], policy: Policy) -> tuple[Comparison, StopReason]:
    """The verdicts of a run that got these samples round by round and stopped when it could."""
    rounds = by_round(samples)[: policy.max_rounds]
    table = SampleTable.of(rounds, policy)
    may_stop = _progress(table).may_stop
    if not may_stop.any():
        spent = len(rounds) == policy.max_rounds
        return compare_table(table), StopReason.MAX_ROUNDS if spent else StopReason.NO_MORE_SAMPLES
    if (needed := may_stop.argmax() + 1) < len(rounds):
        table = SampleTable.of(rounds[:needed], policy)
    return compare_table(table), StopReason.SETTLED


class _Progress(NamedTuple):
    """After each round: which rows are unsettled, which have a ratio, and whether to stop."""

    unsettled: Flags
    has_ratio: Flags
    may_stop: Flags


def _progress(table: SampleTable) -> _Progress:
    policy = table.policy
    enough = np.arange(1, table.rounds + 1) >= policy.min_rounds
    if not table.rows:
        no_rows = np.zeros((0, table.rounds), dtype=bool)
        return _Progress(no_rows, no_rows, enough)

    status = status_of(table)
    budget = AlphaBudget.shared(policy.false_alarm_rate, rows=1)
    sharing = status.noisy.sum(axis=0)
    unsettled = status.noisy.copy()
    # A row that meets a zero moves from ratios to differences, so it may need both passes.
    for has_ratio in (True, False):
        concerned = status.noisy & (status.positive == has_ratio)
        if (rows := concerned.any(axis=-1)).any():
            evidence = evidence_of(table, np.full(len(rows), has_ratio))[rows]
            settled = _settled(
                evidence,
                budget.wealth_threshold * sharing,
                budget.outlier_wealth_threshold * sharing,
            )
            unsettled[rows] &= ~(concerned[rows] & enough & settled)

    first_rounds = [row.first_round for row in table.rows if row.judgeable and not row.exact]
    timed = np.arange(table.rounds) >= min(first_rounds, default=table.rounds)
    all_exact = status.exact.any(axis=0) & ~timed
    return _Progress(unsettled, status.positive, ~unsettled.any(axis=0) & (enough | all_exact))


def _settled(
    evidence: Evidence, wealth_threshold: Floats, outlier_wealth_threshold: Floats
) -> Flags:
    """`Estimates.conclusive` after each round, without the cost of finding the intervals."""
    up = Bets.on(evidence)
    down = -up
    threshold, limit = evidence.threshold, evidence.fail_above
    zero = np.full_like(threshold, ROUNDING)
    worse = up.proves(zero, wealth_threshold) & up.estimate_reaches(threshold)
    better = down.proves(zero, wealth_threshold) & down.estimate_reaches(threshold)
    within = up.proves(-threshold, wealth_threshold) & down.proves(-threshold, wealth_threshold)
    slow, fast = (slow_outliers(each, outlier_wealth_threshold) for each in (evidence, -evidence))
    by_outliers = (slow.proven & ~worse) | (fast.proven & ~better)
    if (limited := limit > threshold + 3 * ROUNDING).any() and worse.any():
        worse &= (
            ~limited[:, None]
            | up.proves(limit, wealth_threshold)
            | down.proves(-limit, wealth_threshold)
        )
    worse &= ~fast.suspected
    better &= ~slow.suspected
    within &= ~(slow.suspected | fast.suspected)
    settled: Flags = worse | better | within | by_outliers
    return settled
