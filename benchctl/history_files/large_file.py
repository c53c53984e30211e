"""Reads a large export or dated CSV file piece by piece, so that its text is never in memory whole.

Whatever is unusual, such as another encoding, is left to the readers that take a whole file.
"""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import BinaryIO

from benchctl.history_files.csv_table import csv_table
from benchctl.history_files.dated_file import field_size_limit, open_if_plain_csv
from benchctl.history_files.dated_table import read_dated_table
from benchctl.history_files.harness_file import harness_of
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.read_export import ExportReader, exported_table
from benchctl.history_files.records import FileContents
from benchctl.history_files.write_export import csv_header
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.formats import GENERAL
from benchfleet_shared.tables.dialects import split_csv
from benchfleet_shared.tables.table import Table
from benchfleet_shared.text.clean import clean_text
from benchfleet_shared.text.read_errors import ReadError

PIECE_BYTES = 256 << 10
"""A file is large if it has more than one piece."""
_SLOW_BYTES = 4 << 20
"""A smaller file is read too soon to need a report of progress."""
_ROWS_AT_ONCE = 10_000
_JSON_EXPORT = b'[\n{"series_id": '
_AS_EXPORTED = {
    "measured_at": re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z"),
    "value": re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?"),
}
"""Any other form of these cells would have to be judged by its whole column."""


class _UnusualFileError(Exception):
    """The file must be read whole."""


def read_if_large(
    file: BinaryIO, source: str, options: ImportOptions, on_progress: Callable[[float], None]
) -> FileContents | None:
    """Returns None if the file must be read whole. `on_progress` gets the fraction that is read."""
    size = file.seek(0, io.SEEK_END)
    if size <= PIECE_BYTES or options.pattern or options.rows or options.name or options.metrics:
        return None

    def pieces() -> Iterator[str]:
        file.seek(0)
        while piece := file.read(PIECE_BYTES) + file.readline():
            if size > _SLOW_BYTES:
                on_progress(file.tell() / size)
            yield piece.decode()

    file.seek(0)
    start = file.read(PIECE_BYTES)
    with suppress(_UnusualFileError, UnicodeDecodeError):
        if not options.format and start.startswith(f"{csv_header()}\n".encode()):
            with field_size_limit(size):
                return _read_export(_csv_tables(_lines(pieces())), options)
        if not options.format and start.startswith(_JSON_EXPORT):
            return _read_export(_json_tables(_lines(pieces())), options)
        if options.format in (None, *GENERAL) and b"\0" not in start:
            return _read_dated(map(clean_text, pieces()), source, options)
    return None


def _lines(pieces: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(piece, newline="") for piece in pieces)


def _read_export(tables: Iterable[Table], options: ImportOptions) -> FileContents:
    reader = ExportReader(options)
    try:
        for table in tables:
            for name, form in _AS_EXPORTED.items():
                if not all(map(form.fullmatch, set(table.cells(name)))):
                    raise _UnusualFileError
            reader.add(table)
    except (ReadError, ValueError, RecursionError, csv.Error) as error:
        # Reading it whole says what is wrong, and where.
        raise _UnusualFileError from error
    return reader.contents()


def _csv_tables(lines: Iterator[str]) -> Iterator[Table]:
    header = next(lines).strip().split(",")
    reader = split_csv(lines, ",")
    while rows := list(islice(reader, _ROWS_AT_ONCE)):
        if any(len(row) != len(header) or "\n" in row[-1] for row in rows):
            raise _UnusualFileError
        yield Table.from_rows(header, rows, str, ",")


def _json_tables(lines: Iterator[str]) -> Iterator[Table]:
    """Each row of an export has a line of its own, between those of the brackets."""
    next(lines)
    while rows := list(islice(lines, _ROWS_AT_ONCE)):
        text = "".join(rows).rstrip()
        if text.endswith(","):
            yield exported_table(json.loads(f"[{text[:-1]}]"))
        else:
            yield exported_table(json.loads(f"[{text}{''.join(lines)}"))
            return
    raise _UnusualFileError


def _read_dated(pieces: Iterator[str], source: str, options: ImportOptions) -> FileContents | None:
    start = next(pieces)
    file = open_if_plain_csv(start)
    if file is None or (not options.format and harness_of(Document(start, source))):
        return None
    notes: list[str] = []

    def table() -> Table:
        try:
            return csv_table(file, notes, _lines(chain([start], pieces)))
        except ReadError as error:
            raise _UnusualFileError from error

    # No variable here holds the table, so that its reader can free the columns that it has read.
    contents = read_dated_table(table(), source, options)
    return FileContents(contents.values, contents.notes + notes) if contents else None
