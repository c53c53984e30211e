"""Reads the lines around a table's rows: its sections' titles, and rows that have no number."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from benchfleet_shared.readers.general.vocabulary import DATE_OR_COMMIT, NO, TOTAL, YES
from benchfleet_shared.readers.reader import Note, unread_line
from benchfleet_shared.tables.dialects import DelimitedDialect
from benchfleet_shared.tables.numbers import MISSING, is_failure
from benchfleet_shared.tables.scan import RULE, ScannedTable
from benchfleet_shared.tables.table import Table, line_places
from benchfleet_shared.text.lines import TextLines

_LINES_ABOVE = 5
_MAX_TITLE_LENGTH = 80
# What differs between two runs of one section.
_NOT_OF_A_TITLE = re.compile(
    r"(?i:\b(?:run|round|iteration|iter|trial|rep|repeat|repetition|attempt)\W*\d+"
    r"(?:\s*(?:of|/)\s*\d+)?)"
    rf"|(?<!\w)(?:{DATE_OR_COMMIT.pattern})\S*"
    # Any other duration may be a parameter, as in `Timeout 5 s`.
    r"|(?:\b(?:took|in|elapsed|time)\W*|(?<=\())\d[\d.,]*\s?[nuµm]?s\b|\bpid\W*\d+"
)
_PROGRESS = re.compile(r"\d%\s*\||\dit/s")
_DECORATION = " \t#*=-_~:;,.|[]<>─━═"
_TROUBLE = re.compile(r"(?i)\b(?:error|fail(?:ed|ure)?|crash(?:ed)?|oom|time[d ]*out|exception)\b")
_NUMBER_IN_A_COLUMN = re.compile(r"\S(?:  +|\t|\s*[,;|│]\s*)[-+]?\d")
_NO_NUMBER = MISSING | YES | NO


@dataclass(frozen=True)
class Sections:
    """The titled parts of a table, each of which repeats the header."""

    titles: Sequence[str]
    """For each row."""
    titles_differ: bool
    parts: Sequence[int]
    """For each row, the number of its part. Parts that have the same title are repeats."""


@dataclass(frozen=True)
class Layout:
    """A table with all of its rows, and what was found between them."""

    table: Table
    sections: Sections | None = None
    notes: Sequence[Note] = field(default_factory=tuple)


def read_layout(scanned: ScannedTable, text: TextLines) -> Layout:
    header = text.lines[scanned.header.line - 1].split()
    headers, more_rows, notes = [scanned.header.line], {}, []
    for number in _lines_between(scanned, text):
        line = text.lines[number - 1]
        if line.split() == header:
            headers.append(number)
        elif cells := _row_without_numbers(scanned, line):
            more_rows[number] = cells
        elif _TROUBLE.search(line) or _NUMBER_IN_A_COLUMN.search(line):
            notes.append((number, unread_line(number, line)))
    table, lines = _with_rows(scanned, more_rows)
    titles = _titles(headers, set(lines), text)
    found = [note for number, note in notes if number not in titles]
    if any(totals := _totals(table)):
        found.append(Note(f"the total on {table.place(totals.index(True))} is not a benchmark"))
        table = table.filter_rows([not each for each in totals])
        lines = [line for line, is_total in zip(lines, totals, strict=True) if not is_total]
    return Layout(table, _sections(titles, lines), found)


def _lines_between(scanned: ScannedTable, text: TextLines) -> Iterator[int]:
    """Yields the lines that are no rows, from the header to the first gap after the last row."""
    previous = scanned.header.line
    if scanned.lines[-1] - previous > len(scanned.lines):
        for line in scanned.lines:
            between = range(previous + 1, line)
            yield from (n for n in between if not RULE.fullmatch(text.lines[n - 1]))
            previous = line
    for number in range(scanned.lines[-1] + 1, len(text.lines) + 1):
        if RULE.fullmatch(text.lines[number - 1]):
            return
        yield number


def _row_without_numbers(scanned: ScannedTable, line: str) -> list[str] | None:
    """Returns the cells of a row such as `net,,,true,no device`, which has no number to find."""
    dialect = scanned.dialect
    is_split = isinstance(dialect, DelimitedDialect) and any(e in line for e in dialect.delimiters)
    cells = dialect.row(line, scanned.header) if is_split or "  " in line.strip() else None
    if not (cells and cells[0]):
        return None
    empty = sum(cell.lower() in _NO_NUMBER or is_failure(cell) for cell in cells[1:])
    return cells if 2 * empty >= len(cells) else None


def _with_rows(scanned: ScannedTable, more: dict[int, list[str]]) -> tuple[Table, Sequence[int]]:
    table = scanned.table
    if not more:
        return table, scanned.lines
    rows = dict(zip(scanned.lines, zip(*table.columns, strict=True), strict=True)) | more
    lines = sorted(rows)
    ordered = [rows[line] for line in lines]
    return Table.from_rows(table.header, ordered, line_places(lines), table.delimiter), lines


def _totals(table: Table) -> list[bool]:
    """Returns for each row whether it is a total; or nothing, if there is certainly none."""
    first, second = table.columns[:2]
    if not re.search("total|geom|overall", "".join([*first, *second]).lower()):
        return []
    pairs = zip(first, second, strict=True)
    labels = (other if not one or one.isdigit() else one for one, other in pairs)
    return [bool(TOTAL.fullmatch(label.lower().strip(_DECORATION))) for label in labels]


def _titles(headers: Sequence[int], rows: set[int], text: TextLines) -> dict[int, str]:
    """Returns the title above each header that has one, by its line.

    It is the nearest line, unless that is the same everywhere, as `device: A100` may be.
    """
    above = [_text_above(header, rows, text) for header in headers]
    by_distance = [dict(filter(None, lines)) for lines in zip_longest(*above)]
    telling = (e for e in by_distance if len(set(e.values())) > 1 and len(e) == len(headers))
    return next(telling, by_distance[0] if by_distance else {})


def _text_above(header: int, rows: set[int], text: TextLines) -> list[tuple[int, str]]:
    """Returns the lines between a header and the rows above it, nearest first."""
    found = []
    for number in range(header - 1, max(header - 1 - _LINES_ABOVE, 0), -1):
        line = text.lines[number - 1]
        if number in rows:
            break
        if not (RULE.fullmatch(line) or _PROGRESS.search(line)):
            title = " ".join(_NOT_OF_A_TITLE.sub("", line).split())
            found.append((number, title.replace("()", "").strip(_DECORATION)[:_MAX_TITLE_LENGTH]))
    return found


def _sections(titles: dict[int, str], lines: Sequence[int]) -> Sections | None:
    if not titles:
        return None
    starts = list(titles)
    parts = [bisect(starts, line) for line in lines]
    names = ["", *titles.values()]
    differ = len({*titles.values(), names[parts[0]] if parts else ""}) > 1
    return Sections([names[part] for part in parts], differ, parts)
