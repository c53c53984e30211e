"""The interface of a format's reader, and functions that build the usual kinds."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from benchfleet_shared.model.named_tests import NamedTests
from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.model import ColumnUse, Measurement
from benchfleet_shared.text.read_errors import ReadError, quote


class Note(NamedTuple):
    """Tells the user what a reader assumed or left out."""

    text: str
    is_warning: bool = False
    """A result may be missing or misread, so a run's report shows this too."""


class FormerName(NamedTuple):
    """The name under which release 0.1.0 stored a benchmark, so that its history continues."""

    former: str
    present: str


class KnownRepeats:
    """Says that in this output, rows with one name are repeats. Otherwise they are a question."""


Finding = Measurement | Note | FormerName | KnownRepeats | ColumnUse | NamedTests
ReaderOutput = Iterable[Finding]


def unread_line(number: int, line: str) -> Note:
    """Returns the warning for a line that looks like a result, but cannot be read as one."""
    return Note(f"line {number} looks like a result, but was not read: {quote(line.strip())}", True)


class Reader(NamedTuple):
    """A reader for one layout of one format."""

    expects: str
    """What the reader needs, in words that follow "expected" in an error."""
    recognises: Callable[[Document], bool]
    read: Callable[[Document, ReaderOptions], ReaderOutput]
    """Raises ReadError for bad input."""


def json_reader(
    expects: str, matches: Callable[[Any], bool], read: Callable[[Any], ReaderOutput]
) -> Reader:
    """Builds a reader that calls `read` on each JSON value that `matches`."""

    def read_each(document: Document, _: ReaderOptions) -> Iterator[Finding]:
        values = json_values(document, matches)
        if len(values) > 1:
            yield KnownRepeats()  # The harness was run several times.
        for value in values:
            yield from read(value)

    return Reader(expects, lambda document: any(map(matches, document.json.values)), read_each)


def json_values(document: Document, matches: Callable[[Any], bool]) -> list[Any]:
    """Returns the values that match, or else the first, so that the error says what it lacks."""
    if document.json.error:
        raise document.json.error
    return list(filter(matches, document.json.values)) or document.json.values[:1]


def text_reader(
    expects: str, word: str, line: re.Pattern[str], read: Callable[[Document], ReaderOutput]
) -> Reader:
    """Builds a reader for output with a line like `line`. A search for `word` finds it quickly."""

    def recognises(document: Document) -> bool:
        return document.mentions(word) and any(
            line.match(text) for text in document.lines if word in text
        )

    return Reader(expects, recognises, lambda document, _: read(document))


def console_rejecter(expects: str, word: str, header: re.Pattern[str], remedy: str) -> Reader:
    """Builds a reader that rejects a harness's console table, which `table` would misread."""

    def refuse(document: Document) -> ReaderOutput:
        line = next(number for number, text in document.numbered_lines() if header.match(text))
        raise ReadError(f"line {line}", f"expected {expects}, found its console table", remedy)

    return text_reader(expects, word, header, refuse)
