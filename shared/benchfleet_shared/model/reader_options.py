"""How to read a harness's output."""

from dataclasses import dataclass
from enum import StrEnum

from benchfleet_shared.model.samples import Better


class DecimalMark(StrEnum):
    """The character that separates a number's whole part from its fraction."""

    POINT = "point"
    COMMA = "comma"


@dataclass(frozen=True)
class MetricOptions:
    """One metric for a general reader to extract."""

    value: str
    """Where it is: a column's header, a group's name or a JMESPath expression."""
    name: str | None = None
    """None names it after `value`."""
    unit: str | None = None
    better: Better | None = None
    exact: bool = False
    primary: bool = False
    """Judged like the first metric, which always is."""


@dataclass(frozen=True)
class ReaderOptions:
    """What the user has declared about a harness's output."""

    format: str | None = None
    """None detects the format from the content."""
    better: Better | None = None
    """The direction of metrics whose format and unit do not tell."""

    # The rest is for the general readers: table, regex and json.
    pattern: str | None = None
    """A regular expression with named groups; each match is a row."""
    rows: str | None = None
    """A JMESPath expression that selects the rows."""
    name: tuple[str, ...] = ()
    """The columns, groups or expressions that make up a benchmark's name."""
    metrics: tuple[MetricOptions, ...] = ()
    """Empty takes every numeric column."""
    unit: str | None = None
    """The unit of numbers that come without one."""
    decimal: DecimalMark | None = None
    """None infers it from the numbers."""
