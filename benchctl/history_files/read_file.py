"""From a history file to records: tell its kind, read it, and apply the options."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from benchctl.csv_files.spreadsheet import possible_headers, sheet_text
from benchctl.history_files.action_data import is_action_data, read_action_data, without_assignment
from benchctl.history_files.csv_rows import csv_sheet, find_header
from benchctl.history_files.json_rows import entries_of, json_sheet
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.read_export import exported_sheet, is_export, read_export
from benchctl.history_files.readings import Found, Identity, Reading, counted, to_records
from benchctl.history_files.tables import read_table
from benchctl.history_files.write_export import csv_header
from benchfleet_shared.errors import InputError
from benchfleet_shared.readers import ResultsError
from benchfleet_shared.readers.faults import CUT_SHORT, ReadError
from benchfleet_shared.readers.json_scan import scan_json
from benchfleet_shared.text.sanitize import one_line
from benchfleet_shared.v1 import history_pb2

_JSON = re.compile(r"(?:\s*+(?://|#).*+)*+\s*+(?:\{|\[\s*+(?:[\[\]{]|\Z))")


@dataclass(frozen=True)
class Imported:
    records: list[history_pb2.Record]
    """Never empty. By series, and then by time."""
    notes: list[str]
    """How the file was understood, and what was skipped."""


def read_history(data: bytes, source: str, options: ImportOptions) -> Imported:
    """The records in `data`, or an InputError of one line."""
    if options.day_first and options.month_first:
        raise InputError("--day-first and --month-first contradict each other; give one of them")
    try:
        readings, notes = _read(sheet_text(data, source, csv_header()), source, options)
    except (ReadError, ResultsError) as error:
        # The readers' remedy is for the output of a benchmark.
        problem = str(error).partition(CUT_SHORT)
        remedy = "check that the file is whole, and as its program wrote it" if problem[1] else ""
        raise InputError(one_line(f"{source}: {problem[0]}{remedy}")) from error
    except InputError as error:
        raise InputError(one_line(str(error))) from error
    if not readings:
        raise InputError(f"{source}: it holds no value; give a file with at least one result")
    readings = _with_options(readings, source, options)
    records = to_records(readings)
    if len(records) < len(readings):
        notes.append(
            "Values of one series, time and commit are the samples of one point, at their median:"
            f" {len(readings):,} values make {counted(len(records), 'point')}."
        )
    if undirected := sorted({each.identity.metric for each in readings if not each.traits.better}):
        notes.append(f"No direction is known for {', '.join(undirected[:8])}; see --better.")
    return Imported(records, list(map(one_line, notes)))


def _read(text: str, source: str, options: ImportOptions) -> Found:
    if not text.strip():
        raise InputError(f"{source}: it is empty; give a file with at least one result")
    notes: list[str] = []
    if _JSON.match(unassigned := without_assignment(text)):
        found = _read_json(unassigned, source, options, notes)
    elif header := next((each for each in possible_headers(text) if is_export(each.cells)), None):
        with _cells_up_to(len(text)):
            sheet = csv_sheet(text, source, header, notes)
        found = read_export(sheet, header.delimiter, options)
    else:
        header = find_header(text, source)
        found = read_table(csv_sheet(text, source, header, notes), header.delimiter, options)
    return Found(found.readings, found.notes + notes)


def _read_json(text: str, source: str, options: ImportOptions, notes: list[str]) -> Found:
    documents, _, error, is_everything = scan_json(text.rstrip().removesuffix(";"))
    if error:
        raise error
    if not is_everything:
        notes.append("Text that is not JSON is skipped.")
    entries = entries_of(documents)
    if documents and is_action_data(documents[0]):
        return read_action_data(documents)
    if entries and isinstance(entries[0], dict) and is_export(entries[0]):
        return read_export(exported_sheet(entries, source), "", options)
    return read_table(json_sheet(documents, source, notes), "", options)


@contextmanager
def _cells_up_to(size: int) -> Iterator[None]:
    """A point's samples share one cell, which may pass the limit that catches a stray quote."""
    usual = csv.field_size_limit(max(size, csv.field_size_limit()))
    try:
        yield
    finally:
        csv.field_size_limit(usual)


def _with_options(readings: list[Reading], source: str, options: ImportOptions) -> list[Reading]:
    moved = {own: _moved(own, options) for own in sorted({each.identity for each in readings})}
    origins: dict[Identity, Identity] = {}
    for own, new in moved.items():
        if (other := origins.setdefault(new, own)) != own:
            flag = next(name for name, a, b in zip(own._fields, own, other, strict=True) if a != b)
            raise InputError(
                f"{source}: --{flag} would mix the values of {own.benchmark!r} from"
                f" {getattr(other, flag)!r} and {getattr(own, flag)!r};"
                f" leave out --{flag}, or split the file"
            )
    return [
        each._replace(
            identity=moved[each.identity],
            traits=each.traits._replace(
                better=each.traits.better or options.better,
                exact=each.traits.exact or options.exact,
            ),
        )
        for each in readings
    ]


def _moved(identity: Identity, options: ImportOptions) -> Identity:
    return identity._replace(
        suite=options.suite or identity.suite,
        branch=options.branch or identity.branch,
        hardware=options.hardware or identity.hardware,
        cell=tuple(sorted({**dict(identity.cell), **options.cell}.items())),
    )
