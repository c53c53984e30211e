"""Decides which columns name a benchmark and which are its metrics, where the options do not."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from math import isfinite
from typing import NamedTuple

from benchfleet_shared.model.reader_options import MetricOptions, ReaderOptions
from benchfleet_shared.model.units import OPS_PER_SECOND, SECONDS, Unit, parse_unit
from benchfleet_shared.readers.general.columns import ResultColumns
from benchfleet_shared.readers.measurements import SPEED_UNITS
from benchfleet_shared.tables.headings import Heading, find_column, heading_key, parse_heading
from benchfleet_shared.tables.numbers import MISSING, split_quantity
from benchfleet_shared.text.read_errors import ReadError, quote, quote_all

_NAME = ("name", "benchmark", "benchmarkname")
_UNIT = ("unit", "units", "timeunit")
_METRIC = ("metric",)
_STATUS = ("status", "outcome")
DESCRIPTIVE_COLUMNS = _UNIT + _METRIC + _STATUS
# These columns say when a row was measured, so they are neither names nor metrics.
_INCIDENTAL = frozenset(
    {"", "index", "run", "round", "iteration", "iter", "rep", "repeat", "repetition", "sample"}
    | {"trial", "timestamp", "date", "datetime"}
)
_REMARKS = ("note", "notes", "comment", "comments", "result", "verdict", "check", "match")
_COUNTS = ("iterations", "iters", "runs", "rounds", "samples", "calls", "count", "cnt")
_DATE_OR_TIME = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?\b|\d\d?[-/.]\d\d?[-/.]\d{2,4}\b|\d\d?:\d\d:\d\d"
)


class MetricColumn(NamedTuple):
    """A column whose numbers are a metric."""

    column: int
    name: str
    heading: Heading
    options: MetricOptions


class AssignedColumns(NamedTuple):
    """What each column of a table of results is for."""

    names: list[str]
    """The benchmark's name for each row."""
    metrics: list[MetricColumn]
    """The primary metric comes first."""
    unit: int | None
    metric: int | None
    """The column that names each row's metric, if there is a row for each metric."""
    status: int | None


def assign_roles(columns: ResultColumns, options: ReaderOptions) -> AssignedColumns:
    header = columns.table.header
    keys = list(map(heading_key, header))
    named = [_require_column(header, wanted) for wanted in options.name]
    metrics = [_metric_column(columns, metric) for metric in options.metrics]
    taken = {*named, *(metric.column for metric in metrics)}

    def find(words: Sequence[str]) -> int | None:
        return next((n for n, key in enumerate(keys) if key in words and n not in taken), None)

    unit = find(_UNIT)
    kind = find(_METRIC)
    status = find(_STATUS)
    taken |= {index for index in (unit, kind, status) if index is not None}
    unassigned = [
        n for n in range(len(header)) if n not in taken and not _is_incidental(columns, n)
    ]
    if not metrics:
        numeric = [n for n in unassigned if keys[n] not in _NAME and columns.numbers.is_numeric(n)]
        metrics = [_metric_column(columns, MetricOptions(header[n]), n) for n in numeric]
        metrics.sort(key=lambda metric: _rank(columns, metric))
    if named:
        names = _joined([columns.table.columns[index] for index in named])
    elif metrics:
        names, used = _guess_names(columns, unassigned, metrics[0].column)
        metrics = [metric for metric in metrics if metric.column not in used]
        if not used and kind is not None:
            names = list(columns.table.columns[kind])
            kind = None
    if not metrics:
        problem = f"expected a column of numbers among {quote_all(header)}"
        raise ReadError(columns.table.place(0), problem, "name it in `metrics`")
    if not options.metrics:
        metrics = _without_reciprocals(columns, metrics)
    return AssignedColumns(names, _distinctly_named(header, metrics), unit, kind, status)


def _require_column(header: Sequence[str], wanted: str) -> int:
    if (index := find_column(header, wanted)) is None:
        close = get_close_matches(wanted, header, 1)
        remedy = f"did you mean {quote(close[0])}?" if close else "correct `name` or `metrics`"
        raise ReadError(
            "in the header", f"expected {quote(wanted)} among {quote_all(header)}", remedy
        )
    return index


def _metric_column(
    columns: ResultColumns, options: MetricOptions, index: int | None = None
) -> MetricColumn:
    index = _require_column(columns.table.header, options.value) if index is None else index
    heading = columns.heading(index)
    if options.name:
        # In `latency_ms: timings.p50`, only the name gives the unit and the direction.
        named = parse_heading(options.name)
        better = named.implied_better or heading.implied_better
        heading = heading._replace(unit=heading.unit or named.unit, implied_better=better)
    return MetricColumn(index, options.name or heading.metric, heading, options)


