"""Turns a table into measurements. The formats `table`, `regex` and `json` all end here."""

import math
from collections.abc import Iterator, Mapping
from functools import cache

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.model.units import Unit, parse_unit
from benchfleet_shared.readers.general.columns import ResultColumns
from benchfleet_shared.readers.general.roles import AssignedColumns, MetricColumn, assign_roles
from benchfleet_shared.readers.measurements import measured, user_unit
from benchfleet_shared.readers.model import Measurement
from benchfleet_shared.readers.reader import Note, ReaderOutput
from benchfleet_shared.tables.headings import parse_heading
from benchfleet_shared.tables.numbers import FAILED
from benchfleet_shared.tables.table import Table
from benchfleet_shared.text.read_errors import ReadError


def read_table(
    table: Table, options: ReaderOptions, labels: Mapping[str, str] | None = None
) -> ReaderOutput:
    if not table.row_count:
        return
    columns = ResultColumns(table, options.decimal, labels)
    roles = assign_roles(columns, options)
    if "" in roles.names:
        place = table.place(roles.names.index(""))
        raise ReadError(place, "expected a benchmark's name", "choose its column with `name`")
    for metric in roles.metrics:
        yield from _read_metric(columns, roles, metric, options)
    yield from map(Note, columns.notes)


def _read_metric(
    columns: ResultColumns, roles: AssignedColumns, metric: MetricColumn, options: ReaderOptions
) -> Iterator[Measurement]:
    is_main = metric is roles.metrics[0]
    primary = is_main or metric.options.primary
    exact = metric.options.exact
    values, own_units = columns.numbers.read(metric.column)
    blank = [""] * len(values)
    # A `unit` column applies to the main metric and related ones, but not to a count beside them.
    shares_unit = is_main or metric.heading.implied_better or metric.heading.is_secondary
    row_units = (
        columns.table.columns[roles.unit] if roles.unit is not None and shares_unit else blank
    )
    kinds = blank if roles.metric is None else columns.table.columns[roles.metric]
    statuses = blank if roles.status is None else columns.table.columns[roles.status]

    @cache
    def describe(own_unit: str, row_unit: str, kind: str) -> tuple[str, Unit]:
        if not kind:
            return metric.name, _unit(metric, own_unit or row_unit, options, is_main)
        heading = parse_heading(kind)
        unit = _unit(metric._replace(heading=heading), own_unit or row_unit, options, is_main)
        return heading.metric if is_main else f"{heading.metric}-{metric.name}", unit

    rows = zip(roles.names, values, own_units, row_units, kinds, statuses, strict=True)
    for row, (name, value, own_unit, row_unit, kind, status) in enumerate(rows):
        # A harness may write FAILED in any one column of the row.
        remarks = columns.table.row(row)[1:] if value is None and is_main else (status,)
        if any(remarks) and not FAILED.isdisjoint(map(str.lower, remarks)):
            value = math.nan
        if value is not None:
            label, unit = describe(own_unit, row_unit, kind)
            yield measured(name, label, unit, value, primary=primary, exact=exact)


def _unit(metric: MetricColumn, printed: str, options: ReaderOptions, is_main: bool) -> Unit:
    """A unit in the row outranks the options and the heading, since it may differ by row."""
    heading = metric.heading
    stated = metric.options
    fallback = options.unit if is_main or options.metrics else None
    text = printed or stated.unit or heading.unit or fallback or ""
    unit = user_unit(text, options.better) if is_main else parse_unit(text)
    if stated.better:
        return unit._replace(better=stated.better)
    if heading.undirected and not (is_main and options.better):
        return unit._replace(better=None)
    return unit._replace(better=unit.better or heading.implied_better)
