"""Reads a table of dated results, whether it came as CSV or as JSON."""

import itertools
from collections.abc import Iterator
from functools import cache, partial

from benchctl.csv_files.spreadsheet import DIRECTIONS, parse_choice
from benchctl.history_files.cells import QuantityColumn, read_values, text_cells
from benchctl.history_files.column_groups import ColumnGroups, group_columns, join_columns
from benchctl.history_files.dates import forget_dates, read_dates
from benchctl.history_files.headings import ColumnRole, environment_key, is_total, numbers_repeats
from benchctl.history_files.layout import TableLayout, find_layout, has_dates
from benchctl.history_files.metrics import MeasurementBuilder, ResultRow, counts_tests
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.records import (
    FileContents,
    ImportedValue,
    PointContext,
    SeriesKey,
    SeriesTraits,
    shared,
)
from benchctl.history_files.repeats import settle_repeats
from benchfleet_shared.model.units import SECONDS
from benchfleet_shared.tables.numbers import FAILED, is_absent
from benchfleet_shared.tables.spreadsheet import unescape_formula
from benchfleet_shared.tables.table import Table
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.text.read_errors import ReadError
from benchfleet_shared.text.sanitize import one_line


def read_dated_table(table: Table, source: str, options: ImportOptions) -> FileContents | None:
    """Returns None if the table has no column of dates."""
    if not (options.date_column or has_dates(table)):
        return None
    layout = find_layout(table, options)
    notes: list[str] = []
    table = _without_totals(table, layout, notes)
    table = _with_time_of_day(_measured_rows(table, layout, source, notes), layout)
    times = read_dates(table, layout.date, options, notes)
    commits = text_cells(table, _column(layout, ColumnRole.COMMIT))
    runs = list(shared(zip(times, commits, strict=True), {}))
    groups = group_columns(table, layout, runs, options)
    # Each column takes memory while it is iterated over, so they are combined a few at a time.
    contexts = list(shared(_point_contexts(table, layout, groups, runs), {}))
    del times, commits, runs
    keys = list(_series_keys(table, layout, groups))
    has_names = bool(groups.names or layout.roles[ColumnRole.METRIC])
    metrics = MeasurementBuilder(groups.values, has_names, options)
    values = read_values(table, groups.values, options.decimal)
    if gaps := sum(column.gaps for column in values.values()):
        notes.append(f"Skipped {plural(gaps, 'cell')} that had no number.")
    rows = zip(
        keys,
        contexts,
        _rows(table, layout, groups, values, options),
        join_columns(table, list(filter(numbers_repeats, layout.unread)), ","),
        strict=True,
    )
    # A large table and its values would take twice the memory together.
    del table, keys, contexts, values
    forget_dates()

    @cache
    def named(key: SeriesKey, benchmark: str, metric: str, unit: str) -> SeriesKey:
        return key._replace(benchmark=benchmark, metric=metric, unit=unit)

    traits = cache(SeriesTraits)
    imported = [
        ImportedValue(
            named(key, each.name, each.metric, each.unit),
            context,
            each.value,
            (),
            traits(each.better, each.primary, each.exact),
            repeat,
        )
        for key, context, row, repeat in rows
        for each in metrics.build(row)
        if each.value is not None
    ]
    if layout.roles[ColumnRole.METRIC]:
        _keep_one_primary(imported)
    imported = settle_repeats(imported, options, notes)
    return FileContents(imported, [*_describe(layout, groups, metrics, options), *notes])


def _column(layout: TableLayout, role: ColumnRole) -> str:
    """Returns the heading of the column with this role, or "", which reads as blank cells."""
    return next(iter(layout.roles[role]), "")


def _without_totals(table: Table, layout: TableLayout, notes: list[str]) -> Table:
    """Drops the rows that sum up the others. If all are named so, that is the benchmark's name."""
    labels = [layout.date, *(layout.roles[ColumnRole.NAME] or layout.others[:1])]
    columns = (table.parse(name, is_total) for name in labels)
    kept = [not any(row) for row in zip(*columns, strict=True)]
    if all(kept) or not any(kept):
        return table
    rows, first = plural(kept.count(False), "row"), table.place(kept.index(False))
    notes.append(f"Skipped {rows} of totals, first at {first}.")
    return table.filter_rows(kept)


def _measured_rows(table: Table, layout: TableLayout, source: str, notes: list[str]) -> Table:
    cells = zip(*(table.cells(name) for name in layout.values), strict=True)
    statuses = text_cells(table, _column(layout, ColumnRole.STATUS))
    # In a table that counts tests, a run that failed still has a result.
    may_fail = not counts_tests(layout.values)
    measured = [
        not all(map(is_absent, row)) and not (may_fail and status.lower() in FAILED)
        for row, status in zip(cells, statuses, strict=True)
    ]
    if all(measured):
        return table
    rows, first = plural(measured.count(False), "row"), table.place(measured.index(False))
    notes.append(f"Skipped {rows} that failed or had no value, first at {first} of {source}.")
    return table.filter_rows(measured)


