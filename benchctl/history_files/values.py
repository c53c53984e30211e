"""A sheet's columns as numbers. A separator that may mark thousands is never guessed."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from benchctl.csv_files.spreadsheet import Sheet, bare
from benchfleet_shared.model.reader_options import DecimalMark
from benchfleet_shared.readers.numbers import (
    FAILED,
    MISSING,
    evident_mark,
    split_quantity,
    to_float,
)


class Quantity(NamedTuple):
    number: float
    unit: str


def is_number(cell: str) -> bool:
    return split_quantity(bare(cell)) is not None


def is_absent(cell: str) -> bool:
    """Blank, or a word for why there is no number."""
    return (word := bare(cell).lower()) in MISSING or word in FAILED


def is_numeric(cells: Sequence[str]) -> bool:
    """By majority, so that a spoilt cell is an error and does not hide its whole column."""
    votes = [is_number(cell) for cell in cells if not is_absent(cell)]
    return bool(votes) and 2 * sum(votes) >= len(votes)


def read_values(
    sheet: Sheet, names: Sequence[str], stated: DecimalMark | None, delimiter: str
) -> dict[str, list[Quantity | None]]:
    """None where a cell holds no finite number."""
    marks = {name: stated or evident_mark(_digits(sheet.columns[name])) for name in names}
    usual = next(filter(None, marks.values()), None)
    # Spreadsheets that write semicolons mostly group thousands with a point.
    doubtful = ",." if delimiter == ";" else ","
    return {
        name: sheet.column(name, partial(_quantity, mark=mark or usual, doubtful=doubtful))
        for name, mark in marks.items()
    }


def _digits(cells: Iterable[str]) -> Iterable[str]:
    return (quantity[0] for cell in cells if (quantity := split_quantity(bare(cell))))


def _quantity(cell: str, mark: DecimalMark | None, doubtful: str) -> Quantity | None:
    if is_absent(cell):
        return None
    if not (quantity := split_quantity(bare(cell))):
        raise ValueError("write a number or leave the cell blank, or choose with --value-column")
    digits, unit = quantity
    if mark is None and any(each in digits for each in doubtful):
        raise ValueError("that may mark thousands or decimals: add --decimal point or comma")
    if (number := to_float(digits, mark or DecimalMark.POINT)) is None:
        raise ValueError(f"numbers here have a decimal {mark}: use one mark throughout")
    return Quantity(number, unit) if math.isfinite(number) else None
