"""CSV that is safe to open in a spreadsheet, and that is still read after one has saved it."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from typing import NamedTuple, TypeVar

from benchfleet_shared.errors import InputError
from benchfleet_shared.model.samples import Better
from benchfleet_shared.text.clean import clean_text
from benchfleet_shared.text.decode import decode

T = TypeVar("T")

BOOLEANS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}
DIRECTIONS: dict[str, Better | None] = {
    "lower": Better.LOWER,
    "higher": Better.HIGHER,
    "none": None,
}
_DELIMITERS = ",;\t|"
_LINES_BEFORE_HEADER = 30

# A spreadsheet would run these as formulas, or a reader trim them; an apostrophe prevents both.
_NEEDS_GUARD = re.compile(r"'*(?:[=+\-@\s]|.*\s\Z)", re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


@dataclass(frozen=True)
class Sheet:
    source: str
    columns: Mapping[str, Sequence[str]]
    lines: Sequence[int]
    counts_entries: bool = False
    """For rows that came from JSON: `lines` holds the numbers of its entries."""

    def only(self, rows: Sequence[bool]) -> "Sheet":
        columns = {name: list(compress(cells, rows)) for name, cells in self.columns.items()}
        return Sheet(self.source, columns, list(compress(self.lines, rows)), self.counts_entries)

    def column(self, name: str, parse: Callable[[str], T]) -> list[T]:
        """`parse` raises ValueError with the remedy. An absent column reads as blank cells."""
        cells = self.columns.get(name) or [""] * len(self.lines)
        parsed = {}
        for cell in dict.fromkeys(cells):
            try:
                parsed[cell] = parse(cell)
            except ValueError as remedy:
                place = self.place(cells.index(cell))
                raise InputError(f"{place}: {name} is {cell[:40]!r}; {remedy}") from None
        return list(map(parsed.__getitem__, cells))

    def place(self, row: int) -> str:
        return f"{self.source}:{' entry ' if self.counts_entries else ''}{self.lines[row]}"


class Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]


def sheet_text(data: bytes, source: str, own_header: str) -> str:
    text = decode(data, source)
    # Names in a file that benchfleet wrote must come back unchanged.
    if data.startswith(f"{own_header}\n".encode()):
        return text.rstrip("\0\x1a")
    return clean_text(text)


def possible_headers(text: str) -> Iterator[Header]:
    """Each of the first lines, split at each delimiter."""
    for number, line in enumerate(islice(_lines(text), _LINES_BEFORE_HEADER), 1):
        for delimiter in _DELIMITERS:
            start = line[: csv.field_size_limit()]
            cells = next(csv.reader([start], delimiter=delimiter, skipinitialspace=True))
            yield Header(number, delimiter, cells)


def rows_below(header: Header, text: str, source: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line, and its cells."""
    below = islice(_lines(text), header.line, None)
    reader = csv.reader(below, delimiter=header.delimiter, skipinitialspace=True)
    line = header.line + 1
    try:
        for row in reader:
            yield line, row
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}:{line}: {error}; look for an unclosed quote") from None


def is_filler(row: list[str], header: Header) -> bool:
    """A blank row, a comment, or the header again, as where two files were joined."""
    return "".join(row).strip()[:1] in ("", "#") or _folded(row) == _folded(header.cells)


def fitted(row: list[str], header: Header, fewest: int, place: str) -> list[str]:
    """A cell for every column, of which the row must have the first `fewest`."""
    width = len(header.cells)
    if len(row) < fewest or "".join(row[width:]).strip():
        raise InputError(
            f"{place}: the header has {width} cells and this row {len(row)};"
            f" complete the row, and quote any cell that holds {header.delimiter!r}"
        )
    return row[:width] + [""] * (width - len(row))


def choice(choices: Mapping[str, T], cell: str, default: T) -> T:
    if not (text := cell.strip().lower()):
        return default
    if text not in choices:
        raise ValueError(f"write one of {', '.join(choices)}, or leave the cell blank")
    return choices[text]


def bare(cell: str) -> str:
    """A cell that is no name, without the apostrophe that made it text."""
    return cell.strip().removeprefix("'")


def guarded(text: str) -> str:
    return f"'{text}" if _NEEDS_GUARD.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell[1:]) else cell.strip()


def quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def _lines(text: str) -> Iterator[str]:
    # Not StringIO, which holds four bytes for each character.
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")


def _folded(cells: Iterable[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]
