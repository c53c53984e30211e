"""Cells of text under a header. CSV, JSON records and a pattern's matches all become this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self, TypeVar

from benchfleet_shared.text.read_errors import ReadError, quote

T = TypeVar("T")


@dataclass(frozen=True)
class Table:
    """Columns of text, all of one length, each with a heading."""

    header: Sequence[str]
    columns: Sequence[Sequence[str]]
    place: Callable[[int], str]
    """Says where the row with a given index is in the file, as in "line 7"."""
    delimiter: str = ""
    """The character between the cells, if the table was split from lines of text."""

    @classmethod
    def from_rows(
        cls,
        header: Sequence[str],
        rows: Sequence[Sequence[str]],
        place: Callable[[int], str],
        delimiter: str = "",
    ) -> Self:
        """Every row must be as long as the header."""
        columns = list(zip(*rows, strict=True)) if rows else [() for _ in header]
        return cls(header, columns, place, delimiter)

    @property
    def row_count(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def row(self, index: int) -> list[str]:
        return [column[index] for column in self.columns]

    def cells(self, heading: str) -> Sequence[str]:
        """Returns the column with exactly this heading, or blank cells if there is none."""
        if heading in self.header:
            return self.columns[self.header.index(heading)]
        return [""] * self.row_count

    def parse(self, heading: str, parse_cell: Callable[[str], T]) -> list[T]:
        """Parses a column. For a bad cell, `parse_cell` raises a ValueError with the remedy."""
        cells = self.cells(heading)
        parsed = {}
        for cell in dict.fromkeys(cells):
            try:
                parsed[cell] = parse_cell(cell)
            except ValueError as remedy:
                place = self.place(cells.index(cell))
                raise ReadError(place, f"{heading} is {quote(cell)}", str(remedy)) from None
        return list(map(parsed.__getitem__, cells))

    def filter_rows(self, keep: Sequence[bool]) -> Self:
        kept = list(compress(range(self.row_count), keep))
        columns = [list(compress(column, keep)) for column in self.columns]
        return replace(self, columns=columns, place=lambda row: self.place(kept[row]))

    def with_columns(self, columns: Mapping[str, Sequence[str]]) -> Self:
        """Returns a table of the same rows that has only these columns."""
        return replace(self, header=list(columns), columns=list(columns.values()))


def line_places(lines: Sequence[int]) -> Callable[[int], str]:
    """Returns the `place` of a table whose rows begin on these lines."""
    return lambda row: f"line {lines[row]}"
