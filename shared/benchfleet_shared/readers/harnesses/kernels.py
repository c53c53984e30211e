"""Hugging Face's `kernels benchmark`: the table on stderr, and the JSON of `--output`."""

import re
from collections.abc import Sequence
from typing import Any

from benchfleet_shared.model.samples import TIME
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.general.columns import ResultColumns
from benchfleet_shared.readers.json_objects import JsonObject, list_member_has
from benchfleet_shared.readers.measurements import failure, measured
from benchfleet_shared.readers.reader import ReaderOutput, json_reader, text_reader
from benchfleet_shared.tables.dialects import PIPES
from benchfleet_shared.tables.headings import find_column
from benchfleet_shared.tables.scan import find_tables
from benchfleet_shared.text.read_errors import ReadError

REFERENCE_TIME = "reference-time"

_HEADER = re.compile(r"\W*benchmark[ │|]+workload[ │|]+n[ │|].*me(di)?an ?\(ms\)", re.IGNORECASE)
_MISMATCH = "✗"
_RUNNING = re.compile(r"\s*Running (\w+) on \w+\s*$")
_ABORTED = re.compile(r"Verification failed for (\w+)\s*$")


def _read_table(document: Document) -> ReaderOutput:
    for scanned in find_tables(document, PIPES):
        table = scanned.table
        if not _HEADER.match("|".join(table.header)):
            continue
        if scanned.error:
            raise scanned.error
        columns = ResultColumns(table, decimal=None)
        classes = _texts(columns, "benchmark")
        methods = _texts(columns, "workload")
        matches = _texts(columns, "match")
        centre = "Median(ms)" if find_column(table.header, "mean(ms)") is None else "Mean(ms)"
        # Speedup is left out: it is the reference divided by the time.
        times = _numbers(columns, centre.lower())
        fastest = _numbers(columns, "min(ms)")
        references = _numbers(columns, "ref(ms)")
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


def _read_abort(document: Document) -> ReaderOutput:
    """At the first mismatch the harness names the workload and exits, without a table."""
    prefix = ""
    for line in document.lines:
        if running := _RUNNING.match(line):
            prefix = f"{running[1]}."
        elif aborted := _ABORTED.match(line):
            yield failure(prefix + aborted[1])


def _texts(columns: ResultColumns, heading: str) -> Sequence[str]:
    index = find_column(columns.table.header, heading)
    return [""] * columns.table.row_count if index is None else columns.table.columns[index]


def _numbers(columns: ResultColumns, heading: str) -> Sequence[float | None]:
    index = find_column(columns.table.header, heading)
    return [None] * columns.table.row_count if index is None else columns.numbers.read(index).values


def _read_json(value: Any) -> ReaderOutput:
    for result in JsonObject(value).children("results"):
        name, timing = result.text("workload"), result.child("timingResults")
        if result.fields.get("verified") is False:
            yield failure(name)
        else:
            fastest = timing.optional_number("min_ms")
            yield measured(name, TIME, "ms", timing.number("mean_ms"), best=fastest)


READERS = (
    json_reader(
        "the table or the JSON of `kernels benchmark`",
        lambda value: list_member_has(value, "results", "timingResults"),
        _read_json,
    ),
    text_reader("the table of `kernels benchmark`", "│", _HEADER, _read_table),
    text_reader("its report of a mismatch", "Verification failed", _ABORTED, _read_abort),
)
