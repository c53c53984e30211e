"""The one interface of all formats, and the usual ways to build it."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.faults import ReadError
from benchfleet_shared.readers.model import Measurement


class Note(NamedTuple):
    text: str


Findings = Iterable[Measurement | Note]


class Reader(NamedTuple):
    """Reads one layout of one format."""

    expects: str
    """Completes "expected ...", and tells how to make the harness write it."""
    recognises: Callable[[Document], bool]
    read: Callable[[Document, ReaderOptions], Findings]
    """May report a benchmark many times, and raises ReadError."""


def json_reader(
    expects: str, matches: Callable[[Any], bool], read: Callable[[Any], Findings]
) -> Reader:
    def read_each(document: Document, _: ReaderOptions) -> Iterator[Measurement | Note]:
        for value in json_values(document, matches):
            yield from read(value)

    return Reader(expects, lambda document: any(map(matches, document.json.values)), read_each)


def json_values(document: Document, matches: Callable[[Any], bool]) -> list[Any]:
    """The documents of a format. If none is, the first, so that reading it says what it lacks."""
    if document.json.error:
        raise document.json.error
    return list(filter(matches, document.json.values)) or document.json.values[:1]


def text_reader(
    expects: str, word: str, line: re.Pattern[str], read: Callable[[Document], Findings]
) -> Reader:
    """For output that has a line like `line`. Looking first for a `word` of it is much faster."""

    def recognises(document: Document) -> bool:
        return word in document.prose and any(
            line.match(text) for text in document.lines if word in text
        )

    return Reader(expects, recognises, lambda document, _: read(document))


def console_refusal(expects: str, word: str, header: re.Pattern[str], remedy: str) -> Reader:
    """For a harness's table for people, which the `table` format would take and misread."""

    def refuse(document: Document) -> Findings:
        line = next(number for number, text in document.numbered_lines() if header.match(text))
        raise ReadError(f"line {line}", f"expected {expects}, found its table for people", remedy)

    return text_reader(expects, word, header, refuse)
