"""From a grid to measurements."""

from collections.abc import Iterator
from functools import cache

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.model.units import Unit, parse_unit
from benchfleet_shared.readers.faults import ReadError
from benchfleet_shared.readers.general.columns import Columns
from benchfleet_shared.readers.general.grid import Grid
from benchfleet_shared.readers.general.headers import parse_header
from benchfleet_shared.readers.general.roles import Metric, Roles, assign_roles
from benchfleet_shared.readers.measurements import free_unit, measured
from benchfleet_shared.readers.model import Measurement
from benchfleet_shared.readers.numbers import FAILED
from benchfleet_shared.readers.reader import Findings, Note

_NAN = float("nan")


def read_grid(grid: Grid, options: ReaderOptions) -> Findings:
    if grid.fault:
        raise grid.fault
    if not grid.rows:
        return
    columns = Columns(grid, options.decimal)
    roles = assign_roles(columns, options)
    if "" in roles.names:
        place = grid.place(roles.names.index(""))
        raise ReadError(place, "expected a benchmark's name", "choose its column with `name`")
    for metric in roles.metrics:
        yield from _column(columns, roles, metric, options)
    yield from map(Note, columns.notes)


def _column(
    columns: Columns, roles: Roles, metric: Metric, options: ReaderOptions
) -> Iterator[Measurement]:
    is_main = metric is roles.metrics[0]
    primary, exact = is_main or metric.options.primary, metric.options.exact
    values, own_units = columns.numbers(metric.column)
    blank = [""] * len(values)
    # A `unit` column is for the main metric and its like, and not for a count beside them.
    shares_unit = is_main or metric.heading.hint or metric.heading.aside
    row_units = columns.cells[roles.unit] if roles.unit is not None and shares_unit else blank
    kinds = blank if roles.metric is None else columns.cells[roles.metric]
    statuses = blank if roles.status is None else columns.cells[roles.status]

    @cache
    def describe(own_unit: str, row_unit: str, kind: str) -> tuple[str, Unit]:
        if not kind:
            return metric.name, _unit(metric, own_unit or row_unit, options, is_main)
        heading = parse_header(kind)
        unit = _unit(metric._replace(heading=heading), own_unit or row_unit, options, is_main)
        return heading.metric if is_main else f"{heading.metric}-{metric.name}", unit

    rows = zip(roles.names, values, own_units or blank, row_units, kinds, statuses, strict=True)
    for row, (name, value, own_unit, row_unit, kind, status) in enumerate(rows):
        # A harness writes FAILED once in a row, in whichever column comes to hand.
        remarks = columns.grid.rows[row][1:] if value is None and is_main else (status,)
        if any(remarks) and not FAILED.isdisjoint(map(str.lower, remarks)):
            value = _NAN
        if value is not None:
            label, unit = describe(own_unit, row_unit, kind)
            yield measured(name, label, unit, value, primary=primary, exact=exact)


def _unit(metric: Metric, printed: str, options: ReaderOptions, is_main: bool) -> Unit:
    """A unit printed with the number comes first, since it may change from row to row."""
    heading, stated = metric.heading, metric.options
    fallback = options.unit if is_main or options.metrics else None
    text = printed or stated.unit or heading.unit or fallback or ""
    unit = free_unit(text, options.better) if is_main else parse_unit(text)
    if stated.better:
        return unit._replace(better=stated.better)
    if heading.undirected and not (is_main and options.better):
        return unit._replace(better=None)
    return unit._replace(better=unit.better or heading.hint)
