"""Decides which of a table's columns are judged, and which get a declared unit or direction."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import isfinite
from typing import NamedTuple

from benchfleet_shared.model.reader_options import MetricOptions, ReaderOptions
from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.units import OPS_PER_SECOND, SECONDS, Unit, parse_unit
from benchfleet_shared.readers.general.columns import ResultColumns
from benchfleet_shared.readers.general.vocabulary import Meaning, is_about_memory
from benchfleet_shared.readers.measurements import SPEED_UNITS
from benchfleet_shared.tables.headings import Heading, parse_heading
from benchfleet_shared.text.read_errors import quote

_VALUES = ("value", "score", "result", "mean", "median", "avg")


class MetricColumn(NamedTuple):
    """A column whose numbers are a metric."""

    column: int
    name: str
    heading: Heading
    options: MetricOptions
    """Its own options, with those for the whole table that apply to it."""


def is_speed(unit: Unit) -> bool:
    """Whether it is a time or a rate."""
    return unit.name in SPEED_UNITS or unit.better is Better.HIGHER


def declared_metrics(columns: ResultColumns, options: ReaderOptions) -> list[MetricColumn]:
    metrics: list[MetricColumn] = []
    for own in options.metrics:
        index = columns.require(own.value)
        heading = columns.heading(index)
        if own.name:
            # In `latency_ms: timings.p50`, only the name gives the unit and the direction.
            named = parse_heading(own.name)
            better = named.implied_better or heading.implied_better
            heading = heading._replace(unit=heading.unit or named.unit, implied_better=better)
        own = own if metrics else replace(own, primary=True)
        metrics.append(MetricColumn(index, own.name or heading.metric, heading, own))
    return _completed(columns, metrics, options) if metrics else []


def guessed_metrics(
    columns: ResultColumns, indexes: Sequence[int], options: ReaderOptions
) -> list[MetricColumn]:
    header = columns.table.header
    found = [
        MetricColumn(n, columns.heading(n).metric, columns.heading(n), MetricOptions(header[n]))
        for n in indexes
    ]
    if not found:
        return []
    main, *others = sorted(found, key=lambda metric: _rank(columns, metric))
    metrics = [_with(main, primary=True)]
    for metric in others:
        if _is_reciprocal(columns, main, metric):
            left_out, source = (quote(header[each.column]) for each in (metric, main))
            columns.notes.append(f"{left_out} is left out, as it only restates {source}")
        else:
            metrics.append(_with(metric, primary=_is_result(columns, main, metric)))
    return _completed(columns, metrics, options)


def guessed_direction(columns: ResultColumns, metric: MetricColumn) -> Better | None:
    """Returns the direction that the column's unit or heading gives."""
    if metric.heading.undirected:
        return None
    declared = metric.options.unit and parse_unit(metric.options.unit)
    unit = declared or columns.unit(metric.column, metric.heading)
    return unit.better or metric.heading.implied_better


def _with(metric: MetricColumn, **options: object) -> MetricColumn:
    return metric._replace(options=replace(metric.options, **options))  # type: ignore[arg-type]


def _completed(
    columns: ResultColumns, metrics: list[MetricColumn], options: ReaderOptions
) -> list[MetricColumn]:
    """Gives the table's `unit` and `better` to the metrics that they must be meant for.

    Those are the ones that lack a unit or a direction. If none does, the options correct a guess,
    and go to the main metric and those like it.
    """
    main = metrics[0]
    alike = {each.column for each in metrics if _is_alike(columns, main, each)}
    if options.unit:
        stated = parse_unit(options.unit).better
        bare = [each for each in metrics if not (each.options.unit or each.heading.unit)]
        fitting = {e.column for e in bare if stated and e.heading.implied_better is stated}
        if options.metrics and bare:
            meant = {each.column for each in bare}
        else:
            is_other_kind = guessed_direction(columns, main) not in (None, stated)
            meant = fitting if fitting and main.column not in fitting and is_other_kind else alike
        metrics = [
            _with(each, unit=each.options.unit or options.unit) if each.column in meant else each
            for each in metrics
        ]
    if options.better:
        undirected = {each.column for each in metrics if _lacks_direction(columns, each)}
        if undirected and columns.unit(main.column, main.heading).name in SPEED_UNITS:
            is_guessed = not options.metrics
            metrics = [
                _with(e, primary=True) if is_guessed and e.column in undirected else e
                for e in metrics
            ]
        else:
            metrics = [
                _with(e, better=e.options.better or options.better) if e.column in alike else e
                for e in metrics
            ]
    return _distinctly_named(columns.table.header, metrics)


