"""Turns bytes into results: decodes them, chooses a reader, and combines what it reads."""

import gc
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

from benchfleet_shared.errors import InputError
from benchfleet_shared.model.named_tests import NamedTests
from benchfleet_shared.model.reader_options import FILE_COLUMN, ReaderOptions
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.formats import HARNESSES, readers_of
from benchfleet_shared.readers.harnesses.junit import join_reports
from benchfleet_shared.readers.limits import MAX_BYTES
from benchfleet_shared.readers.measurements import combine
from benchfleet_shared.readers.model import ColumnUse, Measurement, Results, ResultsError
from benchfleet_shared.readers.questions import QuestionError, same_name
from benchfleet_shared.readers.reader import FormerName, Note, Reader, ReaderOutput
from benchfleet_shared.readers.validation import check_options, implied_format, wants_general_reader
from benchfleet_shared.text.clean import clean_text
from benchfleet_shared.text.decode import decode
from benchfleet_shared.text.read_errors import CUT_SHORT, ReadError, quote
from benchfleet_shared.text.sanitize import one_line

_MAX_WARNINGS = 3
_UNNAMED_TESTS = "a JUnit report has totals but no test cases, so tests are only counted"
_FULLY_NAMED = {
    *("asv", "benchmarkdotnet", "catch2", "criterion", "go", "google-benchmark", "hyperfine"),
    *("jmh", "junit", "kernels", "nvbench", "pyperf", "pytest-benchmark", "pytest-codspeed"),
    "vitest",
}
"""The formats whose names are those of the whole project, and so mean the same in every file."""


def read(data: bytes, options: ReaderOptions, source: str) -> Results:
    try:
        with _gc_paused():
            _check(options)
            text = clean_text(decode(_decompress(data), source))
            return _read(Document(text, source), options)
    except ReadError as error:
        raise _as_results_error(source, error) from error
    except InputError as error:
        raise ResultsError(one_line(str(error))) from error


def merge(parts: Sequence[Results]) -> Results:
    if not parts:
        raise ResultsError("no file of results was written; check `from` under `results`")
    if len(parts) == 1:
        return parts[0]
    counts, tests = join_reports([part for part in parts if part.format == "junit"])
    unnamed = [_UNNAMED_TESTS] if not tests and any(part.tests for part in parts) else []
    others = [found for part in parts if part.format != "junit" for found in part.measurements]

    def check_repeat(name: str) -> None:
        unsure = [part for part in parts if not (part.has_repeats or part.format in _FULLY_NAMED)]
        if found := next((p for p in unsure if any(m.name == name for m in p.measurements)), None):
            by_file = f", as `name: [{FILE_COLUMN}, COLUMN]` does" if found.columns else ""
            raise same_name(name, f"give each a name of its own{by_file}")

    try:
        measurements = combine(others + counts, cache(check_repeat))
    except ReadError as error:
        raise _as_results_error(f"{len(parts)} files of results", error) from error
    return Results(
        "+".join(dict.fromkeys(part.format for part in parts)),
        measurements,
        tuple(dict.fromkeys(note for part in parts for note in (*part.notes, *unnamed))),
        tuple(dict.fromkeys(note for part in parts for note in (*part.warnings, *unnamed))),
        {old: new for part in parts for old, new in part.former_names.items()},
        tuple(dict.fromkeys(column for part in parts for column in part.columns)),
        tests=tests,
    )


def _as_results_error(source: str, error: ReadError) -> ResultsError:
    converted = ResultsError(one_line(f"{source}: {error}"))
    converted.answers = error.answers if isinstance(error, QuestionError) else ()
    return converted


