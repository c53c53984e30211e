"""Samples laid out as arrays: a row for each benchmark and metric, a column for each round."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.rules import Rule, rule_for
from benchfleet_shared.model.samples import Better, Sample, Side
from benchfleet_shared.stats.arrays import Flags, Floats
from benchfleet_shared.stats.failures import Failures
from benchfleet_shared.stats.summary import summarise

NEVER = sys.maxsize
_LARGEST = 1e150
"""A larger value counts as infinite, since its square would overflow."""


@dataclass(slots=True)
class MetricRow:
    """What is known of one benchmark and metric, apart from its values."""

    benchmark: str
    metric: str
    unit: str
    rule: Rule
    first_round: int
    """Like every round in a table, counted from zero."""
    better: Better | None
    primary: bool = False
    exact: bool = True
    sides: set[Side] = field(default_factory=set)
    """The sides that listed it, with or without a usable value."""
    units: dict[Side, str] = field(default_factory=dict)
    """The unit of each side that gave a usable value."""
    unit_clash: tuple[str, str] | None = None
    unit_clash_round: int = NEVER

    @property
    def wanted(self) -> bool:
        """Whether the policy asks for a verdict on it."""
        return (self.primary or self.exact) if self.rule.judge is None else self.rule.judge

    @property
    def judgeable(self) -> bool:
        return self.wanted and self.better is not None

    def declare(self, sample: Sample) -> None:
        """Take in a sample's flags. Where the sides disagree, the more cautious one wins."""
        self.sides.add(sample.side)
        self.primary |= sample.primary
        self.exact &= sample.exact if self.rule.exact is None else self.rule.exact
        if self.better is None or sample.side is Side.BASE:
            self.better = self.rule.better or sample.better or self.better

    def measure_in(self, unit: str, side: Side, round_index: int) -> None:
        if not self.units:
            self.unit = unit
        elif unit != self.unit and not self.unit_clash:
            self.unit_clash, self.unit_clash_round = (self.unit, unit), round_index
        self.units[side] = unit


class SampleTable:
    """A job's values as one array, indexed by side, row and round, that grows by rounds."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.rounds = 0
        self.rows: list[MetricRow] = []
        self.sides: set[Side] = set()
        self.failures: dict[str, Failures] = {}
        """By benchmark."""
        self._indexes: dict[tuple[str, str], int] = {}
        self._cells: dict[tuple[object, ...], tuple[int, int]] = {}
        self._values = np.full((2, 0, 0), np.nan)

    @classmethod
    def of(cls, rounds: Iterable[Iterable[Sample]], policy: Policy) -> "SampleTable":
        table = cls(policy)
        for samples in rounds:
            table.add_round(samples)
        return table

    @property
    def values(self) -> Floats:
        """Base's rows, then head's; NaN where there is no usable value."""
        return self._values[:, : len(self.rows), : self.rounds]

    def comparable(self) -> Flags:
        """After each round, the rows that can be judged if both sides have values for them."""
        comparable_until = np.array(
            [row.unit_clash_round if row.judgeable else 0 for row in self.rows]
        )
        comparable: Flags = np.arange(self.rounds) < comparable_until[:, None]
        for index, row in enumerate(self.rows if self.failures else ()):
            if failures := self.failures.get(row.benchmark):
                comparable[index] &= ~failures.broken_by_head(self.rounds)
        return comparable

    def add_round(self, samples: Iterable[Sample]) -> None:
        """Add a round. Repeats of one side, benchmark and metric are summarised into one value."""
        firsts: dict[tuple[int, int], float] = {}
        repeats: defaultdict[tuple[int, int], list[float]] = defaultdict(list)
        for sample in samples:
            if sample.failed:
                self._add_failure(sample)
            elif not -_LARGEST < sample.value < _LARGEST:
                self._declare(sample)
            elif (cell := self._cells.get(sample[1:5]) or self._add_cell(sample)) in firsts:
                repeats[cell].append(sample.value)
            else:
                firsts[cell] = sample.value
        for cell, values in repeats.items():
            better = self.rows[cell[1]].better
            firsts[cell] = summarise([firsts[cell], *values], better, self.policy.summary)

        self.rounds += 1
        self._grow()
        if firsts:
            sides, indexes = zip(*firsts, strict=True)
            self._values[sides, indexes, self.rounds - 1] = list(firsts.values())

    def _add_failure(self, sample: Sample) -> None:
        self.sides.add(sample.side)
        self.failures.setdefault(sample.benchmark, Failures()).add(sample, self.rounds)

    def _declare(self, sample: Sample) -> int:
        name = sample.benchmark, sample.metric
        index = self._indexes.setdefault(name, len(self.rows))
        if index == len(self.rows):
            rule = rule_for(*name, self.policy)
            self.rows.append(MetricRow(*name, sample.unit, rule, self.rounds, rule.better))
        self.rows[index].declare(sample)
        self.sides.add(sample.side)
        return index

    def _add_cell(self, sample: Sample) -> tuple[int, int]:
        index = self._declare(sample)
        self.rows[index].measure_in(sample.unit, sample.side, self.rounds)
        cell = self._cells[sample[1:5]] = int(sample.side is Side.HEAD), index
        return cell

    def _grow(self) -> None:
        _, rows, rounds = self._values.shape
        if rows < len(self.rows) or rounds < self.rounds:
            grown = np.full((2, len(self.rows), 2 * self.rounds), np.nan)
            grown[:, :rows, :rounds] = self._values
            self._values = grown


def by_round(samples: Iterable[Sample]) -> list[list[Sample]]:
    rounds: defaultdict[int, list[Sample]] = defaultdict(list)
    for sample in samples:
        rounds[sample.round].append(sample)
    return [rounds[number] for number in sorted(rounds)]
