"""What the readers of harnesses' CSV files and tables share."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.reader import FormerName, Note, unread_line
from benchfleet_shared.tables.dialects import split_csv
from benchfleet_shared.text.read_errors import cut_short

_DELIMITER = re.compile(r"[,;\t]")


class Row(NamedTuple):
    """A line of a table, with its cells by heading."""

    number: int
    line: str
    cells: dict[str, str]

    def unread(self) -> Note:
        return unread_line(self.number, self.line)


def csv_rows(
    document: Document, header: re.Pattern[str], last_needed: str | None = None
) -> Iterator[Row | Note]:
    """Yields the rows below each line like `header`, and passes over log lines.

    A row may end at the column `last_needed`. Without that, it needs every column.
    """
    headings: list[str] = []
    delimiter, needed = ",", 0
    for number, line in document.numbered_lines():
        if header.match(line) and (found := _DELIMITER.search(line)):
            delimiter = found[0]
            headings = next(split_csv([line], delimiter))
            needed = headings.index(last_needed) + 1 if last_needed in headings else len(headings)
        elif headings and line:
            cells = next(split_csv([line], delimiter))
            if needed <= len(cells) <= len(headings) and not line.count('"') % 2:
                yield Row(number, line, dict(zip(headings, cells, strict=False)))
            elif line[0] == '"' or len(cells) > (1 if document.ends_within(number) else needed / 2):
                yield broken_row(document, number, f"a row of {len(headings)} cells")


def broken_row(document: Document, number: int, expected: str) -> Note:
    """Returns the warning for a row that cannot be read. Raises if the output ends in it."""
    if document.ends_within(number):
        raise cut_short(number, expected)
    return unread_line(number, document.lines[number - 1])


def plain_number(text: str) -> float | None:
    """Converts a number whose digits are not grouped, so that a comma is its decimal mark."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


def name_part(heading: str, cell: str) -> str:
    """Returns a cell as release 0.1.0 put it in a name: text alone, a number after its heading."""
    number = plain_number(cell)
    return cell if number is None or not math.isfinite(number) else f"{heading.lower()}={cell}"


def former_names(names: Sequence[tuple[str, str]]) -> Iterator[FormerName]:
    """Takes each row's short and full name. Release 0.1.0 used the short one if it was unique."""
    uses = Counter(short for short, _ in names)
    return (FormerName(short, full) for short, full in names if short != full and uses[short] == 1)
