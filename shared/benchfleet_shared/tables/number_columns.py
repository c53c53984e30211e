"""Reads a table's columns as numbers, and chooses the decimal mark of each."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from benchfleet_shared.model.reader_options import DecimalMark
from benchfleet_shared.tables.numbers import (
    INFINITE,
    MISSING,
    is_failure,
    is_mostly_numbers,
    split_duration,
    split_quantity,
    to_float,
    unambiguous_mark,
    without_apostrophe,
)
from benchfleet_shared.tables.table import Table
from benchfleet_shared.text.read_errors import ReadError, quote

_CELLS_TO_SAMPLE = 200


class NumberColumn(NamedTuple):
    """The numbers in one column of a table."""

    values: Sequence[float | None]
    """None for a cell such as `N/A`, and NaN for one such as `FAILED`."""
    units: Sequence[str]
    """The unit written in each cell, which is mostly empty."""


class NumberRemedies(NamedTuple):
    """What an error tells the user to do. It depends on the options that a command has."""

    not_a_number: str
    ambiguous_mark: str


class NumberReader:
    """Reads columns of one table as numbers.

    A column's decimal mark is `decimal` if that is given. Otherwise it is taken from a number that
    can be read in only one way, in that column or else in another. If there is none, a number such
    as 1,234 is an error. With `assume_thousands` it is read as 1234, and `notes` says so.
    """

    def __init__(
        self,
        table: Table,
        remedies: NumberRemedies,
        decimal: DecimalMark | None = None,
        *,
        assume_thousands: bool = False,
    ) -> None:
        self.notes: list[str] = []
        self._table = table
        self._remedies = remedies
        self._decimal = decimal
        self._assume_thousands = assume_thousands
        self._read: dict[int, NumberColumn] = {}

    def is_numeric(self, index: int) -> bool:
        """Whether a column holds results, to judge by its first cells. A failure counts as one."""
        filled = (cell for cell in self._table.columns[index] if cell.lower() not in MISSING)
        return is_mostly_numbers(islice(filled, _CELLS_TO_SAMPLE), count_failures=True)

    def read(self, index: int) -> NumberColumn:
        if index not in self._read:
            self._read[index] = self._read_plain(index) or self._read_formatted(index)
        return self._read[index]

    def _read_plain(self, index: int) -> NumberColumn | None:
        """The common case, which is ten times faster: every cell is a float to Python."""
        if self._decimal is DecimalMark.COMMA or (self._decimal is None and self._may_have_commas):
            return None
        try:
            values = [None if math.isnan(v) else v for v in map(float, self._table.columns[index])]
        except ValueError:
            return None
        return NumberColumn(values, [""] * len(values))

    @cached_property
    def _may_have_commas(self) -> bool:
        table = self._table
        return table.delimiter == ";" or any("," in "".join(cells) for cells in table.columns)

    def _read_formatted(self, index: int) -> NumberColumn:
        cells = list(map(without_apostrophe, self._table.columns[index]))
        quantities = [split_quantity(cell) or split_duration(cell) or ("", "") for cell in cells]
        mark = self._decimal_mark(index, [digits for digits, _ in quantities])
        values: list[float | None] = []
        for row, (cell, (digits, _)) in enumerate(zip(cells, quantities, strict=True)):
            if not digits:
                values.append(self._read_word(index, row, cell.lower()))
            elif (value := to_float(digits, mark)) is not None:
                values.append(value)
            else:
                expected = f"a number with a decimal {mark}"
                raise self._error(index, row, expected, "use one decimal mark in all numbers")
        return NumberColumn(values, [unit for _, unit in quantities])

    def _read_word(self, index: int, row: int, word: str) -> float | None:
        if word in MISSING:
            return None
        if is_failure(word):
            return float(word) if word in INFINITE else math.nan
        raise self._error(index, row, "a number", self._remedies.not_a_number)

    def _decimal_mark(self, index: int, numbers: list[str]) -> DecimalMark:
        if mark := self._decimal or unambiguous_mark(numbers) or self._mark_of_table:
            return mark
        # Every separator here is followed by three digits, as in 1,234. A point is ambiguous only
        # between semicolons, since spreadsheets that write those often group thousands with it.
        ambiguous = ",." if self._table.delimiter == ";" else ","
        remedy = self._remedies.ambiguous_mark
        for row, digits in enumerate(numbers):
            if any(separator in digits for separator in ambiguous):
                if not self._assume_thousands:
                    expected = "a number whose separator clearly marks decimals or thousands"
                    raise self._error(index, row, expected, remedy)
                self.notes.append(
                    f"the comma in {digits} is read as a thousands separator; to be sure, {remedy}"
                )
                break
        return DecimalMark.POINT

    @cached_property
    def _mark_of_table(self) -> DecimalMark | None:
        columns = (cells for n, cells in enumerate(self._table.columns) if self.is_numeric(n))
        return unambiguous_mark(digits for cells in columns for digits in _digits_in(cells))

    def _error(self, index: int, row: int, expected: str, remedy: str) -> ReadError:
        table = self._table
        found = quote(table.columns[index][row])
        problem = f"expected {expected} in {quote(table.header[index])}, found {found}"
        return ReadError(table.place(row), problem, remedy)


def _digits_in(cells: Iterable[str]) -> Iterable[str]:
    return (found[0] for cell in cells if (found := split_quantity(without_apostrophe(cell))))