class _Remarks:
    """What a reader says besides its measurements."""

    def __init__(self, options: ReaderOptions) -> None:
        self.notes: dict[str, bool] = {}
        self.former_names: dict[str, str] = {}
        self.columns: list[ColumnUse] = []
        self.has_repeats = options.repeats
        self.tests: NamedTests | None = None
        self._better = options.better

    def measurements(self, output: ReaderOutput) -> Iterator[Measurement]:
        """Yields the measurements, and keeps the rest."""
        warnings = 0
        better, directions = self._better, set()
        for found in output:
            if isinstance(found, Measurement):
                if better:
                    found = found._replace(better=found.better or better)
                    directions.add(found.better)
                yield found
            elif isinstance(found, Note):
                warnings += found.is_warning
                if not found.is_warning or warnings <= _MAX_WARNINGS:
                    self.notes[one_line(found.text)] = found.is_warning
            elif isinstance(found, FormerName):
                self.former_names[found.former] = found.present
            elif isinstance(found, ColumnUse):
                self.columns.append(found)
            elif isinstance(found, NamedTests):
                self.tests = found
            else:
                self.has_repeats = True
        if directions and better not in directions:
            self.notes["`better` has no effect, as this format states each direction"] = True
        if warnings > _MAX_WARNINGS:
            self.notes[f"{warnings - _MAX_WARNINGS:,} more warnings are not shown"] = True

    def check_repeat(self, name: str) -> None:
        if not self.has_repeats:
            raise same_name(name)


def _read(document: Document, options: ReaderOptions) -> Results:
    if not document.text or document.text.isspace():
        raise ReadError(
            "", "expected results, but it is empty", f"{CUT_SHORT} and wrote its results"
        )
    format_id, reader = _choose(document, options)
    remarks = _Remarks(options)
    combined = combine(remarks.measurements(reader.read(document, options)), remarks.check_repeat)
    if not combined:
        raise _nothing_found(document, options, format_id, reader)
    return Results(
        format_id,
        combined,
        tuple(remarks.notes),
        tuple(note for note, is_warning in remarks.notes.items() if is_warning),
        remarks.former_names,
        tuple(dict.fromkeys(remarks.columns)),
        remarks.has_repeats,
        remarks.tests,
    )


def _choose(document: Document, options: ReaderOptions) -> tuple[str, Reader]:
    if format_id := implied_format(options):
        layouts = readers_of(format_id)
        return format_id, next((r for r in layouts if r.recognises(document)), layouts[0])
    if wants_general_reader(options):
        # Older versions of Triton print no unit.
        triton = readers_of("triton")[0]
        if not wants_general_reader(replace(options, unit=None)) and triton.recognises(document):
            return "triton", triton
        format_id = "json" if document.json.values or document.json.error else "table"
        _check(replace(options, format=format_id))
        return format_id, readers_of(format_id)[0]
    for format_id in HARNESSES:
        for reader in readers_of(format_id):
            if reader.recognises(document):
                return format_id, reader
    if document.json.error:
        raise document.json.error
    return "table", readers_of("table")[0]


def _check(options: ReaderOptions) -> None:
    try:
        check_options(options)
    except ValueError as error:
        raise InputError(str(error)) from error


def _nothing_found(
    document: Document, options: ReaderOptions, format_id: str, reader: Reader
) -> ReadError:
    count = len(document.lines)
    place = "line 1" if count == 1 else f"lines 1 to {count}"
    if format_id != "table" or options.format or wants_general_reader(options):
        problem = f"expected {reader.expects}, but found no benchmark"
        return ReadError(place, problem, "check the format, and that a benchmark ran")
    if document.json.values:
        problem = "expected the JSON of a known harness, with at least one benchmark"
        return ReadError(place, problem, "for other JSON, set `format` to json and give `metrics`")
    first = quote(document.text.lstrip()[:100].partition("\n")[0])
    problem = f"expected a known harness's output or a table, found text that begins {first}"
    return ReadError(place, problem, "for other text, give a `pattern` with named groups")


def _decompress(data: bytes) -> bytes:
    """Undoes gzip, which pyperf applies if the file's name ends in `.gz`."""
    if data.startswith(b"\x1f\x8b") and len(data) <= MAX_BYTES:
        unpacker = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
        try:
            data = unpacker.decompress(data, MAX_BYTES + 1)
        except zlib.error as error:
            raise ReadError("", f"expected valid gzip data ({error})", "write it again") from error
        if len(data) <= MAX_BYTES and (unpacker.unused_data or not unpacker.eof):
            raise ReadError("", "expected one whole gzip stream", CUT_SHORT)
    if len(data) > MAX_BYTES:
        problem = f"expected at most {MAX_BYTES >> 20} MiB of results"
        raise ReadError("", problem, "leave out raw samples and logs, or split the suite")
    return data


@contextmanager
def _gc_paused() -> Iterator[None]:
    """Reading makes millions of objects and no cycles, and collecting would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
