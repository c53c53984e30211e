"""Hugging Face's `kernels benchmark`: the table on stderr, and the JSON of `--output`."""

import re
from typing import Any

from benchfleet_shared.model.samples import TIME
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.faults import ReadError
from benchfleet_shared.readers.general.columns import Columns, find_column
from benchfleet_shared.readers.general.dialects import RULED
from benchfleet_shared.readers.general.table_scan import find_tables
from benchfleet_shared.readers.json_nodes import Node, first_has
from benchfleet_shared.readers.measurements import failure, measured
from benchfleet_shared.readers.reader import Findings, json_reader, text_reader

REFERENCE_TIME = "reference-time"

_HEADER = re.compile(r"\W*benchmark[ │|]+workload[ │|]+n[ │|].*me(di)?an ?\(ms\)", re.IGNORECASE)
_MISMATCH = "✗"


def _read_table(document: Document) -> Findings:
    for table in find_tables(document, RULED):
        if not _HEADER.match("|".join(table.header)):
            continue
        if table.fault:
            raise table.fault
        columns = Columns(table, decimal=None)
        classes, methods, matches = map(columns.texts, ("benchmark", "workload", "match"))
        centre = "Median(ms)" if find_column(table.header, "mean(ms)") is None else "Mean(ms)"
        # Speedup is left out: it is the reference divided by the time.
        times, fastest, references = map(columns.values, (centre.lower(), "min(ms)", "ref(ms)"))
        for row, (time, reference) in enumerate(zip(times, references, strict=True)):
            name = f"{classes[row]}.{methods[row]}".removeprefix(".")
            if time is None:
                problem = f"expected a time under {centre!r}"
                raise ReadError(table.place(row), problem, "use the harness's own output")
            if matches[row] == _MISMATCH:
                yield failure(name)
                continue
            yield measured(name, TIME, "ms", time, best=fastest[row])
            if reference is not None:
                yield measured(name, REFERENCE_TIME, "ms", reference, primary=False)


def _read_json(value: Any) -> Findings:
    for result in Node(value).children("results"):
        name, timing = result.text("workload"), result.child("timingResults")
        if result.fields.get("verified") is False:
            yield failure(name)
        else:
            fastest = timing.optional_number("min_ms")
            yield measured(name, TIME, "ms", timing.number("mean_ms"), best=fastest)


READERS = (
    json_reader(
        "the table or the JSON of `kernels benchmark`",
        lambda value: first_has(value, "results", "timingResults"),
        _read_json,
    ),
    text_reader("the table of `kernels benchmark`", "│", _HEADER, _read_table),
)
