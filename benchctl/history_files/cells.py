"""Reads the cells of a history table as text and as numbers."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from benchfleet_shared.model.reader_options import DecimalMark
from benchfleet_shared.tables.number_columns import NumberReader, NumberRemedies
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


def read_values(
    table: Table, headings: Sequence[str], decimal: DecimalMark | None
) -> dict[str, list[Quantity | None]]:
    """Reads these columns as numbers. A cell that holds no finite number gives None."""
    # Other columns must not decide the decimal mark: the version 3.11 has a point in any locale.
    chosen = table.with_columns({heading: table.cells(heading) for heading in headings})
    reader = NumberReader(chosen, _REMEDIES, decimal)
    return {
        heading: list(map(_quantity, *reader.read(index)))
        for index, heading in enumerate(chosen.header)
    }


def _quantity(number: float | None, unit: str) -> Quantity | None:
    return Quantity(number, unit) if number is not None and math.isfinite(number) else None
