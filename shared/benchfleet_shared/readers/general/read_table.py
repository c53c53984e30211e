"""Turns a table into measurements. The formats `table`, `regex` and `json` all end here."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import cache

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.model.units import Unit, parse_unit
from benchfleet_shared.readers.general.columns import ResultColumns
from benchfleet_shared.readers.general.explanation import column_uses
from benchfleet_shared.readers.general.failed_rows import failed_rows, skipped_rows
from benchfleet_shared.readers.general.layout import Sections
from benchfleet_shared.readers.general.metrics import MetricColumn, guessed_direction, is_speed
from benchfleet_shared.readers.general.naming import former_names
from benchfleet_shared.readers.general.repeats import check_repeats
from benchfleet_shared.readers.general.roles import AssignedColumns, assign_roles
from benchfleet_shared.readers.measurements import measured
from benchfleet_shared.readers.model import Answer, Measurement
from benchfleet_shared.readers.questions import QuestionError
from benchfleet_shared.readers.reader import Note, ReaderOutput
from benchfleet_shared.tables.headings import heading_key, may_be_a_rate, parse_heading
from benchfleet_shared.tables.table import Table
from benchfleet_shared.text.read_errors import ReadError, quote

# A tree's branch, a time that stands apart from the name, or a call that was split at a comma.
_NO_NAME = re.compile(r"^(?:[│├╰└]|[|+`]--)|\s\s\d[\d.,]* ?[nuµm]?s$|\w\([^()\n]*+$", re.MULTILINE)


def read_table(
    table: Table,
    options: ReaderOptions,
    source: str,
    labels: Mapping[str, str] | None = None,
    sections: Sections | None = None,
) -> ReaderOutput:
    if not table.row_count:
        return
    columns = ResultColumns(table, options.decimal, labels)
    roles = assign_roles(columns, options, sections, source)
    _check_names(columns, roles, is_guessed=not (options.name or options.pattern))
    failed, skipped = failed_rows(columns, roles), skipped_rows(columns, roles)
    for metric in roles.metrics:
        yield from _read_metric(columns, roles, metric, failed, skipped)
    yield from check_repeats(columns, roles, sections, options)
    if not options.name:
        yield from former_names(columns, roles.parts, roles.names)
    yield from map(Note, columns.notes)
    yield from _warnings(columns, roles, failed)
    yield from column_uses(columns, roles, options)


def _check_names(columns: ResultColumns, roles: AssignedColumns, is_guessed: bool) -> None:
    table, names = columns.table, roles.names
    if "" in names:
        row = names.index("")
        place, (part, *_) = table.place(row), roles.parts
        if is_guessed and part.column is not None and table.columns[part.column][row]:
            answer = Answer("if that column is a parameter", {"name": [part.key]})
            problem = f"the number under {quote(table.header[part.column])} may have been measured"
            raise QuestionError(place, problem, answer, otherwise="print a column with a name")
        raise ReadError(place, "expected a benchmark's name", "choose its column with `name`")
    text = "\n".join(names) if is_guessed else ""
    if ("  " in text or "(" in text or "--" in text or not text.isascii()) and (
        found := _NO_NAME.search(text)
    ):
        row = text.count("\n", 0, found.start())
        problem = f"expected a benchmark's name, found {quote(names[row])}"
        remedy = "if this is not a plain table, give a `pattern` with named groups"
        raise ReadError(table.place(row), problem, remedy)


def _read_metric(
    columns: ResultColumns,
    roles: AssignedColumns,
    metric: MetricColumn,
    failed: set[int],
    skipped: set[int],
) -> Iterator[Measurement]:
    is_main = metric is roles.metrics[0]
    primary, exact = metric.options.primary, metric.options.exact
    values, own_units = columns.numbers.read(metric.column)
    blank = [""] * len(values)
    # A `unit` column applies to the main metric and related ones, but not to a count beside them.
    shares_unit = is_main or metric.heading.implied_better or metric.heading.is_secondary
    has_units = roles.unit is not None and shares_unit and (is_main or not metric.heading.unit)
    row_units = columns.table.columns[roles.unit] if roles.unit is not None and has_units else blank
    kinds = blank if roles.metric is None else columns.table.columns[roles.metric]
    # Under the headings `metric` and `value`, a row's name gives its unit.
    is_list = [heading_key(each.key) for each in roles.parts] == ["metric"]
    kinds = roles.names if is_list and not metric.heading.is_quantity else kinds

    @cache
    def describe(own_unit: str, row_unit: str, kind: str) -> tuple[str, Unit]:
        if not kind:
            return metric.name, _unit(metric, own_unit or row_unit)
        heading = parse_heading(kind)
        unit = _unit(metric._replace(heading=heading), own_unit or row_unit)
        if is_list:
            return metric.name, unit
        return heading.metric if is_main else f"{heading.metric}-{metric.name}", unit

    rows = zip(roles.names, values, own_units, row_units, kinds, strict=True)
    for row, (name, value, own_unit, row_unit, kind) in enumerate(rows):
        if row in failed:
            value = math.nan
        if value is not None and row not in skipped:
            label, unit = describe(own_unit, row_unit, kind)
            yield measured(name, label, unit, value, primary=primary, exact=exact)


def _unit(metric: MetricColumn, printed: str) -> Unit:
    """A unit in the row is no guess, and may differ by row, so it outranks even the options."""
    heading = metric.heading
    unit = parse_unit(printed or metric.options.unit or heading.unit)
    guess = None if heading.undirected else unit.better or heading.implied_better
    return unit._replace(better=metric.options.better or guess)


def _warnings(columns: ResultColumns, roles: AssignedColumns, failed: set[int]) -> Iterator[Note]:
    main = roles.metrics[0]
    declared = main.options.better
    if declared and declared != guessed_direction(columns, main):
        unit = columns.unit(main.column, main.heading)
        if is_speed(unit) and not main.options.unit:
            yield Note(
                f"as `better` says, {declared} is better for {main.name}, in {unit.name}", True
            )
    for each in roles.metrics:
        heading = columns.table.header[each.column]
        if may_be_a_rate(heading) and not (each.options.unit or each.options.better):
            yield Note(
                f"{quote(heading)} is read as seconds; if it is a rate, set its `unit`", True
            )
    own = main.options.unit and next(filter(None, columns.numbers.read(main.column)[1]), "")
    if own and parse_unit(own) != parse_unit(main.options.unit or ""):
        yield Note(f"a cell that has a unit of its own, such as {own}, keeps it despite `unit`")
    judged = [columns.numbers.read(e.column).values for e in roles.metrics if e.options.primary]
    if None in judged[0]:
        for row, values in enumerate(zip(*judged, strict=True)):
            if row not in failed and all(value is None for value in values):
                place, name = columns.table.place(row), quote(roles.names[row])
                yield Note(f"{name} has no value on {place}, so it counts as absent", True)
