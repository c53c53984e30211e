"""A table of results, and how its numbers are read."""

from collections.abc import Mapping

from benchfleet_shared.model.reader_options import DecimalMark
from benchfleet_shared.tables.headings import Heading, parse_heading
from benchfleet_shared.tables.number_columns import NumberReader, NumberRemedies
from benchfleet_shared.tables.table import Table

_REMEDIES = NumberRemedies(
    not_a_number="write N/A for no value, or choose the columns with `metrics`",
    ambiguous_mark="set `decimal` to point or comma",
)
_SPREADSHEET_DELIMITERS = (";", "\t")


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
        self._labels = labels or {}

    def heading(self, index: int) -> Heading:
        text = self.table.header[index]
        return parse_heading(self._labels.get(text, text))
