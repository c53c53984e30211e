"""The options of `benchctl import`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from benchfleet_shared.model.policy import Policy, Summary
from benchfleet_shared.model.reader_options import DecimalMark, MetricOptions
from benchfleet_shared.model.samples import Better


@dataclass(frozen=True)
class ImportOptions:
    """How to read a history file. Each field is a flag of `benchctl import`."""

    # These override what the file says.
    suite: str | None = None
    branch: str | None = None
    hardware: str | None = None
    cell: Mapping[str, str] = field(default_factory=dict)
    commit: str | None = None
    date: str | None = None
    exact: bool = False
    """Every metric is a count or a size that has no noise."""

    # These fill in what the file does not say.
    benchmark: str | None = None
    unit: str | None = None
    better: Better | None = None

    repeats: bool | None = None
    """Whether results with one name in one run are repeats. None asks, unless the file shows it."""
    summary: Summary = Policy.summary

    # These are passed to the readers of results.
    format: str | None = None
    pattern: str | None = None
    rows: str | None = None
    name: tuple[str, ...] = ()
    metrics: tuple[MetricOptions, ...] = ()

    # These decide how a table is read.
    day_first: bool = False
    month_first: bool = False
    decimal: DecimalMark | None = None
    date_column: str | None = None
    value_columns: tuple[str, ...] = ()
    """The first is the primary metric."""
    name_columns: tuple[str, ...] = ()
    variant_column: str | None = None
