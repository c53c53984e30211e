"""The `table` format. Of the tables in the output, it reads the one most like results."""

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.general.layout import read_layout
from benchfleet_shared.readers.general.read_table import read_table
from benchfleet_shared.readers.reader import Note, Reader, ReaderOutput
from benchfleet_shared.tables.dialects import DIALECTS
from benchfleet_shared.tables.headings import find_column
from benchfleet_shared.tables.numbers import split_quantity
from benchfleet_shared.tables.scan import ScannedTable, find_tables, has_quantity_heading
from benchfleet_shared.tables.table import Table
from benchfleet_shared.text.read_errors import quote


def _read(document: Document, options: ReaderOptions) -> ReaderOutput:
    wanted = options.chosen_columns

    def score(scanned: ScannedTable) -> tuple[int, bool, int]:
        table = scanned.table
        matches = sum(find_column(table.header, column) is not None for column in wanted)
        return matches, _has_units(table), table.row_count * len(table.header)

    candidates: list[ScannedTable] = []
    # The lines that a strict dialect has read, which a looser one would split wrongly.
    claimed: set[str] = set()
    for dialect in DIALECTS:
        for scanned in find_tables(document, dialect):
            table = scanned.table
            matches, has_units, _ = score(scanned)
            if _is_log(table):
                continue
            if table.place(0) not in claimed and (scanned.is_clear or options.format or matches):
                candidates.append(scanned)
                if has_units and matches == len(wanted):
                    claimed.update(map(table.place, range(table.row_count)))
        if 2 * len(claimed) > len(document.lines):
            break
    if not candidates:
        return
    best = max(candidates, key=score)
    if best.error:
        raise best.error
    layout = read_layout(best, document)
    yield from read_table(layout.table, options, document.source, sections=layout.sections)
    yield from layout.notes
    others = [other.table for other in candidates if other is not best and _has_units(other.table)]
    others = [e for e in others if all(find_column(e.header, each) is not None for each in wanted)]
    if others:
        yield Note(
            f"another table, at {others[0].place(0)}, is left out; "
            f"to read it, name a column such as {quote(others[0].header[-1])} in `metrics`",
            is_warning=True,
        )


def _is_log(table: Table) -> bool:
    """Whether the header is only the first of several lines such as `step=10 | 120 ms`."""
    key, equals, _ = table.header[0].partition("=")
    return bool(equals) and table.columns[0][0].startswith(key + equals)


def _has_units(table: Table) -> bool:
    """Whether there are units in the header, in the cells or in a column of their own."""
    in_cells = (unit for _, unit in filter(None, map(split_quantity, table.row(0)[1:])))
    has_column = find_column(table.header, "unit") is not None
    return has_quantity_heading(table.header) or any(in_cells) or has_column


READERS = (Reader("a table with a header and a column of numbers", lambda _: True, _read),)