def _with_time_of_day(table: Table, layout: TableLayout) -> Table:
    if not layout.time_of_day:
        return table
    parts = text_cells(table, layout.date), text_cells(table, layout.time_of_day)
    dates = list(shared(map("{} {}".format, *parts), {}))
    columns = {name: table.cells(name) for name in table.header}
    return table.with_columns(columns | {layout.date: dates})


def _series_keys(table: Table, layout: TableLayout, groups: ColumnGroups) -> Iterator[SeriesKey]:
    key = cache(SeriesKey)
    for branch, suite, variant, hardware in zip(
        text_cells(table, _column(layout, ColumnRole.BRANCH)),
        text_cells(table, _column(layout, ColumnRole.SUITE)),
        join_columns(table, groups.variants, ", "),
        join_columns(table, layout.roles[ColumnRole.HARDWARE], ", "),
        strict=True,
    ):
        yield key(branch=branch, suite=suite, variant=variant, hardware=hardware)


def _point_contexts(
    table: Table, layout: TableLayout, groups: ColumnGroups, runs: list[tuple[int, str]]
) -> Iterator[PointContext]:
    subjects = table.parse(
        _column(layout, ColumnRole.SUBJECT),
        lambda cell: one_line(unescape_formula(cell).partition("\n")[0]),
    )
    facts = sorted((environment_key(name), text_cells(table, name)) for name in groups.environment)
    for row, ((time, commit), subject) in enumerate(zip(runs, subjects, strict=True)):
        environment = tuple((key, cells[row]) for key, cells in facts if cells[row])
        yield PointContext(time, commit, subject, environment=environment)


def _rows(
    table: Table,
    layout: TableLayout,
    groups: ColumnGroups,
    values: dict[str, QuantityColumn],
    options: ImportOptions,
) -> Iterator[ResultRow]:
    names = join_columns(table, groups.names, "/")
    if groups.names and "" in names and not options.benchmark:
        raise ReadError(
            table.place(names.index("")),
            f"{groups.names[0]} is blank",
            "name the benchmark in every row, or name the rest with --benchmark",
        )
    metric, unit, better = (
        _column(layout, role) for role in (ColumnRole.METRIC, ColumnRole.UNIT, ColumnRole.BETTER)
    )
    read_direction = partial(parse_choice, DIRECTIONS, default=None)
    return map(
        ResultRow,
        names,
        text_cells(table, metric) if metric else itertools.repeat(""),
        text_cells(table, unit) if unit else itertools.repeat(""),
        table.parse(better, read_direction) if better else itertools.repeat(None),
        (
            {name: quantity for name, quantity in zip(values, row, strict=True) if quantity}
            for row in zip(*values.values(), strict=True)
        ),
    )


def _keep_one_primary(imported: list[ImportedValue]) -> None:
    """Keeps one primary metric for each benchmark: a time, or else one with a direction."""
    ranked = {
        (each.key.unit != SECONDS, not each.traits.better, each.key)
        for each in imported
        if each.traits.primary
    }
    main = {key.benchmark: key.metric for *_, key in sorted(ranked, reverse=True)}
    secondary = cache(lambda traits: traits._replace(primary=False))
    for index, each in enumerate(imported):
        if main.get(each.key.benchmark) != each.key.metric:
            imported[index] = each._replace(traits=secondary(each.traits))


def _describe(
    layout: TableLayout, groups: ColumnGroups, metrics: MeasurementBuilder, options: ImportOptions
) -> Iterator[str]:
    """Yields notes that tell the user how the columns were understood."""
    parts: dict[str, list[str]] = {
        "date": [layout.date, *filter(None, [layout.time_of_day])],
        "values": groups.values,
        **{role.value: columns for role, columns in layout.roles.items()},
        ColumnRole.NAME: groups.names,
        ColumnRole.VARIANT: groups.variants,
        "environment": groups.environment,
    }
    described = (f"{what} from {', '.join(columns)}" for what, columns in parts.items() if columns)
    yield f"It is a dated table: {'; '.join(described)}."
    if layout.unread:
        yield f"These columns are not read: {', '.join(layout.unread)}."
    if metrics.counts_tests:
        yield "It counts tests, so its counts are exact, and a pass rate is added."
    elif metrics.columns_are_benchmarks:
        yield "Each column of values is a benchmark; --benchmark makes them the metrics of one."
    elif not (groups.names or options.benchmark):
        yield "No column names the benchmark; name it with --benchmark."
