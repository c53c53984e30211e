"""Decides which columns name a benchmark and which are its metrics, where the options do not."""

from collections.abc import Sequence
from typing import NamedTuple

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.readers.general import naming
from benchfleet_shared.readers.general.columns import ResultColumns
from benchfleet_shared.readers.general.layout import Sections
from benchfleet_shared.readers.general.metrics import (
    MetricColumn,
    declared_metrics,
    guessed_metrics,
    is_speed,
)
from benchfleet_shared.readers.general.naming import NamePart
from benchfleet_shared.readers.general.vocabulary import Meaning
from benchfleet_shared.tables.headings import heading_key
from benchfleet_shared.text.read_errors import ReadError, quote_all

_UNIT = ("unit", "units", "timeunit")
_METRIC = ("metric",)
_STATUS = ("status", "outcome")
DESCRIPTIVE_COLUMNS = (*_UNIT, *_METRIC, *_STATUS, "error")
_NO_METRICS = (Meaning.NAME, Meaning.REPEAT, Meaning.INCIDENTAL)


class AssignedColumns(NamedTuple):
    """What each column of a table of results is for."""

    names: list[str]
    """The benchmark's name for each row."""
    parts: list[NamePart]
    metrics: list[MetricColumn]
    """The main metric comes first."""
    first_result: int
    """The columns before this one may be parameters."""
    unit: int | None
    metric: int | None
    """The column that names each row's metric, if there is a row for each metric."""
    status: int | None


def assign_roles(
    columns: ResultColumns, options: ReaderOptions, sections: Sections | None, source: str
) -> AssignedColumns:
    header = columns.table.header
    keys = list(map(heading_key, header))
    parts = naming.declared_parts(columns, options.name, sections, source)
    metrics = declared_metrics(columns, options)
    taken = {*(part.column for part in parts), *(metric.column for metric in metrics)}

    def find(words: Sequence[str]) -> int | None:
        return next((n for n, key in enumerate(keys) if key in words and n not in taken), None)

    unit, kind, status = find(_UNIT), find(_METRIC), find(_STATUS)
    free = [n for n in range(len(header)) if n not in {*taken, unit, kind, status}]
    numeric = [n for n in free if columns.is_numeric(n) and columns.meaning(n) not in _NO_METRICS]
    first_result = _first_result(columns, free, numeric, [each.column for each in metrics])
    if not options.name:
        parts = naming.guessed_parts(columns, free, first_result, sections)
        if kind is not None and not any(part.column is not None for part in parts):
            parts.append(NamePart(header[kind], columns.table.columns[kind], "it is text", kind))
            kind = None
    if not metrics:
        in_names = {part.column for part in parts}
        metrics = guessed_metrics(columns, [n for n in numeric if n not in in_names], options)
    if not metrics:
        problem = f"expected a column of numbers among {quote_all(header)}"
        raise ReadError(columns.table.place(0), problem, "name it in `metrics`")
    names = naming.joined(parts, columns.table.row_count)
    return AssignedColumns(names, parts, metrics, first_result, unit, kind, status)


def _first_result(
    columns: ResultColumns, free: Sequence[int], numeric: Sequence[int], declared: Sequence[int]
) -> int:
    """Returns the first column that has surely been measured, or else the likeliest."""
    sure = [
        n
        for n in numeric
        if is_speed(columns.unit(n)) or (heading := columns.heading(n)).implied_better
        or heading.is_secondary
    ]  # fmt: skip
    if sure or declared:
        return min([*sure, *declared])
    has_text = any(
        not columns.is_numeric(n) and columns.meaning(n) not in _NO_METRICS[1:] for n in free
    )
    may_be_results = numeric if has_text else numeric[1:]
    likely = (n for n in may_be_results if columns.meaning(n) not in (Meaning.SIZE, Meaning.COUNT))
    return next(likely, max(numeric, default=0))
