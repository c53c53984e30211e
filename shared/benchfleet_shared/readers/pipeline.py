"""From bytes to results: decode, choose a reader, read, combine."""

import gc
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from benchfleet_shared.errors import InputError
from benchfleet_shared.plain_text import one_line
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.faults import CUT_SHORT, ReadError, quote
from benchfleet_shared.readers.formats import HARNESSES, readers_of
from benchfleet_shared.readers.limits import MAX_BYTES
from benchfleet_shared.readers.measurements import combine
from benchfleet_shared.readers.model import Measurement, Results, ResultsError
from benchfleet_shared.readers.options import ReaderOptions
from benchfleet_shared.readers.reader import Note, Reader
from benchfleet_shared.text import decode


def read(data: bytes, options: ReaderOptions, source: str) -> Results:
    try:
        with _collector_paused():
            return _read(Document(decode(_unpacked(data), source)), options)
    except ReadError as error:
        raise ResultsError(one_line(f"{source}: {error}")) from error
    except InputError as error:
        raise ResultsError(one_line(str(error))) from error


def merge(parts: Sequence[Results]) -> Results:
    if not parts:
        raise ResultsError("no file of results was written; check `from` under `results`")
    if len(parts) == 1:
        return parts[0]
    try:
        measurements = combine(found for part in parts for found in part.measurements)
    except ReadError as error:
        raise ResultsError(f"{len(parts)} files of results: {error}") from error
    return Results(
        "+".join(dict.fromkeys(part.format for part in parts)),
        measurements,
        tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def _read(document: Document, options: ReaderOptions) -> Results:
    if not document.text or document.text.isspace():
        raise ReadError("", "expected results, but it is empty", f"{CUT_SHORT} and writes here")
    format_id, reader = _choose(document, options)
    notes: dict[str, None] = {}

    def measurements() -> Iterator[Measurement]:
        for found in reader.read(document, options):
            if isinstance(found, Note):
                notes[one_line(found.text)] = None
            elif found.better is None and options.better:
                yield found._replace(better=options.better)
            else:
                yield found

    if not (combined := combine(measurements())):
        raise ReadError(
            f"lines 1 to {len(document.lines)}",
            f"expected {reader.expects}, but found no benchmark",
            "check the format, and that no filter or skip leaves every benchmark out",
        )
    return Results(format_id, combined, tuple(notes))


def _choose(document: Document, options: ReaderOptions) -> tuple[str, Reader]:
    for format_id in [options.format] if options.format else HARNESSES:
        for reader in readers_of(format_id):
            if reader.recognises(document):
                return format_id, reader
    if options.format:
        return options.format, readers_of(options.format)[0]
    raise document.json.error or ReadError(
        "line 1", f"expected a known format, found {quote(document.lines[0])}", "set `format`"
    )


def _unpacked(data: bytes) -> bytes:
    """pyperf compresses its results when the file's name asks for it."""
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
def _collector_paused() -> Iterator[None]:
    """Reading makes millions of objects and no cycles; looking for them doubles its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
