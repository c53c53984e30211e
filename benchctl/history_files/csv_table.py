"""Turns a CSV history file into a table."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from benchctl.history_files.dates import is_date
from benchfleet_shared.tables.csv_file import CsvFile
from benchfleet_shared.tables.numbers import is_number
from benchfleet_shared.tables.table import Table, line_places
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.text.sanitize import one_line

_ROWS_AT_ONCE = 10_000
_MAX_SHARED_CELLS = 200_000


def may_be_header(cells: list[str]) -> bool:
    """A header has no numbers. It may have several dates, but a line with just one is a row."""
    has_number = any(is_number(cell) and not is_date(cell) for cell in cells)
    return not has_number and sum(map(is_date, cells)) != 1


def csv_table(file: CsvFile, notes: list[str], lines: Iterable[str] | None = None) -> Table:
    """Returns the columns that have a heading, with one date in each row.

    `lines` are all of the file's lines, if it was opened with only its start.
    """
    names = [one_line(cell).strip().removeprefix("# ") for cell in file.header.cells]
    file.require_distinct(names)

    def is_dated_row(cells: list[str]) -> bool:
        return len(cells) == len(names) and any(map(is_date, cells))

    numbers, columns = _columns(file.rows(is_dated_row, lines=lines), len(names))
    if file.short_rows:
        notes.append(
            f"The missing cells at the end of {plural(len(file.short_rows), 'row')} are read as"
            f" blank, first on line {file.short_rows[0]}."
        )
    table = Table(names, columns, line_places(numbers), file.delimiter)
    table = table.with_columns({name: table.cells(name) for name in names if name})
    return _with_a_row_per_date(table) if sum(map(is_date, names)) > 1 else table


def _columns(
    rows: Iterator[tuple[int, list[str]]], width: int
) -> tuple[Sequence[int], list[list[str]]]:
    """Returns each row's line, and the columns. Equal cells share one string, to save memory."""
    lines = array("L")
    columns: list[list[str]] = [[] for _ in range(width)]
    seen: list[dict[str, str]] = [{} for _ in range(width)]
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        lines.extend(line for line, _ in some)
        more = zip(*(cells for _, cells in some), strict=True)
        for column, known, cells in zip(columns, seen, more, strict=True):
            if len(known) > _MAX_SHARED_CELLS:
                known.clear()
            column += map(known.setdefault, cells, cells)
    return lines, columns


def _with_a_row_per_date(table: Table) -> Table:
    """Turns a table with a column for each date into one with the columns `date` and `value`."""
    dates = list(filter(is_date, table.header))
    count = table.row_count
    columns = {n: list(table.cells(n)) * len(dates) for n in table.header if n not in dates}
    columns["date"] = [date for date in dates for _ in range(count)]
    columns["value"] = [cell for date in dates for cell in table.cells(date)]
    return Table(
        list(columns), list(columns.values()), lambda row: table.place(row % count), table.delimiter
    )
