"""Reads the files that have dates of their own: data.js, exports, and dated CSV and JSON."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager

from benchctl.history_files.action_data import is_action_data, read_action_data, without_assignment
from benchctl.history_files.csv_table import csv_table, may_be_header
from benchctl.history_files.dated_table import read_dated_table
from benchctl.history_files.dates import is_date
from benchctl.history_files.json_table import entries_of, json_table
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.read_export import (
    EXPORT_COLUMNS,
    exported_table,
    is_export,
    read_export,
)
from benchctl.history_files.records import FileContents
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.json_scan import scan_json
from benchfleet_shared.tables.csv_file import CsvFile, open_csv
from benchfleet_shared.tables.numbers import is_number
from benchfleet_shared.tables.table import Table
from benchfleet_shared.text.read_errors import ReadError

_JSON = re.compile(r"(?>(?:\s*+(?://|#).*+)*)\s*+(?:\{|\[\s*+(?:[\[\]{]|\Z))")
_SKIPPED_TEXT = "Text that is not JSON is skipped."


def read_own_history(document: Document, options: ImportOptions) -> FileContents | None:
    """Reads data.js or an export. Returns None for any other file."""
    text = document.text
    if not _JSON.match(json_text := without_assignment(text)):
        file = _open_csv(text)
        if not (file and is_export(file.header.cells)):
            return None
        notes: list[str] = []
        with field_size_limit(len(text)):
            table = csv_table(file, notes)
        return _with_notes(read_export(table, options), notes)
    is_script = json_text != text
    scan = scan_json(json_text.rstrip().removesuffix(";")) if is_script else document.json
    if scan.error and is_script:
        raise scan.error
    if scan.error or not scan.values:
        return None
    notes = [] if scan.is_only_json else [_SKIPPED_TEXT]
    entries = entries_of(scan.values)
    if is_action_data(scan.values[0]):
        return _with_notes(read_action_data(scan.values, options), notes)
    if entries and isinstance(entries[0], dict) and is_export(entries[0]):
        return _with_notes(read_export(exported_table(entries), options), notes)
    return None


def read_if_dated(document: Document, options: ImportOptions) -> FileContents | None:
    """Reads CSV or JSON that has a column of dates. Returns None if it has none."""
    notes: list[str] = []
    table = _table(document.text, notes)
    contents = table and read_dated_table(table, document.source, options)
    return _with_notes(contents, notes) if contents else None


def open_if_plain_csv(text: str) -> CsvFile | None:
    """Opens a CSV file that is no export. Returns None for any other file."""
    file = None if _JSON.match(without_assignment(text)) else _open_csv(text)
    return None if file is None or is_export(file.header.cells) else file


def _table(text: str, notes: list[str]) -> Table | None:
    if _JSON.match(json_text := without_assignment(text)):
        documents, _, error, is_only_json = scan_json(json_text.rstrip().removesuffix(";"))
        if error:
            raise error
        if not is_only_json:
            notes.append(_SKIPPED_TEXT)
        return json_table(documents, notes)
    if (file := _open_csv(text)) is None:
        return None
    try:
        return csv_table(file, notes)
    except ReadError:
        if _seems_dated(file, text):
            raise
        return None  # The `table` reader accepts more shapes.


def _seems_dated(file: CsvFile, text: str) -> bool:
    line = file.header.line
    header, *rows = text.split("\n", line + 3)[line - 1 : line + 3]
    cells = (cell.strip('" ') for row in (header, *rows) for cell in row.split(file.delimiter))
    names = {cell.strip().lower() for cell in file.header.cells}
    return bool(names & {"date", "timestamp"}) or any(
        is_date(cell) and not is_number(cell) for cell in cells
    )


def _open_csv(text: str) -> CsvFile | None:
    return open_csv(text, EXPORT_COLUMNS, may_be_header)


def _with_notes(contents: FileContents, notes: list[str]) -> FileContents:
    return FileContents(contents.values, contents.notes + notes)


@contextmanager
def field_size_limit(size: int) -> Iterator[None]:
    """Raises the csv module's limit on a cell, since all of a point's samples share one cell."""
    usual = csv.field_size_limit(max(size, csv.field_size_limit()))
    try:
        yield
    finally:
        csv.field_size_limit(usual)
