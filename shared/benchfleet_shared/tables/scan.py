"""Finds the tables in a program's output: CSV, TSV, Markdown, box-drawn and space-aligned."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from benchfleet_shared.tables.dialects import DelimitedDialect, Dialect, HeaderLine
from benchfleet_shared.tables.headings import parse_heading
from benchfleet_shared.tables.numbers import MISSING, is_failure, is_unit, is_value, split_quantity
from benchfleet_shared.tables.table import Table, line_places
from benchfleet_shared.text.lines import TextLines
from benchfleet_shared.text.read_errors import CUT_SHORT, ReadError, cut_short

RULE = re.compile(r"[-=+|:~\s\u2500-\u257f]*+")
_DIGIT = re.compile(r"\d")
_LINES_BETWEEN = 8
"""How many log lines may come between a header and its first row."""


class ScannedTable(NamedTuple):
    """A table that was found in a program's output."""

    table: Table
    is_clear: bool
    """False for lines that may have split like a table by chance."""
    error: ReadError | None
    """A damaged row. The caller raises this only if it reads this table."""
    dialect: Dialect
    header: HeaderLine
    lines: Sequence[int]
    """The line on which each row begins."""


@dataclass(eq=False)
class _Candidate:
    """A possible header, and the rows found under it so far."""

    header: HeaderLine
    is_underlined: bool = False
    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    error: ReadError | None = None

    @cached_property
    def is_clear(self) -> bool:
        """Whether this is surely a header, and not a log line that splits like one."""
        return self.is_underlined or has_quantity_heading(self.header.cells)


def _with_unit(heading: str, unit: str) -> str:
    adds = unit and is_unit(unit) and not parse_heading(heading).unit
    return f"{heading} ({unit})" if adds else heading


def _has_value(cells: list[str], table: _Candidate) -> bool:
    if not table.rows:
        return any(split_quantity(cell) or is_failure(cell) for cell in cells)
    return any(map(is_value, filter(None, reversed(cells))))


def has_quantity_heading(header: Sequence[str]) -> bool:
    return any(parse_heading(cell).is_quantity and not is_value(cell) for cell in header)


def find_tables(text: TextLines, dialect: Dialect) -> list[ScannedTable]:
    """Returns the tables of one dialect. Tables that have the same header are joined."""
    if not any(delimiter in text.text for delimiter in dialect.delimiters):
        return []
    return [_finish(candidate, dialect, text) for candidate in _Scanner(text, dialect).scan()]


def _finish(found: _Candidate, dialect: Dialect, text: TextLines) -> ScannedTable:
    place = line_places(found.lines)
    table = Table.from_rows(found.header.cells, found.rows, place, dialect.delimiters[0])
    fills_the_file = len(found.rows) >= len(text.lines) / 4
    is_clear = found.is_clear or (fills_the_file and dialect.looks_like_header(found.header))
    return ScannedTable(table, is_clear, found.error, dialect, found.header, found.lines)


class _Scanner:
    """Collects tables line by line. A line of words becomes a header once a row fits under it."""

    def __init__(self, text: TextLines, dialect: Dialect) -> None:
        self._text = text
        self._dialect = dialect
        self._tables: dict[tuple[str, ...], _Candidate] = {}
        self._unread: deque[tuple[int, str]] = deque(maxlen=_LINES_BETWEEN)
        self._candidates: deque[_Candidate] = deque(maxlen=_LINES_BETWEEN)
        self._rules: set[int] = set()
        self._current: _Candidate | None = None

    def scan(self) -> list[_Candidate]:
        for number, line in self._dialect.lines(self._text):
            if RULE.fullmatch(line):
                if len(line) > 2:
                    self._rules.add(number)
            elif not (self._dialect.may_be_row(line) and self._take_row(number, line)):
                self._unread.append((number, line))
                self._check_for_broken_row(number, line)
        return list(self._tables.values())

    def _read_headers(self) -> None:
        """Splits the waiting lines. Most lines of a long log need never be, as no row follows."""
        while self._unread:
            number, line = self._unread.popleft()
            if not self._take_units(number, line):
                headers = self._dialect.headers(line, number)
                self._candidates.extend(_Candidate(h, number + 1 in self._rules) for h in headers)

    def _take_units(self, number: int, line: str) -> bool:
        """Merges a row of units, such as `,ms,(MB)`, into the header above it."""
        for table in reversed(self._candidates):
            cells = table.header.line == number - 1 and self._dialect.row(line, table.header)
            units = ["" if cell.lower() in MISSING else cell.strip("()[]") for cell in cells or ()]
            if any(units[1:]) and all(map(is_unit, units[1:])):
                headings = list(map(_with_unit, table.header.cells, units))
                header = table.header._replace(cells=headings, line=number)
                self._candidates.append(_Candidate(header, number + 1 in self._rules))
                return True
        return False

    def _take_row(self, number: int, line: str) -> bool:
        if self._unread:
            self._read_headers()
        for table in self._tables_for_row():
            cells = self._dialect.row(line, table.header)
            if cells and (
                _has_value(cells, table) or self._has_mistyped_number(number, cells, table)
            ):
                if table is not self._current:
                    key = tuple(map(str.lower, table.header.cells))
                    table = self._current = self._tables.setdefault(key, table)
                self._candidates.clear()
                table.rows.append(cells)
                table.lines.append(number)
                return True
        return False

    def _tables_for_row(self) -> list[_Candidate]:
        """Returns the tables that the next row may belong to, with the likeliest first."""
        current = [self._current] if self._current else []
        if not self._candidates:
            return current
        latest = list(reversed(self._candidates))
        clear = [table for table in latest if table.is_clear]
        laid_out = [table for table in latest if self._dialect.looks_like_header(table.header)]
        certain = [table for table in clear if table.is_underlined or table in laid_out]
        after_gap = [table for table in latest if not self._text.lines[table.header.line - 2]]
        if self._current and self._current.is_clear:
            # A log line between rows does not start a new table, even if it mentions a time.
            return certain + current + [t for t in after_gap if t in clear or t in laid_out]
        return certain + clear + after_gap + current + latest

    def _has_mistyped_number(self, number: int, cells: list[str], table: _Candidate) -> bool:
        """Whether a line with no valid number is still a row, which must be reported."""
        follows = number - 1 == (table.lines[-1] if table.lines else table.header.line)
        return (
            follows
            and isinstance(self._dialect, DelimitedDialect)
            and table.is_clear
            and (len(cells) > 2 or " " not in cells[0])
            and any(_DIGIT.search(cell) for cell in cells[1:])
            and not has_quantity_heading(cells[1:])
        )

    def _check_for_broken_row(self, number: int, line: str) -> None:
        table = self._current
        if not table or table.error or number != table.lines[-1] + 1:
            return
        expected = f"{len(table.header.cells)} cells, as in the header"
        if self._text.ends_within(number) and self._dialect.may_begin_row(line):
            table.error = cut_short(number, expected)
        elif self._dialect.is_broken_row(line, table.header):
            remedy = f"{self._dialect.remedy}, and {CUT_SHORT}"
            table.error = ReadError(f"line {number}", f"expected {expected}", remedy)
