"""The `json` format. Each record that JMESPath selects is a row, and each expression a column."""

import re
from collections.abc import Iterator
from dataclasses import replace
from time import monotonic
from typing import Any

from jmespath import Options
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.parser import ParsedResult

from benchfleet_shared.model.reader_options import DecimalMark, ReaderOptions, name_column
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.general.expressions import ExtraFunctions, compile_path
from benchfleet_shared.readers.general.read_table import read_table
from benchfleet_shared.readers.general.roles import DESCRIPTIVE_COLUMNS
from benchfleet_shared.readers.limits import MAX_EXPRESSION_SECONDS
from benchfleet_shared.readers.reader import Reader, ReaderOutput
from benchfleet_shared.tables.numbers import is_failure
from benchfleet_shared.tables.table import Table
from benchfleet_shared.text.read_errors import ReadError, quote

_FUNCTIONS = Options(custom_functions=ExtraFunctions())
_MAX_FIELDS = 200
_ONE_CALL = re.compile(r"\w+\((.*)\)")
_PATH = re.compile(r'(?>(?:[\w.]++|"[^"]*+")+)')
_Record = tuple[str, Any]
"""A record's place in the file, and its value."""


def _read(document: Document, options: ReaderOptions) -> ReaderOutput:
    if document.json.error:
        raise document.json.error
    deadline = monotonic() + MAX_EXPRESSION_SECONDS
    records = list(_records(document, options.rows, deadline))
    chosen = options.chosen_columns
    paths = {expression: compile_path(expression) for expression in chosen}
    guessing = not (options.name and options.metrics)
    header: dict[str, None] = {}
    rows = []
    for place, record in records:
        row = dict(_fields(record) if guessing else _descriptive_fields(record))
        for expression, path in paths.items():
            row[expression] = _cell(_search(path, record, place, deadline), expression, place)
        if len(header) < _MAX_FIELDS:
            header |= dict.fromkeys(list(row)[-_MAX_FIELDS:])
        rows.append(row)
    # JSON Lines often mixes results with other events, which have none of the metrics.
    wanted = [metric.value for metric in options.metrics] or header
    kept = [n for n, row in enumerate(rows) if any(map(row.get, wanted)) or _failed(row, options)]
    if records and options.metrics:
        _require_values(options, rows, records[0])
    labels = {expression: _label(expression) for expression in paths}
    cells = [[rows[n].get(key, "") for key in header] for n in kept]
    table = Table.from_rows(list(header), cells, lambda row: records[kept[row]][0])
    options = replace(options, decimal=options.decimal or DecimalMark.POINT)
    return read_table(table, options, document.source, labels)


def _records(document: Document, rows: str | None, deadline: float) -> Iterator[_Record]:
    path = compile_path(rows) if rows else None
    for line, value in zip(document.json.lines, document.json.values, strict=True):
        place = f"line {line}"
        selected = _search(path, value, place, deadline) if path else value
        if isinstance(selected, list):
            yield from ((f"{place}, row {n}", record) for n, record in enumerate(selected, 1))
        elif selected is not None:
            yield place, selected


def _search(path: ParsedResult, value: Any, place: str, deadline: float) -> Any:
    if monotonic() > deadline:
        problem = f"expected the expressions to finish within {MAX_EXPRESSION_SECONDS} s"
        raise ReadError(place, problem, f"simplify {quote(path.expression)}")
    try:
        return path.search(value, _FUNCTIONS)
    except JMESPathTypeError as error:
        wanted = " or ".join(error.expected_types)
        problem = f"expected {wanted} for {error.function_name}(), found {error.actual_type}"
        raise ReadError(place, problem, f"correct {quote(path.expression)}") from error
    except (JMESPathError, TypeError, ValueError, OverflowError, RecursionError) as error:
        problem = f"expected {quote(path.expression)} to give a value ({str(error)[:100]})"
        raise ReadError(place, problem, "correct the expression") from error


def _fields(record: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yields a record's scalars. Those of nested objects are named as in `stats.mean`."""
    if isinstance(record, dict):
        for key, value in record.items():
            if isinstance(value, dict):
                yield from _fields(value, f"{prefix}{key}.")
            elif not isinstance(value, list):
                yield f"{prefix}{key}", _text(value)
    elif not isinstance(record, list):
        yield "value", _text(record)


def _descriptive_fields(record: Any) -> list[tuple[str, str]]:
    """Returns the unit, metric, status and error, which are read even if no option names them."""
    members = record if isinstance(record, dict) else {}
    return [(key, members[key]) for key in DESCRIPTIVE_COLUMNS if isinstance(members.get(key), str)]


def _failed(row: dict[str, str], options: ReaderOptions) -> bool:
    is_named = any(row.get(name_column(entry)) for entry in options.name or ["name"])
    return is_named and (is_failure(row.get("status", "")) or row.get("error", "")[:1].isalpha())


def _label(expression: str) -> str:
    """Returns the keys in a simple expression: `runs.time_ms` for `min(runs[*].time_ms)`."""
    inner = match[1] if (match := _ONE_CALL.fullmatch(expression)) else expression
    path = re.sub(r"\[[^\[\]]*+\]", "", inner)
    return path.replace('"', "") if _PATH.fullmatch(path) else "value"


def _cell(value: Any, expression: str, place: str) -> str:
    if isinstance(value, dict | list):
        problem = f"expected one value from {quote(expression)}, found {quote(value)}"
        raise ReadError(place, problem, "select within it, or use length(), min() or avg()")
    return _text(value)


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value).strip()


def _require_values(options: ReaderOptions, rows: list[dict[str, str]], first: _Record) -> None:
    """Refuses a metric that has no values. JMESPath gives null for a mistyped key, not an error."""
    for metric in options.metrics:
        if not any(row[metric.value] for row in rows):
            place, record = first
            keys = ", ".join(map(quote, list(record)[:12])) if isinstance(record, dict) else ""
            problem = f"expected a number from {quote(metric.value)}, found nothing in any row"
            remedy = f"this row has {keys}" if keys else "correct `rows` or `metrics`"
            raise ReadError(place, problem, remedy)


READERS = (Reader("JSON with numbers in the rows that `rows` selects", lambda _: True, _read),)
