"""Reads the cells of a history table as text and as numbers."""

import math
from array import array
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

from benchfleet_shared.model.reader_options import DecimalMark
from benchfleet_shared.tables.number_columns import NumberColumn, NumberReader, NumberRemedies
from benchfleet_shared.tables.spreadsheet import unescape_formula
from benchfleet_shared.tables.table import Table
from benchfleet_shared.text.sanitize import one_line

_REMEDIES = NumberRemedies(
    not_a_number="leave the cell blank for no value, or choose the columns with --value-column",
    ambiguous_mark="add --decimal point or --decimal comma",
)


class Quantity(NamedTuple):
    """A number, and the unit that was written in its cell."""

    number: float
    unit: str


def text_cells(table: Table, heading: str) -> list[str]:
    return table.parse(heading, lambda cell: one_line(unescape_formula(cell)))


class QuantityColumn:
    """A column's quantities, each made when it is needed. None stands for no finite number."""

    def __init__(self, numbers: NumberColumn) -> None:
        self._numbers = array("d", (math.nan if e is None else e for e in numbers.values))
        self._units = numbers.units if any(numbers.units) else None
        self.gaps = len(self._numbers) - sum(map(math.isfinite, self._numbers))

    def __iter__(self) -> Iterator[Quantity | None]:
        return map(_quantity, self._numbers, self._units or repeat(""))


def read_values(
    table: Table, headings: Sequence[str], decimal: DecimalMark | None
) -> dict[str, QuantityColumn]:
    """Reads these columns as numbers."""
    # Other columns must not decide the decimal mark: the version 3.11 has a point in any locale.
    chosen = table.with_columns({heading: table.cells(heading) for heading in headings})
    reader = NumberReader(chosen, _REMEDIES, decimal)
    return {name: QuantityColumn(reader.read(index)) for index, name in enumerate(chosen.header)}


def _quantity(number: float, unit: str) -> Quantity | None:
    return Quantity(number, unit) if math.isfinite(number) else None
