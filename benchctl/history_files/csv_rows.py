"""From CSV to a sheet, past titles and comments."""

from collections import Counter
from collections.abc import Sequence

from benchctl.csv_files.spreadsheet import (
    Header,
    Sheet,
    fitted,
    is_filler,
    possible_headers,
    rows_below,
)
from benchctl.history_files.dates import is_date
from benchctl.history_files.readings import counted
from benchctl.history_files.values import is_number
from benchfleet_shared.errors import InputError
from benchfleet_shared.text.sanitize import one_line


def find_header(text: str, source: str) -> Header:
    """The fullest line of words, best one that is as wide as a row of numbers below it."""
    lines = list(possible_headers(text))
    numeric = [line for line in lines if any(map(is_number, line.cells))]

    def fit(header: Header) -> tuple[bool, int, int]:
        shape = header.delimiter, len(header.cells)
        below = any((row.delimiter, len(row.cells)) == shape and row > header for row in numeric)
        return below, _filled(header.cells), -header.line

    headers = [line for line in lines if _may_be_header(line.cells)]
    if not (header := max(headers, key=fit, default=None)):
        raise InputError(
            f"{source}: expected data.js, JSON, or CSV with a header;"
            " begin a CSV file with a line such as date,name,time_ms"
        )
    return header


def csv_sheet(text: str, source: str, header: Header, notes: list[str]) -> Sheet:
    """A table that has a column for each date is turned into one that has a row."""
    names = [one_line(cell).strip().removeprefix("# ") for cell in header.cells]
    if twice := [name for name, uses in Counter(names).items() if name and uses > 1]:
        raise InputError(f"{source}:{header.line}: two columns are {twice[0]!r}; rename one")
    rows, lines, short = [], [], []
    for line, row in rows_below(header, text, source):
        is_whole = len(row) == len(names)
        if is_filler(row, header) and not (is_whole and any(map(is_date, row))):
            continue
        if len(row) < _filled(names):
            short.append(line)
        rows.append(row if is_whole else fitted(row, header, 0, f"{source}:{line}"))
        lines.append(line)
    if not rows:
        raise InputError(f"{source}:{header.line}: no rows follow the header; add a row a value")
    if "\n" in rows[-1][-1] and not text.rstrip().endswith('"'):
        raise InputError(f"{source}:{lines[-1]}: a quote here is never closed; close or remove it")
    if short:
        notes.append(
            f"The missing end of {counted(len(short), 'row')} is read as blank,"
            f" first on line {short[0]}."
        )
    columns = {
        name: cells for name, cells in zip(names, zip(*rows, strict=True), strict=True) if name
    }
    sheet = Sheet(source, columns, lines)
    return _by_date(sheet) if sum(map(is_date, names)) > 1 else sheet


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _may_be_header(cells: Sequence[str]) -> bool:
    has_number = any(is_number(cell) and not is_date(cell) for cell in cells)
    return _filled(cells) > 1 and not has_number and sum(map(is_date, cells)) != 1


def _by_date(sheet: Sheet) -> Sheet:
    dates = list(filter(is_date, sheet.columns))
    columns = {n: list(cells) * len(dates) for n, cells in sheet.columns.items() if n not in dates}
    columns["date"] = [date for date in dates for _ in sheet.lines]
    columns["value"] = [cell for date in dates for cell in sheet.columns[date]]
    return Sheet(sheet.source, columns, list(sheet.lines) * len(dates))
