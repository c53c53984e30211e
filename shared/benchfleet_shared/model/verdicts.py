"""What a comparison found. The statistics make these; reports only render them."""

import math
from dataclasses import dataclass
from enum import StrEnum

from benchfleet_shared.model.samples import Better


class Verdict(StrEnum):
    """The conclusion about one row. The members are in a report's order: worst first."""

    FAILED = "failed"
    REGRESSED = "regressed"
    IMPROVED = "improved"
    INCOMPARABLE = "incomparable"
    INCONCLUSIVE = "inconclusive"
    REMOVED = "removed"
    ADDED = "added"
    UNCHANGED = "unchanged"
    MEASURED = "measured"


JUDGED = (Verdict.REGRESSED, Verdict.IMPROVED, Verdict.UNCHANGED, Verdict.INCONCLUSIVE)
"""The verdicts of rows whose two sides were compared."""
CHANGED = (Verdict.REGRESSED, Verdict.IMPROVED)


class ChangeOfTest(StrEnum):
    """How a test differs between the sides. A value is the metric of the row that counts them."""

    NEWLY_FAILING = "newly-failing"
    ADDED_FAILING = "added-failing"
    NEWLY_SKIPPED = "newly-skipped"
    VANISHED = "vanished"
    NEWLY_PASSING = "newly-passing"


class Basis(StrEnum):
    """What a verdict assumes about the noise."""

    DISTRIBUTION_FREE = "distribution-free"
    NEAR_NORMAL = "near-normal"
    EXACT = "exact"


class GateResult(StrEnum):
    """Whether a job passed its gate."""

    PASSED = "passed"
    FAILED = "failed"


class StopReason(StrEnum):
    """Why a job stopped measuring."""

    SETTLED = "settled"
    BUDGET = "budget"
    MAX_ROUNDS = "max-rounds"
    NO_MORE_SAMPLES = "no-more-samples"
    DISTURBED = "disturbed"


@dataclass(frozen=True)
class Interval:
    """A confidence interval."""

    low: float
    high: float


@dataclass(frozen=True)
class Acceptance:
    """Somebody's word that a regression is meant."""

    by: str
    reason: str


@dataclass(frozen=True)
class Finding:
    """One row of a report. Every number is finite or None."""

    name: str
    metric: str
    unit: str
    better: Better | None
    verdict: Verdict
    primary: bool = True
    rounds: int = 0
    base: float | None = None
    head: float | None = None
    change: float | None = None
    """head / base - 1; None with too few rounds, or where zero leaves no ratio."""
    interval: Interval | None = None
    """Around `change`."""
    difference: float | None = None
    """head - base, in `unit`."""
    difference_interval: Interval | None = None
    """Around `difference`, where there is no ratio."""
    basis: Basis | None = None
    detectable: float | None = None
    """The smallest change in cost that these rounds could have shown."""
    fails_gate: bool = False
    note: str = ""
    """Why the row is what it is, and what would help, in a sentence."""
    detectable_share: float | None = None
    """A slowdown in a smaller share of the runs could have gone unseen."""
    accepted: Acceptance | None = None
    tests: tuple[str, ...] = ()
    """In a row that counts changed tests, their names. `head` is their number."""
    tests_digest: str = ""
    """Identifies all those tests, listed or not."""

    @property
    def unnamed_tests(self) -> int:
        """How many of the row's tests were too many to list."""
        return int(self.head or 0) - len(self.tests) if self.tests else 0

    def log_cost(self, change: float) -> float:
        """A change of this row as a log ratio in which positive means worse, for a rate too."""
        log_ratio = math.log(min(max(1 + change, 1e-100), 1e100))
        return -log_ratio if self.better == Better.HIGHER else log_ratio


@dataclass(frozen=True)
class Comparison:
    """A job's findings, and the result of its gate."""

    method: str
    """The method's name and version, so that a stored verdict can be traced to its rules."""
    rounds: int
    findings: tuple[Finding, ...]
    gate: GateResult | None
    """None when there is no gate, no base, or no way to judge."""
    unjudged: str = ""
    """Why a gate could neither pass nor fail, then a semicolon and the remedy."""
