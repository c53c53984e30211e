"""Reads the files of one import: detects the kind of each, reads it, and applies the options."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from benchctl.csv_files.spreadsheet import decode_table
from benchctl.history_files.dated_file import read_if_dated, read_own_history
from benchctl.history_files.flag_errors import in_terms_of_flags
from benchctl.history_files.harness_file import HarnessRun, harness_of, read_runs
from benchctl.history_files.harness_values import values_of_runs
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.origins import check_flags, with_flags
from benchctl.history_files.records import (
    UNDATED,
    FileContents,
    ImportedValue,
    SeriesKey,
    to_records,
)
from benchctl.history_files.repeats import PointKey, by_point
from benchctl.history_files.write_export import csv_header
from benchfleet_shared.errors import InputError
from benchfleet_shared.readers import MAX_BYTES, ResultsError
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.formats import GENERAL
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.text.read_errors import ReadError, quote
from benchfleet_shared.text.sanitize import one_line
from benchfleet_shared.v1 import history_pb2

_HOME_MADE = (None, "custom-json", "bmf")
"""No one harness writes these, so a file of their shape that has dates is a dated table."""


@dataclass(frozen=True)
class ImportedHistory:
    """The records that history files give, ready to send to the coordinator."""

    records: list[history_pb2.Record]
    """Never empty. Sorted by series, and then by time."""
    notes: list[str]
    """How the files were understood, and what was skipped."""
    undated: Mapping[str, str]
    """The commits whose dates the coordinator must supply, each with a file that needs it."""


def read_history(data: bytes, source: str, options: ImportOptions) -> ImportedHistory:
    """Returns the records in `data`. Raises an InputError whose message is one line."""
    return read_histories([(source, data)], options)


def read_histories(files: Iterable[tuple[str, bytes]], options: ImportOptions) -> ImportedHistory:
    """Returns the records of several files, each given as its path and its content."""
    check_flags(options)
    parts: list[tuple[str, FileContents]] = []
    runs: list[HarnessRun] = []
    for source, data in files:
        with _errors_of(source):
            found = _read(data, source, options)
            if isinstance(found, list):
                runs += found
                continue
            if not found.values:
                raise ReadError("", "it holds no value", "give a file with at least one result")
            values = with_flags(found.values, options, found.notes)
        parts.append((source, FileContents(values, found.notes)))
    if runs:
        others = len({run.source for run in runs}) - 1
        source = runs[0].source + (f" and {plural(others, 'other file')}" if others else "")
        parts.append((source, values_of_runs(runs, options)))
        if not any(contents.values for _, contents in parts):
            problem = f"{source}: every benchmark failed, such as"
            name = quote(runs[0].results.measurements[0].name)
            raise InputError(one_line(f"{problem} {name}; give a file with at least one result"))
    imported = _joined(parts, options)
    records = to_records(imported)
    notes = [note for _, contents in parts for note in contents.notes]
    notes += _notes_on(imported, len(records))
    undated = {run.origin.commit: run.source for run in runs if run.origin.nanoseconds == UNDATED}
    return ImportedHistory(records, list(dict.fromkeys(map(one_line, notes))), undated)


@contextmanager
def _errors_of(source: str) -> Iterator[None]:
    try:
        yield
    except (ReadError, ResultsError) as error:
        message = in_terms_of_flags(error).removeprefix(f"{one_line(source)}: ")
        raise InputError(one_line(f"{source}: {message}")) from error
    except InputError as error:
        raise InputError(one_line(str(error))) from error


def _read(data: bytes, source: str, options: ImportOptions) -> FileContents | list[HarnessRun]:
    document = Document(decode_table(_unpacked(data), source, csv_header()), source)
    if not document.text.strip():
        raise ReadError("", "it is empty", "give a file with at least one result")
    if options.pattern or options.rows or options.name or options.metrics:
        return read_runs(data, document, None, options)
    if options.format not in (None, *GENERAL):
        return read_runs(data, document, options.format, options)
    if not options.format and (contents := read_own_history(document, options)):
        return contents
    harness = None if options.format else harness_of(document)
    if harness in _HOME_MADE and (contents := read_if_dated(document, options)):
        return contents
    return read_runs(data, document, harness, options)


def _unpacked(data: bytes) -> bytes:
    """Undoes gzip, in order to look at the content."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    unpacker = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
    with suppress(zlib.error):
        unpacked = unpacker.decompress(data, MAX_BYTES)
        if unpacker.eof and not unpacker.unused_data:
            return unpacked
    problem = f"expected one whole gzip stream of at most {MAX_BYTES >> 20} MiB"
    raise ReadError("", problem, "check that the file is whole, or unpack it")


def _joined(parts: list[tuple[str, FileContents]], options: ImportOptions) -> list[ImportedValue]:
    """Returns the values of all files. Files may overlap, but must then agree."""
    points: dict[PointKey, list[ImportedValue]] = {}
    seen: dict[PointKey, dict[tuple[float, ...], str]] = {}
    for source, contents in parts:
        for key, values in by_point(_with_options(contents.values, source, options)).items():
            numbers = tuple(sorted(each.value for each in values))
            sources = seen.setdefault(key, {})
            if numbers in sources:
                continue
            if sources and not options.repeats:
                raise InputError(
                    one_line(
                        f"{source}: {next(iter(sources.values()))} has another result named"
                        f" {quote(key[0].benchmark)} for the same time and commit; add --repeats"
                        " if they are repeats, or import each file with a --cell of its own"
                    )
                )
            sources[numbers] = source
            points.setdefault(key, []).extend(values)
    return [each for values in points.values() for each in values]


def _notes_on(imported: list[ImportedValue], points: int) -> Iterator[str]:
    if points < len(imported):
        yield (
            "Repeats become the samples of one point, whose value is their median:"
            f" {len(imported):,} values make {plural(points, 'point')}."
        )
    if undirected := sorted({each.key.metric for each in imported if not each.traits.better}):
        yield f"No direction is known for {', '.join(undirected[:8])}; give one with --better."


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
                f" leave out --{flag}, or import them separately"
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
