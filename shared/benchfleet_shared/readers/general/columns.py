"""A grid's columns, found by header and read as numbers."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from benchfleet_shared.model.reader_options import DecimalMark
from benchfleet_shared.readers.faults import ReadError, quote
from benchfleet_shared.readers.general.grid import Grid
from benchfleet_shared.readers.general.headers import folded, parse_header
from benchfleet_shared.readers.numbers import (
    FAILED,
    MISSING,
    evident_mark,
    split_quantity,
    to_float,
)

_SPREADSHEET_DELIMITERS = (";", "\t")
_ENOUGH_TO_TELL = 200


class Numbers(NamedTuple):
    values: list[float | None]
    """None for a cell like `N/A`, and NaN for one like `FAILED`."""
    units: list[str] | None
    """Each cell's own, if any cell has one."""


def find_column(header: Sequence[str], wanted: str) -> int | None:
    """By its header as it stands; else ignoring case and punctuation; else without the unit."""
    if wanted in header:
        return header.index(wanted)
    for names in (header, [parse_header(text).metric for text in header]):
        if (key := folded(wanted)) in (keys := list(map(folded, names))):
            return keys.index(key)
    return None


class Columns:
    def __init__(self, grid: Grid, decimal: DecimalMark | None) -> None:
        self.grid = grid
        self.cells: list[tuple[str, ...]] = list(zip(*grid.rows, strict=True))
        self.notes: list[str] = []
        self._decimal = decimal
        self._numbers: dict[int, Numbers] = {}

    def texts(self, header: str) -> Sequence[str]:
        """Blank if there is no such column."""
        index = find_column(self.grid.header, header)
        return [""] * len(self.grid.rows) if index is None else self.cells[index]

    def values(self, header: str) -> Sequence[float | None]:
        index = find_column(self.grid.header, header)
        return [None] * len(self.grid.rows) if index is None else self.numbers(index).values

    def is_numeric(self, index: int) -> bool:
        """By majority, so that a spoilt cell is an error and does not hide its whole column."""
        filled = (cell for cell in self.cells[index] if cell.lower() not in MISSING)
        votes = [
            split_quantity(cell) is not None or cell.lower() in FAILED
            for cell, _ in zip(filled, range(_ENOUGH_TO_TELL), strict=False)
        ]
        return bool(votes) and 2 * sum(votes) >= len(votes)

    def numbers(self, index: int) -> Numbers:
        if index not in self._numbers:
            self._numbers[index] = self._plain(index) or self._parsed(index)
        return self._numbers[index]

    def _plain(self, index: int) -> Numbers | None:
        """The common case, ten times faster: Python's own syntax, and no doubt about the mark."""
        if self._decimal is DecimalMark.COMMA or (self._decimal is None and self._in_doubt):
            return None
        try:
            values: list[float | None] = list(map(float, self.cells[index]))
        except ValueError:
            return None
        return None if any(value != value for value in values) else Numbers(values, None)

    @cached_property
    def _in_doubt(self) -> bool:
        return self.grid.delimiter == ";" or any("," in "".join(cells) for cells in self.cells)

    def _parsed(self, index: int) -> Numbers:
        cells = self.cells[index]
        quantities = list(map(split_quantity, cells))
        mark = self._mark(index, [quantity[0] if quantity else "" for quantity in quantities])
        values: list[float | None] = []
        for row, (cell, quantity) in enumerate(zip(cells, quantities, strict=True)):
            if quantity and (value := to_float(quantity[0], mark)) is not None:
                values.append(value)
            elif quantity:
                expected = f"a number with a decimal {mark}"
                raise self.unexpected(index, row, expected, "write all numbers in one way")
            elif cell.lower() in MISSING:
                values.append(None)
            elif cell.lower() in FAILED:
                values.append(float("nan"))
            else:
                remedy = "write N/A for no value, or choose the columns with `metrics`"
                raise self.unexpected(index, row, "a number", remedy)
        units = [quantity[1] if quantity else "" for quantity in quantities]
        return Numbers(values, units if any(units) else None)

    def _mark(self, index: int, numbers: list[str]) -> DecimalMark:
        if mark := self._decimal or evident_mark(numbers) or self._mark_of_grid:
            return mark
        # Every mark here stands before three digits, as in 1,234: it may be either kind.
        doubtful = ",." if self.grid.delimiter == ";" else ","
        for row, digits in enumerate(numbers):
            if any(mark in digits for mark in doubtful):
                remedy = "set `decimal` to point or comma"
                if self.grid.delimiter in _SPREADSHEET_DELIMITERS:
                    expected = "a number whose separator is clearly for decimals or for thousands"
                    raise self.unexpected(index, row, expected, remedy)
                self.notes.append(f"the comma in {digits} is read as thousands; if not, {remedy}")
                break
        return DecimalMark.POINT

    @cached_property
    def _mark_of_grid(self) -> DecimalMark | None:
        numeric = (cells for index, cells in enumerate(self.cells) if self.is_numeric(index))
        quantities = (split_quantity(cell) for cells in numeric for cell in cells)
        return evident_mark(quantity[0] for quantity in quantities if quantity)

    def unexpected(self, index: int, row: int, expected: str, remedy: str) -> ReadError:
        column, cell = quote(self.grid.header[index]), quote(self.cells[index][row])
        return ReadError(
            self.grid.place(row), f"expected {expected} in {column}, found {cell}", remedy
        )
