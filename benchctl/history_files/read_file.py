"""Reads the files of one import: detects the kind of each, reads it, and applies the options."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import BinaryIO

from benchctl.csv_files.spreadsheet import decode_table
from benchctl.history_files.dated_file import read_if_dated, read_own_history
from benchctl.history_files.flag_errors import in_terms_of_flags
from benchctl.history_files.harness_file import HarnessRun, harness_of, read_runs
from benchctl.history_files.harness_values import values_of_runs
from benchctl.history_files.large_file import read_if_large
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.origins import check_flags, with_flags
from benchctl.history_files.records import (
    UNDATED,
    FileContents,
    ImportedSeries,
    ImportedValue,
    SeriesKey,
    by_series,
    to_record,
    to_series,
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

    series: list[ImportedSeries]
    """Never empty. Sorted by their keys."""
    notes: list[str]
    """How the files were understood, and what was skipped."""
    undated: Mapping[str, str]
    """The commits whose dates the coordinator must supply, each with a file that needs it."""

    @property
    def point_count(self) -> int:
        return sum(len(each.points) for each in self.series)

    @property
    def records(self) -> list[history_pb2.Record]:
        """Every point as a message, which takes many times the memory."""
        return [to_record(each, point) for each in self.series for point in each.points]


def read_history(data: bytes, source: str, options: ImportOptions) -> ImportedHistory:
    """Returns the records in `data`. Raises an InputError whose message is one line."""
    return read_histories([(source, data)], options)


def read_histories(
    files: Iterable[tuple[str, bytes | BinaryIO]],
    options: ImportOptions,
    progress_of: Callable[[str], Callable[[float], None]] = lambda _source: lambda _fraction: None,
) -> ImportedHistory:
    """Returns the records of several files, each given as its path and its content.

    A file that is given open must be seekable. If it is large, the function that `progress_of`
    returns for it is told what fraction has been read.
    """
    check_flags(options)
    parts: list[tuple[str, FileContents]] = []
    runs: list[HarnessRun] = []
    for source, data in files:
        with _errors_of(source):
            found = _read(data, source, options, progress_of(source))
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
    joined = _joined(parts, options)
    series = [_with_traits(to_series(key, joined[key]), options) for key in sorted(joined)]
    notes = [note for _, contents in parts for note in contents.notes]
    notes += _notes_on(joined, sum(len(each.points) for each in series), options)
    undated = {run.origin.commit: run.source for run in runs if run.origin.nanoseconds == UNDATED}
    return ImportedHistory(series, list(dict.fromkeys(map(one_line, notes))), undated)


def unreadable(path: str, error: OSError) -> InputError:
    return InputError(f"cannot read {path}: {error.strerror}; check the path")


@contextmanager
def _errors_of(source: str) -> Iterator[None]:
    try:
        yield
    except (ReadError, ResultsError) as error:
        message = in_terms_of_flags(error).removeprefix(f"{one_line(source)}: ")
        raise InputError(one_line(f"{source}: {message}")) from error
    except OSError as error:
        raise unreadable(source, error) from error
    except InputError as error:
        raise InputError(one_line(str(error))) from error


def _read(
    data: bytes | BinaryIO,
    source: str,
    options: ImportOptions,
    on_progress: Callable[[float], None],
) -> FileContents | list[HarnessRun]:
    if not isinstance(data, bytes):
        if contents := read_if_large(data, source, options, on_progress):
            return contents
        data.seek(0)
        data = data.read()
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


def _joined(
    parts: list[tuple[str, FileContents]], options: ImportOptions
) -> dict[SeriesKey, list[ImportedValue]]:
    """Returns the values of all files, by their series' key once the options are applied."""
    by_file: dict[SeriesKey, list[tuple[str, list[ImportedValue]]]] = {}
    for source, contents in parts:
        series = by_series(contents.values)
        for own, new in _new_keys(series, source, options).items():
            by_file.setdefault(new, []).append((source, series[own]))
    return {key: _without_overlaps(key, files, options) for key, files in by_file.items()}


def _without_overlaps(
    key: SeriesKey, files: list[tuple[str, list[ImportedValue]]], options: ImportOptions
) -> list[ImportedValue]:
    """Returns one series' values from several files. They may overlap, but must then agree."""
    if len(files) == 1:
        return files[0][1]
    kept = []
    seen: dict[PointKey, dict[tuple[float, ...], str]] = {}
    for source, own in files:
        for point, values in by_point(own).items():
            numbers = tuple(sorted(each.value for each in values))
            sources = seen.setdefault(point, {})
            if numbers in sources:
                continue
            if sources and not options.repeats:
                raise InputError(
                    one_line(
                        f"{source}: {next(iter(sources.values()))} has another result named"
                        f" {quote(key.benchmark)} for the same time and commit; add --repeats"
                        " if they are repeats, or import each file with a --cell of its own"
                    )
                )
            sources[numbers] = source
            kept += values
    return kept


def _notes_on(
    series: Mapping[SeriesKey, list[ImportedValue]], points: int, options: ImportOptions
) -> Iterator[str]:
    if points < (values := sum(map(len, series.values()))):
        yield (
            "Repeats become the samples of one point, whose value is their median:"
            f" {values:,} values make {plural(points, 'point')}."
        )
    undirected = {
        key.metric for key, own in series.items() if not all(e.traits.better for e in own)
    }
    if undirected and not options.better:
        named = ", ".join(sorted(undirected)[:8])
        yield f"No direction is known for {named}; give one with --better."


def _with_traits(series: ImportedSeries, options: ImportOptions) -> ImportedSeries:
    own = series.traits
    better, exact = own.better or options.better, own.exact or options.exact
    return series._replace(traits=own._replace(better=better, exact=exact))


def _new_keys(
    keys: Iterable[SeriesKey], source: str, options: ImportOptions
) -> dict[SeriesKey, SeriesKey]:
    new_keys = {own: _key_with_options(own, options) for own in sorted(keys)}
    origins: dict[SeriesKey, SeriesKey] = {}
    for own, new in new_keys.items():
        if (other := origins.setdefault(new, own)) != own:
            flag = next(name for name, a, b in zip(own._fields, own, other, strict=True) if a != b)
            raise InputError(
                f"{source}: --{flag} would mix the values of {own.benchmark!r} from"
                f" {getattr(other, flag)!r} and {getattr(own, flag)!r};"
                f" leave out --{flag}, or import them separately"
            )
    return new_keys


def _key_with_options(key: SeriesKey, options: ImportOptions) -> SeriesKey:
    return key._replace(
        suite=options.suite or key.suite,
        branch=options.branch or key.branch,
        hardware=options.hardware or key.hardware,
        cell=tuple(sorted({**dict(key.cell), **options.cell}.items())),
    )
