"""Reads a file that is one CSV table, perhaps under a title. Cells are kept exactly as written."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice

from benchfleet_shared.tables.dialects import HeaderLine, split_csv
from benchfleet_shared.tables.headings import column_name
from benchfleet_shared.tables.numbers import is_number
from benchfleet_shared.text.read_errors import ReadError, quote

_DELIMITERS = ",;\t|"
_MAX_HEADER_LINE = 30

RowTest = Callable[[list[str]], bool]


class CsvFile:
    """A CSV file whose header and delimiter are known."""

    def __init__(self, text: str, header: HeaderLine, delimiter: str) -> None:
        self.header = header
        self.delimiter = delimiter
        self.short_rows: list[int] = []
        """The lines of the rows that `rows` has filled up with blank cells."""
        self._text = text
        self._names = list(map(column_name, header.cells))

    def missing_columns(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name not in self._names]

    def header_error(self, problem: str, remedy: str) -> ReadError:
        return ReadError(f"line {self.header.line}", problem, remedy)

    def require_distinct(self, names: Iterable[str]) -> None:
        """Raises if one of `names`, the caller's names for the columns, occurs twice."""
        if repeated := [name for name, uses in Counter(names).items() if name and uses > 1]:
            raise self.header_error(f"two columns are named {quote(repeated[0])}", "rename one")

    def rows(
        self, is_data: RowTest, min_cells: int = 0, lines: Iterable[str] | None = None
    ) -> Iterator[tuple[int, list[str]]]:
        """Yields each row's line number, and a cell for every column.

        Blank rows, comments and repeats of the header are skipped, unless `is_data` accepts them.
        If the file was opened with only the start of its text, `lines` are all of its lines.
        """
        last_line = ""

        def remembered(lines: Iterable[str]) -> Iterator[str]:
            nonlocal last_line
            for each in lines:
                last_line = last_line if each.isspace() else each
                yield each

        lines = remembered(_lines(self._text) if lines is None else lines)
        width = len(self._names)
        line = self.header.line + 1
        last = None
        reader = split_csv(islice(lines, self.header.line, None), self.delimiter)
        try:
            for cells in reader:
                if is_data(cells) or not self._is_filler(cells):
                    last = line, cells if len(cells) == width else self._fit(line, cells, min_cells)
                    yield last
                line = self.header.line + reader.line_num + 1
        except csv.Error as error:
            raise ReadError(f"line {line}", str(error), "look for an unclosed quote") from None
        if last is None:
            raise self.header_error("no rows follow the header", "add a row for each value")
        line, cells = last
        if "\n" in cells[-1] and not last_line.rstrip().endswith('"'):
            raise ReadError(f"line {line}", "a quote here is never closed", "close or remove it")

    def _is_filler(self, cells: list[str]) -> bool:
        is_blank_or_comment = "".join(cells).strip()[:1] in ("", "#")
        return is_blank_or_comment or list(map(column_name, cells)) == self._names

    def _fit(self, line: int, cells: list[str], min_cells: int) -> list[str]:
        width = len(self._names)
        if len(cells) < min_cells or "".join(cells[width:]).strip():
            raise ReadError(
                f"line {line}",
                f"the header has {width} cells, but this row has {len(cells)}",
                f"complete the row, and quote any cell that holds {self.delimiter!r}",
            )
        if len(cells) < _count_filled(self._names):
            self.short_rows.append(line)
        return cells[:width] + [""] * (width - len(cells))


def _has_no_number(cells: list[str]) -> bool:
    return not any(map(is_number, cells))


def open_csv(
    text: str, known_columns: Collection[str], may_be_header: RowTest = _has_no_number
) -> CsvFile | None:
    """Finds the header and the delimiter. Returns None if no line near the top can be a header.

    The header is the first line that names all of `known_columns`. Otherwise it is the line with
    the most headings, preferring those that have as many cells as a row of numbers below them.
    """
    splits = list(_split_first_lines(text))
    if known := next((s for s in splits if not s.missing_columns(known_columns)), None):
        return known

    def shape(split: CsvFile) -> tuple[str, int]:
        return split.delimiter, len(split.header.cells)

    last_numbers = {shape(s): s.header.line for s in splits if not _has_no_number(s.header.cells)}

    def score(split: CsvFile) -> tuple[bool, int]:
        has_numbers_below = last_numbers.get(shape(split), 0) > split.header.line
        return has_numbers_below, _count_filled(split.header.cells)

    wide = (split for split in splits if _count_filled(split.header.cells) > 1)
    return max((s for s in wide if may_be_header(s.header.cells)), key=score, default=None)


def _count_filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _split_first_lines(text: str) -> Iterator[CsvFile]:
    """Yields the file as it would be with each of its first lines as header, and each delimiter."""
    for number, line in enumerate(islice(_lines(text), _MAX_HEADER_LINE), 1):
        for delimiter in _DELIMITERS:
            cells = next(split_csv([line[: csv.field_size_limit()]], delimiter))
            yield CsvFile(text, HeaderLine(cells, number), delimiter)


def _lines(text: str) -> Iterator[str]:
    # StringIO would take four bytes for each character.
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")
