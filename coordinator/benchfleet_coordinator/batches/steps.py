"""What a bisection asks for and what it finds, as plain values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from benchfleet_shared.model.verdicts import Finding, Verdict

_ROUNDING = 1e-9


class Row(NamedTuple):
    """One metric of one benchmark."""

    benchmark: str
    metric: str


@dataclass(frozen=True)
class Step:
    """A comparison that has been made."""

    run_id: str
    base: str
    head: str
    findings: Mapping[Row, Finding]
    rows: frozenset[Row] | None = None
    """Those that it was asked to judge; None for all."""
    broken: str | None = None
    """The commit that could not be built or run, if one could not."""


class Purpose(StrEnum):
    """Why a step is taken. Each value completes "It ..."."""

    ENDS = "compares the ends"
    NARROW = "halves the range"
    CONFIRM = "confirms a suspect"
    BRANCH = "checks a merged branch"
    REST = "looks for another change"


class Question(NamedTuple):
    """A comparison that the search needs."""

    base: str
    head: str
    purpose: Purpose
    effort: int
    """How many times the usual budget it gets."""


class OriginKind(StrEnum):
    """How closely a change could be located. control.proto describes the kinds."""

    CULPRIT = "culprit"
    RANGE = "range"
    DRIFT = "drift"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Origin:
    """Where one row's change comes from."""

    kind: OriginKind
    before: str
    after: str
    commits: tuple[str, ...]
    finding: Finding
    run_id: str
    merge: str = ""


class Change(NamedTuple):
    """A row's change in one step, and its interval, as log ratios in which more is worse."""

    size: float
    low: float
    high: float
    finding: Finding
    run_id: str

    @classmethod
    def of(cls, finding: Finding, run_id: str) -> "Change":
        if finding.change is not None and finding.interval:
            low, high = sorted(map(finding.log_cost, (finding.interval.low, finding.interval.high)))
            return cls(finding.log_cost(finding.change), low, high, finding, run_id)
        # A value of zero leaves no ratio, so only the verdict can be used.
        sizes = {Verdict.REGRESSED: 1, Verdict.IMPROVED: -1, Verdict.UNCHANGED: 0}
        if (size := sizes.get(finding.verdict)) is not None:
            return cls(size, size, size, finding, run_id)
        return cls(0, -math.inf, math.inf, finding, run_id)

    def towards(self, other: "Change") -> "Change":
        """The same change, with signs for which more means further in the direction of `other`."""
        return (
            self
            if other.size > 0
            else self._replace(size=-self.size, low=-self.high, high=-self.low)
        )

    def reaches(self, threshold: float) -> bool:
        """Whether it is proven, in either direction, and at least this large."""
        return (self.low > 0 or self.high < 0) and abs(self.size) >= threshold - _ROUNDING

    def is_within(self, threshold: float) -> bool:
        return max(-self.low, self.high) <= threshold + _ROUNDING

    def might_reach(self, threshold: float) -> bool:
        """Whether more rounds are likely to prove it, or it has had too few to tell."""
        width = self.high - self.low
        return math.isinf(width) or abs(self.size) >= max(threshold, width / 4)
