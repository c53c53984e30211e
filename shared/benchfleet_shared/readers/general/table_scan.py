"""Finds tables amid other output: CSV, TSV, Markdown, box-drawn and space-aligned."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.faults import CUT_SHORT, ReadError, cut_short
from benchfleet_shared.readers.general.dialects import Delimited, Dialect, Header
from benchfleet_shared.readers.general.grid import Grid
from benchfleet_shared.readers.general.headers import parse_header
from benchfleet_shared.readers.numbers import FAILED, MISSING, is_unit, is_value, split_quantity

_RULE = re.compile(r"[-=+|:~\s\u2500-\u257f]*+")
_DIGIT = re.compile(r"\d")
_LINES_BETWEEN = 8
"""How many log lines may come between a header and its first row."""


@dataclass(eq=False)
class _Table:
    header: Header
    ruled: bool = False
    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    fault: ReadError | None = None

    @cached_property
    def is_evident(self) -> bool:
        """Whether the header is surely one, and not a log line that splits like one."""
        return self.ruled or names_a_quantity(self.header.cells)


def _with_unit(heading: str, unit: str) -> str:
    adds = unit and is_unit(unit) and not parse_header(heading).unit
    return f"{heading} ({unit})" if adds else heading


def _has_value(cells: list[str], table: _Table) -> bool:
    if not table.rows:
        return any(split_quantity(cell) or cell.lower() in FAILED for cell in cells)
    return any(cell and is_value(cell) for cell in reversed(cells))


def names_a_quantity(header: Sequence[str]) -> bool:
    return any(parse_header(cell).is_quantity and not split_quantity(cell) for cell in header)


def find_tables(document: Document, dialect: Dialect) -> list[Grid]:
    """Tables with the same header are one."""
    if not any(mark in document.text for mark in dialect.marks):
        return []
    return [_grid(table, dialect, document) for table in _Scanner(document, dialect).scan()]


def _grid(table: _Table, dialect: Dialect, document: Document) -> Grid:
    def place(row: int) -> str:
        return f"line {table.lines[row]}"

    fills_the_file = len(table.rows) >= len(document.lines) / 4
    evident = table.is_evident or (fills_the_file and dialect.is_deliberate(table.header))
    return Grid(table.header.cells, table.rows, place, dialect.marks[0], evident, fault=table.fault)


class _Scanner:
    """A line without numbers may be a header; it is one once a row of numbers fits under it."""

    def __init__(self, document: Document, dialect: Dialect) -> None:
        self._document = document
        self._dialect = dialect
        self._tables: dict[tuple[str, ...], _Table] = {}
        self._unread: deque[tuple[int, str]] = deque(maxlen=_LINES_BETWEEN)
        self._candidates: deque[_Table] = deque(maxlen=_LINES_BETWEEN)
        self._rules: set[int] = set()
        self._current: _Table | None = None

    def scan(self) -> list[_Table]:
        for number, line in self._dialect.lines(self._document):
            if _RULE.fullmatch(line):
                if len(line) > 2:
                    self._rules.add(number)
            elif not (self._dialect.may_be_row(line) and self._take_row(number, line)):
                self._unread.append((number, line))
                self._check_for_broken_row(number, line)
        return list(self._tables.values())

    def _read_headers(self) -> None:
        """Put off until a row may follow, since most lines of a long log are followed by none."""
        while self._unread:
            number, line = self._unread.popleft()
            if not self._take_units(number, line):
                headers = self._dialect.headers(line, number)
                self._candidates.extend(_Table(h, number + 1 in self._rules) for h in headers)

    def _take_units(self, number: int, line: str) -> bool:
        """A row of units under the header, as in `,ms,(MB)`, becomes part of it."""
        for table in reversed(self._candidates):
            cells = table.header.line == number - 1 and self._dialect.row(line, table.header)
            units = ["" if cell.lower() in MISSING else cell.strip("()[]") for cell in cells or ()]
            if any(units[1:]) and all(map(is_unit, units[1:])):
                headings = list(map(_with_unit, table.header.cells, units))
                header = table.header._replace(cells=headings, line=number)
                self._candidates.append(_Table(header, number + 1 in self._rules))
                return True
        return False

    def _take_row(self, number: int, line: str) -> bool:
        self._read_headers()
        for table in self._owners():
            cells = self._dialect.row(line, table.header)
            if cells and (_has_value(cells, table) or self._is_spoilt(number, cells, table)):
                if table is not self._current:
                    key = tuple(map(str.lower, table.header.cells))
                    table = self._current = self._tables.setdefault(key, table)
                self._candidates.clear()
                table.rows.append(cells)
                table.lines.append(number)
                return True
        return False

    def _owners(self) -> list[_Table]:
        """The tables that a row may belong to, the likeliest first."""
        current = [self._current] if self._current else []
        if not self._candidates:
            return current
        latest = list(reversed(self._candidates))
        evident = [table for table in latest if table.is_evident]
        deliberate = [table for table in latest if self._dialect.is_deliberate(table.header)]
        certain = [table for table in evident if table.ruled or table in deliberate]
        after_gap = [table for table in latest if not self._document.lines[table.header.line - 2]]
        if self._current and self._current.is_evident:
            # A log line amid a table's rows does not start another, even if it speaks of time.
            return certain + current + [t for t in after_gap if t in evident or t in deliberate]
        return certain + evident + after_gap + current + latest

    def _is_spoilt(self, number: int, cells: list[str], table: _Table) -> bool:
        """A row whose only number is mistyped must be reported, not passed over as a log line."""
        follows = number - 1 == (table.lines[-1] if table.lines else table.header.line)
        return (
            follows
            and isinstance(self._dialect, Delimited)
            and table.is_evident
            and (len(cells) > 2 or " " not in cells[0])
            and any(_DIGIT.search(cell) for cell in cells[1:])
            and not names_a_quantity(cells[1:])
        )

    def _check_for_broken_row(self, number: int, line: str) -> None:
        table = self._current
        if not table or table.fault or number != table.lines[-1] + 1:
            return
        expected = f"{len(table.header.cells)} cells, as in the header"
        if self._document.stops_in(number) and self._dialect.may_begin_row(line):
            table.fault = cut_short(number, expected)
        elif self._dialect.is_broken_row(line, table.header):
            remedy = f"{self._dialect.remedy}, and {CUT_SHORT}"
            table.fault = ReadError(f"line {number}", f"expected {expected}", remedy)