def _is_incidental(columns: ResultColumns, index: int) -> bool:
    key = heading_key(columns.table.header[index])
    first = columns.table.columns[index][0]
    if _DATE_OR_TIME.match(first) or key == "timestamp":
        return True
    return key in _INCIDENTAL and first.isdigit()


def _unit(columns: ResultColumns, metric: MetricColumn) -> Unit:
    quantities = (split_quantity(cell) for cell in columns.table.columns[metric.column][:20])
    in_cell = next((quantity[1] for quantity in quantities if quantity), "")
    return parse_unit(in_cell or metric.heading.unit)


def _rank(columns: ResultColumns, metric: MetricColumn) -> tuple[bool, ...]:
    """Sorts the primary metric first: a time or a speed, or else anything with a direction."""
    unit = _unit(columns, metric)
    heading = metric.heading
    directed = not heading.undirected and bool(unit.better or heading.implied_better)
    is_speed = directed and (unit.name in SPEED_UNITS or unit.name.endswith("/s") or not unit.name)
    is_value = heading.metric in ("value", "score", "result", "mean", "median", "avg")
    is_count = heading.metric in _COUNTS or heading.metric in ("n", "size", "threads", "batch")
    if directed:
        return False, heading.is_secondary, not is_speed
    return True, not is_value, is_count or heading.is_secondary


def _guess_names(
    columns: ResultColumns, unassigned: list[int], primary: int
) -> tuple[list[str], set[int]]:
    """Names rows by the first text column and any that tell them apart. Also returns those."""
    header = columns.table.header
    filled = [
        n
        for n in unassigned
        if any(cell.lower() not in MISSING for cell in columns.table.columns[n])
    ]
    texts = [n for n in filled if heading_key(header[n]) in _NAME]
    texts += [n for n in filled if not columns.numbers.is_numeric(n)]
    parts: dict[int, Sequence[str]] = {n: columns.table.columns[n] for n in texts[:1]}
    rows = columns.table.row_count
    distinct = len(set(*parts.values())) if parts else 0
    for index in filled:
        if distinct == rows:
            break
        if index in parts or not _may_identify(columns, index, index in texts, index - primary):
            continue
        more = parts | {index: _labelled(columns, index)}
        if (count := len(set(zip(*more.values(), strict=True)))) > distinct:
            parts = more
            distinct = count
    if parts:
        return _joined([parts[index] for index in sorted(parts)]), set(parts)
    if rows > 1:
        columns.notes.append(
            "no column names the rows, so they are all samples of one benchmark; set `name`"
        )
    return ["benchmark"] * rows, set()


def _may_identify(columns: ResultColumns, index: int, is_text: bool, from_primary: int) -> bool:
    """Whether a column may be a parameter. After the results, only plain words can be one."""
    cells = columns.table.columns[index][:200]
    if is_text:
        is_remark = heading_key(columns.table.header[index]) in _REMARKS
        return not is_remark and (from_primary < 0 or all(map(str.isidentifier, cells)))
    heading = parse_heading(columns.table.header[index])
    measures = heading.implied_better or parse_unit(heading.unit).name in SPEED_UNITS
    if from_primary >= 0 or measures or heading.metric in _COUNTS:
        return False
    return not any("." in cell for cell in cells)


def _labelled(columns: ResultColumns, index: int) -> Sequence[str]:
    """Puts the heading before a cell such as `1024` or `true`, which says little alone."""
    cells = columns.table.columns[index]
    label = parse_heading(columns.table.header[index]).metric
    if cells[0].lower() in ("true", "false", "yes", "no", "on", "off"):
        return [f"{label}={cell.lower()}" for cell in cells]
    return [f"{label}={cell}" for cell in cells] if columns.numbers.is_numeric(index) else cells


def _joined(parts: list[Sequence[str]]) -> list[str]:
    if len(parts) == 1:
        return list(parts[0])
    return ["/".join(filter(None, row)) for row in zip(*parts, strict=True)]


def _without_reciprocals(columns: ResultColumns, metrics: list[MetricColumn]) -> list[MetricColumn]:
    main, *others = metrics
    kept = [main]
    for metric in others:
        if _is_reciprocal(columns, main, metric):
            left_out, source = (quote(columns.table.header[m.column]) for m in (metric, main))
            columns.notes.append(f"{left_out} is left out, as it only restates {source}")
        else:
            kept.append(metric)
    return kept


def _is_reciprocal(columns: ResultColumns, first: MetricColumn, second: MetricColumn) -> bool:
    """Whether one metric is a time and the other its inverse, to the digits printed."""
    units = [_unit(columns, metric) for metric in (first, second)]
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
