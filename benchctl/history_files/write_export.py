"""Writes histories as CSV and JSON. Scripts rely on the fields: add new ones, but rename none."""

import json
from collections.abc import Iterable
from typing import TextIO

from benchfleet_shared.reports import history_json
from benchfleet_shared.reports.history_json import Document
from benchfleet_shared.tables.spreadsheet import escape_formula, quote_cell
from benchfleet_shared.v1 import history_pb2


def write_csv(trends: Iterable[history_pb2.Trend], out: TextIO) -> None:
    """Writes a row for each point. Open `out` with `newline=""`: a cell may hold a line ending."""
    out.write(f"{csv_header()}\n")
    for trend in trends:
        labels = _csv_cells(_row_labels(trend.series))
        out.writelines(f"{labels},{_csv_cells(_point_fields(point))}\n" for point in trend.points)


def write_json(trends: Iterable[history_pb2.Trend], out: TextIO) -> None:
    """Writes a list of the same rows as `write_csv`, each on its own line."""
    out.write("[")
    separator = ""
    for trend in trends:
        labels = _row_labels(trend.series)
        for point in trend.points:
            out.write(f"{separator}\n{json.dumps(labels | _point_fields(point))}")
            separator = ","
    out.write("\n]\n")


def csv_header() -> str:
    return ",".join(_row_labels(history_pb2.Series()) | _point_fields(history_pb2.Point()))


def as_cell(value: object) -> str:
    """Returns the text of a CSV cell. Maps and lists are written as JSON."""
    if isinstance(value, str):
        return escape_formula(value)
    return "" if value in (None, [], {}) else json.dumps(value, ensure_ascii=False)


def _csv_cells(document: Document) -> str:
    return ",".join(quote_cell(as_cell(value)) for value in document.values())


def _row_labels(series: history_pb2.Series) -> Document:
    return {"series_id": series.id or None, **history_json.labels(series)}


def _point_fields(point: history_pb2.Point) -> history_json.Document:
    """An acceptance belongs to a run, so an import could not store it."""
    return {key: value for key, value in history_json.point(point).items() if key != "accepted"}
