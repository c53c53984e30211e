"""The settings by which samples become verdicts.

Fractions are of cost: 0.2 means 1.2 times the time, or the rate divided by 1.2.
"""

from dataclasses import dataclass
from enum import StrEnum

from benchfleet_shared.model.samples import Better


class Summary(StrEnum):
    """How a harness's inner iterations become one value for their process."""

    BEST = "best"
    MEDIAN = "median"
    MEAN = "mean"


@dataclass(frozen=True)
class Override:
    """Settings for the rows that match. Later overrides win, a field at a time."""

    benchmark: str = "*"
    metric: str = "*"
    """In both patterns `*` is any text and `?` any character; brackets are literal."""
    threshold: float | None = None
    fail_above: float | None = None
    judge: bool | None = None
    """True judges a secondary metric; False shows a row without judging it."""
    better: Better | None = None
    exact: bool | None = None


@dataclass(frozen=True)
class Gate:
    """The settings that decide which verdicts fail a run."""

    fail_above: float | None = None
    """A smaller regression is reported, but passes. None fails on every regression."""
    fail_inconclusive: bool = False
    fail_removed: bool = False


@dataclass(frozen=True)
class Policy:
    """All the settings by which a job's samples are judged."""

    threshold: float = 0.02
    false_alarm_rate: float = 0.01
    min_rounds: int = 5
    max_rounds: int = 200
    summary: Summary = Summary.BEST
    overrides: tuple[Override, ...] = ()
    gate: Gate | None = None
    ignored_tests: tuple[str, ...] = ()
    """Patterns for the tests that are neither counted nor compared."""
    fail_broken: bool = False
    """Whether a benchmark that fails on head fails the run, even with no gate."""