def _lacks_direction(columns: ResultColumns, metric: MetricColumn) -> bool:
    """Whether a column is a result of which only the user can say which way is better."""
    is_count = columns.meaning(metric.column) in (Meaning.COUNT, Meaning.SIZE)
    is_result = metric.options.primary or not (is_count or metric.heading.is_secondary)
    return is_result and not (metric.options.better or guessed_direction(columns, metric))


def _is_alike(columns: ResultColumns, main: MetricColumn, other: MetricColumn) -> bool:
    """Whether a column holds the same kind of number as the main one."""

    def kind(metric: MetricColumn) -> object:
        unit = columns.unit(metric.column, metric.heading)
        return unit if unit.name else metric.heading.implied_better

    is_count = columns.meaning(other.column) in (Meaning.COUNT, Meaning.SIZE)
    return other is main or (kind(main) == kind(other) and not is_count)


def _is_result(columns: ResultColumns, main: MetricColumn, metric: MetricColumn) -> bool:
    """Whether a column is judged too. A minimum, a deviation or a reference is only shown."""
    is_memory = is_about_memory(columns.table.header[metric.column])
    if metric.heading.undirected or (metric.heading.is_secondary and not is_memory):
        return False
    if _is_alike(columns, main, metric):
        return True
    unit = columns.unit(metric.column, metric.heading)
    is_after = metric.column > main.column  # A size before the results may have been given.
    return bool(
        is_speed(unit) or metric.heading.implied_better or (unit.better and is_memory and is_after)
    )


def _rank(columns: ResultColumns, metric: MetricColumn) -> tuple[bool, ...]:
    """Sorts the main metric first: a time or a speed, or else anything with a direction."""
    unit = columns.unit(metric.column, metric.heading)
    heading = metric.heading
    if guessed_direction(columns, metric):
        return False, heading.is_secondary, not (is_speed(unit) or not unit.name)
    is_count = columns.meaning(metric.column) in (Meaning.COUNT, Meaning.SIZE)
    return True, heading.metric not in _VALUES, is_count or heading.is_secondary


def _is_reciprocal(columns: ResultColumns, first: MetricColumn, second: MetricColumn) -> bool:
    """Whether one metric is a time and the other its inverse, to the digits printed."""
    units = [columns.unit(metric.column, metric.heading) for metric in (first, second)]
    kinds = {OPS_PER_SECOND if unit.name.endswith("/s") else unit.name for unit in units}
    if kinds != {SECONDS, OPS_PER_SECOND}:
        return False
    numbers = [columns.numbers.read(metric.column) for metric in (first, second)]
    compared = 0
    for row in range(min(columns.table.row_count, 200)):
        product = 1.0
        tolerance = 1e-4
        for metric, unit, (values, own) in zip((first, second), units, numbers, strict=True):
            if not (value := values[row]) or not isfinite(value):
                break
            product *= (parse_unit(own[row]) if own[row] else unit).convert(value)
            digits = re.sub(r"[eE].*|\D", "", columns.table.columns[metric.column][row].split()[0])
            tolerance += 1 / max(float(digits or 0), 100)
        else:
            if not abs(product - 1) <= tolerance:
                return False
            compared += 1
    return compared > 0


def _distinctly_named(header: Sequence[str], metrics: list[MetricColumn]) -> list[MetricColumn]:
    """Renames metrics, so that `time(ms)` and `time(%)` do not become samples of one."""
    named: dict[str, MetricColumn] = {}
    for metric in metrics:
        name = metric.name
        for fallback in (header[metric.column].lower(), f"{name}-{metric.column + 1}"):
            name = fallback if name in named else name
        named[name] = metric._replace(name=name)
    return list(named.values())
