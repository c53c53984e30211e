"""Predicts what size of change a run could detect, from a commit measured against itself.

No formula fits every kind of noise. So the measured pairs are resampled, with random signs, into
simulated runs that go through the same statistics as a real one.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.samples import Sample
from benchfleet_shared.stats.arrays import Floats, median
from benchfleet_shared.stats.betting import Bets
from benchfleet_shared.stats.evidence import Evidence, evidence_of, status_of
from benchfleet_shared.stats.intervals import (
    FEWEST_PAIRS,
    AlphaBudget,
    count_pairs,
    distribution_free,
    min_stdevs,
    near_normal,
)
from benchfleet_shared.stats.sizes import finite
from benchfleet_shared.stats.table import SampleTable, by_round

_POWER = 0.8
_LONGEST_RUN = 256
"""Past this many rounds, an interval is taken to narrow with their square root."""
_MOST_TRIALS = 200
_FEWEST_TRIALS = 10
_TRIALS_IN_ALL = 4000
_NORMAL_SPREAD_PER_MEDIAN = 1.4826


@dataclass(frozen=True)
class Calibration:
    """The noise and sensitivity of one row. Its fields are keys of `calibrate --json`.

    The fractions are None if there are too few pairs, or values of zero or less.
    """

    name: str
    metric: str
    unit: str
    value: float
    noise: float | None
    """A robust standard deviation of one round's ratio, as a fraction."""
    detectable: float | None
    """The smallest change in cost that is caught about 4 times in 5; None if none would be."""
    rounds_for_threshold: int | None
    """The rounds needed to detect a change of the threshold's size 4 times in 5."""


def calibrate(samples: Iterable[Sample], policy: Policy, rounds: int) -> list[Calibration]:
    """Returns each judged row's noise and what `rounds` rounds could detect, noisiest first."""
    table = SampleTable.of(by_round(samples), policy)
    if not table.rows:
        return []
    exact, noisy, has_ratio, _ = (flags[:, -1] for flags in status_of(table))
    evidence = evidence_of(table, has_ratio)
    budget = AlphaBudget.shared(policy.false_alarm_rate, int(noisy.sum()))
    values = median(np.hstack(tuple(table.values))).tolist()
    noises = np.expm1(np.minimum(_NORMAL_SPREAD_PER_MEDIAN * median(np.abs(evidence.changes)), 700))
    min_stdev = min_stdevs(evidence, noisy & has_ratio, policy.false_alarm_rate)
    predictable = noisy & has_ratio & (count_pairs(evidence.changes) >= FEWEST_PAIRS)
    trials = min(max(_TRIALS_IN_ALL // len(table.rows), _FEWEST_TRIALS), _MOST_TRIALS)

    found = []
    for index, row in enumerate(table.rows):
        known = row.benchmark, row.metric, row.unit, values[index]
        if exact[index]:
            found.append(Calibration(*known, 0.0, row.rule.threshold, 1))
        elif predictable[index]:
            runs = _simulated_runs(evidence[index : index + 1], trials)
            detectable = _detectable(runs, rounds, budget, min_stdev[index : index + 1])
            needed = _rounds_for_threshold(runs, budget) if row.rule.threshold else None
            found.append(Calibration(*known, float(noises[index]), detectable, needed))
        elif noisy[index]:
            found.append(Calibration(*known, None, None, None))
    return sorted(found, key=lambda row: (-(row.noise or 0), row.name, row.metric))


def _simulated_runs(row: Evidence, trials: int) -> Evidence:
    random = np.random.default_rng(0)
    shape = trials, _LONGEST_RUN
    drawn = random.choice(np.flatnonzero(~np.isnan(row.changes[0])), shape)
    return Evidence(
        changes=row.changes[0, drawn] * random.choice([-1, 1], shape),
        levels=row.levels[0, drawn],
        threshold=row.threshold.repeat(trials),
        fail_above=row.fail_above.repeat(trials),
        has_ratio=row.has_ratio.repeat(trials),
    )


def _detectable(
    runs: Evidence, rounds: int, budget: AlphaBudget, min_stdev: Floats
) -> float | None:
    """Returns the smallest change that 4 in 5 of the simulated runs would detect.

    A change shifts an estimate and its interval equally, so each run gives that size directly.
    """
    if rounds < FEWEST_PAIRS:
        return None
    runs = replace(runs, changes=runs.changes[:, :rounds], levels=runs.levels[:, :rounds])
    narrowing = math.sqrt(min(_LONGEST_RUN / rounds, 1))
    intervals = distribution_free(runs, budget), near_normal(runs.changes, budget, min_stdev)
    caught = [
        np.maximum(-narrowing * low, runs.threshold - narrowing * centre)
        for centre, low, _ in intervals
    ]
    with np.errstate(over="ignore"):
        return finite(float(np.expm1(np.quantile(np.min(caught, axis=0), _POWER))))


def _rounds_for_threshold(runs: Evidence, budget: AlphaBudget) -> int:
    bets = Bets.on(runs)
    told_apart = bets.proves(-runs.threshold, budget.wealth_threshold).mean(axis=0) >= _POWER
    if told_apart.any():
        return int(told_apart.argmax()) + 1
    half_width = np.quantile(-bets.lower_bound(budget.wealth_threshold), _POWER)
    return math.ceil(_LONGEST_RUN * float(half_width / runs.threshold[0]) ** 2)
