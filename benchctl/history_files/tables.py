"""Reads a table of dated results, whether it came as CSV or as JSON."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from benchctl.csv_files.spreadsheet import DIRECTIONS, Sheet, choice, unguarded
from benchctl.history_files.dates import read_dates
from benchctl.history_files.headings import Role, environment_key
from benchctl.history_files.labels import Labels, find_labels, joined, texts
from benchctl.history_files.layout import Layout, find_layout
from benchctl.history_files.metrics import Metrics, Row, counts_tests
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.readings import Found, Identity, Occasion, Reading, Traits, counted
from benchctl.history_files.values import Quantity, is_absent, read_values
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.units import SECONDS
from benchfleet_shared.readers.numbers import FAILED
from benchfleet_shared.text.sanitize import one_line


def read_table(sheet: Sheet, delimiter: str, options: ImportOptions) -> Found:
    layout, notes = find_layout(sheet, options), list[str]()
    sheet = _with_clock(_measured_rows(sheet, layout, notes), layout)
    times = read_dates(sheet, layout.date, options, notes)
    commits = texts(sheet, _column(layout, Role.COMMIT))
    labels = find_labels(sheet, layout, list(zip(times, commits, strict=True)), options)
    has_names = bool(labels.names or layout.roles[Role.METRIC])
    metrics = Metrics(labels.values, has_names, options)
    values = read_values(sheet, labels.values, options.decimal, delimiter)
    if gaps := sum(column.count(None) for column in values.values()):
        notes.append(f"Skipped {counted(gaps, 'cell')} that had no number.")

    readings = [
        Reading(
            identity._replace(benchmark=each.name, metric=each.metric, unit=each.unit),
            occasion,
            each.value,
            (),
            Traits(each.better, each.primary, each.exact),
        )
        for identity, occasion, row in zip(
            _identities(sheet, layout, labels),
            _occasions(sheet, layout, labels, times, commits),
            _rows(sheet, layout, labels, values, options),
            strict=True,
        )
        for each in metrics.of(row)
        if each.value is not None
    ]
    if layout.roles[Role.METRIC]:
        readings = _with_one_primary(readings)
    return Found(readings, [*_understood(layout, labels, metrics, options), *notes])


def _column(layout: Layout, role: Role) -> str:
    """A name that no column has reads as blank cells."""
    return next(iter(layout.roles[role]), "")


def _measured_rows(sheet: Sheet, layout: Layout, notes: list[str]) -> Sheet:
    cells = zip(*(sheet.columns[name] for name in layout.values), strict=True)
    statuses = texts(sheet, _column(layout, Role.STATUS))
    # Where tests are counted, a run that failed has its result all the same.
    may_fail = not counts_tests(layout.values)
    measured = [
        not all(map(is_absent, row)) and not (may_fail and status.lower() in FAILED)
        for row, status in zip(cells, statuses, strict=True)
    ]
    if skipped := measured.count(False):
        rows, first = counted(skipped, "row"), sheet.place(measured.index(False))
        notes.append(f"Skipped {rows} that failed or had no value, first at {first}.")
    return sheet.only(measured)


def _with_clock(sheet: Sheet, layout: Layout) -> Sheet:
    if not layout.clock:
        return sheet
    moments = list(map("{} {}".format, texts(sheet, layout.date), texts(sheet, layout.clock)))
    return replace(sheet, columns={**sheet.columns, layout.date: moments})


def _identities(sheet: Sheet, layout: Layout, labels: Labels) -> Iterator[Identity]:
    for branch, suite, variant, hardware in zip(
        texts(sheet, _column(layout, Role.BRANCH)),
        texts(sheet, _column(layout, Role.SUITE)),
        joined(sheet, labels.variants, ", "),
        joined(sheet, layout.roles[Role.HARDWARE], ", "),
        strict=True,
    ):
        yield Identity(branch=branch, suite=suite, variant=variant, hardware=hardware)


def _occasions(
    sheet: Sheet, layout: Layout, labels: Labels, times: list[int], commits: list[str]
) -> Iterator[Occasion]:
    subjects = sheet.column(
        _column(layout, Role.SUBJECT), lambda cell: one_line(unguarded(cell).partition("\n")[0])
    )
    facts = sorted((environment_key(name), texts(sheet, name)) for name in labels.environment)
    for row, (time, commit, subject) in enumerate(zip(times, commits, subjects, strict=True)):
        environment = tuple((key, cells[row]) for key, cells in facts if cells[row])
        yield Occasion(time, commit, subject, environment=environment)


def _rows(
    sheet: Sheet,
    layout: Layout,
    labels: Labels,
    values: dict[str, list[Quantity | None]],
    options: ImportOptions,
) -> Iterator[Row]:
    names = joined(sheet, labels.names, "/")
    if labels.names and "" in names and not options.benchmark:
        raise InputError(
            f"{sheet.place(names.index(''))}: {labels.names[0]} is blank;"
            " name the benchmark in every row, or name the rest with --benchmark"
        )
    return map(
        Row,
        names,
        texts(sheet, _column(layout, Role.METRIC)),
        texts(sheet, _column(layout, Role.UNIT)),
        sheet.column(_column(layout, Role.BETTER), partial(choice, DIRECTIONS, default=None)),
        (
            {name: quantity for name, quantity in zip(values, row, strict=True) if quantity}
            for row in zip(*values.values(), strict=True)
        ),
    )


def _with_one_primary(readings: list[Reading]) -> list[Reading]:
    """Of the metrics that have a row each: a time, else one with a direction."""
    ranked = {
        (each.identity.unit != SECONDS, not each.traits.better, each.identity)
        for each in readings
        if each.traits.primary
    }
    main = {identity.benchmark: identity.metric for *_, identity in sorted(ranked, reverse=True)}
    return [
        each._replace(traits=each.traits._replace(primary=False))
        if main.get(each.identity.benchmark) != each.identity.metric
        else each
        for each in readings
    ]


def _understood(
    layout: Layout, labels: Labels, metrics: Metrics, options: ImportOptions
) -> Iterator[str]:
    parts: dict[str, list[str]] = {
        "date": [layout.date, *filter(None, [layout.clock])],
        "values": labels.values,
        **{role.value: columns for role, columns in layout.roles.items()},
        Role.NAME: labels.names,
        Role.VARIANT: labels.variants,
        "environment": labels.environment,
    }
    told = (f"{what} from {', '.join(columns)}" for what, columns in parts.items() if columns)
    yield f"It is a dated table: {'; '.join(told)}."
    if layout.unread:
        yield f"These columns are not read: {', '.join(layout.unread)}."
    if metrics.counts_tests:
        yield "It counts tests, so its counts are exact, and a pass rate is added."
    elif metrics.columns_are_benchmarks:
        yield "Each column of values is a benchmark; --benchmark makes them the metrics of one."
    elif not (labels.names or options.benchmark):
        yield "No column names the benchmark; --benchmark does."
