"""Histories as CSV and JSON. Scripts rely on these fields: add to them, but never rename."""

import json
from collections.abc import Iterable
from typing import Any, TextIO

from benchfleet_shared.sheets import guarded, quoted
from benchfleet_shared.v1 import history_pb2, jobs_pb2, samples_pb2
from benchfleet_shared.wire import enum_word

Document = dict[str, Any]


def series_document(series: history_pb2.Series) -> Document:
    return {
        "id": series.id or None,
        **_labels(series),
        "latest": point_document(series.latest) if series.HasField("latest") else None,
    }


def point_document(point: history_pb2.Point) -> Document:
    return {
        "measured_at": point.measured_at.ToJsonString() if point.HasField("measured_at") else None,
        "value": point.value,
        "commit": point.commit or None,
        "subject": point.subject or None,
        "run_id": point.run_id or None,
        "environment": dict(sorted(point.environment.items())),
        "samples": list(point.samples),
    }


def write_csv(trends: Iterable[history_pb2.Trend], out: TextIO) -> None:
    """A row a point. Open `out` with `newline=""`, as a cell may hold a line ending."""
    out.write(f"{csv_header()}\n")
    for trend in trends:
        labels = _csv_cells(_row_labels(trend.series))
        out.writelines(f"{labels},{_csv_cells(point_document(point))}\n" for point in trend.points)


def write_json(trends: Iterable[history_pb2.Trend], out: TextIO) -> None:
    """A list of the same rows, each on a line."""
    out.write("[")
    separator = ""
    for trend in trends:
        labels = _row_labels(trend.series)
        for point in trend.points:
            out.write(f"{separator}\n{json.dumps(labels | point_document(point))}")
            separator = ","
    out.write("\n]\n")


def csv_header() -> str:
    return ",".join(_row_labels(history_pb2.Series()) | point_document(history_pb2.Point()))


def as_cell(value: object) -> str:
    """Maps and lists are written as JSON."""
    if isinstance(value, str):
        return guarded(value)
    return "" if value in (None, [], {}) else json.dumps(value, ensure_ascii=False)


def _csv_cells(document: Document) -> str:
    return ",".join(quoted(as_cell(value)) for value in document.values())


def _row_labels(series: history_pb2.Series) -> Document:
    return {"series_id": series.id or None, **_labels(series)}


def _labels(series: history_pb2.Series) -> Document:
    return {
        "repository": series.repository or None,
        "branch": series.branch or None,
        "suite": series.suite or None,
        "cell": dict(sorted(series.cell.items())),
        "variant": series.variant or None,
        "benchmark": series.benchmark,
        "metric": series.metric,
        "unit": series.unit,
        "mode": enum_word(series.mode, jobs_pb2.Mode),
        "hardware": series.hardware or None,
        "better": enum_word(series.better, samples_pb2.Better),
        "primary": series.primary,
        "exact": series.exact,
        "former_names": list(series.former_names),
    }
