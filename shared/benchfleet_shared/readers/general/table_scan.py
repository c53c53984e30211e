"""Finds tables amid other output: CSV, TSV, Markdown, box-drawn and space-aligned."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.faults import CUT_SHORT, ReadError, cut_short
from benchfleet_shared.readers.general.dialects import Dialect, Header
from benchfleet_shared.readers.general.grid import Grid
from benchfleet_shared.readers.general.headers import parse_header
from benchfleet_shared.readers.numbers import FAILED, is_value, split_quantity

_RULE = re.compile(r"[-=+|:~\s\u2500-\u257f]*+")
_LINES_BETWEEN = 8
"""How many log lines may come between a header and its first row."""


@dataclass
class _Table:
    header: Header
    ruled: bool = False
    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    fault: ReadError | None = None

    def is_evident(self) -> bool:
        """Whether the header is surely one, and not a log line that splits like one."""
        return self.ruled or names_a_quantity(self.header.cells)


def names_a_quantity(header: Sequence[str]) -> bool:
    return any(parse_header(cell).is_quantity for cell in header)


def find_tables(document: Document, dialect: Dialect) -> list[Grid]:
    """Tables with the same header are one."""
    if not any(mark in document.text for mark in dialect.marks):
        return []
    return [_grid(table, dialect, document) for table in _Scanner(document, dialect).scan()]


def _grid(table: _Table, dialect: Dialect, document: Document) -> Grid:
    def place(row: int) -> str:
        return f"line {table.lines[row]}"

    fills_the_file = len(table.rows) >= len(document.lines) / 4
    evident = table.is_evident() or (fills_the_file and dialect.is_deliberate(table.header))
    return Grid(table.header.cells, table.rows, place, dialect.marks[0], evident, fault=table.fault)


class _Scanner:
    """A line without numbers may be a header; it is one once a row of numbers fits under it."""

    def __init__(self, document: Document, dialect: Dialect) -> None:
        self._document = document
        self._dialect = dialect
        self._tables: dict[tuple[str, ...], _Table] = {}
        self._candidates: deque[_Table] = deque(maxlen=_LINES_BETWEEN)
        self._current: _Table | None = None
        self._last_row = 0

    def scan(self) -> list[_Table]:
        for number, line in self._dialect.lines(self._document):
            if _RULE.fullmatch(line):
                self._underline(number, line)
            elif not self._take_row(number, line):
                self._take_other(number, line)
        return list(self._tables.values())

    def _underline(self, number: int, line: str) -> None:
        for candidate in self._candidates:
            candidate.ruled |= len(line) > 2 and candidate.header.line == number - 1

    def _take_row(self, number: int, line: str) -> bool:
        for table in self._owners():
            cells = self._dialect.row(line, table.header)
            if cells and self._is_data(cells, table):
                if table is not self._current:
                    key = tuple(map(str.lower, table.header.cells))
                    table = self._current = self._tables.setdefault(key, table)
                self._candidates.clear()
                table.rows.append(cells)
                table.lines.append(number)
                self._last_row = number
                return True
        return False

    def _owners(self) -> list[_Table]:
        """The tables that a row may belong to, the likeliest first."""
        current = [self._current] if self._current else []
        if not self._candidates:
            return current
        latest = list(reversed(self._candidates))
        evident = [table for table in latest if table.is_evident()]
        # A log line amid a table's rows does not start another; after a gap, a header does.
        apart = [
            table
            for table in latest
            if table.header.line > self._last_row + 1
            and not self._document.lines[table.header.line - 2]
            and not (self._current and self._current.is_evident())
        ]
        return evident + apart + current + latest

    def _is_data(self, cells: list[str], table: _Table) -> bool:
        if not table.rows:
            return any(split_quantity(cell) or cell.lower() in FAILED for cell in cells)
        return any(cell and is_value(cell) for cell in reversed(cells))

    def _take_other(self, number: int, line: str) -> None:
        headers = self._dialect.headers(line, number)
        self._candidates.extend(_Table(header) for header in headers)
        table = self._current
        if not table or table.fault or number != self._last_row + 1:
            return
        expected = f"{len(table.header.cells)} cells, as in the header"
        if self._document.stops_in(number) and self._dialect.may_begin_row(line):
            table.fault = cut_short(number, expected)
        elif self._dialect.is_broken_row(line, table.header):
            remedy = f"{self._dialect.remedy}, and {CUT_SHORT}"
            table.fault = ReadError(f"line {number}", f"expected {expected}", remedy)
