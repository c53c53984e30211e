"""How to read a harness's output."""

from dataclasses import dataclass
from enum import StrEnum

from benchfleet_shared.model.samples import Better

FILE_COLUMN = "$file"
"""Under `name`, this stands for the name of the file, without its folder and its ending."""
SECTION_COLUMN = "$section"
"""Under `name`, this stands for the title above the row's part of a table."""


def name_column(entry: str) -> str:
    """The column in an entry of `name`. `size=` asks for names such as `size=64`."""
    return entry.removesuffix("=") or entry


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
    """The direction of the metrics that have none. In a general format, it corrects a guess too."""
    repeats: bool = False
    """Rows that have the same name are repeats of one benchmark."""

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
    """The unit of numbers whose cells have none."""
    decimal: DecimalMark | None = None
    """None infers it from the numbers."""

    @property
    def chosen_columns(self) -> list[str]:
        """The columns, groups or expressions that the options name."""
        named = [name_column(e) for e in self.name if e not in (FILE_COLUMN, SECTION_COLUMN)]
        return [*named, *(metric.value for metric in self.metrics)]
