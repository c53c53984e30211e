"""Which columns name a benchmark and which are its metrics: as the options say, else by looks."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from math import isfinite
from typing import NamedTuple

from benchfleet_shared.model.reader_options import MetricOptions, ReaderOptions
from benchfleet_shared.model.units import OPS_PER_SECOND, SECONDS, Unit, parse_unit
from benchfleet_shared.readers.faults import ReadError, quote
from benchfleet_shared.readers.general.columns import Columns, find_column
from benchfleet_shared.readers.general.grid import Grid
from benchfleet_shared.readers.general.headers import Heading, folded, parse_header
from benchfleet_shared.readers.measurements import SPEEDS
from benchfleet_shared.readers.numbers import MISSING, split_quantity

_NAME = ("name", "benchmark", "benchmarkname")
_UNIT = ("unit", "units", "timeunit")
_METRIC = ("metric",)
_STATUS = ("status", "outcome")
DESCRIBING = _UNIT + _METRIC + _STATUS
# These say when or in which repetition a row was measured, not what it is or how it did.
_INCIDENTAL = frozenset(
    {"", "index", "run", "round", "iteration", "iter", "rep", "repeat", "repetition", "sample"}
    | {"trial", "timestamp", "date", "datetime"}
)
_REMARKS = ("note", "notes", "comment", "comments", "result", "verdict", "check", "match")
_COUNTS = ("iterations", "iters", "runs", "rounds", "samples", "calls", "count", "cnt")
_MOMENT = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?\b|\d\d?[-/.]\d\d?[-/.]\d{2,4}\b|\d\d?:\d\d:\d\d")


class Metric(NamedTuple):
    column: int
    name: str
    heading: Heading
    options: MetricOptions


class Roles(NamedTuple):
    names: list[str]
    """For each row."""
    metrics: list[Metric]
    """The primary one first."""
    unit: int | None
    metric: int | None
    """With a row for each metric, the column that says which."""
    status: int | None


def assign_roles(columns: Columns, options: ReaderOptions) -> Roles:
    header = columns.grid.header
    keys = list(map(folded, header))
    named = [_require(header, wanted) for wanted in options.name]
    metrics = [_chosen(columns.grid, metric) for metric in options.metrics]
    taken = {*named, *(metric.column for metric in metrics)}
    unit, kind, status = (
        next((n for n, key in enumerate(keys) if key in words and n not in taken), None)
        for words in (_UNIT, _METRIC, _STATUS)
    )
    taken |= {index for index in (unit, kind, status) if index is not None}
    free = [n for n in range(len(header)) if n not in taken and not _is_incidental(columns, n)]
    if not metrics:
        numeric = [n for n in free if keys[n] not in _NAME and columns.is_numeric(n)]
        metrics = [_chosen(columns.grid, MetricOptions(header[n]), n) for n in numeric]
        metrics.sort(key=lambda metric: _rank(columns, metric))
    if named:
        names = _joined([columns.cells[index] for index in named])
    elif metrics:
        names, used = _guess_names(columns, free, metrics[0].column)
        metrics = [metric for metric in metrics if metric.column not in used]
        if not used and kind is not None:
            names, kind = list(columns.cells[kind]), None
    if not metrics:
        problem = f"expected a column of numbers among {_listing(header)}"
        raise ReadError(columns.grid.place(0), problem, "name it in `metrics`")
    if not options.metrics:
        metrics = _without_restatements(columns, metrics)
    return Roles(names, _distinctly_named(header, metrics), unit, kind, status)


def _require(header: Sequence[str], wanted: str) -> int:
    if (index := find_column(header, wanted)) is None:
        close = get_close_matches(wanted, header, 1)
        remedy = f"did you mean {quote(close[0])}?" if close else "correct `name` or `metrics`"
        raise ReadError(
            "in the header", f"expected {quote(wanted)} among {_listing(header)}", remedy
        )
    return index


def _listing(header: Sequence[str]) -> str:
    return ", ".join(map(quote, header[:12])) + (", …" if len(header) > 12 else "")


def _chosen(grid: Grid, options: MetricOptions, index: int | None = None) -> Metric:
    index = _require(grid.header, options.value) if index is None else index
    heading = parse_header(grid.labels.get(grid.header[index], grid.header[index]))
    if options.name:
        # `latency_ms: timings.p50` tells by its name what its source does not.
        named = parse_header(options.name)
        heading = heading._replace(unit=heading.unit or named.unit, hint=named.hint or heading.hint)
    return Metric(index, options.name or heading.metric, heading, options)


def _is_incidental(columns: Columns, index: int) -> bool:
    key, first = folded(columns.grid.header[index]), columns.cells[index][0]
    if _MOMENT.match(first) or key == "timestamp":
        return True
    return key in _INCIDENTAL and first.isdigit()


def _unit(columns: Columns, metric: Metric) -> Unit:
    quantities = (split_quantity(cell) for cell in columns.cells[metric.column][:20])
    in_cell = next((quantity[1] for quantity in quantities if quantity), "")
    return parse_unit(in_cell or metric.heading.unit)


def _rank(columns: Columns, metric: Metric) -> tuple[bool, ...]:
    """The primary metric is the first time or speed, else the first with a direction."""
    unit, heading = _unit(columns, metric), metric.heading
    directed = not heading.undirected and bool(unit.better or heading.hint)
    is_speed = directed and (unit.name in SPEEDS or unit.name.endswith("/s") or not unit.name)
    is_value = heading.metric in ("value", "score", "result", "mean", "median", "avg")
    is_count = heading.metric in _COUNTS or heading.metric in ("n", "size", "threads", "batch")
    if directed:
        return False, heading.aside, not is_speed
    return True, not is_value, is_count or heading.aside


def _guess_names(columns: Columns, free: list[int], primary: int) -> tuple[list[str], set[int]]:
    """The first text column, and any others that tell apart rows with the same name."""
    header = columns.grid.header
    filled = [n for n in free if any(cell.lower() not in MISSING for cell in columns.cells[n])]
    texts = [n for n in filled if folded(header[n]) in _NAME]
    texts += [n for n in filled if not columns.is_numeric(n)]
    parts: dict[int, Sequence[str]] = {n: columns.cells[n] for n in texts[:1]}
    rows = len(columns.grid.rows)
    distinct = len(set(*parts.values())) if parts else 0
    for index in filled:
        if distinct == rows:
            break
        if index in parts or not _may_identify(columns, index, index in texts, index - primary):
            continue
        more = parts | {index: _labelled(columns, index)}
        if (count := len(set(zip(*more.values(), strict=True)))) > distinct:
            parts, distinct = more, count
    if parts:
        return _joined([parts[index] for index in sorted(parts)]), set(parts)
    if rows > 1:
        columns.notes.append("no column names the rows, so all are samples of one; see `name`")
    return ["benchmark"] * rows, set()


def _may_identify(columns: Columns, index: int, is_text: bool, from_primary: int) -> bool:
    """Parameters stand before the results. After them, only a plain word may be one."""
    cells = columns.cells[index][:200]
    if is_text:
        is_remark = folded(columns.grid.header[index]) in _REMARKS
        return not is_remark and (from_primary < 0 or all(map(str.isidentifier, cells)))
    heading = parse_header(columns.grid.header[index])
    measures = heading.hint or parse_unit(heading.unit).name in SPEEDS
    if from_primary >= 0 or measures or heading.metric in _COUNTS:
        return False
    return not any("." in cell for cell in cells)


def _labelled(columns: Columns, index: int) -> Sequence[str]:
    """A bare `1024` or `true` says little in a name, so it gets its header."""
    cells = columns.cells[index]
    label = parse_header(columns.grid.header[index]).metric
    if cells[0].lower() in ("true", "false", "yes", "no", "on", "off"):
        return [f"{label}={cell.lower()}" for cell in cells]
    return [f"{label}={cell}" for cell in cells] if columns.is_numeric(index) else cells


def _joined(parts: list[Sequence[str]]) -> list[str]:
    if len(parts) == 1:
        return list(parts[0])
    return ["/".join(filter(None, row)) for row in zip(*parts, strict=True)]


def _without_restatements(columns: Columns, metrics: list[Metric]) -> list[Metric]:
    main, *others = metrics
    kept = [main]
    for metric in others:
        if _is_reciprocal(columns, main, metric):
            left_out, source = (quote(columns.grid.header[m.column]) for m in (metric, main))
            columns.notes.append(f"{left_out} is left out, as it only restates {source}")
        else:
            kept.append(metric)
    return kept


def _is_reciprocal(columns: Columns, first: Metric, second: Metric) -> bool:
    """Whether, to the digits printed, one is a time and the other is one divided by it."""
    units = [_unit(columns, metric) for metric in (first, second)]
    kinds = {OPS_PER_SECOND if unit.name.endswith("/s") else unit.name for unit in units}
    if kinds != {SECONDS, OPS_PER_SECOND}:
        return False
    numbers = [columns.numbers(metric.column) for metric in (first, second)]
    compared = 0
    for row in range(min(len(columns.grid.rows), 200)):
        product, slack = 1.0, 1e-4
        for metric, unit, (values, own) in zip((first, second), units, numbers, strict=True):
            if not (value := values[row]) or not isfinite(value):
                break
            product *= (parse_unit(own[row]) if own and own[row] else unit).convert(value)
            digits = re.sub(r"[eE].*|\D", "", columns.cells[metric.column][row].split()[0])
            slack += 1 / max(float(digits or 0), 100)
        else:
            if not abs(product - 1) <= slack:
                return False
            compared += 1
    return compared > 0


def _distinctly_named(header: Sequence[str], metrics: list[Metric]) -> list[Metric]:
    """`time(ms)` and `time(%)` must not become samples of one metric."""
    named: dict[str, Metric] = {}
    for metric in metrics:
        name = metric.name
        for fallback in (header[metric.column].lower(), f"{name}-{metric.column + 1}"):
            name = fallback if name in named else name
        named[name] = metric._replace(name=name)
    return list(named.values())
