"""A table of results, and how its headings and numbers are read."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache

from benchfleet_shared.model.reader_options import DecimalMark
from benchfleet_shared.model.units import Unit, parse_unit
from benchfleet_shared.readers.general.vocabulary import Meaning, meaning_of
from benchfleet_shared.tables.headings import Heading, find_column, parse_heading
from benchfleet_shared.tables.number_columns import NumberReader, NumberRemedies
from benchfleet_shared.tables.numbers import split_quantity
from benchfleet_shared.tables.table import Table
from benchfleet_shared.text.read_errors import ReadError, quote, quote_all

_REMEDIES = NumberRemedies(
    not_a_number="write N/A for no value, or choose the columns with `metrics`",
    ambiguous_mark="set `decimal` to point or comma",
)
_SPREADSHEET_DELIMITERS = (";", "\t")
_MIN = re.compile(r"[(\[]min[)\]]$", re.IGNORECASE)
_OTHER_STATISTIC = re.compile(r"[(\[](?:max|avg|mean|median|p\d+)[)\]]$", re.IGNORECASE)
_NUMBERED = (Meaning.REPEAT, Meaning.INCIDENTAL)
_MAY_NAME_ROWS = {"", "id", "index", "run", "round", "iter", "iteration", "rep", "sample", "trial"}


class ResultColumns:
    """A table of results with a reader of its numbers, and the notes made while reading it."""

    def __init__(
        self, table: Table, decimal: DecimalMark | None, labels: Mapping[str, str] | None = None
    ) -> None:
        """For each heading that is an expression, `labels` has the words that name its metric."""
        self.table = table
        # Programs group thousands with a comma, but a spreadsheet follows its user's locale.
        from_program = table.delimiter not in _SPREADSHEET_DELIMITERS
        self.numbers = NumberReader(table, _REMEDIES, decimal, assume_thousands=from_program)
        self.notes = self.numbers.notes
        self.is_numeric = cache(self.numbers.is_numeric)
        self._labels = labels or {}

    def heading(self, index: int) -> Heading:
        text = self.table.header[index]
        text = self._labels.get(text, text)
        # Beside a maximum or a mean, `(min)` is a minimum, and not minutes.
        if _MIN.search(text) and any(map(_OTHER_STATISTIC.search, self.table.header)):
            text = _MIN.sub(" min", text)
        return parse_heading(text)

    def meaning(self, index: int) -> Meaning | None:
        """A column headed `run` or `id` is taken at its word only if it counts or dates rows."""
        heading = self.table.header[index]
        meaning = meaning_of(heading)
        if meaning in _NUMBERED and heading.lower() in _MAY_NAME_ROWS:
            first = self.table.columns[index][0]
            return meaning if first[:1].isdigit() and not _has_fraction(first) else None
        return meaning

    def unit(self, index: int, heading: Heading | None = None) -> Unit:
        """Returns the unit of the column's first cells, or else that of its heading."""
        quantities = (split_quantity(cell) for cell in self.table.columns[index][:20])
        in_cell = next((quantity[1] for quantity in quantities if quantity), "")
        return parse_unit(in_cell or (heading or self.heading(index)).unit)

    def require(self, wanted: str) -> int:
        """Returns the column that an option names."""
        header = self.table.header
        if (index := find_column(header, wanted)) is None:
            close = get_close_matches(wanted, header, 1)
            remedy = f"did you mean {quote(close[0])}?" if close else "correct `name` or `metrics`"
            raise ReadError(
                "in the header", f"expected {quote(wanted)} among {quote_all(header)}", remedy
            )
        return index


def _has_fraction(cell: str) -> bool:
    quantity = split_quantity(cell)
    return quantity is not None and (not quantity[0].isdigit() or bool(quantity[1]))
