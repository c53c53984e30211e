"""Reads a history file: detects its kind, reads it, and applies the options."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from benchctl.csv_files.spreadsheet import decode_table
from benchctl.history_files.action_data import is_action_data, read_action_data, without_assignment
from benchctl.history_files.csv_table import csv_table, may_be_header
from benchctl.history_files.dated_table import read_dated_table
from benchctl.history_files.json_table import entries_of, json_table
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.read_export import (
    EXPORT_COLUMNS,
    exported_table,
    is_export,
    read_export,
)
from benchctl.history_files.records import FileContents, ImportedValue, SeriesKey, to_records
from benchctl.history_files.write_export import csv_header
from benchfleet_shared.errors import InputError
from benchfleet_shared.readers import ResultsError
from benchfleet_shared.readers.json_scan import scan_json
from benchfleet_shared.tables.csv_file import open_csv
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.text.read_errors import CUT_SHORT, ReadError
from benchfleet_shared.text.sanitize import one_line
from benchfleet_shared.v1 import history_pb2

_JSON = re.compile(r"(?:\s*+(?://|#).*+)*+\s*+(?:\{|\[\s*+(?:[\[\]{]|\Z))")


@dataclass(frozen=True)
class ImportedHistory:
    """The records that a history file gives, ready to send to the coordinator."""

    records: list[history_pb2.Record]
    """Never empty. Sorted by series, and then by time."""
    notes: list[str]
    """How the file was understood, and what was skipped."""


def read_history(data: bytes, source: str, options: ImportOptions) -> ImportedHistory:
    """Returns the records in `data`. Raises an InputError whose message is one line."""
    if options.day_first and options.month_first:
        raise InputError("--day-first and --month-first contradict each other; give one of them")
    try:
        imported, notes = _read(decode_table(data, source, csv_header()), source, options)
    except (ReadError, ResultsError) as error:
        # The readers advise checking that the benchmark ran, which does not apply to a history.
        message, advice, _ = str(error).partition(CUT_SHORT)
        if advice:
            message += "check that the file is whole and has not been edited"
        raise InputError(one_line(f"{source}: {message}")) from error
    except InputError as error:
        raise InputError(one_line(str(error))) from error
    if not imported:
        raise InputError(f"{source}: it holds no value; give a file with at least one result")
    imported = _with_options(imported, source, options)
    records = to_records(imported)
    if len(records) < len(imported):
        notes.append(
            "Values with the same series, time and commit become the samples of one point,"
            f" whose value is their median: {len(imported):,} values make"
            f" {plural(len(records), 'point')}."
        )
    if undirected := sorted({each.key.metric for each in imported if not each.traits.better}):
        metrics = ", ".join(undirected[:8])
        notes.append(f"No direction is known for {metrics}; give one with --better.")
    return ImportedHistory(records, list(map(one_line, notes)))


def _read(text: str, source: str, options: ImportOptions) -> FileContents:
    if not text.strip():
        raise ReadError("", "it is empty", "give a file with at least one result")
    notes: list[str] = []
    if _JSON.match(json_text := without_assignment(text)):
        contents = _read_json(json_text, source, options, notes)
    else:
        contents = _read_csv(text, source, options, notes)
    return FileContents(contents.values, contents.notes + notes)


def _read_csv(text: str, source: str, options: ImportOptions, notes: list[str]) -> FileContents:
    file = open_csv(text, EXPORT_COLUMNS, may_be_header)
    if file is None:
        remedy = "begin a CSV file with a line such as date,name,time_ms"
        raise ReadError("", "expected data.js, JSON, or CSV with a header", remedy)
    if not is_export(file.header.cells):
        return read_dated_table(csv_table(file, notes), source, options)
    with _field_size_limit(len(text)):
        table = csv_table(file, notes)
    return read_export(table, options)


def _read_json(text: str, source: str, options: ImportOptions, notes: list[str]) -> FileContents:
    documents, _, error, is_only_json = scan_json(text.rstrip().removesuffix(";"))
    if error:
        raise error
    if not is_only_json:
        notes.append("Text that is not JSON is skipped.")
    entries = entries_of(documents)
    if documents and is_action_data(documents[0]):
        return read_action_data(documents)
    if entries and isinstance(entries[0], dict) and is_export(entries[0]):
        return read_export(exported_table(entries), options)
    return read_dated_table(json_table(documents, notes), source, options)


@contextmanager
def _field_size_limit(size: int) -> Iterator[None]:
    """Raises the csv module's limit on a cell, since all of a point's samples share one cell."""
    usual = csv.field_size_limit(max(size, csv.field_size_limit()))
    try:
        yield
    finally:
        csv.field_size_limit(usual)


def _with_options(
    imported: list[ImportedValue], source: str, options: ImportOptions
) -> list[ImportedValue]:
    new_keys = {
        own: _key_with_options(own, options) for own in sorted({each.key for each in imported})
    }
    origins: dict[SeriesKey, SeriesKey] = {}
    for own, new in new_keys.items():
        if (other := origins.setdefault(new, own)) != own:
            flag = next(name for name, a, b in zip(own._fields, own, other, strict=True) if a != b)
            raise InputError(
                f"{source}: --{flag} would mix the values of {own.benchmark!r} from"
                f" {getattr(other, flag)!r} and {getattr(own, flag)!r};"
                f" leave out --{flag}, or split the file"
            )
    return [
        each._replace(
            key=new_keys[each.key],
            traits=each.traits._replace(
                better=each.traits.better or options.better,
                exact=each.traits.exact or options.exact,
            ),
        )
        for each in imported
    ]


def _key_with_options(key: SeriesKey, options: ImportOptions) -> SeriesKey:
    return key._replace(
        suite=options.suite or key.suite,
        branch=options.branch or key.branch,
        hardware=options.hardware or key.hardware,
        cell=tuple(sorted({**dict(key.cell), **options.cell}.items())),
    )
