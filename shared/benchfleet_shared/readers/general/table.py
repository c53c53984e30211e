"""The `table` format: the table in an output that most looks like results."""

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.faults import quote
from benchfleet_shared.readers.general.columns import find_column
from benchfleet_shared.readers.general.dialects import DIALECTS
from benchfleet_shared.readers.general.grid import Grid
from benchfleet_shared.readers.general.table_scan import find_tables, names_a_quantity
from benchfleet_shared.readers.general.tabular import read_grid
from benchfleet_shared.readers.numbers import split_quantity
from benchfleet_shared.readers.reader import Findings, Note, Reader


def _read(document: Document, options: ReaderOptions) -> Findings:
    wanted = [*options.name, *(metric.value for metric in options.metrics)]

    def merit(table: Grid) -> tuple[int, bool, int]:
        found = sum(find_column(table.header, column) is not None for column in wanted)
        return found, _has_quantities(table), len(table.rows) * len(table.header)

    tables: list[Grid] = []
    claimed: set[str] = set()
    # The dialects come strictest first, and a laxer one would split the same lines badly.
    for dialect in DIALECTS:
        for table in find_tables(document, dialect):
            found, has_quantities, _ = merit(table)
            if table.place(0) not in claimed and (table.evident or options.format or found):
                tables.append(table)
                if has_quantities and found == len(wanted):
                    claimed.update(map(table.place, range(len(table.rows))))
        if 2 * len(claimed) > len(document.lines):
            break
    if not tables:
        return
    best = max(tables, key=merit)
    yield from read_grid(best, options)
    others = [table for table in tables if table is not best and _has_quantities(table)]
    if others and not wanted:
        yield Note(
            f"another table, at {others[0].place(0)}, is left out; "
            f"to read it, name a column such as {quote(others[0].header[-1])} in `metrics`"
        )


def _has_quantities(table: Grid) -> bool:
    """Whether units show in the header, in the cells or in a column of their own."""
    in_cells = (unit for _, unit in filter(None, map(split_quantity, table.rows[0][1:])))
    has_column = find_column(table.header, "unit") is not None
    return names_a_quantity(table.header) or any(in_cells) or has_column


READERS = (Reader("a table with a header and a column of numbers", lambda _: True, _read),)
